"""Ranks the rows of one suite and mode, and compares them only on tasks that they share."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from testbeam.report.leaderboard.pooling import grouped, suite_order
from testbeam.report.leaderboard.rows import Difference, Row, Standing, TaskResult, mean_of
from testbeam.tasks.task import MODES, Mode

_Measure = Callable[[TaskResult], float | None]


@dataclass(frozen=True)
class Board:
    suite: str
    mode: Mode
    tasks: Sequence[str]
    """The tasks of the fullest row. Only rows that ran them all have a rank."""
    compared: Sequence[Standing]
    """The ranked rows, with each published one before the first that it beats on distance."""
    partial: Sequence[Standing]

    @property
    def standings(self) -> list[Standing]:
        return [*self.compared, *self.partial]

    @property
    def measured(self) -> list[Standing]:
        return [standing for standing in self.standings if not standing.row.outside]

    def distance_of(self, row: Row) -> float | None:
        """A published row may have more tasks than the others, and is shown on theirs alone."""
        if not row.outside:
            return row.mean_distance
        return mean_of([result.mean for task, result in row.by_task.items() if task in self.tasks])


def make_boards(measured: Sequence[Standing], published: Sequence[Standing]) -> list[Board]:
    groups = grouped(measured, lambda standing: (standing.row.mode, standing.row.suite))
    return [
        _board(groups[key], [each for each in published if (each.row.mode, each.row.suite) == key])
        for key in sorted(groups, key=lambda key: (MODES.index(key[0]), suite_order().index(key[1])))
    ]


def _board(measured: Sequence[Standing], published: Sequence[Standing]) -> Board:
    by_tasks = grouped(sorted(measured, key=_order), lambda standing: tuple(standing.row.by_task))
    tasks = max(sorted(by_tasks), key=lambda tasks: (len(tasks), len(by_tasks[tasks])))
    full = by_tasks.pop(tasks)
    first, merits = full[0].row, [_merit(standing.row) for standing in full]

    def beside_first(standing: Standing, rank: int | None = None) -> Standing:
        row = replace(standing.row, rank=rank)
        if standing.row is not first:
            accuracy = paired(row.by_task, first.by_task, _share_accepted, is_share=True)
            distance = paired(row.by_task, first.by_task, _distance)
            row = replace(row, accuracy_difference=accuracy, distance_difference=distance)
        return replace(standing, row=row)

    compared = [beside_first(standing, 1 + merits.index(_merit(standing.row))) for standing in full]
    partial = [beside_first(standing) for group in by_tasks.values() for standing in group]
    partial.sort(key=lambda standing: -standing.row.tasks)
    for standing in map(beside_first, published):
        if set(tasks) <= set(standing.row.by_task):
            own = {task: standing.row.by_task[task] for task in tasks}
            beaten = (place for place, other in enumerate(compared) if _is_closer(own, other.row.by_task))
            compared.insert(next(beaten, len(compared)), standing)
        elif standing.row.distance_difference:
            partial.append(standing)
    return Board(first.suite, first.mode, tasks, compared, partial)


def _merit(row: Row) -> tuple[float, int, float]:
    distance = math.inf if row.mean_distance is None else row.mean_distance
    return -round(row.task_accuracy or 0, 12), -row.tasks_scored, distance


def _order(standing: Standing) -> tuple[tuple[float, int, float], str]:
    return _merit(standing.row), standing.row.label


def _is_closer(ours: Mapping[str, TaskResult], theirs: Mapping[str, TaskResult]) -> bool:
    difference = paired(ours, theirs, _distance)
    return difference is None or difference.value < 0


def _distance(result: TaskResult) -> float | None:
    return result.mean


def _share_accepted(result: TaskResult) -> float | None:
    return (result.accepted or 0) / result.runs if result.runs else None


def paired(
    ours: Mapping[str, TaskResult],
    theirs: Mapping[str, TaskResult],
    measure: _Measure,
    is_share: bool = False,
) -> Difference | None:
    """The mean difference over the tasks that both have, with Student's 95% interval over those tasks."""
    from scipy.special import stdtrit

    pairs = [(measure(result), measure(theirs[task])) for task, result in ours.items() if task in theirs]
    differences = [first - second for first, second in pairs if first is not None and second is not None]
    if not differences:
        return None
    value = float(statistics.mean(differences))
    # Shares often tie on every task. One win and one loss are added, so that this does not read as certainty.
    sample = [*differences, 1.0, -1.0] if is_share else differences
    if len(differences) > 1 and max(map(abs, sample)) < 1e100 and (spread := statistics.stdev(sample)):
        centre = statistics.mean(sample)
        half_width = float(stdtrit(len(sample) - 1, 0.975)) * spread / math.sqrt(len(sample))
        bound = 1.0 if is_share else math.inf
        low, high = max(centre - half_width, -bound), min(centre + half_width, bound)
        return Difference(value, min(low, value), max(high, value), len(differences))
    return Difference(value, None, None, len(differences))
