"""CMS-SUS-16-033: jets, b jets and HTmiss, no lepton (Phys. Rev. D 96 (2017) 032003, arXiv:1704.07781).

The 174 search bins, under their numbers in Tables B.1 to B.5, in one region for each number of jets and b
jets. `baseline` is the selection of Section 4 that they share.
"""

from itertools import count
from math import inf

import awkward as ak
import numpy as np

from testbeam.selection import Cutflow, Events, Region, Selected, flat, isr_jet_weights, transverse_mass

TRIGGER_EFFICIENCY = 0.98  # Section 2
JET_QUALITY_EFFICIENCY = 0.99  # Section 5

# Table 1: HTmiss and HT.
INTERVALS = {
    1: ((300, 350), (300, 500)),
    2: ((300, 350), (500, 1000)),
    3: ((300, 350), (1000, inf)),
    4: ((350, 500), (350, 500)),
    5: ((350, 500), (500, 1000)),
    6: ((350, 500), (1000, inf)),
    7: ((500, 750), (500, 1000)),
    8: ((500, 750), (1000, inf)),
    9: ((750, inf), (750, 1500)),
    10: ((750, inf), (1500, inf)),
}
N_JETS = {"2j": (2, 3), "3-4j": (3, 5), "5-6j": (5, 7), "7-8j": (7, 9), "9j": (9, inf)}
N_B = {"0b": (0, 1), "1b": (1, 2), "2b": (2, 3), "3b": (3, inf)}

_numbers = count(1)
# By jets and b jets, each bin's interval.
BINS = {
    (jets, b): {f"SR{next(_numbers)}": each for each in INTERVALS if least < 7 or each not in (1, 4)}
    for jets, (least, _) in N_JETS.items()
    for b in N_B
    if (jets, b) != ("2j", "3b")
}
REGIONS = [Region("baseline"), *(Region(f"{jets}-{b}", bins=list(bins)) for (jets, b), bins in BINS.items())]
REWEIGHT = isr_jet_weights  # Section 5


def select(events: Events) -> dict[str, Selected]:
    # Section 3
    leptons = events.leptons[events.leptons.pt > 10]
    is_isolated = leptons.mini_isolation < np.where(abs(leptons.pdg_id) == 13, 0.2, 0.1)
    tracks = events.tracks[abs(events.tracks.eta) < 2.4]
    is_leptonic = abs(tracks.pdg_id) <= 13
    is_lone = tracks.isolation < np.where(is_leptonic, 0.2, 0.1) * tracks.pt
    tracks = tracks[is_lone & (is_leptonic | (tracks.pt > 10))]
    all_jets = events.jets[(events.jets.pt > 30) & (abs(events.jets.eta) < 5)]
    jets = all_jets[abs(all_jets.eta) < 2.4]

    # Section 4
    x, y = (-flat(ak.sum(each, axis=1)) for each in (all_jets.px, all_jets.py))
    ht, ht_miss = flat(ak.sum(jets.pt, axis=1)), np.hypot(x, y)
    phi = np.ma.filled(ak.to_numpy(ak.pad_none(jets.phi, 4, clip=True)), np.nan)
    angles = np.nan_to_num(np.arccos(np.cos(phi - np.arctan2(y, x)[:, None])), nan=np.pi)
    variables = {
        "Njet": ak.num(jets),
        "Nb": ak.sum(jets.btag_medium, axis=1),
        "HT": ht,
        "HTmiss": ht_miss,
        **{f"Δφ(j{rank}, HTmiss)": angles[:, rank - 1] for rank in range(1, 5)},
    }
    baseline = (
        Cutflow(events, variables)
        .above("Njet", 1)
        .above("HT", 300)
        .above("HTmiss", 300)
        .cut("lepton veto", ~ak.any(is_isolated, axis=1))
        .cut("isolated-track veto", ~ak.any(transverse_mass(tracks, events.ptmiss) < 100, axis=1))
    )
    for rank, least in enumerate((0.5, 0.5, 0.3, 0.3), 1):
        baseline = baseline.above(f"Δφ(j{rank}, HTmiss)", least)
    baseline = baseline.efficiency("jet quality", JET_QUALITY_EFFICIENCY)
    triggered = baseline.efficiency("trigger", TRIGGER_EFFICIENCY)

    inside = {
        number: (ht_miss >= miss[0]) & (ht_miss < miss[1]) & (ht >= total[0]) & (ht < total[1])
        for number, (miss, total) in INTERVALS.items()
    }
    by_jets = {name: triggered.between("Njet", *limits) for name, limits in N_JETS.items()}
    regions = {"baseline": baseline.count()}
    for (n_jets, n_b), bins in BINS.items():
        flow = by_jets[n_jets].between("Nb", *N_B[n_b])
        regions[f"{n_jets}-{n_b}"] = flow.sort({name: inside[number] for name, number in bins.items()})
    return regions
