"""The table of docs/transfer.md, from runs of the suite.

    testbeam run transfer --agent reference --seed SEED --out RUNS
    python validation/transfer.py RUNS

How much a score moves with the seed is estimated without further runs: it is the standard deviation of the
median of five distances, drawn with replacement from the runs' points and the validated points in the range.
"""

import sys
from pathlib import Path

import numpy as np

from testbeam.bench.record import find_runs, read_record
from testbeam.catalogue.validation import read_validation
from testbeam.files import write_json
from testbeam.tasks import DEFAULT_TAU, Task, select_tasks
from testbeam.tasks.hidden_points import HIDDEN_POINTS

RESULTS = Path(__file__).parent / "results" / "transfer.json"
RESAMPLES = 10_000
MISS = 1.0


def measured(task: Task, records: list) -> dict:
    runs = [
        {
            "seed": record.seed,
            "options": record.agent_options,
            "distance": record.score["distance"],
            "verdict": record.verdict,
            "points": {
                each["point"]: [each["relative_l2"], each["ratio"]] for each in record.score["points"]
            },
        }
        for record in records
        if record.task == task.id and record.score
    ]
    distances = [
        MISS if distance is None else distance for run in runs for distance, _ in run["points"].values()
    ]
    distances += [
        each.distance(each.final)
        for each in read_validation(task.search).comparisons
        if task.id.endswith(each.group) and each.name in task.transfer.answers
    ]
    if not distances:
        raise SystemExit(f"{task.id} has neither a run nor a validated point in its range.")
    medians = np.median(np.random.default_rng(1).choice(distances, (RESAMPLES, HIDDEN_POINTS)), axis=1)
    return {
        "pool": len(task.transfer.answers),
        "flat": task.transfer.is_flat,
        "spread": round(float(medians.std()), 3),
        "chance_accepted": round(float(np.mean(medians <= DEFAULT_TAU)), 2),
        "runs": runs,
    }


def main() -> None:
    records = [read_record(run) for folder in sys.argv[1:] for run in find_runs(Path(folder))]
    rows = {task.id: measured(task, records) for task in select_tasks(["transfer"])}
    write_json(RESULTS, {"format_version": 1, "tasks": rows})
    print("| task | points | score | spread |\n| --- | --- | --- | --- |")
    for name, row in rows.items():
        scores = ", ".join(
            "invalid" if r["distance"] is None else f"{r['distance']:.2f}" for r in row["runs"]
        )
        flat = " (flat)" if row["flat"] else ""
        print(f"| `{name}`{flat} | {row['pool']} | {scores or 'not run'} | {row['spread']:.2f} |")
    print(f"\n{sum(row['pool'] for row in rows.values()):,} points in all.")


if __name__ == "__main__":
    main()
