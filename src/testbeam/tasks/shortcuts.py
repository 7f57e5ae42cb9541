"""Answers that need no simulation of a histogram's shape, and the tasks that they would pass."""

import math

from testbeam.tasks.scoring import score_values
from testbeam.tasks.task import Task


def passing_shortcuts(task: Task) -> list[str]:
    """Which of "flat" and "one bin" are accepted, when either is given the reference's total.

    >>> from testbeam.tasks import find_task
    >>> passing_shortcuts(find_task("sus-16-046_sim-T5Wg"))
    ['one bin']
    """
    values = [value or 0.0 for value in task.reference.values]
    if task.mode not in ("shape_norm", "shape") or len(values) < 2 or not any(values):
        return []
    total, fullest = math.fsum(values), values.index(max(values))
    answers = {
        "flat": [total / len(values)] * len(values),
        "one bin": [total * (index == fullest) for index in range(len(values))],
    }
    return [name for name, answer in answers.items() if score_values(task, answer).accepted]
