"""Scores a run's workspace into its record, and draws the plot."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from testbeam.bench.record import PLOT, WORKSPACE, RunRecord, TaskRecord, read_record, write_record
from testbeam.errors import UserError
from testbeam.formats.hepdata import bin_name
from testbeam.tasks import DEFAULT_TAU, Score, Task, find_task, score_workspace
from testbeam.tasks.bins import bin_labels, quantity_of
from testbeam.tasks.transfer_scoring import score_points

Progress = Callable[[str], None]


def _quiet(line: str) -> None:
    pass


def describe_task(task: Task) -> TaskRecord:
    return TaskRecord(
        paper=task.paper,
        mode=task.mode,
        difficulty=task.difficulty,
        result_path=task.result_path,
        bins=[bin_name(key) for key in task.template.bins],
        reference=asdict(task.reference),
        quantity=quantity_of(task),
        units=task.template.series[0].header.units or None,
        labels=bin_labels(task),
    )


def task_of(record: RunRecord, tasks_dir: Path | None = None) -> Task:
    """The run's task, from `tasks_dir` or else from where the run found it."""
    return find_task(record.task, tasks_dir or (Path(record.tasks_dir) if record.tasks_dir else None))


def require_finished(run_dir: Path, record: RunRecord) -> None:
    if record.status == "open":
        mend = f"`testbeam finish {run_dir}`" if record.supervised else "The same `testbeam run` command"
        raise UserError(f"{run_dir}: is not finished. {mend} finishes it.")
    if record.status == "error":
        raise UserError(
            f"{run_dir}: failed through no fault of the agent, so it is not scored. "
            f"The same `testbeam run` command repeats it. The failure was: {record.error}"
        )


def score_of(run_dir: Path, record: RunRecord, task: Task, tau: float, progress: Progress = _quiet) -> Score:
    """A transfer run's program is run at those of its hidden points that have no stored result."""
    if task.transfer is None:
        return score_workspace(task, run_dir / WORKSPACE, tau)
    from testbeam.bench.hidden_runs import results_of_run

    return score_points(task, results_of_run(run_dir, record, task, progress), tau)


def store_score(
    run_dir: Path, record: RunRecord, task: Task, tau: float, plot: bool = True, progress: Progress = _quiet
) -> Score:
    score = score_of(run_dir, record, task, tau, progress)
    record.score, record.task_details = score.to_json(), describe_task(task)
    write_record(run_dir, record)
    if score.valid and plot:
        from testbeam.tasks.plot import plot_score

        plot_score(task, score, run_dir / PLOT)
    return score


def rescore_run(
    run_dir: Path, tasks_dir: Path | None = None, tau: float | None = None, plot: bool = True
) -> Score:
    """Score a finished run again, by default at the τ that it had. If that fails, no older score stays.

    The plot is drawn again only if the score has changed or the plot is missing.
    """
    record = read_record(run_dir)
    require_finished(run_dir, record)
    before, details = record.score, record.task_details.model_dump(mode="json")
    record.score = None
    write_record(run_dir, record)
    unchanged = False
    try:
        task = task_of(record, tasks_dir)
        tau = (before or {}).get("tau", DEFAULT_TAU) if tau is None else tau
        score = store_score(run_dir, record, task, tau, plot=False)
        unchanged = record.score == before and record.task_details.model_dump(mode="json") == details
    finally:
        if not unchanged:
            (run_dir / PLOT).unlink(missing_ok=True)
    if not before or before["values"] != list(score.values):
        # The verdict may have been about other numbers.
        record.audit = None
    return store_score(run_dir, record, task, tau, plot=plot and not (run_dir / PLOT).exists())
