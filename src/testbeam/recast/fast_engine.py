"""The fast engine: Pythia into the columnar detector model, with no file in between."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from testbeam.events.particles import Truth
from testbeam.events.schema import Sample
from testbeam.generation.radiation import with_matched_tail
from testbeam.generation.source import Source
from testbeam.recast.cache import Arrays, EventCache
from testbeam.recast.engine import Chunk, Engine, as_seen, growing_chunks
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
        if not self.weighted:
            return self
        from testbeam.recast.choosing_engine import ChoosingEngine, cached_hard_events
        from testbeam.recast.planning import make_plan

        plan = make_plan(targets, seed, self.source.is_pair, partial(cached_hard_events, self.source, cache))
        return self if plan is None else ChoosingEngine(self.source, tuple(targets), plan)

    def chunks(self, events: int, seed: int) -> Iterator[Chunk]:
        return growing_chunks(events, seed, _FIRST_CHUNK, _LARGEST_CHUNK)

    def samples(self, analyses: Sequence[Analysis], chunk: Chunk, cache: EventCache) -> list[Sample]:
        def shower() -> Arrays:
            from testbeam.generation.showers import showered

            return showered(self.source, chunk.events, chunk.seed).to_arrays()

        truth = Truth.from_arrays(cache.get(f"{self.source.fingerprint()} {chunk}", shower))
        weight = with_matched_tail(truth.weight, truth.pair_pt, truth.strong, self.source.mass_gev)
        truth = replace(truth, weight=weight)
        draws = _DRAWS if self.weighted else 1
        return [
            Sample(events, len(truth.weight), float(truth.weight.sum()), draws)
            for events in as_seen(analyses, truth, chunk.seed, draws)
        ]
