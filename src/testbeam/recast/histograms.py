"""Recast for one histogram that a task or a user describes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from testbeam.errors import UserError
from testbeam.models.model import Point
from testbeam.recast.loading import AnalysisLike, load_analysis
from testbeam.recast.options import Options
from testbeam.recast.points import recast
from testbeam.recast.result import RecastResult, RegionResult
from testbeam.selection import Analysis


@dataclass(frozen=True)
class Histogram:
    """A region in its own bins or, with `variable`, in others and without some of its cuts."""

    region: str
    edges: Sequence[float]
    upper: float | None = None
    variable: str | None = None
    without: Sequence[str] | None = None

    def added_to(self, analysis: Analysis) -> tuple[Analysis, str]:
        """An analysis that has this histogram, and the name of its region there."""
        if self.variable:
            view = analysis.with_view(
                self.region, self.variable, self.edges, upper=self.upper, without=self.without
            )
            return view, view.regions[-1].name
        region = analysis.region(self.region)
        if (region.lower_edges, region.upper) != (list(self.edges), self.upper):
            raise UserError(
                f"{analysis.id} has bins from {region.lower_edges}, but the task has {list(self.edges)}."
            )
        return analysis, region.name


def recast_histogram(
    analysis: AnalysisLike, point: Point | str, histogram: Histogram, options: Options
) -> tuple[RecastResult, str]:
    """The result, and the name of the histogram's region in it."""
    search, name = histogram.added_to(load_analysis(analysis, options))
    return recast(search, point, options, region=name), name


def in_bins(region: RegionResult, bins: int) -> tuple[list[float], list[float]]:
    """The yields and their errors, added up for a template that has one bin."""
    return (
        ([sum(region.yields)], [math.hypot(*region.errors)]) if bins == 1 else (region.yields, region.errors)
    )
