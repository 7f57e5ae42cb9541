"""Reads each run once, and says which folders are left out and why."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from pydantic import ValidationError

from testbeam.bench.any_run import find_any_runs, is_foreign
from testbeam.errors import UserError
from testbeam.formats.jsonl import describe_invalid
from testbeam.report.leaderboard.entries import Entry, LeftOut, own_entry
from testbeam.report.leaderboard.foreign import foreign_entry
from testbeam.tasks import find_task

_HARSHEST_FIRST = ("FABRICATED", "FAILED", "PASSED", "UNAUDITED")


def read_entries(folders: Sequence[Path], tasks_dir: Path | None) -> tuple[list[Entry], list[LeftOut]]:
    task_named = cache(partial(find_task, tasks_dir=tasks_dir))
    found: list[Entry | LeftOut] = []
    for folder in map(_below_here, find_any_runs(list(map(Path, folders)))):
        try:
            found.append(foreign_entry(folder, task_named) if is_foreign(folder) else own_entry(folder))
        except UserError as error:
            found.append(LeftOut(dir=str(folder), reason=str(error), unreadable=True))
        except ValidationError as error:
            reason = f"{folder}: {describe_invalid(error)}"
            found.append(LeftOut(dir=str(folder), reason=reason, unreadable=True))
    entries, copies = _without_copies([item for item in found if isinstance(item, Entry)])
    _tell_namesakes_apart(entries)
    return entries, [item for item in found if isinstance(item, LeftOut)] + copies


def _below_here(folder: Path) -> Path:
    """The same folder, without the path to the current one, which a published report should not show."""
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def _without_copies(entries: Sequence[Entry]) -> tuple[list[Entry], list[LeftOut]]:
    """If copies disagree, the harshest verdict counts: a backup from before an audit must not undo it."""
    by_run = defaultdict(list)
    for entry in entries:
        by_run[entry.fingerprint].append(entry)
    kept, left_out = [], []
    for copies in by_run.values():
        first, *others = sorted(copies, key=lambda entry: _HARSHEST_FIRST.index(entry.verdict))
        kept.append(first)
        for other in others:
            reason = f"{other.folder}: is a copy of {first.folder}, and a run counts once."
            left_out.append(LeftOut(dir=str(other.folder), reason=reason, unreadable=False))
    return kept, left_out


def _tell_namesakes_apart(entries: Sequence[Entry]) -> None:
    """Tasks that share an id but not a reference get the reference's fingerprint in their names."""
    by_task: dict[str, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        fingerprint = hashlib.sha256(json.dumps(entry.reference.values).encode()).hexdigest()[:6]
        by_task[entry.task][fingerprint].append(entry)
    for task, versions in by_task.items():
        for fingerprint, members in versions.items():
            for entry in members:
                entry.task = task if len(versions) == 1 else f"{task}#{fingerprint}"
