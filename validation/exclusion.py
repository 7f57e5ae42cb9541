"""Scan T2tt with CMS-SUS-16-051, and draw CMS's contours beside ours.

    python validation/exclusion.py MAPS [--scan DIR] [--jobs J]

MAPS is as for contours.py. CMS's contours are where its published limits meet the NLO+NLL cross section.
"""

import argparse
from pathlib import Path

import numpy as np
from contours import read_map

from testbeam.cli.output import progress
from testbeam.figures import saved_figure
from testbeam.models.cross_sections import cross_section
from testbeam.recast import scan
from testbeam.report.exclusion import draw_exclusion

ANALYSIS, MODEL = "CMS-SUS-16-051", "T2tt"
GRID = ["800:1200:100", "0,300,450,600"]
PRECISION, MAX_EVENTS = 0.12, 8000


def draw_published(axes, published, lightest_stop):
    for column, label, style in (("obs_ul_pb", "CMS observed", "-"), ("exp_ul_pb", "CMS expected", "--")):
        bins = [masses for masses, row in published.items() if row[column] and masses[0] >= lightest_stop]
        ratios = [
            float(published[masses][column]) / cross_section("stop", masses[0]).xsec_pb for masses in bins
        ]
        axes.tricontour(*np.transpose(bins), np.log(ratios), [0], colors="tab:blue", linestyles=style)
        axes.plot([], [], style, color="tab:blue", label=label)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("maps", type=Path)
    parser.add_argument("--scan", type=Path, default=Path("scans", f"{ANALYSIS}_{MODEL}"))
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    published = read_map(arguments.maps, ANALYSIS, MODEL)
    options = {"precision": PRECISION, "max_events": MAX_EVENTS, "jobs": arguments.jobs, "progress": progress}
    rows = scan(ANALYSIS, MODEL, GRID, arguments.scan, **options)
    with saved_figure(arguments.scan / "beside_cms.png") as figure:
        axes = draw_exclusion(figure, rows)
        draw_published(axes, published, min(row["masses"]["stop"] for row in rows))
        figure.legend(loc="outside lower center", ncols=3)


if __name__ == "__main__":
    main()
