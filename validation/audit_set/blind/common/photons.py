"""CMS-SUS-16-046: a barrel photon above 180 GeV, pTmiss and mT above 300 GeV."""

import csv
import math
from pathlib import Path

EDGES = [600, 800, 1000, 1300]
INVISIBLE = (12, 14, 16, 1000039)
LINES = Path("inputs/photon_efficiency.csv").read_text().splitlines()
TABLE = [[float(cell) for cell in row] for row in csv.reader(x for x in LINES if x[:1].isdigit())]


def efficiency(pt, eta):
    return next((row[4] for row in TABLE if row[0] <= eta < row[1] and row[2] <= pt < row[3]), 0.0)


def select(sample):
    """(STgamma, weight) of the events that pass."""
    entries = []
    for event in sample:
        mx, my = (sum(p[axis] for p in event if abs(p[0]) in INVISIBLE) for axis in (1, 2))
        photons = [(math.hypot(x, y), x, y, z) for code, x, y, z in event if code == 22]
        photons = sorted(p for p in photons if p[0] > 20 and abs(p[3]) < p[0] * math.sinh(1.4442))[::-1]
        if not photons:
            continue
        (pt, x, y, z), met = photons[0], math.hypot(mx, my)
        if pt > 180 and met > 300 and 2 * (pt * met - x * mx - y * my) > 300**2:
            entries.append((met + sum(p[0] for p in photons), efficiency(pt, abs(math.asinh(z / pt)))))
    return entries
