"""Decides which runs are repeats of one experiment, and so share a row."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from testbeam.report.leaderboard.entries import Entry
from testbeam.tasks.catalogue import suites

OTHER_TASKS = "other"
Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")


@dataclass(frozen=True)
class Pool:
    """The runs of one setup on one suite in one mode, with a single version of each task."""

    suite: str
    entries: Sequence[Entry]
    versions: dict[str, list[int]]
    """Where a task's prompt or other material exists in several versions: which ones these runs had."""

    @property
    def setup(self) -> dict[str, Any]:
        return self.entries[0].identity.setup


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def suite_of(task: str) -> str:
    """A task's shape and yield twins go with it."""
    task_id = task.partition("#")[0]
    names = [task_id, *(task_id.replace(twin, "_sim-", 1) for twin in ("_shape-", "_yield-"))]
    return next((_suites_by_task()[name] for name in names if name in _suites_by_task()), OTHER_TASKS)


def suite_order() -> list[str]:
    return [*dict.fromkeys(_suites_by_task().values()), OTHER_TASKS]


@cache
def _suites_by_task() -> dict[str, str]:
    found: dict[str, str] = {}
    for name, tasks in suites().items():
        for task in tasks:
            found.setdefault(task, name)
    return found


def pools(entries: Sequence[Entry]) -> list[Pool]:
    in_order = sorted(entries, key=lambda entry: entry.started_at)
    versions = _versions(in_order)
    found = []
    by_setup = grouped(in_order, lambda e: (e.identity.setup_digest, e.mode, suite_of(e.task)))
    for (_, _, suite), group in by_setup.items():
        for members in _split(group, lambda entry: tuple(versions[id(entry)].items())):
            pairs = {pair for entry in members for pair in versions[id(entry)].items()}
            had = {part: [n for _, n in own] for part, own in grouped(sorted(pairs), lambda p: p[0]).items()}
            found.append(Pool(suite, sorted(members, key=lambda entry: str(entry.folder)), had))
    return found


def _versions(entries: Sequence[Entry]) -> dict[int, dict[str, int]]:
    """By each entry's id, the numbers of those of its materials that are not the same in all its task's runs.

    Versions are numbered from the oldest. Where a material was not recorded, it was the oldest.
    """
    versions: dict[int, dict[str, int]] = {id(entry): {} for entry in entries}

    def rivals(entry: Entry, part: str) -> Hashable:
        # The protocol and the agent already say why some materials differ.
        protocol = entry.identity.setup["protocol"]
        cause = ("paper" in protocol.get("without", ()), protocol.get("full_paper"))
        return entry.task, entry.identity.setup_digest if part == "starting_files" else cause

    for part in dict.fromkeys(part for entry in entries for part in entry.identity.materials):
        having = [entry for entry in entries if entry.identity.materials]
        for group in grouped(having, lambda entry: rivals(entry, part)).values():  # noqa: B023
            digests = [entry.identity.materials[part] for entry in group]
            numbers = {digest: n for n, digest in enumerate(dict.fromkeys(filter(None, digests)), start=1)}
            for entry, digest in zip(group, digests, strict=True):
                if len(numbers) > 1:
                    versions[id(entry)][part] = numbers[digest] if digest else 1
    return versions


def _split(entries: Sequence[Entry], version_of: Callable[[Entry], Hashable]) -> list[list[Entry]]:
    """A task's nth version goes into the nth row. One with a single version joins the row of its time."""
    rows: dict[int, list[Entry]] = defaultdict(list)
    by_task = grouped(entries, lambda entry: entry.task)
    known = {task: list(dict.fromkeys(map(version_of, runs))) for task, runs in by_task.items()}
    row_of_task: dict[str, int] = {}
    for entry in entries:
        if len(known[entry.task]) > 1:
            rows[known[entry.task].index(version_of(entry))].append(entry)
        else:
            rows[row_of_task.setdefault(entry.task, max(rows, default=0))].append(entry)
    return list(rows.values())
