"""Solve a task with the engine, outside any sandbox."""

from dataclasses import dataclass

from testbeam.errors import UserError
from testbeam.formats.hepdata_submission import fill_template
from testbeam.recast import Options, RecastResult
from testbeam.recast.histograms import Histogram, in_bins, recast_histogram
from testbeam.recast.loading import AnalysisLike, load_analysis
from testbeam.recast.quantities import predict_quantity
from testbeam.tasks import Task
from testbeam.tasks.catalogue import solvable
from testbeam.tasks.descriptions import point_in


@dataclass(frozen=True)
class Solution:
    values: list[float]
    errors: list[float]
    filled_template: str
    recast: RecastResult | None = None
    """Of a task that asks for yields."""
    region: str | None = None


def solve(task: Task, options: Options, analysis: AnalysisLike | None = None) -> Solution:
    """With the task's own search, or with `analysis` in its place. A transfer task is at its example."""
    ours = solvable(task)
    search = analysis or (ours.search.folder if ours.search else ours.paper)
    if asked := ours.quantity:
        loaded = load_analysis(search, options)
        numbers = predict_quantity(
            loaded, asked.kind, asked.points, asked.regions, options, asked.percent, asked.peak
        )
        return Solution(*numbers, fill_template(task.template, *numbers))
    if not (ours.simulated_point and ours.region):
        raise UserError(f"{task.id} names no model point or region, so it cannot be recast.")
    histogram = Histogram(ours.region, ours.edges, ours.upper, ours.variable, ours.without)
    result, region = recast_histogram(search, point_in(ours.simulated_point, ours.search), histogram, options)
    values, errors = in_bins(result.regions[region], len(task.template.bins))
    return Solution(values, errors, fill_template(task.template, values, errors), result, region)
