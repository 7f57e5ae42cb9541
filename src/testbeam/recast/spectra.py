"""Recast a user's SLHA spectrum: simulate each produced pair apart, and add them up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from testbeam.errors import UserError
from testbeam.generation.source import Source
from testbeam.generation.user_spectrum import Production, UserSpectrum
from testbeam.recast.chunks import simulate
from testbeam.recast.engine import chunk_seed
from testbeam.recast.event_files import OPEN_CHANNELS
from testbeam.recast.executors import Workers
from testbeam.recast.fast_engine import FastEngine
from testbeam.recast.goal import Goal
from testbeam.recast.mixtures import mixed
from testbeam.recast.options import Progress
from testbeam.recast.result import Normalisation, RecastResult, make_result
from testbeam.recast.tally import Tally
from testbeam.selection import Analysis

_PILOT_EVENTS, _CHUNK_EVENTS = 200, 1000
_CHUNKS_PER_ROUND = 4
_NOTABLE_SHARE = 0.1


def recast_spectrum(
    analysis: Analysis,
    path: Path,
    goal: Goal,
    xsec_pb: float | None,
    pairs: Sequence[Sequence[int]],
    *,
    invisible: Sequence[int] = (),
    seed: int,
    workers: Workers,
    cache: bool,
    weighted: bool,
    progress: Progress | None,
) -> RecastResult:
    spectrum = UserSpectrum(path, analysis.energy_tev, analysis.luminosity_fb, pairs, invisible, xsec_pb)
    parts = spectrum.parts
    engines = [FastEngine(Source(*spectrum.pythia_input([part.pair])), weighted) for part in parts]
    warnings = list(spectrum.warnings)
    if len(parts) == 1:
        tally = simulate(
            analysis, engines[0], goal, seed=seed, workers=workers, cache=cache, progress=progress
        )
    else:
        mixture = _Mixture(analysis, parts, engines, goal, seed, cache)
        tally = mixture.simulate(workers, progress)
        warnings += mixture.warnings()
    normalisation = Normalisation(spectrum.xsec_pb, spectrum.source)
    if spectrum.open_share < 1:
        normalisation = Normalisation(spectrum.xsec_pb, spectrum.source, spectrum.open_share, OPEN_CHANNELS)
    notes = (*warnings, *goal.warnings(tally))
    return make_result(
        analysis, tally, normalisation, point=path.name, engine="fast", seed=seed, warnings=notes
    )


def _tally_chunk(analysis: Analysis, cache: bool, job: tuple[FastEngine, int, int]) -> Tally:
    engine, events, seed = job
    goal = Goal.of(analysis, events)
    return simulate(analysis, engine, goal, seed=seed, workers=Workers(None, 1), cache=cache)


@dataclass
class _Mixture:
    """After a pilot of every pair, events go where they lower the variance most (Neyman allocation)."""

    analysis: Analysis
    parts: Sequence[Production]
    engines: Sequence[FastEngine]
    goal: Goal
    seed: int
    cache: bool

    def __post_init__(self) -> None:
        self.tallies: dict[int, Tally] = {}
        self.chunks = 0
        self.shares = np.array([part.open_pb for part in self.parts]) / sum(p.open_pb for p in self.parts)

    def simulate(self, workers: Workers, progress: Progress | None) -> Tally:
        if self.goal.events < len(self.parts):
            raise UserError(
                f"The spectrum produces {len(self.parts)} kinds of pair. Ask for more events than that."
            )
        pilot = min(_PILOT_EVENTS, self.goal.events // len(self.parts))
        plan = [(index, pilot) for index in range(len(self.parts))]
        while True:
            self._run(plan, workers, progress)
            total = self._total()
            if self.goal.reached(total) or total.events >= self.goal.events:
                return total
            self.goal.give_up_if_hopeless(self.analysis, total)
            plan = self._next_round(self.goal.events - total.events)

    def _total(self) -> Tally:
        return mixed(list(self.tallies.values()), self.shares.tolist())

    def _run(self, plan: Sequence[tuple[int, int]], workers: Workers, progress: Progress | None) -> None:
        seeds = (chunk_seed(self.seed, self.chunks + step) for step in range(len(plan)))
        jobs = [
            (self.engines[index], events, seed) for (index, events), seed in zip(plan, seeds, strict=True)
        ]
        self.chunks += len(plan)
        tallies = workers.in_order(partial(_tally_chunk, self.analysis, self.cache), jobs)
        for (index, _), tally in zip(plan, tallies, strict=True):
            self.tallies[index] = self.tallies[index] + tally if index in self.tallies else tally
            if progress:
                name, now = self.parts[index].name, self.tallies[index]
                progress(f"{name}: {now.events:,} events, {now.passing(self.goal.regions):,} pass")

    def _next_round(self, most_events: int) -> list[tuple[int, int]]:
        events = np.array([tally.events for tally in self.tallies.values()])
        variances = self.shares**2 * [self._variance(tally) for tally in self.tallies.values()]
        spreads = variances * events
        plan: list[tuple[int, int]] = []
        while most_events > 0 and len(plan) < _CHUNKS_PER_ROUND:
            size = min(_CHUNK_EVENTS, most_events)
            index = int(np.argmax(spreads / events - spreads / (events + size)))
            plan.append((index, size))
            events[index] += size
            most_events -= size
        return sorted(plan)

    def _variance(self, tally: Tally) -> float:
        """Of the efficiency, as if one more event had passed: a pair is not dropped for an empty pilot."""
        _, errors = tally.efficiency(np.hstack([tally.regions[name].bins for name in self.goal.regions]))
        return float(errors @ errors) + tally.generated**-2

    def warnings(self) -> list[str]:
        total = self._total()
        passed = sum(total.efficiency(total.regions[name].bins)[0].sum() for name in self.goal.regions)
        return [
            f"None of {tally.events:,} events of {part.name} passed, but one would add "
            f"{share / tally.generated / passed:.0%} to the yield. More --events would settle it."
            for part, share, tally in zip(self.parts, self.shares, self.tallies.values(), strict=True)
            if not tally.passing(self.goal.regions) and share / tally.generated > _NOTABLE_SHARE * passed > 0
        ]
