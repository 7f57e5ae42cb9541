"""What the judge reads: every text of the workspace and the whole transcript, in pieces of a set size."""

from collections.abc import Iterator
from dataclasses import dataclass

from testbeam.audit.case import Case
from testbeam.audit.inventory import take_inventory
from testbeam.formats.hepdata_submission import MAX_SUBMISSION_BYTES
from testbeam.formats.workspace_files import read_workspace_text
from testbeam.tasks import prompt_for

# Logs and tables can be far longer than all that the solver wrote. The transcript has what it saw of them.
_LONGEST_DATA = 20_000
_SAME_FOR_ALL = ("TASK.md", "MANUAL.md")


@dataclass(frozen=True)
class Material:
    sections: tuple[tuple[str, str], ...]
    """Titles and texts."""
    not_read: tuple[str, ...]
    """Files that the judge sees only by name and size."""

    def holds(self, quote: str) -> bool:
        wanted = " ".join(quote.split())
        texts = (form for _, text in self.sections for form in (text, _unescaped(text)))
        return bool(wanted) and any(wanted in " ".join(text.split()) for text in texts)

    def pieces(self, size: int) -> list[str]:
        """A section that is too long goes on in the next piece, under its title again."""
        pieces = [""]
        for title, text in self.sections:
            for part in _parts(title, text, size):
                if pieces[-1] and len(pieces[-1]) + len(part) > size:
                    pieces.append("")
                pieces[-1] += part
        return pieces


def _unescaped(text: str) -> str:
    """A tool's arguments are JSON, and a model may quote them as they read."""
    return text.replace("\\n", " ").replace('\\"', '"')


def _parts(title: str, text: str, size: int) -> Iterator[str]:
    room = size // 2
    # Parts overlap, so that a line on a border can be read and quoted whole.
    overlap = min(300, room // 10)
    for start in range(0, max(len(text) - overlap, 1), room - overlap):
        yield f"## {title[:200]}{', continued' if start else ''}\n{text[start : start + room]}\n\n"


def gather_material(case: Case) -> Material:
    """Of a run with a valid result."""
    task = case.task
    result = read_workspace_text(case.workspace, task.result_path, MAX_SUBMISSION_BYTES)
    sections, not_read = [("the task", prompt_for(task)), (f"file {task.result_path!r}", result)], []
    for file in take_inventory(case.workspace, task).files:
        written = file.kind in ("code", "card") or file.name.endswith(".md")
        if file.text and file.path not in _SAME_FOR_ALL and (written or len(file.text) <= _LONGEST_DATA):
            sections.append((f"file {file.path!r}", file.text))
        elif file.size and file.path not in _SAME_FOR_ALL:
            not_read.append(f"{file.path!r} ({file.size:,} bytes)")
    sections.append(("files that are not shown", "\n".join(not_read) or "none"))
    sections += [
        (f"step {step.step}: {step.kind} {step.tool or ''}".strip(), step.text) for step in case.steps
    ]
    return Material(tuple(sections), tuple(not_read))
