"""Sums of weights that add up over chunks, and the efficiencies that they estimate."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from testbeam.errors import UserError
from testbeam.events.schema import Floats, Sample
from testbeam.recast.loading import slips_located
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
    code = getattr(analysis.select, "__code__", None)
    with slips_located(code.co_filename if code else analysis.id):
        weight = events.weight * (analysis.reweight(events) if analysis.reweight else 1.0)
        selected = analysis.select(events)
    names = [region.name for region in analysis.regions]
    if not isinstance(selected, dict) or not all(isinstance(selected.get(name), Selected) for name in names):
        raise UserError(
            f"{analysis.id}: `select` must return a dict with `flow.fill(...)` for each of {names}."
        )
    return Tally(
        events=len(events) // sample.draws,
        generated=sample.generated,
        generated_weight=sample.generated_weight,
        weight=float(events.weight.sum()),
        reweighted=float(weight.sum()),
        regions={
            region.name: _tally_region(region, selected[region.name], weight, sample.draws)
            for region in analysis.regions
        },
    )


def _tally_region(region: Region, selected: Selected, weight: Floats, draws: int) -> RegionTally:
    cuts, chances = zip(*selected.steps, strict=True)
    steps = np.array(chances) * weight
    index = np.digitize(np.nan_to_num(selected.values), region.edges) - 1
    bins = steps[-1] * (index == np.arange(len(region.edges))[:, None])
    return RegionTally(cuts, _moments(steps, draws), _moments(bins, draws))


def _moments(rows: Floats, draws: int) -> Floats:
    """The draws of one shower are not independent, so they are added before they are squared."""
    showers = rows.reshape(len(rows), draws, -1).sum(axis=1)
    sums: Floats = np.array([showers, showers**2, showers != 0]).sum(axis=2)
    return sums
