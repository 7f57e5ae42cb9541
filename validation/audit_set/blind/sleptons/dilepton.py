"""SR2-SF-loose of ATLAS-SUSY-2016-24: m(ll) above 111 GeV and mT2 above 100 GeV."""

import math

EDGES = list(range(100, 500, 20))


def select(sample):
    """(m(ll), 1) of the events that pass."""
    entries = []
    for event in sample:
        leptons = [p[1:] for p in event if abs(p[0]) in (11, 13)]
        leptons = [p for p in leptons if math.hypot(*p[:2]) > max(25, abs(p[2]) / math.sinh(2.47))]
        if len(leptons) != 2:
            continue
        a, b = leptons
        dot = a[0] * b[0] + a[1] * b[1]
        mass = math.sqrt(2 * (math.hypot(*a) * math.hypot(*b) - dot - a[2] * b[2]))
        # With no recoil and massless particles, mT2 equals the contransverse mass.
        mt2 = math.sqrt(2 * (math.hypot(*a[:2]) * math.hypot(*b[:2]) + dot))
        if mass > 111 and mt2 > 100:
            entries.append((mass, 1.0))
    return entries
