"""The fast engine once it has a plan: it showers only some hard events, with weights for the rest."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from testbeam.errors import UserError
from testbeam.events.particles import Truth
from testbeam.events.schema import Floats, Ints, Sample
from testbeam.generation.finishing import finished
from testbeam.generation.hard_events import HardEvents, hard_events
from testbeam.generation.radiation import with_matched_tail
from testbeam.generation.rare_decays import Factors
from testbeam.generation.source import Source
from testbeam.recast.cache import EventCache
from testbeam.recast.engine import PYTHIA_SEEDS, Chunk, Engine, as_seen, growing_chunks
from testbeam.recast.goal import Target
from testbeam.recast.planning import Plan, scores
from testbeam.recast.promise import promise
from testbeam.selection import Analysis

_FIRST_BLOCK, _LARGEST_BLOCK = 50, 200
_FIRST_ROUND, _LEAST_ROUND, _NEAR, _LARGEST_CHUNK = (250, 2000), 60, 700, 1500  # showers
_MOST_GROWTH = 3
_MOST_JUDGED = 20_000  # turned events in a chunk, for the memory's sake
_MOST_FAILURES = 0.1


def cached_hard_events(source: Source, cache: EventCache, factors: Factors, block: Chunk) -> HardEvents:
    key = f"hard {source.fingerprint()} {factors} {block}"
    return HardEvents(**cache.get(key, lambda: vars(hard_events(source, factors, block.events, block.seed))))


@dataclass(frozen=True)
class ChoosingEngine:
    source: Source
    targets: tuple[Target, ...]
    plan: Plan

    def aimed_at(self, targets: Sequence[Target], seed: int, cache: EventCache) -> Engine:
        return self

    def chunks(self, events: int, seed: int) -> Iterator[Chunk]:
        return self._chunks_of(_blocks(seed), events)

    def rounds(self, events: int, seed: int, missing: Callable[[], float]) -> Iterator[Sequence[Chunk]]:
        blocks, done = _blocks(seed), 0
        is_counted = all(goal.precision is None for _, goal in self.targets)
        # The plan's guess can be three times too high.
        wanted = events if is_counted else np.clip(self.plan.showers / 3, *_FIRST_ROUND)
        while done < events:
            chunks = list(self._chunks_of(blocks, int(min(wanted, events - done))))
            yield chunks
            done += sum(chunk.events for chunk in chunks)
            # A round costs two calls of `select`. Far from the goal it aims short, and near it beyond.
            guess = min(missing(), _MOST_GROWTH * done)
            wanted = max(min(guess + 0.03 * done, _NEAR), 0.8 * guess, _LEAST_ROUND)

    def _chunks_of(self, blocks: Iterator[Chunk], events: int) -> Iterator[Chunk]:
        """Chunks of about one size that have this many showers. Each takes the blocks that it needs."""
        rate = self.plan.showers_per_event
        largest = min(_LARGEST_CHUNK, rate * _MOST_JUDGED / self.plan.turns)
        while events > 0:
            wanted = math.ceil(events / math.ceil(events / largest))
            taken, size = list[Chunk](), 0
            while not taken or (size + taken[-1].events / 2) * rate < wanted:
                taken.append(next(blocks))
                size += taken[-1].events
            showers = min(wanted, size * self.plan.turns)
            yield Chunk(showers, taken[0].seed, tuple(taken))
            events -= showers

    def samples(self, analyses: Sequence[Analysis], chunk: Chunk, cache: EventCache) -> list[Sample]:
        blocks = [_Block(self.source, self.plan, block, cache) for block in chunk.blocks]
        candidates = HardEvents.joined([block.candidates for block in blocks])
        damped = with_matched_tail(
            candidates.weight, candidates.pair_pt, candidates.strong, self.source.mass_gev
        )
        candidates = replace(candidates, weight=damped)
        score = scores(promise(self.targets, candidates.as_truth(), chunk.seed)[0], candidates.weight)
        chosen, probability = _by_priority(
            score, np.concatenate([each.luck for each in blocks]), chunk.events
        )

        energy_gev, starts = (
            1000 * analyses[0].energy_tev,
            np.cumsum([0, *(len(each.luck) for each in blocks)]),
        )
        parts, showered, origin = [], [], []
        for block, start, end in zip(blocks, starts, starts[1:], strict=False):
            for rows, truth in block.showers(chosen[(chosen >= start) & (chosen < end)] - start, energy_gev):
                parts.append(truth)
                showered.append(start + rows)
                origin.append(start + rows % block.events)
        rows = np.concatenate([np.zeros(0, int), *showered])
        if len(rows) < (1 - _MOST_FAILURES) * len(chosen):
            raise UserError("Pythia failed on more than a tenth of the events: check the masses and decays.")
        # In one order, whichever of them the cache had. The few that failed are stood for by the others.
        order = np.argsort(rows)
        weight = (candidates.weight / probability)[rows[order]] * len(chosen) / len(rows) / self.plan.turns
        truth = replace(Truth.joined(parts).take(order), weight=weight)
        generated = sum(block.events for block in blocks)
        return [
            Sample(events, generated, float(generated), self.plan.draws, np.concatenate(origin)[order])
            for events in as_seen(analyses, truth, chunk.seed, self.plan.draws)
        ]


def _blocks(seed: int) -> Iterator[Chunk]:
    """Of hard events. They are the same for every search, so that the cache serves them all."""
    return growing_chunks(math.inf, seed, _FIRST_BLOCK, _LARGEST_BLOCK)


def _by_priority(score: Floats, luck: Floats, count: int) -> tuple[Ints, Floats]:
    """Exactly `count` rows, and for all rows the probability whose inverse is an unbiased weight.

    This is priority sampling (Duffield, Lund and Thorup, J. ACM 54 (2007) 32).
    """
    if count >= len(score):
        return np.arange(len(score)), np.ones(len(score))
    priority = score / luck
    order = np.argsort(-priority)
    return np.sort(order[:count]), np.minimum(score / priority[order[count]], 1)


class _Block:
    """Hard events, each in all its turns. A row's luck and its shower depend on the block's seed and the row
    alone, so searches that choose alike share their showers through the cache."""

    def __init__(self, source: Source, plan: Plan, block: Chunk, cache: EventCache) -> None:
        hard = cached_hard_events(source, cache, plan.factors, block)
        self.events, self._cache = len(hard), cache
        self._key = f"finished {source.fingerprint()} {plan.factors} {block}"
        streams = [np.random.default_rng([block.seed, turn]) for turn in range(plan.turns)]
        self.luck = np.concatenate([1 - stream.random(len(hard)) for stream in streams])
        self._seeds = np.concatenate([stream.integers(1, PYTHIA_SEEDS, len(hard)) for stream in streams])
        self.candidates = HardEvents.joined([hard, *hard.turned(streams[1:])])

    def showers(self, rows: Ints, energy_gev: float) -> Iterator[tuple[Ints, Truth]]:
        """Some of these rows at a time, with their particles."""
        for stored in self._cache.parts(self._key) if len(rows) else ():
            found = np.flatnonzero(np.isin(stored["rows"], rows))
            rows = np.setdiff1d(rows, stored["rows"])
            if len(found):
                yield stored["rows"][found], Truth.from_arrays(stored).take(found)
        if len(rows):
            done, truth = finished(self.candidates.take(rows), self._seeds[rows], energy_gev)
            if truth is not None:
                arrays = truth.to_arrays() | {"rows": rows[done]}
                self._cache.add(self._key, str(rows.tolist()), arrays)
                yield rows[done], Truth.from_arrays(arrays)
