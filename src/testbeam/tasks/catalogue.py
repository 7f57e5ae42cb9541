"""Find tasks by id, among the built-in ones and in a user's folder."""

from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from testbeam.catalogue.search import ANALYSIS_FILE, BUILT_IN, CARD, VARIABLE
from testbeam.errors import UserError
from testbeam.formats.toml_file import read_toml, users_folders
from testbeam.tasks.collider_bench import read_collider_bench_task
from testbeam.tasks.quantity_tasks import asks_for_quantity, read_quantity_task
from testbeam.tasks.task import DATA, Task
from testbeam.tasks.toml_tasks import read_toml_tasks

# Tasks are read on demand, because a Collider-Bench task costs two YAML files.
_Index = dict[str, Callable[[], Task]]


def list_tasks(tasks_dir: Path | None = None) -> list[Task]:
    """The tasks in a folder, or the built-in ones with their twins, sorted by id.

    Args:
        tasks_dir: A folder of your own tasks, or Collider-Bench's.

    Returns:
        The tasks.

    Examples:
        >>> "sus-16-046_yield-TChiWg" in [task.id for task in list_tasks()]
        True
    """
    return [load() for load in (_built_in() if tasks_dir is None else _index(tasks_dir)).values()]


def find_task(task_id: str, tasks_dir: Path | None = None) -> Task:
    """One task by its id. A task in `tasks_dir` hides a built-in one of the same id.

    Args:
        task_id: In any letter case.
        tasks_dir: A folder of your own tasks, or Collider-Bench's.

    Returns:
        The task.

    Examples:
        >>> find_task("sus-16-046_sim-TChiWg").point
        'TChiWg_700'
    """
    return _find(task_id, _everything(tasks_dir))


def select_tasks(names: Sequence[str], tasks_dir: Path | None = None) -> list[Task]:
    """Tasks by id or by the name of a suite, without repeats. `all` is what `list_tasks` gives.

    Args:
        names: Ids, and names of suites.
        tasks_dir: A folder of your own tasks, or Collider-Bench's.

    Returns:
        The tasks, in the order of `names`.

    Examples:
        >>> len(select_tasks(["cms", "sus-16-046_sim-TChiWg"]))
        10
    """
    index = _everything(tasks_dir)
    groups = suites() | {"all": list(_built_in() if tasks_dir is None else _index(tasks_dir))}
    tasks = [_find(task_id, index) for name in names for task_id in groups.get(name, [name])]
    return list({task.id: task for task in tasks}.values())


def suites() -> dict[str, list[str]]:
    """The frozen lists of task ids, by name, in the order in which the leaderboard shows them.

    Returns:
        Each suite's task ids.

    Examples:
        >>> len(suites()["cms"])
        10
    """
    return read_toml(DATA / "suites.toml")


def solvable(task: Task) -> Task:
    """A Collider-Bench folder names no model point or region, but our task with the same id does."""
    return task if task.point or task.id not in _ours() else _ours()[task.id]()


def _find(task_id: str, index: _Index) -> Task:
    by_lower_case = {known.lower(): known for known in index}
    known = task_id if task_id in index else by_lower_case.get(task_id.lower())
    if known is None:
        nearest = "".join(f" Did you mean {name}?" for name in get_close_matches(task_id, index, n=1))
        raise UserError(f"There is no task {task_id!r}.{nearest} See `testbeam tasks`, or add --tasks DIR.")
    return index[known]()


def _everything(tasks_dir: Path | None) -> _Index:
    return _built_in() | ({} if tasks_dir is None else _index(tasks_dir))


def _built_in() -> _Index:
    """Those of our searches, and of the user's that --searches names."""
    index = dict(_ours())
    for folder in list(users_folders(VARIABLE))[::-1]:
        index |= _index(folder, may_be_empty=True)
    return dict(sorted(index.items()))


@cache
def _ours() -> _Index:
    return {task_id: cache(load) for task_id, load in _index(BUILT_IN).items()}


def _index(folder: Path, may_be_empty: bool = False) -> _Index:
    if not folder.is_dir():
        raise UserError(f"{folder}: is not a folder of tasks.")
    index: _Index = {}
    origins: dict[str, Path] = {}
    for path in _task_files(folder):
        for task_id, load in _tasks_in(path).items():
            if origins.setdefault(task_id, path) != path:
                raise UserError(f"{path}: has the id {task_id}, as does {origins[task_id]}. Rename one.")
            index[task_id] = load
    if not index and not may_be_empty:
        raise UserError(f"{folder}: holds no task. A task is a file ID.toml, or a folder with task.toml.")
    return dict(sorted(index.items()))


def _task_files(folder: Path) -> Iterator[Path]:
    """Other TOML files beside or below a task.toml are that task's inputs."""
    if (folder / "task.toml").is_file():
        yield folder / "task.toml"
        return
    if (folder / CARD).is_file() and (folder / ANALYSIS_FILE).is_file():
        yield from sorted(folder.glob("tasks/*.toml"))
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in ("shared", "pyproject.toml"):
            continue
        if path.is_dir() and (not path.is_symlink() or (path / "task.toml").is_file()):
            yield from _task_files(path)
        elif path.suffix.lower() == ".toml":
            yield path


def _tasks_in(path: Path) -> _Index:
    content = read_toml(path)
    if "task" in content:
        return read_collider_bench_task(path, content)
    return (read_quantity_task if asks_for_quantity(content) else read_toml_tasks)(path, content)
