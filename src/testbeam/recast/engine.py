"""What a recast needs of an engine."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from testbeam.detectors.response import detect
from testbeam.events.particles import Truth
from testbeam.events.schema import Events, Sample
from testbeam.recast.cache import EventCache
from testbeam.recast.goal import Target
from testbeam.selection import Analysis

PYTHIA_SEEDS = 900_000_000  # Pythia takes seeds from 1 to this
_CHUNKS_BEFORE_DOUBLING = 4


class Chunk(NamedTuple):
    events: int
    """How many go through the detector."""
    seed: int
    blocks: tuple["Chunk", ...] = ()
    """Where events are chosen, the generated ones to choose from."""


class Engine(Protocol):
    """Makes independent chunks of events. It is pickled and sent to workers."""

    def aimed_at(self, targets: Sequence[Target], seed: int, cache: EventCache) -> "Engine":
        """The engine that spends its time on the events that these regions need."""

    def chunks(self, events: int, seed: int) -> Iterator[Chunk]: ...

    def samples(self, analyses: Sequence[Analysis], chunk: Chunk, cache: EventCache) -> list[Sample]:
        """The same events, as each analysis's detector sees them."""


@runtime_checkable
class Paced(Protocol):
    """An engine that can stop close to the goal, since its cache does not need chunks of fixed sizes."""

    def rounds(self, events: int, seed: int, missing: Callable[[], float]) -> Iterator[Sequence[Chunk]]:
        """After each round, `missing` tells about how many more events are needed."""


def chunk_seed(seed: int, index: int) -> int:
    """Consecutive from a scrambled start: one run never repeats a seed, and runs 1 and 2 do not overlap."""
    start = int.from_bytes(hashlib.sha256(str(seed).encode()).digest()[:8])
    return (start + index) % PYTHIA_SEEDS + 1


def growing_chunks(events: float, seed: int, first: int, largest: int) -> Iterator[Chunk]:
    """They start small, so that a near goal is not overshot. They do not depend on what passes, so a run with
    other cuts finds the same chunks in the cache."""
    done, size, index = 0, first, 0
    while done < events:
        yield Chunk(int(min(size, events - done)), chunk_seed(seed, index))
        done, index = done + size, index + 1
        if done >= 2 * _CHUNKS_BEFORE_DOUBLING * size:
            size = min(2 * size, largest)


def as_seen(analyses: Sequence[Analysis], truth: Truth, seed: int, draws: int = 1) -> list[Events]:
    """The events for each analysis. Those with the same detector and jets share the work."""
    kinds = [(analysis.apparatus, analysis.jets) for analysis in analyses]
    events: list[Events] = []
    for index, (detector, jets) in enumerate(kinds):
        first = kinds.index((detector, jets))
        events.append(detect(truth, detector, seed, draws, jets) if first == index else events[first])
    return events
