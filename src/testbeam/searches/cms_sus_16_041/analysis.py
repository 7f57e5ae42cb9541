"""CMS-SUS-16-041: three leptons or more, and jets (JHEP 02 (2018) 067, arXiv:1710.09154).

The 23 signal regions off the Z boson's mass, and the 23 on it.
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
    same_flavour_pairs,
    transverse_mass,
)

Z_MASS = 91.19
ELECTRON, MUON = MultiIsolation(0.12, 0.76, 7.2), MultiIsolation(0.16, 0.69, 6.0)  # Section 3

# Table 2: each bin's number, and whether its MT is at least 120 GeV where the region is split there.
SPLIT = (1, 2, 3, 4, 14, 15, 16)
BINS = {f"SR{n}{half}": (n, half) for n in range(1, 17) for half in ("ab" if n in SPLIT else [""])}
REGIONS = [Region(name, bins=list(BINS)) for name in ("off-Z", "on-Z")]
REWEIGHT = isr_jet_weights  # Section 6


def select(events: Events) -> dict[str, Selected]:
    # Section 3
    leptons = multi_isolated(events.leptons[events.leptons.tight], events.jets, ELECTRON, MUON)
    candidates = apart_from(events.jets[(events.jets.pt > 25) & (abs(events.jets.eta) < 2.4)], leptons, 0.4)
    jet_pt = candidates.pt[candidates.pt > 30]
    ht, met = flat(ak.sum(jet_pt, axis=1)), flat(events.ptmiss.pt)
    n_b, has_three = flat(ak.sum(candidates.btag_medium, axis=1)), ak.to_numpy(ak.num(leptons)) >= 3
    is_hard, least_mass, is_on_z, mt = columns = np.zeros((4, len(events)))
    columns[:, has_three] = _of_leptons(leptons[has_three], events.ptmiss[has_three], ht[has_three])

    # Section 4 and Table 1
    baseline = (
        Cutflow(events, {"pTmiss": met, "HT": ht, "Njets": ak.num(jet_pt), "Nb": n_b, "MT": mt})
        .cut("≥ 3 leptons", has_three)
        .cut("lepton pT", is_hard > 0)
        .cut("mll > 12", least_mass > 12)
        .above("Njets", 1)
        .above("pTmiss", 50)
    )
    number = np.select(
        [met >= 300, ht >= 600, n_b >= 3],
        [16, 14 + (met >= 150), 13],
        1 + 4 * n_b + 2 * (ht >= 400) + (met >= 150),
    )
    halves = {"a": mt < 120, "b": mt >= 120, "": True}
    bins = {name: (number == n) & halves[half] for name, (n, half) in BINS.items()}
    on_z = baseline.cut("Z candidate", is_on_z > 0)
    on_z = on_z.cut("pTmiss > 70 in SR1 and SR5", (met > 70) | ~np.isin(number, (1, 5)), on="pTmiss")
    return {"off-Z": baseline.cut("no Z candidate", is_on_z == 0).sort(bins), "on-Z": on_z.sort(bins)}


def _of_leptons(leptons: ak.Array, ptmiss: ak.Array, ht: Any) -> list[Any]:
    """Whether they pass the pT thresholds, their least pair mass, whether they hold a Z boson, and MT."""
    pt, is_electron = (
        ak.to_numpy(ak.flatten(each[:, :2])).reshape(-1, 2)
        for each in (leptons.pt, abs(leptons.pdg_id) == 11)
    )
    thresholds = np.where(ht[:, None] < 400, [20, 10], [10, 10]) + 5 * is_electron
    pairs = same_flavour_pairs(leptons, nearest_to=Z_MASS)
    z, place = pairs[abs(pairs.mass - Z_MASS) < 15][:, :1], ak.local_index(leptons.pt)
    first, second = (ak.fill_none(ak.firsts(each), -1) for each in (z.first_index, z.second_index))
    is_on_z, mt = ak.to_numpy(first) >= 0, transverse_mass(leptons, ptmiss)
    return [
        (pt > thresholds).all(axis=1),
        flat(ak.min(pairs.mass, axis=1, mask_identity=False)),
        is_on_z,
        np.where(is_on_z, flat(mt[(place != first) & (place != second)][:, 0]), flat(ak.min(mt, axis=1))),
    ]
