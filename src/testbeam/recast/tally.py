"""Sums of weights that add up over chunks, and the efficiencies that they estimate."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from testbeam.errors import UserError
from testbeam.events.schema import Events, Floats, Ints, Sample
from testbeam.recast.slips import slips_located
from testbeam.selection import Analysis, Region, Selected


@dataclass(frozen=True)
class RegionTally:
    """`steps` and `bins` have three rows: the sum of weights, of their squares, and the number of events."""

    cuts: tuple[str, ...]
    steps: Floats
    bins: Floats

    def __add__(self, other: "RegionTally") -> "RegionTally":
        if self.cuts != other.cuts:
            raise UserError("An analysis must apply the same cuts to every chunk of events.")
        return RegionTally(self.cuts, self.steps + other.steps, self.bins + other.bins)


@dataclass(frozen=True)
class Tally:
    events: int
    generated: int
    generated_weight: float
    weight: float
    reweighted: float
    """`weight` after the analysis's `reweight`."""
    regions: dict[str, RegionTally]

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.events + other.events,
            self.generated + other.generated,
            self.generated_weight + other.generated_weight,
            self.weight + other.weight,
            self.reweighted + other.reweighted,
            {name: region + other.regions[name] for name, region in self.regions.items()},
        )

    def efficiency(self, sums: Floats) -> tuple[Floats, Floats]:
        """The share of all generated events, and its Monte Carlo error."""
        if not (self.generated_weight > 0 and self.reweighted > 0):
            raise UserError("The events' weights do not add up to a positive number.")
        scale = self.weight / self.reweighted / self.generated_weight
        variance = np.maximum(sums[1] - sums[0] ** 2 / self.generated, 0)
        return scale * sums[0], scale * np.sqrt(variance)

    def passing(self, regions: Iterable[str]) -> int:
        return int(sum(self.regions[name].bins[2].sum() for name in regions))

    def precision(self, regions: Iterable[str]) -> float:
        """sqrt(Σσ²) / sqrt(Σy²) over the regions' bins; infinite while they are empty."""
        values, errors = self.efficiency(np.hstack([self.regions[name].bins for name in regions]))
        size = float(np.linalg.norm(values))
        return float(np.linalg.norm(errors)) / size if size else math.inf


def tally_sample(analysis: Analysis, sample: Sample) -> Tally:
    events = sample.events
    with slips_located(_file_of(analysis)):
        weight = events.weight * (analysis.reweight(events) if analysis.reweight else 1.0)
    selected, moments = select_regions(analysis, events), _Moments(sample, weight)
    return Tally(
        events=len(events) // sample.draws,
        generated=sample.generated,
        generated_weight=sample.generated_weight,
        weight=float(events.weight.sum()),
        reweighted=float(weight.sum()),
        regions={
            region.name: moments.of_region(region, selected[region.name]) for region in analysis.regions
        },
    )


def select_regions(analysis: Analysis, events: Events) -> dict[str, Selected]:
    """What the analysis's `select` gives for each region, views included."""
    with slips_located(_file_of(analysis)):
        given = analysis.select(events)
    names = [region.name for region in analysis.regions if not region.view_of]
    if not isinstance(given, dict) or not all(isinstance(given.get(name), Selected) for name in names):
        raise UserError(
            f"{analysis.id}: `select` must return a dict with `flow.fill(...)` for each of {names}."
        )
    selected = {name: given[name] for name in names}
    for region in analysis.regions:
        if region.view_of:
            shown = selected[analysis.region(region.view_of).name]
            selected[region.name] = shown.flow.view(region.observable, region.without)
        elif selected[region.name].bins not in ((), tuple(region.bins)):
            raise UserError(f"{analysis.id}: `sort` must give the bins of {region.name}, in their order.")
    return selected


def bin_numbers(region: Region, selected: Selected) -> Ints:
    """For each event, or -1 where it lies in none."""
    if not (len(region.edges) or region.bins):
        return np.zeros(len(selected.values), dtype=int)
    upper = region.size if region.bins else math.inf if region.upper is None else region.upper
    inside = (selected.values < upper) | (selected.values == upper) & (upper == math.inf)
    return np.where(inside, np.searchsorted(region.lower_edges, selected.values, "right") - 1, -1)


def _file_of(analysis: Analysis) -> str:
    code = getattr(getattr(analysis.select, "func", analysis.select), "__code__", None)
    return str(code.co_filename) if code else analysis.id


class _Moments:
    """The draws of one shower, and the showers of one generated event, are added before they are squared."""

    def __init__(self, sample: Sample, weight: Floats) -> None:
        self._weight, self._showers = weight, len(weight) // sample.draws
        origin = np.arange(self._showers) if sample.origin is None else sample.origin
        self._origin = np.unique(origin, return_inverse=True)[1]
        self._of_steps: dict[int, Floats] = {}

    def of_region(self, region: Region, selected: Selected) -> RegionTally:
        steps = selected.flow.steps
        for step in steps:
            if id(step) not in self._of_steps:  # regions share their first cuts
                self._of_steps[id(step)] = self._of_bins(step.chance, np.zeros(len(step.chance), int), 1)
        cutflow = np.hstack([self._of_steps[id(step)] for step in steps])
        bins = self._of_bins(steps[-1].chance, bin_numbers(region, selected), region.size)
        return RegionTally(tuple(step.name for step in steps), cutflow, bins)

    def _of_bins(self, chance: Floats, number: Ints, size: int) -> Floats:
        rows = np.flatnonzero((chance > 0) & (number >= 0))
        shower, number, weight = rows % self._showers, number[rows], chance[rows] * self._weight[rows]

        def sums(group: Ints) -> Floats:
            groups = group.max(initial=0) + 1
            return (
                np.bincount(number * groups + group, weight, size * groups)
                .astype(float)
                .reshape(size, groups)
            )

        by_event = sums(self._origin[shower])
        return np.array([by_event.sum(axis=1), (by_event**2).sum(axis=1), (sums(shower) != 0).sum(axis=1)])
