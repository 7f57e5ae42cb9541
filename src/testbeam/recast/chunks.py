"""Simulate chunk after chunk until there are enough events."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from testbeam.errors import UserError
from testbeam.generation.engine import Engine
from testbeam.recast.cache import EventCache
from testbeam.recast.executors import Workers
from testbeam.recast.tally import Tally, tally_sample
from testbeam.selection import Analysis

Progress = Callable[[str], None]

DEFAULT_PRECISION = 0.03
MAX_EVENTS = 500_000
_GIVE_UP_EVENTS = 20_000
_FAR_EVENTS = 3_000
_CHUNKS_BEFORE_DOUBLING = 8
_LEAST_PASSING = 20  # with fewer, the estimate of the error is itself too rough to stop on
_SEEDS = 900_000_000  # Pythia takes seeds from 1 to this


class NothingPasses(UserError):
    """No event reached the asked regions, so no precision can be reached."""


@dataclass(frozen=True)
class Goal:
    """A number of events, or a precision in some regions with a cap on the events."""

    regions: tuple[str, ...]
    events: int
    precision: float | None

    @classmethod
    def of(
        cls,
        analysis: Analysis,
        events: int | None = None,
        precision: float | None = None,
        region: str | None = None,
        max_events: int = MAX_EVENTS,
    ) -> "Goal":
        if events is not None and precision is not None:
            raise UserError("Ask for a number of events or for a precision, not both.")
        if (events is not None and events < 1) or max_events < 1:
            raise UserError("The number of events must be at least 1.")
        if precision is not None and not 0 < precision < 1:
            raise UserError(f"A precision of {precision} is not between 0 and 1. For 5%, write 0.05.")
        names = tuple(each.name for each in ([analysis.region(region)] if region else analysis.regions))
        if events is not None:
            return cls(names, events, None)
        return cls(names, max_events, precision or DEFAULT_PRECISION)

    def achieved(self, tally: Tally) -> float:
        return tally.precision(self.regions)

    def reached(self, tally: Tally) -> bool:
        if self.precision is None:
            return tally.events >= self.events
        return tally.passing(self.regions) >= _LEAST_PASSING and self.achieved(tally) <= self.precision

    def is_far(self, tally: Tally) -> bool:
        if self.precision is None:
            return False
        return tally.events * (self.achieved(tally) / self.precision) ** 2 > _FAR_EVENTS

    def give_up_if_hopeless(self, analysis: Analysis, tally: Tally) -> None:
        tried_enough = tally.events >= min(_GIVE_UP_EVENTS, self.events)
        if self.precision is not None and tried_enough and not tally.passing(self.regions):
            raise NothingPasses(
                f"None of {tally.events:,} events passed {', '.join(self.regions)} of {analysis.id}, so no "
                "precision can be reached. Use --events N to see in the cut flow where they are lost."
            )

    def warnings(self, tally: Tally) -> tuple[str, ...]:
        if not tally.passing(self.regions):
            return (f"None of {tally.events:,} events passed: the yields are small, but not known to be 0.",)
        if self.precision is None or self.reached(tally):
            return ()
        return (
            f"Stopped at the cap of {self.events:,} events with a precision of "
            f"{self.achieved(tally):.3f}, not the {self.precision:g} asked for.",
        )


def chunk_seed(seed: int, index: int) -> int:
    """Consecutive from a scrambled start: one run never repeats a seed, and runs 1 and 2 do not overlap."""
    start = int.from_bytes(hashlib.sha256(str(seed).encode()).digest()[:8])
    return (start + index) % _SEEDS + 1


def simulate(
    analysis: Analysis,
    engine: Engine,
    goal: Goal,
    *,
    seed: int,
    workers: Workers,
    cache: bool = True,
    progress: Progress | None = None,
    if_rare: Engine | None = None,
    first_chunk: int | None = None,
) -> Tally:
    """Chunks are added in their own order, so the result does not depend on the number of workers.

    `if_rare` takes over from `engine` once the goal proves to be far off. Its events serve the goal's region
    better, but other regions and analyses cannot share them. Chunks grow from `first_chunk` events to the
    engine's own size, so that a near goal is not overshot.
    """
    total: Tally | None = None
    index = done = 0
    stages = [
        (engine, first_chunk or engine.chunk_events),
        *([(if_rare, engine.chunk_events)] if if_rare else []),
    ]
    for current, first in stages:
        sizes = _chunk_sizes(goal.events - done, first, engine.chunk_events)
        chunks = ((size, chunk_seed(seed, number)) for number, size in enumerate(sizes, index))
        for size, tally in workers.in_order(partial(_tally_chunk, analysis, current, cache), chunks):
            total, index, done = tally if total is None else total + tally, index + 1, done + size
            if progress:
                progress(_describe(total, goal))
            if goal.reached(total):
                return total
            goal.give_up_if_hopeless(analysis, total)
            if if_rare and current is engine and goal.is_far(total):
                break
    assert total is not None
    return total


def _chunk_sizes(events: int, first: int, largest: int) -> Iterator[int]:
    """They do not depend on what passes, so a run with other cuts finds the same chunks in the cache."""
    done, size = 0, first
    while done < events:
        yield min(size, events - done)
        done += size
        if done >= _CHUNKS_BEFORE_DOUBLING * size:
            size = min(2 * size, largest)


def _tally_chunk(
    analysis: Analysis, engine: Engine, cache: bool, chunk: tuple[int, int]
) -> tuple[int, Tally]:
    """With the number of events asked for, which the tally lacks if the generator failed on some."""
    sample = EventCache.of_user().sample(engine, *chunk) if cache else engine.generate(*chunk)
    return chunk[0], tally_sample(analysis, sample)


def _describe(tally: Tally, goal: Goal) -> str:
    passing = tally.passing(goal.regions)
    if goal.precision is None:
        return f"{tally.events:,} of {goal.events:,} events, {passing:,} pass"
    now = f"{goal.achieved(tally):.3f}" if passing else "unknown"
    return f"{tally.events:,} events, {passing:,} pass, precision {now} (aim {goal.precision:.3g})"
