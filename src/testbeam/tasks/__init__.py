"""Task data, prompts, hidden references and scoring. The plot is in `testbeam.tasks.plot`."""

from testbeam.tasks.catalogue import find_task, list_tasks, select_tasks, suites
from testbeam.tasks.prompt import prompt_for, write_workspace
from testbeam.tasks.scoring import DEFAULT_TAU, Score, score_file, score_values, score_workspace
from testbeam.tasks.task import Reference, Task
from testbeam.tasks.toml_tasks import write_task

__all__ = [
    "DEFAULT_TAU",
    "Reference",
    "Score",
    "Task",
    "find_task",
    "list_tasks",
    "prompt_for",
    "score_file",
    "score_values",
    "score_workspace",
    "select_tasks",
    "suites",
    "write_task",
    "write_workspace",
]
