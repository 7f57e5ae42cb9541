"""CMS-SUS-16-042: one lepton and Δφ(lepton, W) (Phys. Lett. B 780 (2018) 384, arXiv:1709.09814).

The 39 bins of the multi-b search and the 28 of the 0-b search.
"""

from math import inf
from typing import Any

import awkward as ak
import numpy as np

from testbeam.selection import (
    Cutflow,
    Events,
    Region,
    Selected,
    apart_from,
    flat,
    isr_jet_weights,
    least_track_mt2,
    nth,
)

ELECTRON_TRIGGER_EFFICIENCY = 0.98  # Section 4

# Tables 4 and 5. For each lower edge of LT: the least Δφ, and the lower edges of HT.
_THREE = [500, 1000, 1500]
_FEW_B = {250: (1.0, _THREE), 450: (0.75, _THREE), 600: (0.5, _THREE), 750: (0.5, [500])}
_MANY_B = {250: (1.0, _THREE), 450: (0.75, _THREE), 600: (0.5, [500])}
_NINE_JETS = {250: (1.0, [500, 1500]), 450: (0.75, [500, 1500])}


def _without_b(low_lt: list[int], high_lt: list[int]) -> dict[int, tuple[float, list[int]]]:
    return {250: (1.0, low_lt), 350: (1.0, low_lt), 450: (0.75, high_lt), 650: (0.5, high_lt)}


# By the bins' letter: jets, b jets and the above.
SEARCHES: dict[str, dict[str, Any]] = {
    "multi-b": {
        "A": ((6, 9), (1, 2), _FEW_B),
        "B": ((6, 9), (2, 3), _FEW_B),
        "C": ((6, 9), (3, inf), _MANY_B),
        "D": ((9, inf), (1, 2), _NINE_JETS),
        "E": ((9, inf), (2, 3), _NINE_JETS),
        "F": ((9, inf), (3, inf), _NINE_JETS),
    },
    "0-b": {
        "G": ((5, 6), (0, 1), _without_b([500, 750], [500, 750, 1250])),
        "H": ((6, 8), (0, 1), _without_b([500, 1000], [500, 750, 1250])),
        "I": ((8, inf), (0, 1), _without_b([500, 1000], [500, 1250])),
    },
}

Limits = dict[str, tuple[float, float]]


def _bins(search: str) -> dict[str, Limits]:
    bins: dict[str, Limits] = {}
    for letter, (n_jets, n_b, by_lt) in SEARCHES[search].items():
        cells: list[Limits] = [
            {"njet": n_jets, "nb": n_b, "LT": lt, "HT": ht, "Δφ": (angle, inf)}
            for lt, (angle, edges) in zip(_ranges(list(by_lt)), by_lt.values(), strict=True)
            for ht in _ranges(edges)
        ]
        bins |= {f"{letter}{number:02}": cell for number, cell in enumerate(cells, 1)}
    return bins


def _ranges(edges: list[int]) -> list[tuple[float, float]]:
    return list(zip(edges, [*edges[1:], inf], strict=True))


BINS = {search: _bins(search) for search in SEARCHES}
REGIONS = [Region(search, bins=list(bins)) for search, bins in BINS.items()]
REWEIGHT = isr_jet_weights  # Section 6


def select(events: Events) -> dict[str, Selected]:
    # Sections 3 and 4. Section 5 calls the electrons tight.
    loose = events.leptons[(events.leptons.pt > 10) & (events.leptons.mini_isolation < 0.4)]
    is_muon = abs(loose.pdg_id) == 13
    is_good = (is_muon & loose.medium & (loose.mini_isolation < 0.2)) | (
        ~is_muon & loose.tight & (loose.mini_isolation < 0.1)
    )
    leptons = loose[is_good & (loose.pt > 25) & (abs(loose.eta) < 2.4)]
    jets = apart_from(events.jets[(events.jets.pt > 30) & (abs(events.jets.eta) < 2.4)], leptons, 0.4)
    tracks = events.tracks[events.tracks.charge * ak.sum(leptons.charge, axis=1) < 0]
    track = tracks[tracks.isolation < np.where(abs(tracks.pdg_id) <= 13, 0.2, 0.1) * tracks.pt][:, :1]
    least_mt2 = np.where(flat(nth(abs(track.pdg_id), 0)) <= 13, 80, 60)

    pt, phi, met = flat(nth(leptons.pt, 0)), flat(nth(leptons.phi, 0)), flat(events.ptmiss.pt)
    turn = flat(events.ptmiss.phi) - phi
    variables = {
        "njet": flat(ak.num(jets)),
        "nb": flat(ak.sum(jets.btag_medium, axis=1)),
        "pT(j2)": flat(nth(jets.pt, 1)),
        "HT": flat(ak.sum(jets.pt, axis=1)),
        "LT": pt + met,
        "Δφ": abs(np.arctan2(met * np.sin(turn), pt + met * np.cos(turn))),
    }
    is_electron = flat(nth(abs(leptons.pdg_id), 0)) == 11
    baseline = (
        Cutflow(events, variables)
        .cut("one lepton", ak.num(leptons) == 1)
        .cut("no veto lepton", ak.num(loose) == 1)
        .cut("isolated-track veto", least_track_mt2(leptons, track, events.ptmiss) >= least_mt2)
        .above("njet", 4)
        .above("pT(j2)", 80)
        .above("HT", 500)
        .above("LT", 250)
        .above("Δφ", 0.5)
        .efficiency("trigger", np.where(is_electron, ELECTRON_TRIGGER_EFFICIENCY, 1.0))
    )

    def inside(limits: Limits) -> np.ndarray:
        cuts = [(variables[name] >= low) & (variables[name] < high) for name, (low, high) in limits.items()]
        return np.asarray(np.all(cuts, axis=0))

    flows = {"multi-b": baseline.above("nb", 0).above("njet", 5), "0-b": baseline.below("nb", 1)}
    return {
        search: flow.sort({name: inside(limits) for name, limits in BINS[search].items()})
        for search, flow in flows.items()
    }
