"""ATLAS-SUSY-2016-15: top squarks with no lepton (JHEP 12 (2017) 085, arXiv:1709.04183).

All 14 signal regions. Jets are counted from 0, as in the paper.
"""

from math import inf

import awkward as ak
import numpy as np
from jigsaw import recoil_variables  # type: ignore[import-not-found]
from top_candidates import top_mt2  # type: ignore[import-not-found]

from testbeam.selection import (
    Cutflow,
    Events,
    Region,
    Selected,
    delta_phi,
    flat,
    leading,
    missing_momentum,
    padded,
    recluster,
    remove_overlap,
    transverse_mass,
)

# Table 1: the range of the second large jet's mass, and SRA's least mT2 and MET.
CATEGORIES = {"TT": ((120, inf), 400, 400), "TW": ((60, 120), 400, 500), "T0": ((0, 60), 500, 550)}
# Table 2
R_ISR = {"SRC1": (0.3, 0.4), "SRC2": (0.4, 0.5), "SRC3": (0.5, 0.6), "SRC4": (0.6, 0.7), "SRC5": (0.7, 0.8)}
# Table 3: the least pT(b0) + pT(b1), pT(j3), mT(b, min) and mT(b, max).
SRD = {"SRD-low": (300, 100, 250, 300), "SRD-high": (400, 80, 350, 450)}
NAMES = [*(f"SR{letter}-{category}" for letter in "AB" for category in CATEGORIES), *R_ISR, *SRD, "SRE"]
REGIONS = [Region(name) for name in NAMES]


def select(events: Events) -> dict[str, Selected]:
    # Section 5
    leptons = events.leptons[events.leptons.pt > np.where(abs(events.leptons.pdg_id) == 11, 7, 6)]
    jets = events.jets[abs(events.jets.eta) < 2.8]
    jets, leptons = remove_overlap(jets, leptons, keep=jets.btag_77)

    # Section 6
    ptmiss, angles = missing_momentum(events.ptmiss), delta_phi(jets, events.ptmiss)
    pt, ht, tagged = padded(jets.pt, 5), flat(ak.sum(jets.pt, axis=1)), jets[jets.btag_77]
    by_score = jets[ak.argsort(jets.btag_score, ascending=False)]
    b_jets, b_masses = leading(by_score, 2), transverse_mass(tagged, events.ptmiss)
    b_angles = angles[jets.btag_77]
    is_tau = ~jets.btag_77 & (abs(jets.eta) < 2.5) & (jets.n_tracks < 4) & (angles < np.pi / 5)
    variables = {
        "MET": ptmiss.pt,
        "HT": ht,
        "MET/sqrt(HT)": ptmiss.pt / np.sqrt(np.maximum(ht, 1)),
        "Δφ(j0-1, MET)": padded(angles, 2).min(axis=1),
        "Δφ(j0-2, MET)": padded(angles, 3).min(axis=1),
        "track MET": events.track_ptmiss.pt,
        "Δφ(MET, track MET)": delta_phi(events.ptmiss, events.track_ptmiss),
        "b jets": ak.num(tagged),
        "mT(b, min)": ak.firsts(b_masses[ak.argmin(b_angles, axis=1, keepdims=True)]),
        "mT(b, max)": ak.firsts(b_masses[ak.argmax(b_angles, axis=1, keepdims=True)]),
        "ΔR(b, b)": b_jets[:, 0].deltaR(b_jets[:, 1]),
        "pT(b0) + pT(b1)": b_jets.pt.sum(axis=1),
        **{f"pT(j{index})": pt[:, index] for index in range(5)},
    }
    common = Cutflow(events, variables).cut("no lepton", ak.num(leptons) == 0).above("MET", 250)
    common = common.above("pT(j1)", 80).above("pT(j3)", 40).above("b jets", 0).above("Δφ(j0-1, MET)", 0.4)
    common = common.above("track MET", 30).below("Δφ(MET, track MET)", np.pi / 3)

    # The costly variables exist only for events with the jets that they need, and without a lepton.
    has_jets = (pt[:, 3] > 40) & (flat(ak.num(leptons)) == 0)
    rows = np.flatnonzero(has_jets & (common.variable("b jets") > 0))
    costly = recoil_variables(jets[rows], ptmiss[rows]) | {"mT2(χ²)": top_mt2(by_score[rows], ptmiss[rows])}
    for radius in (0.8, 1.2):
        masses = padded(recluster(jets[rows], radius).mass, 2, np.nan)
        costly |= {f"m{index}(R={radius})": masses[:, index] for index in range(2)}
    for name, values in costly.items():
        column = np.full(len(events), np.nan)
        column[rows] = values
        common = common.define({name: column})

    two_b = common.above("b jets", 1).above("Δφ(j0-2, MET)", 0.4)
    no_tau = two_b.cut("τ veto", ~ak.any(is_tau, axis=1))
    flows = {}
    for name, (second_mass, mt2, met) in CATEGORIES.items():
        flow = no_tau.above("mT(b, min)", 200).above("m0(R=1.2)", 120).between("m1(R=1.2)", *second_mass)
        region_a = (flow.above("ΔR(b, b)", 1) if name == "TT" else flow).above("m0(R=0.8)", 60)
        flows[f"SRA-{name}"] = region_a.above("mT2(χ²)", mt2).above("MET", met)
        flows[f"SRB-{name}"] = flow.above("mT(b, max)", 200).above("ΔR(b, b)", 1.2)

    flow = common.above("jets in S", 4).above("pT(b0 in S)", 40).above("pT(4th jet in S)", 50)
    flow = flow.above("mS", 300).above("Δφ(ISR, MET)", 3).above("pT(ISR)", 400)
    flows |= {name: flow.between("R(ISR)", *window) for name, window in R_ISR.items()}

    for name, (b_sum, fourth, nearest, farthest) in SRD.items():
        flow = no_tau.above("ΔR(b, b)", 0.8).above("pT(b0) + pT(b1)", b_sum)
        flow = flow.above("pT(j1)", 150).above("pT(j3)", fourth).above("pT(j4)", 60)
        flows[name] = flow.above("mT(b, min)", nearest).above("mT(b, max)", farthest)

    # Table 4
    flow = two_b.above("m0(R=0.8)", 120).above("m1(R=0.8)", 80).above("mT(b, min)", 200)
    flows["SRE"] = flow.above("MET", 550).above("HT", 800).above("MET/sqrt(HT)", 18)
    return {name: flows[name].count() for name in NAMES}
