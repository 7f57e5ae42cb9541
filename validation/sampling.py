"""Check that weighted sampling is unbiased and that its errors are right, by pulls against plain sampling.

    python validation/sampling.py [--seeds 40] [--jobs J] [--output FILE.json]

Each pull compares a region's total in a weighted run with that in an independent plain run. The spread of the
weighted runs alone, over their stated error, tests that error more sharply. It takes 15 minutes of one core.
"""

import argparse
import math
import statistics
import sys
from functools import partial
from pathlib import Path

from testbeam.cli.output import print_table
from testbeam.files import write_json
from testbeam.recast import recast
from testbeam.recast.executors import open_workers

# Kind, analysis, point, region, and the events of a weighted and of a plain run.
CASES = [
    ("common", "CMS-SUS-16-046", "TChiWg_700", "SR", 250, 600),
    ("rare", "CMS-SUS-16-051", "T2tt_1000_50", "G", 300, 1500),
    ("compressed", "CMS-SUS-16-051", "T2tt_800_400", "compressed", 400, 4000),
]


def total(paper, point, region, events, weighted, seed):
    result = recast(
        paper, point, region=region, events=events, weighted=weighted, seed=seed, jobs=1, cache=False
    )
    last = result.cutflow[region][-1]
    return last.events, last.error


def compare(kind, paper, point, region, weighted_events, plain_events, seeds, workers):
    ours = list(workers.in_order(partial(total, paper, point, region, weighted_events, True), range(seeds)))
    plain = list(
        workers.in_order(partial(total, paper, point, region, plain_events, False), range(-seeds, 0))
    )
    # A plain run has so few passing events that its own error follows its value, so their mean error is used.
    plain_error = math.sqrt(statistics.fmean(error**2 for _, error in plain))
    pulls = [(a - b) / math.hypot(error, plain_error) for (a, error), (b, _) in zip(ours, plain, strict=True)]
    (values, errors), plain_mean = zip(*ours, strict=True), statistics.fmean(value for value, _ in plain)
    spread = statistics.stdev(values)
    return {
        "kind": kind,
        "region": f"{paper} {point} {region}",
        "seeds": seeds,
        "weighted_over_plain": statistics.fmean(values) / plain_mean,
        "its_error": math.hypot(spread, plain_error) / plain_mean / math.sqrt(seeds),
        "pull_mean": statistics.fmean(pulls),
        "pull_width": statistics.stdev(pulls),
        "spread_over_error": spread / math.sqrt(statistics.fmean(error**2 for error in errors)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--output", type=Path, default=Path(__file__).parent / "results" / "sampling.json")
    options = parser.parse_args()
    rows = []
    with open_workers(options.jobs) as workers:
        for case in CASES:
            rows.append(compare(*case, options.seeds, workers))
            write_json(options.output, {"format_version": 1, "regions": rows})
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    # Three standard errors of the mean and of the width.
    mean_limit, width_limit = 3 / math.sqrt(options.seeds), 3 / math.sqrt(2 * options.seeds)
    sys.exit(
        any(abs(row["pull_mean"]) > mean_limit or abs(row["pull_width"] - 1) > width_limit for row in rows)
    )


if __name__ == "__main__":
    main()
