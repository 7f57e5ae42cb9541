"""Simulated events, stored under a hash of all that made them, so that no event is showered twice."""

import hashlib
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbeam.errors import UserError
from testbeam.files import atomic_path, cache_dir

FORMAT_VERSION = 2  # part of the key, so another version's chunks are never read, and age out
_DEFAULT_GIGABYTES = "2"
# A chunk that is missing, damaged or just evicted is simply made again.
_DAMAGE = (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile)

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class EventCache:
    folder: Path | None
    """None keeps nothing."""
    max_bytes: float = 0

    @classmethod
    def of_user(cls) -> "EventCache":
        size = os.environ.get("TESTBEAM_EVENT_CACHE_GB") or _DEFAULT_GIGABYTES
        try:
            return cls(cache_dir("events"), float(size) * 1e9)
        except ValueError:
            raise UserError(
                f"TESTBEAM_EVENT_CACHE_GB is '{size}'. Set it to a number of gigabytes."
            ) from None

    def get(self, key: str, make: Callable[[], Arrays]) -> Arrays:
        for arrays in self.parts(key):
            return arrays
        arrays = make()
        self.add(key, "whole", arrays)
        return arrays

    def parts(self, key: str) -> Iterator[Arrays]:
        """All that was added under this key."""
        for path in sorted(_stored_in(self._place(key))) if self.folder else ():
            try:
                with path.open("rb") as stream, np.load(stream) as stored:
                    arrays = dict(stored)
            except _DAMAGE:
                continue
            with suppress(OSError):
                os.utime(path)
            yield arrays

    def add(self, key: str, name: str, arrays: Mapping[str, Any]) -> None:
        # A full or read-only disk costs the next run time, but must not cost this one its events.
        if self.folder:
            with suppress(OSError), atomic_path(self._place(key) / f"{_digest(name)}.npz") as scratch:
                np.savez(scratch, **arrays)

    def evict_least_used(self) -> None:
        entries = []
        for path in _stored_in(self.folder) if self.folder else ():
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        kept = 0
        for _, size, path in sorted(entries, reverse=True):
            kept += size
            if kept > self.max_bytes:
                with suppress(OSError):
                    path.unlink()
                    if path.parent != self.folder:
                        path.parent.rmdir()

    def _place(self, key: str) -> Path:
        assert self.folder is not None
        return self.folder / _digest(key)


def _stored_in(folder: Path) -> Iterator[Path]:
    """Unlike a glob, `os.walk` passes over a folder that another run has just evicted."""
    for place, _, names in os.walk(folder):
        yield from (Path(place, name) for name in names if name.endswith(".npz") and name[0] != ".")


def _digest(text: str) -> str:
    return hashlib.sha256(f"{FORMAT_VERSION} {text}".encode()).hexdigest()[:32]
