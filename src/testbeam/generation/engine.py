"""What a recast needs of an engine, and the fast one."""

import hashlib
import threading
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from testbeam.events.schema import Sample
from testbeam.generation.focus import Focus
from testbeam.models.model import Point
from testbeam.models.spectrum import decay_settings, production_settings, slha_text

if TYPE_CHECKING:
    from testbeam.generation.pythia import Generator


class Engine(Protocol):
    """Makes independent chunks of events. It is pickled and sent to workers."""

    @property
    def chunk_events(self) -> int: ...

    def fingerprint(self) -> str:
        """Text that changes whenever the same seed would give other events."""

    def generate(self, events: int, seed: int) -> Sample: ...


_DRAWS_IF_RARE = 12
_THREAD = threading.local()


@dataclass(frozen=True)
class FastEngine:
    """Pythia into the columnar detector model, with no file in between."""

    slha: str
    settings: tuple[str, ...]
    focus: Focus | None = None
    requires: tuple[int, ...] = ()
    """Particles that every event's decays must give."""
    draws: int = 1
    """Detector responses to each shower."""
    chunk_events: int = 1000

    @classmethod
    def for_point(cls, point: Point, energy_tev: float = 13, focus: Focus | None = None) -> "FastEngine":
        settings = (f"Beams:eCM = {1000 * energy_tev}", *production_settings(point), *decay_settings(point))
        return cls(slha_text(point), settings, focus, point.model.requires)

    def for_rare_events(self, focus: Focus | None = None) -> "FastEngine":
        """The engine that gets most from each shower, at some cost per event."""
        return replace(self, focus=focus or self.focus, draws=_DRAWS_IF_RARE)

    def fingerprint(self) -> str:
        return f"{self!r} {simulation_digest()}"

    def generate(self, events: int, seed: int) -> Sample:
        from testbeam.detectors.response import detect

        record, generated = self._generator().generate(events, seed)
        total = float(generated if self.focus else record.weight.sum())
        return Sample(detect(record, np.random.default_rng(seed), self.draws), generated, total, self.draws)

    def _generator(self) -> "Generator":
        """Starting Pythia costs as much as 150 events, so each thread keeps its last one."""
        from testbeam.generation.pythia import Generator

        arguments = (self.settings, self.slha, self.focus is None, self.requires)
        if getattr(_THREAD, "arguments", None) != arguments:
            _THREAD.generator = Generator(self.settings, self.slha, self.focus, self.requires)
            _THREAD.arguments = arguments
        generator: Generator = _THREAD.generator
        if self.focus:
            generator.refocus(self.focus)
        return generator


@cache
def simulation_digest() -> str:
    """A hash of this package's simulation code and data, and of the versions of what it calls."""
    digest = hashlib.sha256(" ".join(version(name) for name in ("pythia8mc", "fastjet", "numpy")).encode())
    package = Path(__file__).parents[1]
    folders = ("events", "models", "generation", "detectors", "programs")
    for path in sorted(path for folder in folders for path in (package / folder).rglob("*")):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(path.read_bytes())
    return digest.hexdigest()
