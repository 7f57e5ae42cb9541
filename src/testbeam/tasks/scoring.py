"""Score a submission against its task's hidden reference."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from testbeam.errors import UserError
from testbeam.formats.hepdata import bin_name
from testbeam.formats.hepdata_submission import Submission, read_submission
from testbeam.metrics.distances import norm_error, relative_l2, shape_l2
from testbeam.tasks.task import Task

DEFAULT_TAU = 0.33
METRIC_OF_MODE = {
    "shape_norm": "relative_l2",
    "shape": "shape_l2",
    "yield": "norm_error",
    "transfer": "relative_l2",
}
# So that rounding does not decide whether 1.33 against 1 is accepted at 0.33.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class PointScore:
    """One hidden point of a transfer run. A miss has a `problem`, and no values."""

    point: str
    masses_gev: dict[str, float]
    relative_l2: float | None
    ratio: float | None
    """The sum of the values over that of the reference."""
    values: list[float]
    reference: list[float | None]
    problem: str | None
    seconds: float

    @property
    def label(self) -> str:
        return "no result" if self.ratio is None else f"{self.ratio:.3g}"


@dataclass(frozen=True)
class Score:
    """`distance` is the value of `metric`, the one that decides acceptance. Undefined values are None."""

    task: str
    metric: str
    tau: float
    valid: bool = False
    accepted: bool = False
    distance: float | None = None
    relative_l2: float | None = None
    shape_l2: float | None = None
    norm_error: float | None = None
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    values: tuple[float, ...] = ()
    errors: tuple[float | None, ...] = ()
    points: tuple[PointScore, ...] = ()
    """Of a transfer run, whose `values` are those of all its points."""

    def to_json(self) -> dict[str, Any]:
        fields = {key: item for key, item in asdict(self).items() if item or key != "points"}
        return {key: list(item) if isinstance(item, tuple) else item for key, item in fields.items()}


def is_within(distance: float | None, tau: float) -> bool:
    return distance is not None and distance <= tau + _ROUNDING


def score_workspace(task: Task, workspace: Path, tau: float = DEFAULT_TAU) -> Score:
    """Score the filled template in a solver's workspace. Whatever is wrong with it makes it invalid.

    Args:
        task: The task.
        workspace: The folder that holds `task.result_path`.
        tau: The largest distance that is accepted.

    Returns:
        The score.

    Examples:
        >>> from testbeam.tasks import find_task
        >>> task = find_task("sus-16-046_sim-TChiWg")
        >>> score_workspace(task, Path("empty")).valid
        False
    """
    return _score(task, read_submission(workspace, task.result_path, task.template), tau)


def score_file(task: Task, path: Path, tau: float = DEFAULT_TAU) -> Score:
    """Score a filled template. It may come from a workspace, so it must be a regular file.

    Args:
        task: The task.
        path: The filled template.
        tau: The largest distance that is accepted.

    Returns:
        The score. An invalid one has `problems`, and no distances.

    Examples:
        >>> from testbeam.tasks import find_task
        >>> task = find_task("sus-16-046_sim-TChiWg")
        >>> _ = Path("mine.yaml").write_text(task.template_text.replace("null", "30"))
        >>> round(score_file(task, Path("mine.yaml")).distance, 3)
        0.373
    """
    trusted = path.parent.parent if path.parent.name == "results" else path.parent
    return _score(task, read_submission(trusted, str(path.relative_to(trusted)), task.template), tau)


def score_values(task: Task, values: Sequence[float], tau: float = DEFAULT_TAU) -> Score:
    """Score numbers in the order of the template's bins.

    Args:
        task: The task.
        values: One number for each bin.
        tau: The largest distance that is accepted.

    Returns:
        The distances, and whether they are accepted.

    Examples:
        >>> from testbeam.tasks import find_task
        >>> task = find_task("sus-16-046_sim-TChiWg")
        >>> round(score_values(task, [35, 40, 26, 10]).relative_l2, 3)
        0.042
    """
    if len(values) != len(task.template.bins) or not all(0 <= value < float("inf") for value in values):
        raise UserError(f"{task.id} needs {len(task.template.bins)} finite values that are not negative.")
    return _score(task, Submission(tuple(map(float, values)), (None,) * len(values)), tau)


def _score(task: Task, submission: Submission, tau: float) -> Score:
    if not 0 <= tau < float("inf"):
        raise UserError(f"tau must be a finite number that is not negative, not {tau}.")
    if task.transfer:
        raise UserError(
            f"{task.id} scores a program, not a file. Use `testbeam run`, or `start` and `finish`."
        )
    task.require_reference()
    metric = METRIC_OF_MODE[task.mode]
    if not submission.valid:
        return Score(task.id, metric, tau, problems=submission.problems)
    pairs = zip(submission.values, task.reference.values, strict=True)
    ours, theirs = zip(*((value, answer) for value, answer in pairs if answer is not None), strict=True)
    distances = {
        "relative_l2": relative_l2(ours, theirs),
        "shape_l2": shape_l2(ours, theirs) if len(ours) > 1 or task.mode == "shape" else None,
        "norm_error": norm_error(ours, theirs),
    }
    return Score(
        task.id,
        metric,
        tau,
        valid=True,
        accepted=is_within(distances[metric], tau),
        distance=distances[metric],
        relative_l2=distances["relative_l2"],
        shape_l2=distances["shape_l2"],
        norm_error=distances["norm_error"],
        notes=_notes(task, ours),
        values=submission.values,
        errors=submission.errors,
    )


def _notes(task: Task, scored: Sequence[float]) -> tuple[str, ...]:
    notes = []
    if len(scored) < len(task.template.bins):
        pairs = zip(task.template.bins, task.reference.values, strict=True)
        names = "; ".join(bin_name(key) for key, value in pairs if value is not None)
        count = f"{len(scored)} of {len(task.template.bins)}"
        notes.append(f"The reference covers {count} bins, and only those are scored: {names}.")
    if not any(scored):
        notes.append("Every scored bin is zero, so the shape is undefined.")
    return (*notes, *(f"Known fault of the reference: {fault}" for fault in task.reference.faults))
