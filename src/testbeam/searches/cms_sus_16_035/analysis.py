"""CMS-SUS-16-035: two leptons of the same sign (Eur. Phys. J. C 77 (2017) 578, arXiv:1704.07323).

The 100 signal regions, as the bins of HH, HL and LL. The paper leaves its isolation to the earlier search
(arXiv:1605.03171), whose limits are quoted here without that paper at hand. It does not say which pair counts
where there are several; here it is the hardest.
"""

from typing import Any

import awkward as ak
import numpy as np

from testbeam.selection import (
    Cutflow,
    Events,
    MultiIsolation,
    Region,
    Selected,
    apart_from,
    flat,
    isr_jet_weights,
    multi_isolated,
    transverse_mass,
)

ELECTRON, MUON = MultiIsolation(0.12, 0.80, 7.2), MultiIsolation(0.16, 0.76, 7.2)
SIZES = {"HH": 51, "HL": 41, "LL": 8}
REGIONS = [Region(name, bins=[f"SR{n}" for n in range(1, size + 1)]) for name, size in SIZES.items()]
REWEIGHT = isr_jet_weights  # Section 2

# Tables 2 and 3 for MET < 300 and HT < 1125. A row is one number of b jets, from 0 to ≥ 3. Its entries go
# through 2–4 and ≥ 5 jets, then MET below and above 200, then mTmin below and above 120. A negative number is
# a region that is split by charge: it takes ++, and the next takes −−.
LOW_HT = {
    "HH": [
        [1, 3, 3, 3, 3, 3, 3, 3],
        [11, -13, -13, -13, -13, -13, -13, -13],
        [23, -25, -25, -25, -25, -25, -25, -25],
        [-35, -35, -35, -35, 40, 40, 40, 40],
    ],
    "HL": [
        [1, 3, 3, 3, 32, 32, 32, 32],
        [8, -10, -10, -10, 32, 32, 32, 32],
        [18, -20, -20, -20, 32, 32, 32, 32],
        [-27, -27, -27, -27, 32, 32, 32, 32],
    ],
}
MEDIUM_HT = {
    "HH": [
        [2, 4, -5, 7, -8, 10, 10, 10],
        [12, -15, -17, 19, -20, 22, 22, 22],
        [24, -27, -29, 31, -32, 34, 34, 34],
        [-37, -37, 39, 39, 41, 41, 41, 41],
    ],
    "HL": [
        [2, 4, -5, 7, 33, 33, 33, 33],
        [9, -12, -14, -16, 33, 33, 33, 33],
        [19, -22, -24, 26, 33, 33, 33, 33],
        [-29, -29, 31, 31, 33, 33, 33, 33],
    ],
}
# For MET above 500 and 300, and then for HT above 1600, 1300 and 1125.
TAILS = {"HH": [-44, -42, -50, -48, -46], "HL": [-36, -34, -40, -40, -38]}


def select(events: Events) -> dict[str, Selected]:
    # Section 4 and Table 1
    loose = events.leptons[events.leptons.mini_isolation < 0.4]
    tight = multi_isolated(loose[loose.tight], events.jets, ELECTRON, MUON)
    candidates = apart_from(events.jets[(events.jets.pt > 25) & (abs(events.jets.eta) < 2.4)], tight, 0.4)
    jet_pt = candidates.pt[candidates.pt > 40]
    ht, n_jets, met = flat(ak.sum(jet_pt, axis=1)), flat(ak.num(jet_pt)), flat(events.ptmiss.pt)
    n_b = ak.to_numpy(ak.sum(candidates.btag_medium, axis=1))
    pair = _same_sign_pair(tight, loose, events.ptmiss)

    baseline = (
        Cutflow(events, {"MET": met, "HT": ht, "Njets": n_jets, "Nb": n_b, "mTmin": pair["mTmin"]})
        .cut("≥ 2 leptons", ak.num(tight) >= 2)
        .cut("same-sign pair", pair["charge"] != 0)
        .cut("pair mass > 8", pair["mass"] > 8)
        .cut("Z and γ* veto", pair["resonant"] == 0)
        .above("Njets", 1)
        .above("MET", 50)
        .efficiency("trigger", pair["trigger"])
    )
    high_mt, row = pair["mTmin"] > 120, np.minimum(n_b, 3)
    column = (n_jets >= 5) + 2 * (met > 200) + 4 * high_mt
    numbers = {}
    for name in ("HH", "HL"):
        low, medium = (np.array(table[name])[row, column] for table in (LOW_HT, MEDIUM_HT))
        tails = [met > 500, met > 300, ht > 1600, ht > 1300, ht > 1125]
        entry = np.where(ht < 300, low * (met <= 300), np.select(tails, TAILS[name], medium))
        numbers[name] = abs(entry) + ((entry < 0) & (pair["charge"] < 0))
    # Table 4
    numbers["LL"] = np.select([ht < 300, high_mt, n_b >= 3], [0, 8, 7], 1 + 2 * n_b + (met > 200))
    return {
        name: baseline.cut(f"{name} leptons", pair["hard"] == name.count("H")).sort(
            {f"SR{number}": numbers[name] == number for number in range(1, size + 1)}
        )
        for name, size in SIZES.items()
    }


def _same_sign_pair(tight: ak.Array, loose: ak.Array, ptmiss: ak.Array) -> dict[str, Any]:
    """What the selection asks of each event's pair. All is 0 where there is none."""
    first, second = ak.unzip(ak.argcombinations(tight, 2))
    is_same = tight.charge[first] == tight.charge[second]
    pair = tight[ak.concatenate([first[is_same][:, :1], second[is_same][:, :1]], axis=1)]
    found = ak.to_numpy(ak.num(pair)) == 2
    pair, loose, ptmiss = pair[found], loose[found], ptmiss[found]
    own, other = ak.unzip(ak.cartesian([pair, loose]))
    mass = (own + other).mass[own.pdg_id == -other.pdg_id]
    # Section 4: for each lepton, 92% for a muon, and for an electron from 90% up to 98% at 30 GeV.
    pt, is_muon = (ak.to_numpy(ak.flatten(x)).reshape(-1, 2) for x in (pair.pt, abs(pair.pdg_id) == 13))
    values = {
        "charge": pair.charge[:, 0],
        "mass": (pair[:, 0] + pair[:, 1]).mass,
        "resonant": ak.any((mass < 12) | ((mass > 76) & (mass < 106)), axis=1),
        "mTmin": ak.min(transverse_mass(pair, ptmiss), axis=1, mask_identity=False),
        "hard": (pt > 25).sum(axis=1),
        "trigger": np.where(is_muon, 0.92, np.interp(pt, [15, 30], [0.90, 0.98])).prod(axis=1),
    }
    columns = np.zeros((len(values), len(found)))
    columns[:, found] = [np.asarray(each) for each in values.values()]
    return dict(zip(values, columns, strict=True))
