"""Check the verdicts near the contours of three of CMS's maps, at ten points of each.

    python validation/contours.py MAPS [--out validation/results/contours.json] [--jobs J]

MAPS is a folder with the maps as CSV files (the SModelS database, arXiv:2409.12942, transcribes them): the
masses in the first two columns, and `obs_ul_pb`. Of each map it takes seven points where CMS's limit is just
over 1.3 times the theory, three of them at small mass gaps, and three that CMS excludes by that factor. It
exits with status 1 if one of the seven is called excluded.
"""

import argparse
import csv
import math
import sys
from contextlib import suppress
from pathlib import Path

from testbeam.catalogue.maps import scrambled
from testbeam.cli.output import print_table, progress
from testbeam.errors import UserError
from testbeam.files import write_json
from testbeam.models.lookup import parse_point
from testbeam.recast import limit, load_analysis
from testbeam.recast.result import point_normalisation

MAPS = {"CMS-SUS-16-034": "TChiWZ", "CMS-SUS-16-047": "T5gg", "CMS-SUS-16-051": "T2tt"}
MARGIN = 1.3
# The range of CMS's limit over the theory, the largest mass gap, and how many such points are drawn.
BANDS = [(MARGIN, 1.6, 225, 3), (MARGIN, 1.6, math.inf, 4), (0.6, 1 / MARGIN, math.inf, 3)]
PRECISION, MAX_EVENTS = 0.07, 4000


def read_map(folder, analysis, model):
    """Each bin's row, by its two masses."""
    path = folder / f"ul_{analysis.removeprefix('CMS-').lower().replace('-', '_')}_{model}.csv"
    rows = csv.DictReader(path.read_text().splitlines())
    return {tuple(map(float, list(row.values())[:2])): row for row in rows if row["obs_ul_pb"]}


def near_the_contour(folder, analysis, model, seed):
    """CMS's limit over the theory, at points that nobody chose."""
    search, ratios = load_analysis(analysis), {}
    published = {
        f"{model}_{a:.10g}_{b:.10g}": row for (a, b), row in read_map(folder, analysis, model).items()
    }
    wanted = [count for *_, count in BANDS]
    for name in scrambled(list(published), seed):
        with suppress(UserError):
            point = parse_point(name)
            ratio = float(published[name]["obs_ul_pb"]) / point_normalisation(search, point).xsec_pb
            for index, (low, high, gap, _) in enumerate(BANDS):
                if wanted[index] and low < ratio < high and point.masses[0] - point.masses[1] <= gap:
                    ratios[name], wanted[index] = ratio, wanted[index] - 1
                    break
        if not any(wanted):
            break
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("maps", type=Path)
    parser.add_argument("--out", type=Path, default=Path("validation/results/contours.json"))
    parser.add_argument("--seed", type=int, default=1, help="draws other points")
    parser.add_argument("--jobs", type=int)
    arguments, rows = parser.parse_args(), []
    for analysis, model in MAPS.items():
        for point, ratio in near_the_contour(arguments.maps, analysis, model, arguments.seed).items():
            result = limit(analysis, point, precision=PRECISION, max_events=MAX_EVENTS, jobs=arguments.jobs)
            numbers = {
                "cms_r": 1 / ratio,
                "r": result.r,
                "r_needed": result.r_needed,
                "error": result.mc_uncertainty,
            }
            rows.append(
                {"point": point, **{k: round(v, 3) for k, v in numbers.items()}, "verdict": result.verdict}
            )
            progress(str(rows[-1]))
            write_json(arguments.out, rows)
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    sys.exit(any(row["verdict"] == "excluded" and row["cms_r"] < 1 / MARGIN for row in rows))


if __name__ == "__main__":
    main()
