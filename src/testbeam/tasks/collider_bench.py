"""Read the task folders and run folders of Collider-Bench (arXiv:2605.13950) as they are."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from testbeam.catalogue import known_search
from testbeam.errors import UserError
from testbeam.files import MIB, read_text
from testbeam.formats.hepdata import Cell, Interval, Series, Table, bin_name, parse_table
from testbeam.formats.hepdata_submission import MAX_SUBMISSION_BYTES, same_name, same_units
from testbeam.formats.toml_file import Name, validated
from testbeam.formats.workspace_files import read_workspace_text
from testbeam.tasks.task import DEFAULT_TIME_LIMIT_S, Mode, Reference, Statement, Task
from testbeam.tasks.task_file import AnyCaseMode, Duration, Words

RUN_INFO = "run_info.json"


@dataclass(frozen=True)
class ColliderBenchRun:
    folder: Path
    task_id: str
    info: dict[str, Any]


def is_collider_bench_run(folder: Path) -> bool:
    return (folder / RUN_INFO).is_file()


def find_collider_bench_runs(folder: Path) -> Iterator[Path]:
    """The run folders at or below `folder`. It enters no workspace, where a solver could plant one."""
    for parent, children, files in os.walk(folder):
        if RUN_INFO in files:
            yield Path(parent)
            children.clear()
        children[:] = sorted(name for name in children if name != "workspace" and not name.startswith("."))


def read_collider_bench_run(folder: Path) -> ColliderBenchRun:
    path = folder / RUN_INFO
    try:
        info = json.loads(read_text(path, MIB))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: is not valid JSON ({error}).") from None
    if not isinstance(info, dict) or not isinstance(info.get("task_id"), str):
        raise UserError(f"{path}: has no task_id.")
    return ColliderBenchRun(folder, info["task_id"], info)


def adapt_to_run(task: Task, folder: Path) -> Task:
    """Let one of our tasks score a run that filled Collider-Bench's template for it.

    That template has its own file name, series name and closing edge for the open bin, none of which
    changes the answer. The other edges and the units must still agree.
    """
    files = sorted((folder / "workspace" / "results").glob("*.yaml"))
    if task.statement.text is not None or len(files) != 1:
        return task
    task = replace(task, template_name=files[0].name)
    try:
        table = parse_table(
            read_workspace_text(folder, f"workspace/{task.result_path}", MAX_SUBMISSION_BYTES), ""
        )
    except UserError:
        return task  # Scoring reads the file again, and reports the problem.
    ours = task.template
    if len(table.series) != 1 or len(table.variables) != 1:
        return task
    series = replace(ours.series[0], header=replace(ours.series[0].header, name=table.series[0].header.name))
    bins = list(ours.bins)
    for (theirs,) in table.bins:
        if task.mode == "yield" or (isinstance(theirs, Interval) and theirs.low == task.edges[-1]):
            bins[-1] = (theirs,)
    return replace(task, template=replace(ours, bins=tuple(bins), series=(series,)))


class _About(BaseModel, defer_build=True):
    id: Name | None = None
    paper: Name
    type: Words = ""
    observable: Words = ""


class _Metadata(BaseModel, defer_build=True):
    difficulty: Words = "unrated"
    walltime: Duration = DEFAULT_TIME_LIMIT_S


class _Metrics(BaseModel, defer_build=True):
    mode: AnyCaseMode = "shape_norm"


class _TaskToml(BaseModel, defer_build=True):
    """Its other keys do not affect a score."""

    task: _About
    metadata: _Metadata
    metrics: _Metrics


def read_collider_bench_task(path: Path, content: Mapping[str, Any]) -> dict[str, Callable[[], Task]]:
    """By its id, from its task.toml."""
    file = validated(_TaskToml, {"metadata": {}, "metrics": {}, **content}, path)
    task_id = file.task.id or path.resolve().parent.name
    return {task_id: partial(_task, path.parent, file, task_id)}


def _task(folder: Path, file: _TaskToml, task_id: str) -> Task:
    paper, mode = file.task.paper, file.metrics.mode
    templates = sorted((folder / "template").glob("*.yaml"))
    if len(templates) != 1:
        raise UserError(f"{folder / 'template'}: must hold one .yaml file, not {len(templates)}.")
    text = read_text(templates[0], MAX_SUBMISSION_BYTES)
    template = parse_table(text, templates[0])
    shared = _shared_folder(folder, paper)
    pdf = shared / "paper" / f"{paper}.pdf"
    return Task(
        id=task_id,
        paper=paper,
        mode=mode,
        difficulty=file.metadata.difficulty,
        template=template,
        template_text=text,
        template_name=templates[0].name,
        reference=_reference(shared / "reference" / templates[0].name, template, mode),
        statement=Statement(text=read_text(folder / "TASK.md", MIB).strip()),
        time_limit_s=file.metadata.walltime,
        inputs=_files_below(folder / "artifacts") | _files_below(shared / "object_efficiencies"),
        paper_file=pdf if pdf.is_file() else None,
        observable=file.task.observable or None,
        search=known_search(paper),
        needs_real_data="_val-" in task_id or file.task.type.lower() in ("val", "validation", "data"),
    )


def _shared_folder(folder: Path, paper: str) -> Path:
    """Tasks may be nested, so `shared/` can be any number of levels up."""
    candidates = [parent / "shared" / paper for parent in folder.resolve().parents]
    return next((candidate for candidate in candidates if candidate.is_dir()), candidates[0])


def _files_below(folder: Path) -> dict[str, Path]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder.parent).as_posix(): path.absolute() for path in files}


def _reference(path: Path, template: Table, mode: Mode) -> Reference:
    """A reference that cannot be used has no values and says why: the folder's other tasks still work."""
    source = f"{path.parent.parent.name}/reference/{path.name} in the task folder"
    try:
        table = parse_table(read_text(path, MIB), path)
        series = _series(table, template, path)
        cells = _matching_cells(table, series, template, mode, path)
    except UserError as error:
        return Reference((None,) * len(template.bins), source, faults=(str(error),))
    faults = []
    ours, theirs = template.series[0].header.units, series.header.units
    if not same_units(ours, theirs):
        faults.append(
            f"The reference is labelled {theirs!r} and the template {ours!r}; nothing is converted."
        )
    errors = tuple(cell.error for cell in cells)
    return Reference(tuple(c.value for c in cells), source, errors if any(errors) else None, tuple(faults))


def _series(table: Table, template: Table, path: Path) -> Series:
    name = template.series[0].header.name
    found = [series for series in table.series if same_name(series.header.name, name)]
    if len(found) != 1:
        raise UserError(f"{path}: needs exactly one series named {name!r}, but has {len(found)}.")
    return found[0]


def _matching_cells(table: Table, series: Series, template: Table, mode: Mode, path: Path) -> list[Cell]:
    by_bin = dict(zip(table.bins, series.cells, strict=True))
    if len(by_bin) != len(table.bins):
        raise UserError(f"{path}: has a bin twice.")
    for key, cell in by_bin.items():
        if cell.problem or (cell.value or 0) < 0:
            raise UserError(f"{path}: bin {bin_name(key)}: {cell.problem or 'is negative'}.")
    if mode == "yield" and len(template.bins) == 1 and template.bins[0] not in by_bin:
        return [Cell(math.fsum(cell.value or 0.0 for cell in series.cells))]
    if not any(key in by_bin for key in template.bins):
        raise UserError(f"{path}: shares no bin with the template.")
    return [by_bin.get(key, Cell()) for key in template.bins]
