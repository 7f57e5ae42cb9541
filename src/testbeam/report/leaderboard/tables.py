"""The report's CSV files."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from testbeam.report.leaderboard.rows import VERDICTS, Difference, Row, Standing

_FORMULA_STARTS = ("=", "+", "-", "@")
# Programs may read columns by their place, so new ones go last.
_FIRST_COLUMNS = (
    *("metric", "outside", "tasks", "tasks_scored", "mean_distance", "source", "runs", "tau", "accepted"),
    *("accuracy", "accuracy_low", "accuracy_high", "mean_cost_usd", "mean_tokens", "mean_wall_s"),
)
_LAST_COLUMNS = ("label", "suite", "rank", "task_accuracy", "task_accuracy_low", "task_accuracy_high")


def run_summaries(standings: Sequence[Standing], tau: float) -> list[dict[str, Any]]:
    """One flat record for each run. `row` is the index of its row in the leaderboard."""
    return [
        {"dir": str(entry.folder), "row": index, "task": entry.task}
        | _identity(standing.row)
        | {"verdict": entry.verdict, "accepted": entry.accepted(tau)}
        | {
            key: getattr(entry.score, key)
            for key in ("valid", "distance", "relative_l2", "shape_l2", "norm_error")
        }
        | {key: getattr(entry, key) for key in ("limit", "cost_usd", "tokens", "wall_s", "page")}
        | {"suite": standing.row.suite}
        for index, standing in enumerate(standings)
        for entry in standing.entries
    ]


def rows_csv(rows: Sequence[Row]) -> str:
    return to_csv(
        [
            _identity(row)
            | {key: getattr(row, key) for key in _FIRST_COLUMNS}
            | {verdict.lower(): row.verdicts.get(verdict) for verdict in VERDICTS}
            | {key: getattr(row, key) for key in _LAST_COLUMNS}
            | _flat("accuracy_difference", row.accuracy_difference)
            | _flat("distance_difference", row.distance_difference)
            for row in rows
        ]
    )


def tasks_csv(rows: Sequence[Row]) -> str:
    return to_csv(
        [
            {"row": index} | _identity(row) | {"outside": row.outside, "task": task} | asdict(result)
            for index, row in enumerate(rows)
            for task, result in row.by_task.items()
        ]
    )


def to_csv(records: Sequence[Mapping[str, Any]]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(records[0])
    writer.writerows(map(_inert, record.values()) for record in records)
    return stream.getvalue()


def _flat(name: str, difference: Difference | None) -> dict[str, Any]:
    columns = {name: "value"} | {f"{name}_{key}": key for key in ("low", "high", "tasks")}
    return {column: getattr(difference, key, None) for column, key in columns.items()}


def _identity(row: Row) -> dict[str, Any]:
    return {key: getattr(row, key) for key in ("agent", "model", "supervised", "conditions", "mode")}


def _inert(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
