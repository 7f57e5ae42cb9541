"""What a collaboration's map or table gives for one point, as the engine predicts it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from testbeam.errors import UserError
from testbeam.models.model import Point
from testbeam.recast.goal import Goal, Target
from testbeam.recast.options import Options
from testbeam.recast.points import recast_to_goals
from testbeam.selection import Analysis

Values = tuple[Sequence[float | None], Sequence[float | None]]
"""With their Monte Carlo errors."""


def predict_limit(
    analysis: Analysis, point: Point, options: Options, regions: Sequence[str] = (), **keywords: Any
) -> Values:
    """The observed limit on the cross section, in fb. With `regions`, from the most sensitive of those."""
    from testbeam.recast.limits import limit

    choices = [{"region": region} for region in regions] or [{}]
    results = (limit(analysis, point, options, **keywords, **choice) for choice in choices)
    result = min(results, key=lambda each: each.expected_pb or float("inf"))
    if result.observed_pb is None:
        return [None], [None]
    return [1000 * result.observed_pb], [1000 * result.observed_pb * (result.mc_uncertainty or 0)]


def predict_bins(
    analysis: Analysis,
    point: Point,
    labels: Sequence[str],
    options: Options,
    as_efficiency: bool = False,
    **keywords: Any,
) -> Values:
    """Yields, or shares of all produced events. A label is a region's name, or `REGION/BIN` with a bin's name
    or its number counted from 1."""
    chosen, places = Options.of(options, **keywords), [_place(analysis, label) for label in labels]
    goal: Goal = replace(chosen.goal(analysis), regions=tuple(dict.fromkeys(region for region, _ in places)))
    (result,) = recast_to_goals([Target(analysis, goal)], point, chosen)
    unit = 1000 * result.xsec_pb * result.luminosity_fb if as_efficiency else 1.0
    regions = [(result.regions[region], bins) for region, bins in places]
    return (
        [sum(region.yields[bins]) / unit for region, bins in regions],
        [sum(error**2 for error in region.errors[bins]) ** 0.5 / unit for region, bins in regions],
    )


def _place(analysis: Analysis, label: str) -> tuple[str, slice]:
    for region in analysis.regions:
        if label == region.name:
            return region.name, slice(None)
        for index, name in enumerate(region.bin_names):
            if label in (f"{region.name}/{name}", f"{region.name}/{index + 1}"):
                return region.name, slice(index, index + 1)
    raise UserError(f"{analysis.id} has no region or bin '{label}'.")
