"""What a sandbox may see and use."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from testbeam.errors import UserError
from testbeam.files import MIB

Engine = Literal["bubblewrap", "podman", "docker", "apptainer"]
WORKSPACE = "/workspace"
HOME = "/home/agent"
USER_ID = 1000
SCRATCH_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", HOME)


class IsolationError(UserError):
    """The sandbox cannot be made on this machine. Nothing is ever run without it."""


@dataclass(frozen=True)
class Mount:
    """A file or folder of the host, seen read-only at `target`, or else at its own path."""

    source: Path
    target: str | None = None

    @property
    def place(self) -> str:
        return self.target or str(self.source.absolute())


@dataclass(frozen=True)
class Limits:
    """`seconds` and `output_bytes` hold for each command; the others for the sandbox as a whole."""

    seconds: float | None = None
    memory_bytes: int = 8192 * MIB
    processes: int = 1024
    cores: int | None = None
    output_bytes: int = 10 * MIB
    file_bytes: int = 65536 * MIB
