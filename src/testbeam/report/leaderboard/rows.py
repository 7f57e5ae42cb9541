"""The leaderboard's rows: statistics over the runs of one setup on one suite."""

import statistics
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from testbeam.bench.digests import digest_of
from testbeam.bench.identity import unusual
from testbeam.files import read_text
from testbeam.metrics.intervals import wilson
from testbeam.report.leaderboard.entries import Entry, Verdict
from testbeam.report.leaderboard.naming import Names, describe, name_of, names_for, public_setup
from testbeam.report.leaderboard.pooling import Pool, grouped, pools, suite_of
from testbeam.tasks.scoring import METRIC_OF_MODE
from testbeam.tasks.task import Mode

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
CURVE_TAUS = tuple(step / 100 for step in range(101))
_PUBLISHED = Path(__file__).parent / "data" / "published.toml"


@dataclass(frozen=True)
class TaskResult:
    """One agent on one task. `mean` and `std` are over the `scored` runs, whose distances count."""

    mean: float | None
    std: float | None = None
    runs: int | None = None
    scored: int | None = None
    accepted: int | None = None


@dataclass(frozen=True)
class Difference:
    """A row minus another, as a mean over the `tasks` that both have, with its 95% interval."""

    value: float
    low: float | None
    high: float | None
    tasks: int


@dataclass(frozen=True)
class Row:
    """docs/leaderboard.md describes each field. What is not known is None."""

    agent: str
    model: str | None
    supervised: bool
    mode: Mode
    metric: str
    outside: bool
    protocol: Mapping[str, Any]
    tasks: int
    tasks_scored: int
    mean_distance: float | None
    by_task: Mapping[str, TaskResult]
    agent_options: Mapping[str, Any] = field(default_factory=dict)
    source: str | None = None
    runs: int | None = None
    tau: float | None = None
    accepted: int | None = None
    accuracy: float | None = None
    accuracy_low: float | None = None
    accuracy_high: float | None = None
    accuracy_curve: Sequence[tuple[float, float]] = ()
    verdicts: Mapping[str, int] = field(default_factory=dict)
    mean_cost_usd: float | None = None
    mean_tokens: float | None = None
    mean_wall_s: float | None = None
    name: str = ""
    label: str = ""
    conditions: str = ""
    model_arguments: Mapping[str, Any] = field(default_factory=dict)
    suite: str = ""
    rank: int | None = None
    task_accuracy: float | None = None
    task_accuracy_low: float | None = None
    task_accuracy_high: float | None = None
    accuracy_difference: Difference | None = None
    distance_difference: Difference | None = None


@dataclass(frozen=True)
class Standing:
    row: Row
    entries: Sequence[Entry] = ()

    @property
    def page(self) -> str:
        """The page that lists the row's runs, relative to the report."""
        return f"rows/row-{digest_of([self.row.label, self.row.suite, self.row.mode])}.html"


def measured_standings(entries: Sequence[Entry], tau: float) -> list[Standing]:
    found = pools(entries)
    pairs = zip(found, names_for(found), strict=True)
    return [Standing(_row(pool, names, tau), pool.entries) for pool, names in pairs]


def _row(pool: Pool, names: Names, tau: float) -> Row:
    entries, setup = pool.entries, public_setup(pool)
    runs_by_task = dict(sorted(grouped(entries, lambda entry: entry.task).items()))
    by_task = {task: _task_result(runs, tau) for task, runs in runs_by_task.items()}
    means = [result.mean for result in by_task.values() if result.mean is not None]
    accuracy = wilson(_accepted(entries, tau), len(entries))
    # Each task weighs the same, so repeating the easy ones gains nothing. With equal repeats the two agree.
    share = float(statistics.mean(_accepted(runs, tau) / len(runs) for runs in runs_by_task.values()))
    trials = len(by_task) ** 2 / sum(1 / len(runs) for runs in runs_by_task.values())
    balanced = wilson(share * trials, trials)
    return Row(
        **{key: setup[key] for key in ("agent", "model", "supervised", "protocol", "agent_options")},
        **vars(names),
        model_arguments=setup["model_arguments"] or {},
        suite=pool.suite,
        mode=entries[0].mode,
        metric=METRIC_OF_MODE[entries[0].mode],
        outside=False,
        tasks=len(by_task),
        tasks_scored=len(means),
        mean_distance=mean_of(means),
        by_task=by_task,
        runs=len(entries),
        tau=tau,
        accepted=_accepted(entries, tau),
        accuracy=accuracy.value,
        accuracy_low=accuracy.low,
        accuracy_high=accuracy.high,
        task_accuracy=share,
        task_accuracy_low=balanced.low,
        task_accuracy_high=balanced.high,
        accuracy_curve=[(step, _accepted(entries, step) / len(entries)) for step in CURVE_TAUS],
        verdicts={verdict: sum(entry.verdict == verdict for entry in entries) for verdict in VERDICTS},
        mean_cost_usd=mean_of([entry.cost_usd for entry in entries]),
        mean_tokens=mean_of([entry.tokens for entry in entries]),
        mean_wall_s=mean_of([entry.wall_s for entry in entries]),
    )


def _accepted(entries: Sequence[Entry], tau: float) -> int:
    return sum(entry.accepted(tau) for entry in entries)


def _task_result(entries: Sequence[Entry], tau: float) -> TaskResult:
    distances = [entry.distance for entry in entries if entry.distance is not None]
    spread = statistics.stdev(distances) if len(distances) > 1 else None
    return TaskResult(mean_of(distances), spread, len(entries), len(distances), _accepted(entries, tau))


def mean_of(values: Sequence[float | None]) -> float | None:
    """Unknown if any value is. `statistics` works in fractions, so huge distances cannot overflow."""
    known = [value for value in values if value is not None]
    return float(statistics.mean(known)) if values and len(known) == len(values) else None


def published_standings() -> list[Standing]:
    data = tomllib.loads(read_text(_PUBLISHED))
    rows = [
        Row(
            agent="Collider-Bench",
            model=row["model"],
            supervised=row["supervised"],
            name=(name := name_of("Collider-Bench", row["model"], row["supervised"])),
            label=name,
            conditions=describe(unusual(data["protocol"])),
            suite=suite_of(next(iter(row["relative_l2"]))),
            mode="shape_norm",
            metric="relative_l2",
            outside=True,
            source=data["source"],
            protocol=data["protocol"],
            tasks=len(row["relative_l2"]),
            tasks_scored=len(row["relative_l2"]),
            mean_distance=mean_of(list(row["relative_l2"].values())),
            by_task={task: TaskResult(mean) for task, mean in row["relative_l2"].items()},
        )
        for row in data["rows"]
    ]
    return list(map(Standing, rows))
