"""CMS-SUS-16-037: one lepton and large jets' masses (Phys. Rev. Lett. 119 (2017) 151802, arXiv:1705.04673).

The 18 bins of the signal region R4. The letter leaves the isolation of leptons and tracks to the earlier
search (arXiv:1605.04608) or unsaid; the limits here are those of SUS-16-033 and SUS-16-042.
"""

from math import inf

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
    recluster,
    transverse_mass,
)

# Table 1
PTMISS = {"met200": (200, 350), "met350": (350, 500), "met500": (500, inf)}
N_JETS = {"6-8j": (6, 8), "9j": (9, inf)}
N_B = {"1b": (1, 1), "2b": (2, 2), "3b": (3, inf)}
BINS = {f"{m}-{j}-{b}": (PTMISS[m], N_JETS[j], N_B[b]) for m in PTMISS for j in N_JETS for b in N_B}
REGIONS = [Region("R4", bins=list(BINS))]
REWEIGHT = isr_jet_weights


def select(events: Events) -> dict[str, Selected]:
    leptons = events.leptons[events.leptons.medium & (events.leptons.pt > 20)]
    leptons = leptons[leptons.mini_isolation < np.where(abs(leptons.pdg_id) == 13, 0.2, 0.1)]
    lepton, has_one = nth(leptons, 0), ak.to_numpy(ak.num(leptons)) == 1
    with_leptons = events.jets[(events.jets.pt > 30) & (abs(events.jets.eta) <= 2.4)]
    jets = apart_from(with_leptons, leptons, 0.4)
    met, n_jets, n_b = flat(events.ptmiss.pt), flat(ak.num(jets)), flat(ak.sum(jets.btag_medium, axis=1))

    tracks = events.tracks[events.tracks.charge * ak.sum(leptons.charge, axis=1) < 0]
    is_leptonic, isolation = abs(tracks.pdg_id) <= 13, tracks.isolation / tracks.pt
    leptonic = tracks[is_leptonic & (tracks.pt > 10) & (isolation < 0.2)]
    hadronic = tracks[~is_leptonic & (tracks.pt > 15) & (isolation < 0.1)]
    mass_sum = np.zeros(len(events))
    if has_one.any():
        mass_sum[has_one] = ak.sum(recluster(with_leptons[has_one], 1.4).mass, axis=1)

    variables = {
        "ST": ak.sum(jets.pt, axis=1) + lepton.pt,
        "pTmiss": met,
        "Njets": n_jets,
        "Nb": n_b,
        "mT": transverse_mass(lepton, events.ptmiss),
        "MJ": mass_sum,
    }
    flow = (
        Cutflow(events, variables)
        .cut("one lepton", has_one)
        .cut("lepton-track veto", least_track_mt2(leptons, leptonic, events.ptmiss) >= 80)
        .cut("hadron-track veto", least_track_mt2(leptons, hadronic, events.ptmiss) >= 60)
        .above("ST", 500)
        .above("pTmiss", 200)
        .above("Njets", 5)
        .above("Nb", 0)
        .above("mT", 140)
        .above("MJ", 400)
    )
    bins = {
        name: (met > m[0])
        & (met <= m[1])
        & (n_jets >= j[0])
        & (n_jets <= j[1])
        & (n_b >= b[0])
        & (n_b <= b[1])
        for name, (m, j, b) in BINS.items()
    }
    return {"R4": flow.sort(bins)}
