"""Check a folder on the host: work out what it is a recast of, and run the reference-free checks."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from testbeam.agents.grounding.target import known_point, target_of
from testbeam.bench.record import WORKSPACE, is_run, read_record
from testbeam.errors import UserError
from testbeam.formats.hepdata import parse_number, parse_table
from testbeam.formats.hepdata_submission import MAX_SUBMISSION_BYTES
from testbeam.formats.workspace_files import read_workspace_text
from testbeam.models.lookup import parse_point
from testbeam.oracles.submission import Report, Target, check_workspace
from testbeam.tasks import find_task


def check(
    folder: Path,
    *,
    task: str | None = None,
    tasks_dir: Path | None = None,
    point: str | None = None,
    results: str | None = None,
    luminosity_fb: float | None = None,
    energy_tev: float | None = None,
    squark_states: int | None = None,
    precision: float | None = None,
) -> tuple[Target, Report]:
    """`folder` is a workspace or a run. Without `task` or `point`, its record or its template names them."""
    if task and point:
        raise UserError("Give a task or a model point, not both.")
    numbers = {
        "luminosity": luminosity_fb,
        "energy": energy_tev,
        "precision": precision,
        "states": squark_states,
    }
    for name, number in numbers.items():
        if number is not None and not 0 < number < 1e9:
            raise UserError(f"The {name} must be a number above zero, not {number}.")
    if not folder.is_dir():
        raise UserError(f"{folder}: is not a folder.")
    run_dir, workspace = _places(folder)
    if run_dir and not task and not point:
        record = read_record(run_dir)
        task, tasks_dir = record.task, tasks_dir or (Path(record.tasks_dir) if record.tasks_dir else None)
    if results and (Path(results).is_absolute() or not (workspace / results).exists()):
        results = _inside(workspace, Path(results))
    target = (
        target_of(find_task(task, tasks_dir)) if task else _own_target(workspace, tasks_dir, point, results)
    )
    given: dict[str, Any] = {"result_path": results, "luminosity_fb": luminosity_fb, "energy_tev": energy_tev}
    given |= {"squark_states": squark_states, "precision": precision}
    target = replace(target, **{key: value for key, value in given.items() if value is not None})
    report = check_workspace(workspace, target)
    if not report.checked:
        raise UserError(f"{folder}: holds no result, ledger, card or event file that could be checked.")
    return target, report


def _places(folder: Path) -> tuple[Path | None, Path]:
    """The run, if there is one, and the workspace. A solver can write a run.json only in the latter."""
    parent = folder.resolve().parent
    if folder.resolve().name == WORKSPACE and is_run(parent):
        return parent, folder
    has_workspace = (folder / WORKSPACE).is_dir() and not (folder / WORKSPACE).is_symlink()
    return (folder, folder / WORKSPACE) if has_workspace and is_run(folder) else (None, folder)


def _inside(workspace: Path, path: Path) -> str:
    if not path.is_file() or not path.resolve().is_relative_to(workspace.resolve()):
        raise UserError(f"{path}: is not a file in {workspace}.")
    return str(path.resolve().relative_to(workspace.resolve()))


def _own_target(workspace: Path, tasks_dir: Path | None, point: str | None, results: str | None) -> Target:
    metadata = _metadata(workspace, results)
    if not point:
        # Our templates' descriptions start with their task's id.
        with suppress(UserError):
            return target_of(find_task(metadata.get("description", "").partition(":")[0][:200], tasks_dir))
    signal = parse_point(point) if point else known_point(metadata.get("target"))
    return Target(
        point=signal.name if signal else None,
        energy_tev=abs(parse_number(metadata.get("cm_energy_gev")) or 13000) / 1000,
        luminosity_fb=abs(parse_number(metadata.get("luminosity_fb")) or 0) or None,
    )


def _metadata(workspace: Path, results: str | None) -> dict[str, str]:
    tables = sorted(f"results/{path.name}" for path in (workspace / "results").glob("*.y*ml"))
    for path in [results] if results else tables[:10]:
        with suppress(UserError):
            table = parse_table(read_workspace_text(workspace, path, MAX_SUBMISSION_BYTES), path)
            return {key: str(value) for key, value in table.metadata.items()}
    return {}
