"""Check that weighted sampling is unbiased and that its errors are right, by pulls against plain sampling.

    python validation/sampling.py [--seeds 20] [--jobs J]

Each pull compares a region's total in a weighted run with that in an independent plain run. The weighted runs
use all that a rare region gets: its own focus and several detector draws.
"""

import argparse
import math
import statistics
import sys

from testbeam.generation.engine import FastEngine

from testbeam.cli.output import print_table
from testbeam.models.lookup import parse_point
from testbeam.recast.chunks import Goal, simulate
from testbeam.recast.executors import open_workers
from testbeam.recast.loading import load_analysis

# Analysis, point, region, and the events of a weighted and of a plain run.
CASES = [
    ("CMS-SUS-16-046", "TChiWg_700", "SR", 400, 600),
    ("CMS-SUS-16-051", "T2tt_1000_50", "G", 400, 2000),
    ("CMS-SUS-16-051", "T2tt_800_400", "compressed", 500, 4000),  # also chosen after the hardest emissions
]


def efficiency(analysis, engine, region, events, seed, workers):
    tally = simulate(analysis, engine, Goal.of(analysis, events), seed=seed, workers=workers, cache=False)
    return tally.efficiency(tally.regions[region].steps[:, -1])


def compare(paper, point, region, weighted_events, plain_events, seeds, workers):
    analysis = load_analysis(paper)
    plain = FastEngine.for_point(parse_point(point))
    weighted = plain.for_rare_events(analysis.region(region).focus or analysis.focus)
    ours = [efficiency(analysis, weighted, region, weighted_events, seed, workers) for seed in range(seeds)]
    theirs = [efficiency(analysis, plain, region, plain_events, -1 - seed, workers) for seed in range(seeds)]
    pulls = [(a - b) / math.hypot(da, db) for (a, da), (b, db) in zip(ours, theirs, strict=True)]
    values, errors = zip(*ours, strict=True)
    return {
        "region": f"{point} {region}",
        "efficiency": statistics.fmean(value for value, _ in theirs),
        "weighted_over_plain": sum(values) / sum(value for value, _ in theirs),
        "pull_mean": statistics.fmean(pulls),
        "pull_width": statistics.stdev(pulls),
        "weighted_spread_over_error": statistics.stdev(values)
        / math.sqrt(statistics.fmean(e * e for e in errors)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    with open_workers(options.jobs) as workers:
        rows = [compare(*case, options.seeds, workers) for case in CASES]
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    # Three standard errors of the mean and of the width.
    mean_limit, width_limit = 3 / math.sqrt(options.seeds), 3 / math.sqrt(2 * options.seeds)
    sys.exit(
        any(abs(row["pull_mean"]) > mean_limit or abs(row["pull_width"] - 1) > width_limit for row in rows)
    )


if __name__ == "__main__":
    main()
