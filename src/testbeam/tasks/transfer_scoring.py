"""Score what a transfer task's program gave at its hidden points."""

import math
from collections.abc import Sequence
from statistics import median

from pydantic import BaseModel, NonNegativeFloat

from testbeam.models.lookup import point_of
from testbeam.tasks.scoring import DEFAULT_TAU, METRIC_OF_MODE, PointScore, Score, is_within, score_values
from testbeam.tasks.task import Task

_FLAT = "The map is so flat in this range that a well-chosen constant can be close. Heed the audit."


class PointResult(BaseModel, frozen=True, allow_inf_nan=False):
    """One run of run.sh at a hidden point."""

    point: str
    values: tuple[NonNegativeFloat, ...] = ()
    problem: str | None = None
    """Why there are no values."""
    seconds: float = 0.0


def score_points(task: Task, results: Sequence[PointResult], tau: float = DEFAULT_TAU) -> Score:
    """The median distance over the points, in which one without values is infinitely far off.

    Args:
        task: A transfer task.
        results: What its program gave at each hidden point.
        tau: The largest median that is accepted.

    Returns:
        The score, which is invalid if most points gave no values.
    """
    points = tuple(_point_score(task, result, tau) for result in results)
    middle = median(math.inf if each.relative_l2 is None else each.relative_l2 for each in points)
    distance = middle if middle < math.inf else None
    misses = tuple(f"{each.point}: {each.problem}" for each in points if each.problem)
    faults = tuple(f"Known fault of the reference: {fault}" for fault in task.reference.faults)
    assert task.transfer
    faults += (_FLAT,) * task.transfer.is_flat
    return Score(
        task.id,
        METRIC_OF_MODE[task.mode],
        tau,
        valid=distance is not None,
        accepted=is_within(distance, tau),
        distance=distance,
        relative_l2=distance,
        problems=misses if distance is None else (),
        notes=faults if distance is None else (*(f"A miss at {miss}" for miss in misses), *faults),
        values=tuple(value for each in points for value in each.values),
        points=points,
    )


def _point_score(task: Task, result: PointResult, tau: float) -> PointScore:
    assert task.transfer
    there = task.at(result.point)
    answers, distance, ratio = there.reference.values, None, None
    if result.values:
        distance = score_values(there, result.values, tau).relative_l2
        known = [pair for pair in zip(result.values, answers, strict=True) if pair[1] is not None]
        ratio = sum(value for value, _ in known) / sum(answer or 0 for _, answer in known)
    return PointScore(
        point=result.point,
        masses_gev=point_of(task.transfer.example.model, result.point).named_masses,
        relative_l2=distance,
        ratio=ratio,
        values=list(result.values),
        reference=list(answers),
        problem=result.problem,
        seconds=result.seconds,
    )
