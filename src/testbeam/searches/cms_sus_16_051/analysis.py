"""CMS-SUS-16-051: top squarks with one lepton (JHEP 10 (2017) 019, arXiv:1706.04402).

Validated against the yields of three signal points and the T2tt limits. Where the paper is silent (the charge
of veto tracks, the tau veto, the jets of tmod) this follows the earlier search that it builds on, its
reference 16, as the CMS group's public code (cmstas) implements it.
"""

from typing import Any

import awkward as ak
import numpy as np

from testbeam.selection import (
    Cutflow,
    Events,
    Region,
    Selected,
    apart_from,
    delta_phi,
    isr_jet_weights,
    modified_topness,
    nth,
    transverse_mass,
)

TRIGGER_EFFICIENCY = 0.99  # Section 4

# Table 2, under the letters of Figure 4: jets, tmod, Mlb and the lower edges of pTmiss.
STANDARD = {
    "A": ("2–3 jets", "tmod > 10", "Mlb ≤ 175 GeV", [250, 350, 450, 600]),
    "B": ("2–3 jets", "tmod > 10", "Mlb > 175 GeV, tight b tag", [250, 450, 600]),
    "C": ("≥ 4 jets", "tmod ≤ 0", "Mlb ≤ 175 GeV", [250, 350, 450, 550, 650]),
    "D": ("≥ 4 jets", "tmod ≤ 0", "Mlb > 175 GeV, tight b tag", [250, 350, 450, 550]),
    "E": ("≥ 4 jets", "0 < tmod ≤ 10", "Mlb ≤ 175 GeV", [250, 350, 550]),
    "F": ("≥ 4 jets", "0 < tmod ≤ 10", "Mlb > 175 GeV, tight b tag", [250, 450]),
    "G": ("≥ 4 jets", "tmod > 10", "Mlb ≤ 175 GeV", [250, 350, 450, 600]),
    "H": ("≥ 4 jets", "tmod > 10", "Mlb > 175 GeV, tight b tag", [250, 450]),
}


def select(events: Events) -> dict[str, Selected]:
    # Section 4 and Table 1
    isolated = events.leptons[(events.leptons.mini_isolation < 0.1) & (abs(events.leptons.eta) < 2.4)]
    in_acceptance = (abs(isolated.pdg_id) == 13) | (abs(isolated.eta) < 1.4442)
    selected = isolated[isolated.medium & (isolated.pt > 20) & in_acceptance]
    jets = apart_from(events.jets[(events.jets.pt > 30) & (abs(events.jets.eta) < 2.4)], selected, 0.4)
    tracks = events.tracks[(events.tracks.pt > 10) & (abs(events.tracks.eta) < 2.4)]
    tracks = tracks[(abs(tracks.pdg_id) > 13) & (tracks.isolation < np.minimum(0.1 * tracks.pt, 6))]
    lepton, ptmiss, n_jets = nth(selected, 0), events.ptmiss, ak.num(jets)
    has_b_tag = ak.any(jets.btag_medium, axis=1)
    mt = transverse_mass(lepton, ptmiss)
    min_delta_phi = ak.min(delta_phi(jets[:, :2], ptmiss), axis=1)

    preselection = (
        Cutflow(events, {"pTmiss": ptmiss.pt, "MT": mt})
        .cut("one lepton", ak.num(selected) == 1)
        .cut("second-lepton veto", ak.num(isolated) == 1)
        .cut("isolated-track veto", ~_any_of_opposite_charge(tracks, selected))
        .cut("tau veto", ~_any_of_opposite_charge(events.taus, selected))
        .cut("≥ 2 jets", n_jets >= 2)
        .cut("≥ 1 b tag", has_b_tag)
        .cut("pTmiss > 250 GeV", ptmiss.pt > 250, on="pTmiss")
        .cut("MT > 150 GeV", mt > 150, on="MT")
        .efficiency("trigger", TRIGGER_EFFICIENCY)
    )
    # Section 5 and Table 3
    compressed = (
        preselection.cut("min Δφ(jets 1 and 2, pTmiss) > 0.5", min_delta_phi > 0.5)
        .cut("≥ 5 jets", n_jets >= 5)
        .cut("leading jet not b-tagged", ~nth(jets, 0).btag_medium)
        .cut("lepton pT < 150 GeV", lepton.pt < 150)
        .cut("Δφ(lepton, pTmiss) < 2", delta_phi(lepton, ptmiss) < 2)
    )
    standard = preselection.cut("min Δφ(jets 1 and 2, pTmiss) > 0.8", min_delta_phi > 0.8)
    # tmod is costly, so it is left out where the event has no single lepton or no b tag.
    categories = _categories(lepton, jets, ptmiss, np.asarray((ak.num(selected) == 1) & has_b_tag))
    regions = {}
    for name, (jet_cut, tmod_cut, mlb_cut, _) in STANDARD.items():
        flow = standard
        for cut in (jet_cut, tmod_cut, mlb_cut):
            flow = flow.cut(cut, categories[cut])
        regions[name] = flow.fill(ptmiss.pt)
    return regions | {"compressed": compressed.fill(ptmiss.pt)}


def _any_of_opposite_charge(objects: ak.Array, selected: ak.Array) -> Any:
    return ak.any(apart_from(objects, selected, 0.4).charge * ak.sum(selected.charge, axis=1) < 0, axis=1)


def _categories(lepton: ak.Array, jets: ak.Array, ptmiss: ak.Array, passing: Any) -> dict[str, Any]:
    lepton, jets, ptmiss = lepton[passing], jets[passing], ptmiss[passing]
    tagged = jets[jets.btag_medium]
    nearest = ak.firsts(tagged[ak.argmin(tagged.deltaR(lepton), axis=1, keepdims=True, mask_identity=True)])
    # The b-tagged jets if there are two or more, else the three jets that are most like b jets.
    ranked = jets[ak.argsort(jets.btag_score, ascending=False)]
    candidates = ranked[ak.local_index(ranked.pt) < np.where(ak.num(tagged) >= 2, ak.num(tagged), 3)]

    n_jets, tmod, mlb, tight = np.full((4, len(passing)), np.nan)
    n_jets[passing] = ak.num(jets)
    tmod[passing] = modified_topness(lepton, candidates, ptmiss)
    mlb[passing] = ak.fill_none((lepton + nearest).mass, np.nan)
    tight[passing] = ak.sum(jets.btag_tight, axis=1)
    return {
        "2–3 jets": n_jets <= 3,
        "≥ 4 jets": n_jets >= 4,
        "tmod ≤ 0": tmod <= 0,
        "0 < tmod ≤ 10": (tmod > 0) & (tmod <= 10),
        "tmod > 10": tmod > 10,
        "Mlb ≤ 175 GeV": mlb <= 175,
        "Mlb > 175 GeV, tight b tag": (mlb > 175) & (tight > 0),
    }


REGIONS = [
    *(Region(name, "pTmiss", edges) for name, (*_, edges) in STANDARD.items()),
    Region("compressed", "pTmiss", [250, 350, 450, 550]),
]
REWEIGHT = isr_jet_weights  # Section 3
