"""The fast engine: Pythia into the columnar detector model, with no file in between."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from testbeam.detectors.response import detect
from testbeam.events.particles import Truth
from testbeam.events.schema import Events, Sample
from testbeam.generation.source import Source
from testbeam.recast.cache import Arrays, EventCache
from testbeam.recast.engine import Chunk, Engine, growing_chunks
from testbeam.recast.goal import Target
from testbeam.selection import Analysis

_FIRST_CHUNK, _LARGEST_CHUNK = 250, 2000
_DRAWS = 4


@dataclass(frozen=True)
class FastEngine:
    source: Source
    weighted: bool = True
    """Without it, every generated event is showered, and the detector sees it once."""

    def aimed_at(self, targets: Sequence[Target], seed: int, cache: EventCache) -> Engine:
        return self

    def chunks(self, events: int, seed: int) -> Iterator[Chunk]:
        return growing_chunks(events, seed, _FIRST_CHUNK, _LARGEST_CHUNK)

    def samples(self, analyses: Sequence[Analysis], chunk: Chunk, cache: EventCache) -> list[Sample]:
        def shower() -> Arrays:
            from testbeam.generation.showers import showered

            return showered(self.source, chunk.events, chunk.seed).to_arrays()

        truth = Truth.from_arrays(cache.get(f"{self.source.fingerprint()} {chunk}", shower))
        draws = _DRAWS if self.weighted else 1
        return [
            Sample(events, len(truth.weight), float(truth.weight.sum()), draws)
            for events in as_seen(analyses, truth, chunk.seed, draws)
        ]


def as_seen(analyses: Sequence[Analysis], truth: Truth, seed: int, draws: int = 1) -> list[Events]:
    """The events for each analysis. Those with the same detector and jets share the work."""
    kinds = [(analysis.apparatus, analysis.jets) for analysis in analyses]
    events: list[Events] = []
    for index, (detector, jets) in enumerate(kinds):
        first = kinds.index((detector, jets))
        events.append(detect(truth, detector, seed, draws, jets) if first == index else events[first])
    return events
