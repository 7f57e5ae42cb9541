"""The fast engine for a user's spectrum or Pythia card, where the events themselves must be looked at."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from testbeam.events.particles import Truth, read_truth
from testbeam.events.schema import Sample
from testbeam.generation import user_checks, user_showers
from testbeam.generation.radiation import with_matched_tail
from testbeam.generation.user_showers import WatchedSource
from testbeam.recast.cache import Arrays, EventCache
from testbeam.recast.engine import Chunk, Engine, as_seen, growing_chunks
from testbeam.recast.goal import Target
from testbeam.selection import Analysis

Counts = Counter[tuple[int, int]]

_CHUNK_EVENTS = 1000
_DRAWS = 4
_COUNTED = ("decays", "pairs")


@dataclass(frozen=True)
class WatchedSample(Sample):
    decays: Counts = field(default_factory=Counts)
    pairs: Counts = field(default_factory=Counts)


@dataclass(frozen=True)
class WatchedEngine:
    events: WatchedSource
    weighted: bool = True
    """Without it, the detector sees each event once."""

    def aimed_at(self, targets: Sequence[Target], seed: int, cache: EventCache) -> Engine:
        return self

    def chunks(self, events: int, seed: int) -> Iterator[Chunk]:
        return growing_chunks(events, seed, _CHUNK_EVENTS, _CHUNK_EVENTS)

    def samples(self, analyses: Sequence[Analysis], chunk: Chunk, cache: EventCache) -> list[Sample]:
        def shower() -> Arrays:
            record, *counters = self.events.generate(chunk.events, chunk.seed)
            rows = (np.array([[*key, count] for key, count in each.items()], dtype=int) for each in counters)
            return read_truth(record).to_arrays() | dict(zip(_COUNTED, rows, strict=True))

        arrays = cache.get(f"{self.events!r} {self.events.source.fingerprint()} {_digest()} {chunk}", shower)
        decays, pairs = (
            Counts({(a, b): count for a, b, count in arrays.pop(name).tolist()}) for name in _COUNTED
        )
        truth, draws = Truth.from_arrays(arrays), _DRAWS if self.weighted else 1
        weight = with_matched_tail(truth.weight, truth.pair_pt, truth.strong, self.events.source.mass_gev)
        truth = replace(truth, weight=weight)
        return [
            WatchedSample(
                seen, len(truth.weight), float(truth.weight.sum()), draws, decays=decays, pairs=pairs
            )
            for seen in as_seen(analyses, truth, chunk.seed, draws)
        ]


@cache
def _digest() -> str:
    files = (Path(str(module.__file__)) for module in (user_checks, user_showers))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
