"""Make every figure of docs/validation.md again.

    python validation/recasts.py DATA [--runs runs/validation] [--out docs/figures] [--only PART...]

DATA is a folder with the published limit maps and cut flow as CSV files (docs/validation.md names their
sources). All parts together take about 25 minutes on two cores. Finished runs in --runs are kept.
"""

import argparse
import csv
import json
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np

from testbeam.bench.record import find_runs, read_record
from testbeam.cli.output import print_table
from testbeam.figures import saved_figure
from testbeam.files import write_json
from testbeam.metrics.distances import relative_l2
from testbeam.recast import recast

MOST_MEAN, LEAST_ACCEPTED, MOST_NOISE = 0.15, 9, 0.04
# For each step of ours, CMS's row. The last four of CMS's rows are thresholds on pTmiss.
CMS_ROWS = {
    "trigger": 1,
    "extra-lepton and track veto": 2,
    "86 < mll < 96 GeV": 3,
    "≥ 2 jets": 4,
    "Δφ(jets 1 and 2, pTmiss) > 0.4": 5,
    "b veto": 6,
    "MT2(ll) > 80 GeV": 7,
    "mjj < 110 GeV": 8,
}


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], check=False).returncode == 0


def show(rows, path):
    write_json(path, rows)
    keys = [key for key, value in rows[0].items() if not isinstance(value, list)]
    print_table(keys, [[row[key] for key in keys] for row in rows])


def task_row(record):
    ours, errors = np.array(record.score["values"]), np.array(record.score["errors"])
    reference = record.task_details.reference["values"]
    return {
        "task": record.task,
        "relative_l2": record.score["relative_l2"],
        "noise": float(np.linalg.norm(errors) / np.linalg.norm(ours)),
        "total_ratio": float(ours.sum() / sum(reference)),
        "with_ten_squarks": relative_l2(list(ours * 10 / 8), reference) if "T6gg" in record.task else None,
        "accepted": record.score["accepted"],
        "verdict": record.verdict,
        "bins": record.task_details.bins,
        "yields": ours.tolist(),
        "errors": errors.tolist(),
        "reference": reference,
    }


def plot_tasks(rows, path):
    with saved_figure(path, size=(18, 7.5)) as figure:
        for axes, row in zip(figure.subplots(2, 5).flat, rows, strict=True):
            centres = np.arange(len(row["bins"])) + 0.5
            axes.stairs(row["reference"], baseline=None, linewidth=2.5, label="Reference")
            axes.errorbar(centres, row["yields"], row["errors"], 0.5, "ko", label="testbeam")
            axes.set_xticks(centres, row["bins"], fontsize=10)
            axes.tick_params(axis="x", which="both", length=0)
            axes.tick_params(axis="y", labelsize=12)
            name = row["task"].removeprefix("sus-16-").replace("_sim-", " ")
            axes.set_title(f"{name}: {row['relative_l2']:.3f}", fontsize=15)
            axes.set_ylim(0, 1.35 * max(*row["yields"], *row["reference"]))
        figure.axes[0].legend(loc="upper left")
        figure.supylabel("Events per bin")
        figure.supxlabel("pTmiss, or STγ for 046 (GeV); the last bin is open")


def tasks(options):
    if not python("-m", "testbeam", "run", "cms", "--agent", "reference", "--out", options.runs):
        return False
    rows = sorted(
        (task_row(read_record(run)) for run in find_runs(options.runs)), key=lambda row: row["task"]
    )
    show(rows, options.out / "tasks.json")
    plot_tasks(rows, options.out / "tasks.png")
    mean, accepted = (
        statistics.fmean(row["relative_l2"] for row in rows),
        sum(row["accepted"] for row in rows),
    )
    print(f"mean relative_l2 {mean:.3f}, {accepted} of {len(rows)} accepted")
    return (
        mean <= MOST_MEAN and accepted >= LEAST_ACCEPTED and all(row["noise"] <= MOST_NOISE for row in rows)
    )


def cutflow(options):
    with (options.data / "cutflow_sus_16_034_TChiWZ_550_200.csv").open() as stream:
        cms = [float(row["events"]) for row in csv.DictReader(stream)]
    result = recast("CMS-SUS-16-034", "TChiWZ_550_200", region="VZ", precision=0.04, seed=2)
    flow, region = {step.cut: step.events for step in result.cutflow["VZ"]}, result.regions["VZ"]
    steps = [(cut, flow[cut], cms[row]) for cut, row in CMS_ROWS.items()]
    for index, (edge, theirs) in enumerate(zip(region.edges, cms[-4:], strict=True)):
        steps.append((f"pTmiss > {edge:g} GeV", sum(region.yields[index:]), theirs))
    rows = [{"cut": cut, "ours": ours, "cms": theirs, "ratio": ours / theirs} for cut, ours, theirs in steps]
    show(rows, options.out / "cutflow_034.json")
    return True


def limits(options):
    return python(Path(__file__).with_name("contours.py"), options.data)


def radiation(options):
    return python(Path(__file__).with_name("radiation.py"))


def main():
    parts = {part.__name__: part for part in (tasks, cutflow, limits, radiation)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs/validation"))
    parser.add_argument("--out", type=Path, default=Path("docs/figures"))
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    missed = [name for name in options.only if not parts[name](options)]
    sys.exit(f"Targets missed in: {json.dumps(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
