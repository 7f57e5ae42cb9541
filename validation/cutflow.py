"""Compare the cut flow of CMS-SUS-16-034 for TChiWZ_550_200 with CMS's.

    python validation/cutflow.py FILE.csv

The file is CMS's cut flow as GAMBIT transcribes it. That labels two cuts "2-3 jets" and "mjj < 150 GeV",
where we apply the paper's.
"""

import csv
import sys
from pathlib import Path

from testbeam.cli.output import print_table
from testbeam.recast import recast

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


def main(path):
    with path.open() as stream:
        cms = [float(row["events"]) for row in csv.DictReader(stream)]
    result = recast("CMS-SUS-16-034", "TChiWZ_550_200", region="VZ", precision=0.04, seed=2)
    flow, region = {step.cut: step.events for step in result.cutflow["VZ"]}, result.regions["VZ"]
    steps = [(cut, flow[cut], cms[row]) for cut, row in CMS_ROWS.items()]
    for index, (edge, theirs) in enumerate(zip(region.edges, cms[-4:], strict=True)):
        steps.append((f"pTmiss > {edge:g} GeV", sum(region.yields[index:]), theirs))
    print_table(["cut", "ours", "CMS", "ratio"], [[*step, step[1] / step[2]] for step in steps])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
