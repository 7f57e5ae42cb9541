"""Simulate the parts of a signal apart, and give events to those that lower the error most."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from testbeam.errors import UserError
from testbeam.events.schema import Floats
from testbeam.recast.cache import EventCache
from testbeam.recast.engine import Chunk, Engine, chunk_seed
from testbeam.recast.event_files import added
from testbeam.recast.executors import open_workers
from testbeam.recast.goal import Goal, Target
from testbeam.recast.mixtures import mixed
from testbeam.recast.options import Options
from testbeam.recast.tally import Tally, tally_sample
from testbeam.recast.watched_engine import Counts, WatchedSample
from testbeam.selection import Analysis

_FIRST_EVENTS, _LEAST_EVENTS, _MOST_EVENTS = 250, 50, 20_000  # in one round
_WORTH_WORKERS = 1000
_NOTABLE_SHARE = 0.1
_FOR_EMPTY_PARTS = 0.25
_SEEDS_PER_PART = 100_000


@dataclass
class Part:
    name: str
    share: float
    """Of the cross section."""
    engine: Engine
    tallies: list[Tally] = field(default_factory=list)
    """One for each search."""
    decays: Counts = field(default_factory=Counts)
    pairs: Counts = field(default_factory=Counts)
    rounds: int = 0


def simulate_parts(targets: Sequence[Target], parts: Sequence[Part], options: Options) -> list[Tally]:
    """Go on in rounds until every search has reached its goal or proves hopeless.

    The first round goes by cross section, and the later ones by Neyman's allocation.
    """
    most = max(goal.events for _, goal in targets)
    if most < len(parts):
        raise UserError(f"The spectrum's pairs fall into {len(parts)} groups. Ask for more events than that.")
    cache = EventCache.of_user() if options.cache else EventCache(None)
    for part in parts:
        part.engine = part.engine.aimed_at(targets, options.seed, cache)
    plan = _first_round(np.array([part.share for part in parts]), most)
    job = partial(_tally_chunk, [analysis for analysis, _ in targets], cache)
    jobs = 1 if most <= _WORTH_WORKERS and options.jobs is None else options.jobs
    with open_workers(jobs, options.scheduler) as workers:
        while True:
            work = [
                (part, chunk)
                for index, (part, events) in enumerate(zip(parts, plan, strict=True))
                for chunk in _chunks(part, events, options.seed, index)
            ]
            results = workers.in_order(job, [(part.name, part.engine, chunk) for part, chunk in work])
            for (part, _), (tallies, decays, pairs) in zip(work, results, strict=True):
                part.tallies = added(part.tallies, tallies)
                part.decays, part.pairs = part.decays + decays, part.pairs + pairs
            most -= sum(plan)
            totals = [_total(parts, index) for index in range(len(targets))]
            states = [(goal, total) for (_, goal), total in zip(targets, totals, strict=True)]
            if all(goal.is_hopeless(total) for goal, total in states):
                targets[0].goal.give_up_if_hopeless(targets[0].analysis, totals[0])
            waiting = {
                index: goal
                for index, (goal, total) in enumerate(states)
                if not (goal.is_hopeless(total) or goal.reached(total))
            }
            if options.progress:
                goal, total = states[min(waiting, default=0)]
                options.progress(f"{total.events:,} events, {total.passing(goal.regions):,} pass")
            if not waiting or most <= 0:
                cache.evict_least_used()
                return totals
            plan = _next_round(parts, waiting, totals, most)


def _chunks(part: Part, events: int, seed: int, index: int) -> list[Chunk]:
    part.rounds += events > 0
    return list(part.engine.chunks(events, chunk_seed(seed, index * _SEEDS_PER_PART + part.rounds)))


def _tally_chunk(
    analyses: Sequence[Analysis], cache: EventCache, job: tuple[str, Engine, Chunk]
) -> tuple[list[Tally], Counts, Counts]:
    name, engine, chunk = job
    try:
        samples = engine.samples(analyses, chunk, cache)
    except UserError as error:
        raise UserError(f"For {name}: {error}") from None
    seen = (
        (samples[0].decays, samples[0].pairs)
        if isinstance(samples[0], WatchedSample)
        else (Counts(), Counts())
    )
    return list(map(tally_sample, analyses, samples)), *seen


def _total(parts: Sequence[Part], search: int, doubled: Part | None = None) -> Tally:
    """With `doubled`, as if that part had twice its events."""
    tallies = [part.tallies[search] for part in parts]
    tallies = [
        tally + tally if part is doubled else tally for part, tally in zip(parts, tallies, strict=True)
    ]
    return mixed(tallies, [part.share for part in parts])


def _whole_numbers(weights: Floats, total: int) -> list[int]:
    bounds = np.rint(np.cumsum(weights) / weights.sum() * total).astype(int)
    return [int(events) for events in np.diff(bounds, prepend=0)]


def _first_round(shares: Floats, most: int) -> list[int]:
    """Even the rarest part gets a few, since it may be the only one that the search can see."""
    least = min(_LEAST_EVENTS, max(most // (2 * len(shares)), 1))
    rest = min(_FIRST_EVENTS - least, most - least * len(shares))
    return [least + events for events in _whole_numbers(shares, rest)]


def _next_round(
    parts: Sequence[Part], waiting: dict[int, Goal], totals: Sequence[Tally], most: int
) -> list[int]:
    done = np.array([part.tallies[0].events for part in parts])
    variances, unexplored, needed = np.zeros(len(parts)), np.zeros(len(parts)), 0.0
    for search, goal in waiting.items():
        achieved = goal.achieved(totals[search]) if totals[search].passing(goal.regions) else math.inf
        factor = (achieved / goal.precision) ** 2 if goal.precision else goal.events / done.sum()
        needed = max(needed, done.sum() * (1.1 * factor - 1))
        unexplored += np.where(
            unseen_shares(parts, search, goal) > _NOTABLE_SHARE, [p.share for p in parts], 0
        )
        for index, part in enumerate(parts if 0 < achieved < math.inf and len(parts) > 1 else ()):
            if part.tallies[search].passing(goal.regions):
                variances[index] += max(1 - (goal.achieved(_total(parts, search, part)) / achieved) ** 2, 0)
    # Early estimates of the errors are rough, so the events at most triple in a round.
    events = int(min(max(needed, _FIRST_EVENTS), 2 * done.sum(), _MOST_EVENTS, most))
    spreads = np.sqrt(variances * done)
    wanted = np.zeros(len(parts))
    if spreads.any():
        wanted = np.maximum(spreads / spreads.sum() * (done[spreads > 0].sum() + events) - done, 0)
        wanted /= wanted.sum()
    if unexplored.any():
        wanted += _FOR_EMPTY_PARTS * np.sqrt(unexplored) / np.sqrt(unexplored).sum()
    if not wanted.any():
        wanted = np.array([part.share for part in parts])
    # A handful of events is not worth a pass through the selection.
    wanted[wanted / wanted.sum() * events < min(_LEAST_EVENTS / 2, events / (2 * len(parts)))] = 0
    return _whole_numbers(wanted, events)


def unseen_shares(parts: Sequence[Part], search: int, goal: Goal) -> Floats:
    """For each part of which nothing passed: by what share one passing event would raise the yield."""
    total = _total(parts, search)
    passed = sum(float(total.efficiency(total.regions[name].bins)[0].sum()) for name in goal.regions)
    one_event = np.array(
        [
            (not part.tallies[search].passing(goal.regions)) * part.share / part.tallies[search].generated
            for part in parts
        ]
    )
    return one_event / passed if passed > 0 else np.full(len(parts), np.inf)
