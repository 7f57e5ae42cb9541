"""How likely a hard event is to pass, judged by the search's own `select` on its quarks and gluons.

Each event is seen three times: as it is, with all objects identified; with its jets and pTmiss measured too
high; and with them too low. The numbers here decide only how fast a recast converges, never its result.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from testbeam.detectors.response import Response
from testbeam.events.clustering import rough_jets
from testbeam.events.particles import Particles, Truth
from testbeam.events.schema import Events, Floats, Mask
from testbeam.recast.goal import Target
from testbeam.recast.tally import bin_numbers, select_regions
from testbeam.selection import Region, Selected

_SHIFTS = np.array([0.0, 1.0, -1.0])
_VIEWS = len(_SHIFTS)
_CHANCE_BY_PASSING_VIEWS = np.array([0.06, 0.3, 0.7, 1.0])
_LEAST_CHANCE_OF_A_CUT = 0.06  # a factor for each cut that fails in all three
_CAUTION = 0.2  # of the mean, added to the root of every chance, for those that pass by surprise
_MOST_FOR_SURPRISES = 1.0  # showers of events that pass in no view, for each of the others
_WORTH_OF_LUCK = 3.0
_FOCUSED_CHANCE = 0.01
_JET_SIGMAS, _JET_SHARE, _PTMISS_GEV = 1.0, 0.03, 35.0  # how far the views are moved
_SURE_TO_BE_FOUND = 0.45  # below every real object's efficiency, and above every fake's


class _ThreeViews(Response):
    _find_jets = staticmethod(rough_jets)

    def _measured(self, particles: Particles) -> Particles:
        return particles

    def _shift(self, objects: Particles) -> Floats:
        return _SHIFTS[objects.event // self._showers % _VIEWS]

    def _chances(self, purpose: str, objects: Particles) -> Floats:
        # Opposite numbers in the two moved views, so that a tag seldom comes out the same in both.
        luck = (1000 * objects.phi * (1 + len(purpose))) % 1  # as good as random, and alike in all views
        return np.choose(objects.event // self._showers % _VIEWS, [_SURE_TO_BE_FOUND, luck, 1 - luck])

    def _jet_errors(self, purpose: str, jets: Particles, resolution: Floats) -> Floats:
        own = self._random(purpose).normal(1, 0.5, len(jets))
        return self._shift(jets) * own * (_JET_SIGMAS * resolution + _JET_SHARE) - _JET_SHARE

    def _soft_term(self, purpose: str, seen: Floats, resolution: float) -> Floats:
        x, y = seen / np.maximum(np.hypot(*seen), 1e-9)
        across = np.tile(self._random(purpose).choice([-1, 1], self._showers), _VIEWS)
        moved: Floats = np.repeat(_SHIFTS, self._showers) * np.array([x - across * y, y + across * x])
        return _PTMISS_GEV * moved


def promise(targets: Sequence[Target], partons: Truth, seed: int) -> tuple[Floats, Mask]:
    """For each event, about its chance to reach the goals' regions, with each bin's importance, and whether
    it passed in a view."""
    total, passed = np.zeros(len(partons.weight)), np.zeros(len(partons.weight), dtype=bool)
    weight = np.abs(partons.weight)
    seen: dict[str, Events] = {}
    for analysis, goal in targets:
        kind = f"{analysis.apparatus!r} {analysis.jets}"
        if kind not in seen:
            seen[kind] = _ThreeViews(partons, analysis.apparatus, seed, _VIEWS).events(analysis.jets)
        selected, own = select_regions(analysis, seen[kind]), np.zeros(len(total))
        for region in map(analysis.region, goal.regions):
            chance, passes = _chance(region, selected[region.name], goal.importance(region))
            if focus := region.focus or analysis.focus:
                fits = focus.fits(seen[kind]).reshape(_VIEWS, -1).any(axis=0)
                chance = np.maximum(chance, _FOCUSED_CHANCE * chance.max() * fits)
            own, passed = own + chance, passed | passes
        total += own / max(own @ weight / weight.sum(), 1e-30) if len(targets) > 1 else own
    root = np.sqrt(total) + 1e-30
    root += _CAUTION * (root @ weight) / weight.sum()
    if passed.any() and not passed.all():
        # Where few pass, those that plainly fail are many, and must not get nearly all the showers.
        root[~passed] *= min(
            1, _MOST_FOR_SURPRISES * (root * weight)[passed].sum() / (root * weight)[~passed].sum()
        )
    return root**2, passed


def _chance(region: Region, selected: Selected, importance: Floats) -> tuple[Floats, Mask]:
    number = bin_numbers(region, replace(selected, values=np.nan_to_num(selected.values, nan=-np.inf)))
    number = number.reshape(_VIEWS, -1)
    steps = (step.alone.reshape(_VIEWS, -1) > 0 for step in selected.flow.steps[1:])
    cuts: Mask = np.array([*steps, number >= 0])
    passing, never = cuts.all(axis=0).sum(axis=0), np.asarray(~cuts.any(axis=1))
    factors = np.log(_LEAST_CHANCE_OF_A_CUT + _WORTH_OF_LUCK * _luck(cuts, never)).clip(max=0)
    chance = _CHANCE_BY_PASSING_VIEWS[passing] * np.exp(factors @ never)
    return chance * np.where(number >= 0, importance[number], importance.min()).max(axis=0), passing > 0


def _luck(cuts: Mask, never: Mask) -> Floats:
    """For each cut, how often it passes in one moved view alone, whichever way that was moved: by a mistag or
    a lost lepton. A threshold is crossed only in one direction, so it gets 0."""
    others_may_pass = never.sum(axis=0) - never == 0
    rates = [
        (cuts[:, view] & failed).sum(axis=1) / (failed.sum(axis=1) + 20)
        for view, other in ((1, 2), (2, 1))
        for failed in [others_may_pass & ~cuts[:, 0] & ~cuts[:, other]]
    ]
    luck: Floats = np.minimum(*rates)
    return luck
