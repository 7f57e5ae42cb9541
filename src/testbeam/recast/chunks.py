"""Simulate chunk after chunk until there are enough events."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

from testbeam.recast.cache import EventCache
from testbeam.recast.engine import Chunk, Engine, Paced
from testbeam.recast.executors import Workers
from testbeam.recast.goal import Goal, Target
from testbeam.recast.options import Progress
from testbeam.recast.tally import Tally, tally_sample
from testbeam.selection import Analysis


def simulate(
    analysis: Analysis,
    engine: Engine,
    goal: Goal,
    *,
    seed: int,
    workers: Workers,
    cache: bool = True,
    progress: Progress | None = None,
) -> Tally:
    targets = [Target(analysis, goal)]
    return simulate_together(targets, engine, seed=seed, workers=workers, cache=cache, progress=progress)[0]


def simulate_together(
    targets: Sequence[Target],
    engine: Engine,
    *,
    seed: int,
    workers: Workers,
    cache: bool = True,
    progress: Progress | None = None,
) -> list[Tally]:
    """One stream of events for several analyses, until each has reached its goal or proves hopeless.

    Chunks are added in their own order, so the result does not depend on the number of workers. Only if no
    event passes any analysis is that an error.
    """
    store = EventCache.of_user() if cache else EventCache(None)
    engine = engine.aimed_at(targets, seed, store)
    job = partial(_tally_chunk, [analysis for analysis, _ in targets], engine, store)
    totals: list[Tally] = []
    waiting: list[tuple[Goal, Tally]] = []
    most = max(goal.events for _, goal in targets)
    rounds = (
        engine.rounds(most, seed, lambda: max(goal.missing(total) for goal, total in waiting))
        if isinstance(engine, Paced)
        else [engine.chunks(most, seed)]
    )
    for tallies in chain.from_iterable(workers.in_order(job, chunks) for chunks in rounds):
        totals = [total + tally for total, tally in zip(totals, tallies, strict=True)] if totals else tallies
        states = [(goal, total) for (_, goal), total in zip(targets, totals, strict=True)]
        hopeful = [(goal, total) for goal, total in states if not goal.is_hopeless(total)]
        waiting = [(goal, total) for goal, total in hopeful if not goal.reached(total)]
        if progress:
            progress(_describe(*(waiting or states)[0]))
        if not hopeful:
            targets[0].goal.give_up_if_hopeless(targets[0].analysis, totals[0])
        if not waiting:
            break
    store.evict_least_used()
    return totals


def _tally_chunk(
    analyses: Sequence[Analysis], engine: Engine, cache: EventCache, chunk: Chunk
) -> list[Tally]:
    return list(map(tally_sample, analyses, engine.samples(analyses, chunk, cache)))


def _describe(goal: Goal, tally: Tally) -> str:
    passing = tally.passing(goal.regions)
    if goal.precision is None:
        return f"{tally.events:,} of {goal.events:,} events, {passing:,} pass"
    now = f"{goal.achieved(tally):.3f}" if passing else "unknown"
    return f"{tally.events:,} events, {passing:,} pass, precision {now} (aim {goal.precision:.3g})"
