"""Runs that were stored before records had `contents`: what can still be told of their identity."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

from testbeam.bench.digests import digest_of
from testbeam.bench.identity import public_url
from testbeam.bench.record import LOGS, WORKSPACE, Contents, RunRecord
from testbeam.errors import UserError
from testbeam.formats.workspace_files import read_workspace_text
from testbeam.tasks import Task

NOT_RECORDED = "not recorded"
FOLDER_NAME = re.compile(r"(?P<words>.*)_(?P<digest>[0-9a-f]{8})-(?P<epoch>\d+)")
_SAME_FIELDS = {"task", "agent", "model", "model_arguments", "seed", "protocol"}


def recovered_contents(run_dir: Path, record: RunRecord) -> Contents:
    """What cannot be recovered gets a value that no recorded run has, so that it is never pooled with one."""
    prompt, manual = (_workspace_text(run_dir, name) for name in ("TASK.md", "MANUAL.md"))
    if manual is not None:
        manual = manual.rpartition("\n\n## Limits\n")[0].partition("\n\n## Further tools\n")[0]
    files, name = record.agent_options.get("files"), FOLDER_NAME.fullmatch(run_dir.resolve().name)
    has_own_code = record.protocol.aids or not (record.supervised or "command" in record.agent_options)
    return Contents(
        server=(_logged_server(run_dir) or NOT_RECORDED) if record.model else None,
        files=_unknown_at(files) if files else None,
        mounts=list(map(_unknown_at, record.protocol.mounts)),
        manual=NOT_RECORDED if manual is None else digest_of(manual),
        code=NOT_RECORDED if has_own_code else None,
        prompt=NOT_RECORDED if prompt is None else digest_of(prompt),
        # The folder's name digests the files, so it tells apart the runs of one task whose files differed.
        starting_files=name["digest"] if files and name else None,
    )


def answers_request(run_dir: Path, old: RunRecord, new: RunRecord, task: Task, base_url: str | None) -> bool:
    """Whether an earlier release's run is the one that `new` asks for, as far as it can be known.

    A new release's own wording and programs are no reason to pay for the run again.
    """
    files = new.agent_options.get("files")
    same_options = all(
        bool(files) == bool(value) if name == "files" else new.agent_options.get(name, value) == value
        for name, value in old.agent_options.items()
    )
    if not same_options or old.model_dump(include=_SAME_FIELDS) != new.model_dump(include=_SAME_FIELDS):
        return False
    if (files or old.tasks_dir or new.tasks_dir) and folder_digest(old, task, files) not in run_dir.name:
        return False
    if new.tasks_dir and not _was_told(run_dir, task):
        return False
    if not new.model or not _logs(run_dir):
        return True
    # A log has the server's address only if a flag gave it.
    logged = _logged_server(run_dir)
    return logged == (new.contents and new.contents.server) if logged else base_url is None


def _was_told(run_dir: Path, task: Task) -> bool:
    prompt = _workspace_text(run_dir, "TASK.md")
    return prompt is None or all(text.strip() in prompt for text in vars(task.statement).values() if text)


def folder_digest(record: RunRecord, task: Task, files: str | None) -> str:
    """The digest that the folder's name would have, if `task` and what `files` holds were that run's."""
    settings = record.model_dump(mode="json", include=_SAME_FIELDS | {"agent_options"}, exclude_defaults=True)
    parts = [settings, task.template_text, task.point, task.reference.values]
    digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode())
    for path in sorted(Path(files).rglob("*")) if files else ():
        if files and path.is_file() and not path.is_symlink():
            with path.open("rb") as stream:
                place = Path(record.agent_options["files"], path.relative_to(files))
                digest.update(bytes(place) + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:8]


def _unknown_at(path: str) -> str:
    return f"{NOT_RECORDED} ({digest_of(path)[:4]})"


def _workspace_text(run_dir: Path, name: str) -> str | None:
    with suppress(UserError):
        return read_workspace_text(run_dir, f"{WORKSPACE}/{name}")
    return None


def _logs(run_dir: Path) -> list[Path]:
    return sorted((run_dir / LOGS).glob("*.eval"))


def _logged_server(run_dir: Path) -> str | None:
    for path in _logs(run_dir):
        from inspect_ai.log import read_eval_log

        with suppress(OSError, ValueError, KeyError, BadZipFile):
            url = read_eval_log(path, header_only=True).eval.model_base_url
            return public_url(url) if url else None
    return None
