"""Every sample and oracle call, written as it happens. A run resumes by replaying them."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import ValidationError

from testbeam.codegen.generators import Reply
from testbeam.errors import UserError
from testbeam.formats.jsonl import to_line
from testbeam.oracles.code import Verdict

FORMAT_VERSION = 1
_KIND = "codegen_journal"


class Journal:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.replies: dict[str, Reply] = {}
        self.verdicts: dict[str, Verdict] = {}
        self.sampling: dict[str, object] = {}

    def add_sample(self, key: str, reply: Reply, **context: object) -> None:
        self.append({"event": "sample", "id": key, **context, "reply": reply.model_dump()})
        self.replies[key] = reply

    def add_call(self, key: str, verdict: Verdict, **context: object) -> None:
        self.append({"event": "oracle_call", "id": key, **context, "verdict": verdict.model_dump()})
        self.verdicts[key] = verdict

    def append(self, record: dict[str, Any]) -> None:
        self._stream.write(to_line(record).encode())
        self._stream.flush()

    def restore(self, record: dict[str, Any]) -> None:
        if record["event"] == "sample":
            self.replies[record["id"]] = Reply.model_validate(record["reply"])
        elif record["event"] == "oracle_call":
            self.verdicts[record["id"]] = Verdict.model_validate(record["verdict"])
        elif record["event"] == "sampling":
            self.sampling = dict(record["sampling"])


@contextmanager
def open_journal(path: Path, sampling: dict[str, object]) -> Iterator[Journal]:
    """Start a journal, or continue one whose samples were drawn with the same settings."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"{path}: another run is writing to it. Choose another --output.") from None
        journal = Journal(stream)
        stream.truncate(_replay(stream, path, journal, sampling))
        if not stream.seek(0, os.SEEK_END):
            journal.append({"format_version": FORMAT_VERSION, "kind": _KIND, "sampling": sampling})
        elif sampling.keys() - journal.sampling.keys():
            journal.append({"event": "sampling", "sampling": sampling})
        yield journal


def _replay(stream: BinaryIO, path: Path, journal: Journal, sampling: dict[str, object]) -> int:
    """Returns how many bytes to keep: a last line that a kill cut short is dropped."""
    stream.seek(0)
    kept, header = 0, None
    for number, line in enumerate(stream, start=1):
        if header and not line.endswith(b"\n"):
            break
        try:
            if header is None:
                header = journal.sampling = _read_header(json.loads(line), path)
            else:
                journal.restore(json.loads(line))
        except (ValueError, ValidationError, KeyError, TypeError, RecursionError):
            raise UserError(
                f"{path}, line {number}: is not a record of a run. Delete it, or choose another --output."
            ) from None
        kept += len(line)
    # A run that got no reply, say for a mistyped model, holds nothing that binds the next.
    if not journal.replies:
        return 0
    # Release 0.1 recorded no address, so the first run that resumes such a journal names it.
    earlier = {"base_url": sampling.get("base_url")} | journal.sampling
    for name, value in sampling.items():
        if (earlier.get(name) or None) != (value or None):
            flag = "--model-arg" if name == "model_args" else f"--{name.replace('_', '-')}"
            raise UserError(
                f"{path}: was sampled with {flag} {earlier.get(name)!s:.200}, not {value!s:.200}. "
                "Repeat that setting to resume, or choose another --output for a separate run."
            )
    return kept


def _read_header(record: Any, path: Path) -> dict[str, object]:
    if record["kind"] != _KIND:
        raise ValueError
    if record["format_version"] > FORMAT_VERSION:
        raise UserError(f"{path}: was written by a newer testbeam. Upgrade it, or choose another --output.")
    return dict(record["sampling"])
