"""Notices a full disk, which is never the agent's failure."""

import errno
import os
import threading
from pathlib import Path
from typing import Self

from testbeam.errors import UserError
from testbeam.files import MIB

_RESERVE = ".reserve"
_RESERVE_BYTES = MIB // 4
_FULL_BYTES = MIB // 8
_NEARLY_FULL_BYTES = 1024 * MIB
_LOOK_SECONDS = 0.1
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def require_room(folder: Path) -> None:
    if not _can_write(folder):
        raise UserError(f"{folder}: its disk or quota is full. Free some space, and repeat the command.")


class DiskWatch:
    """Watches a run's disk while the agent works, and holds back the room that its record will need."""

    def __init__(self, run_dir: Path) -> None:
        self._run_dir = run_dir
        self._least_free = float("inf")
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        (self._run_dir / _RESERVE).write_bytes(os.urandom(_RESERVE_BYTES))
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()
        # A quota does not show in the file system's free space.
        if not _can_write(self._run_dir):
            self._least_free = 0
        (self._run_dir / _RESERVE).unlink(missing_ok=True)

    def filled(self, output: str = "") -> bool:
        """`output` is what the agent's programs printed: one may fill the disk, and clean up, between looks.

        It alone is not enough, since a full scratch folder prints the same, and is the agent's own doing.
        """
        if os.strerror(errno.ENOSPC) in output and self._least_free < _NEARLY_FULL_BYTES:
            return True
        return self._least_free < _FULL_BYTES

    def _watch(self) -> None:
        while True:
            disk = os.statvfs(self._run_dir)
            # A file system with no fixed number of blocks or files reports none in all.
            if disk.f_blocks:
                free = 0 if disk.f_files and not disk.f_favail else disk.f_bavail * disk.f_frsize
                self._least_free = min(self._least_free, free)
            if self._ended.wait(_LOOK_SECONDS):
                return


def _can_write(folder: Path) -> bool:
    probe = folder / f".probe-{os.getpid()}"
    try:
        probe.write_bytes(os.urandom(_FULL_BYTES))
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        return False
    finally:
        probe.unlink(missing_ok=True)
    return True
