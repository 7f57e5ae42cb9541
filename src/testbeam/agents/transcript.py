"""A run's transcript: one plain JSON object a step, whatever the agent."""

import fcntl
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from testbeam.files import MIB
from testbeam.formats.jsonl import read_records, to_line

TRANSCRIPT = "transcript.jsonl"
EVENT_SOURCE = "testbeam"
"""Marks the steps that testbeam itself puts into an Inspect log."""
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")
_MAX_BYTES = 1024 * MIB
_KEPT_BYTES = MIB


class Step(BaseModel):
    step: int = 0
    """Counted from 1; it is also the line's number."""
    time_s: float
    kind: Literal["system", "user", "assistant", "call", "result"]
    """A "call" is a command or a tool's arguments, and a "result" is what came back."""
    text: str
    tool: str | None = None
    exit_code: int | None = None


def read_transcript(run_dir: Path) -> list[Step]:
    """The steps of a run; none if it has no transcript.

    Args:
        run_dir: The run's folder.

    Returns:
        The steps, in order.

    Examples:
        >>> append_steps(Path(), [Step(time_s=0, kind="call", text="ls")])
        >>> [(step.step, step.text) for step in read_transcript(Path())]
        [(1, 'ls')]
    """
    path = run_dir / TRANSCRIPT
    return [step for _, step in read_records(path, Step, _MAX_BYTES)] if path.is_file() else []


def append_steps(run_dir: Path, steps: Iterable[Step]) -> None:
    """Number the steps and add them to the file. Several processes may do so at once."""
    with (run_dir / TRANSCRIPT).open("a+", encoding="utf-8") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        stream.seek(0)
        for number, step in enumerate(steps, start=sum(1 for _ in stream) + 1):
            text = step.text.encode(errors="replace").decode()
            stream.write(to_line(step.model_dump(exclude_none=True) | {"step": number, "text": text}))


def printable_line(text: str) -> str:
    """Short, and without the escape sequences that a terminal would obey."""
    return _CONTROL_CHARACTERS.sub("", text[:500])


class KeptOutput:
    """The start and the end of a command's output, with both streams in the order of their arrival."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0

    def add(self, stream: str, chunk: bytes) -> None:
        self._kept += chunk
        if (excess := len(self._kept) - 2 * _KEPT_BYTES) > 0:
            del self._kept[_KEPT_BYTES : _KEPT_BYTES + excess]
            self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        return (self._kept[:_KEPT_BYTES] + gap + self._kept[_KEPT_BYTES:]).decode(errors="replace")
