"""What a task can ask for in place of yields: efficiencies, or a limit, at one point or several."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from testbeam.errors import UserError
from testbeam.models.model import Point
from testbeam.recast.goal import NothingPasses
from testbeam.recast.options import Options
from testbeam.recast.predictions import predict_bins, predict_limit
from testbeam.selection import Analysis


def predict_quantity(
    analysis: Analysis,
    kind: str,
    points: Iterable[Point],
    regions: Sequence[str],
    options: Options,
    percent: bool = False,
    peak: tuple[str, float] | None = None,
) -> tuple[list[float], list[float]]:
    """Point by point, the limit in fb or each region's efficiency, and their Monte Carlo errors.

    For a limit, `regions` may confine it to one channel of the search. With `peak`, such as ("M", 0.1),
    only the events count in which that variable is within that share of the point's first mass.
    """
    values: list[float] = []
    errors: list[float] = []
    for number, point in enumerate(points):
        # With one seed, neighbouring points would share their fluctuations.
        own = replace(options, seed=options.seed + 1000 * number)
        if kind == "limits":
            found = predict_limit(analysis, point, own, regions)
        else:
            try:
                counting, names = _in_peak(analysis, regions, point, *peak) if peak else (analysis, regions)
                found = predict_bins(counting, point, names, own, as_efficiency=True)
            except NothingPasses:
                found = [0.0] * len(regions), [0.0] * len(regions)
        if None in found[0]:
            raise UserError(f"{analysis.id} sets no limit on {point.name}: no simulated event passed.")
        for column, numbers in zip((values, errors), found, strict=True):
            column += [(100 if percent else 1) * (each or 0.0) for each in numbers]
    return values, errors


def _in_peak(
    analysis: Analysis, regions: Sequence[str], point: Point, variable: str, share: float
) -> tuple[Analysis, Sequence[str]]:
    low, high = (point.masses[0] * (1 + side * share) for side in (-1, 1))
    for region in regions:
        analysis = analysis.with_view(region, variable, [low], upper=high, without=())
    return analysis, [region.name for region in analysis.regions[-len(regions) :]]
