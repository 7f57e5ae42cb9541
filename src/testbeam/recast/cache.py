"""Simulated chunks, stored under a hash of all that made them, so a changed cut needs no new events."""

import hashlib
import os
import zipfile
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from testbeam.errors import UserError
from testbeam.events.schema import Events, Sample
from testbeam.files import atomic_path, cache_dir
from testbeam.generation.engine import Engine

FORMAT_VERSION = 1  # part of the key, so another version's chunks are never read, and age out
_DEFAULT_GIGABYTES = "2"


@dataclass(frozen=True)
class EventCache:
    folder: Path
    max_bytes: float

    @classmethod
    def of_user(cls) -> "EventCache":
        size = os.environ.get("TESTBEAM_EVENT_CACHE_GB") or _DEFAULT_GIGABYTES
        try:
            return cls(cache_dir("events"), float(size) * 1e9)
        except ValueError:
            raise UserError(
                f"TESTBEAM_EVENT_CACHE_GB is '{size}'. Set it to a number of gigabytes."
            ) from None

    def sample(self, engine: Engine, events: int, seed: int) -> Sample:
        key = hashlib.sha256(f"{FORMAT_VERSION} {engine.fingerprint()} {events} {seed}".encode()).hexdigest()
        path = self.folder / f"{key}.npz"
        # A chunk that is missing, damaged or just evicted is simply made again.
        with suppress(OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
            sample = _read(path)
            os.utime(path)
            return sample
        sample = engine.generate(events, seed)
        # A full or read-only disk costs the next run time, but must not cost this one its events.
        with suppress(OSError):
            _write(path, sample)
            self._evict_least_used()
        return sample

    def _evict_least_used(self) -> None:
        entries = []
        for path in self.folder.glob("*.npz"):
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        kept = 0
        for _, size, path in sorted(entries, reverse=True):
            kept += size
            if kept > self.max_bytes:
                path.unlink(missing_ok=True)


def _write(path: Path, sample: Sample) -> None:
    columns = {field.name: getattr(sample.events, field.name) for field in fields(Events)}
    form, length, buffers = ak.to_buffers(ak.zip(columns, depth_limit=1))
    totals = {"length": length, "generated": sample.generated, "generated_weight": sample.generated_weight}
    with atomic_path(path) as scratch:
        np.savez(scratch, form=form.to_json(), draws=sample.draws, **totals, **buffers)


def _read(path: Path) -> Sample:
    with path.open("rb") as stream, np.load(stream) as stored:
        table = ak.from_buffers(str(stored["form"]), int(stored["length"]), dict(stored))
        columns: dict[str, Any] = {
            name: table[name] if table[name].fields else ak.to_numpy(table[name]) for name in table.fields
        }
        totals = (stored[name].item() for name in ("generated", "generated_weight", "draws"))
        return Sample(Events(**columns), *totals)
