"""The task files that come with testbeam, and the choice of tasks for a run."""

import random
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from testbeam.codegen.attempt import prompt_id
from testbeam.errors import UserError
from testbeam.oracles.code import CodeTask, read_tasks

ALL_SUITES = {
    name: Path(__file__).with_name("data") / f"{name}.jsonl" for name in ("classic", "collider", "papers")
}
# What a run takes by default: the tasks that need no index.
SUITES = {name: path for name, path in ALL_SUITES.items() if name != "papers"}


def task_file(name: str) -> Path:
    """A file's path, or else the name of one of the suites."""
    return Path(name) if Path(name).is_file() else ALL_SUITES.get(name, Path(name))


def shuffled(tasks: Sequence[CodeTask], seed: int) -> list[CodeTask]:
    """A seeded order in which no prompt returns before all the others have had their turn."""
    generator = random.Random(seed)
    seen: Counter[str] = Counter()
    turns = {}
    for task in generator.sample(tasks, len(tasks)):
        seen[prompt_id(task)] += 1
        # Drawn anew, or a prompt with many tasks would tend to come early in each turn.
        turns[task.id] = (seen[prompt_id(task)], generator.random())
    return sorted(tasks, key=lambda task: turns[task.id])


def find_task(file_or_suite: str, task_id: str) -> CodeTask:
    tasks = {task.id: task for task in read_tasks([task_file(file_or_suite)])}
    if task_id not in tasks:
        nearest = get_close_matches(task_id, tasks, cutoff=0)
        raise UserError(f"{file_or_suite}: has no task {task_id!r}. The nearest ids: {', '.join(nearest)}.")
    return tasks[task_id]
