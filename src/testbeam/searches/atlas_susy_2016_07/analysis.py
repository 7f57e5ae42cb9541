"""ATLAS-SUSY-2016-07: jets and pTmiss, no lepton (Phys. Rev. D 97 (2018) 112001, arXiv:1712.02332).

The 24 regions of the Meff-based search. Those of the recursive-jigsaw search are left out.
"""

from typing import NamedTuple

import awkward as ak
import numpy as np

from testbeam.selection import (
    Cutflow,
    Events,
    Region,
    Selected,
    aplanarity,
    delta_phi,
    flat,
    nth,
    recluster,
    remove_overlap,
)


class Cuts(NamedTuple):
    pt: dict[int, float]
    """By the jet's rank. The last is the region's number of jets."""
    eta: float
    """Of all those jets."""
    delta_phi: tuple[float, float]
    """Of the first three jets, and of the others."""
    significance: float = 0
    met_over_meff: float = 0
    aplanarity: float = 0


# Table 2. The cut on meff(incl.) is in the name.
TABLE = {
    "2j-1200": Cuts({1: 250, 2: 250}, 0.8, (0.8, 0.4), significance=14),
    "2j-1600": Cuts({1: 300, 2: 300}, 1.2, (0.8, 0.4), significance=18),
    "2j-2000": Cuts({1: 350, 2: 350}, 1.2, (0.8, 0.4), significance=18),
    "2j-2400": Cuts({1: 350, 2: 350}, 1.2, (0.8, 0.4), significance=18),
    "2j-2800": Cuts({1: 350, 2: 350}, 1.2, (0.8, 0.4), significance=18),
    "2j-3600": Cuts({1: 350, 2: 350}, 2.8, (0.8, 0.4), significance=18),
    "2j-2100": Cuts({1: 600, 2: 50}, 2.8, (0.4, 0.2), significance=26),
    "3j-1300": Cuts({1: 700, 3: 50}, 2.8, (0.4, 0.2), significance=16),
    "4j-1000": Cuts({1: 200, 4: 100}, 1.2, (0.4, 0.4), met_over_meff=0.3, aplanarity=0.04),
    "4j-1400": Cuts({1: 200, 4: 100}, 2.0, (0.4, 0.4), met_over_meff=0.25, aplanarity=0.04),
    "4j-1800": Cuts({1: 200, 4: 100}, 2.0, (0.4, 0.4), met_over_meff=0.25, aplanarity=0.04),
    "4j-2200": Cuts({1: 200, 4: 100}, 2.0, (0.4, 0.4), met_over_meff=0.25, aplanarity=0.04),
    "4j-2600": Cuts({1: 200, 4: 150}, 2.0, (0.4, 0.4), met_over_meff=0.2, aplanarity=0.04),
    "4j-3000": Cuts({1: 200, 4: 150}, 2.0, (0.4, 0.4), met_over_meff=0.2, aplanarity=0.04),
    "5j-1700": Cuts({1: 700, 5: 50}, 2.8, (0.4, 0.2), met_over_meff=0.3),
    "5j-1600": Cuts({1: 200, 5: 50}, 2.8, (0.4, 0.2), met_over_meff=0.15, aplanarity=0.08),
    "5j-2000": Cuts({1: 200, 5: 50}, 2.8, (0.4, 0.4), significance=15),
    "5j-2600": Cuts({1: 200, 5: 50}, 2.8, (0.8, 0.4), significance=18),
    "6j-1200": Cuts({1: 200, 6: 50}, 2.0, (0.4, 0.2), met_over_meff=0.25),
    "6j-1800": Cuts({1: 200, 6: 100}, 2.0, (0.4, 0.2), met_over_meff=0.2, aplanarity=0.04),
    "6j-2200": Cuts({1: 200, 6: 100}, 2.8, (0.4, 0.2), met_over_meff=0.2, aplanarity=0.08),
    "6j-2600": Cuts({1: 200, 6: 100}, 2.8, (0.4, 0.2), met_over_meff=0.15, aplanarity=0.08),
}
BOOSTED = ("2jB-1600", "2jB-2400")
REGIONS = [Region(f"Meff-{name}") for name in (*TABLE, *BOOSTED)]


def select(events: Events) -> dict[str, Selected]:
    # Section 4
    leptons = events.leptons[events.leptons.pt > 7]
    candidates = events.jets[abs(events.jets.eta) < 2.8]
    candidates, leptons = remove_overlap(
        candidates, leptons, muon_outer=lambda pt: np.minimum(0.4, 0.04 + 10 / pt), keep=candidates.btag_77
    )
    jets, met = candidates[candidates.pt > 50], flat(events.ptmiss.pt)
    large = recluster(candidates[candidates.pt > 25], 1.0, trim=0.05)

    # Section 7.1
    ht, angles = flat(ak.sum(jets.pt, axis=1)), delta_phi(jets, events.ptmiss)
    pt, eta = (np.ma.filled(ak.to_numpy(ak.pad_none(x, 6, clip=True)), 0) for x in (jets.pt, abs(jets.eta)))
    variables = {
        "MET": met,
        "meff": met + ht,
        "MET/sqrt(HT)": met / np.sqrt(np.maximum(ht, 1)),
        "aplanarity": aplanarity(jets),
        "Δφ(j1-3, MET)": ak.min(angles[:, :3], axis=1),
        "Δφ(other jets, MET)": ak.fill_none(ak.min(angles[:, 3:], axis=1), np.pi),
        **{f"pT(j{rank})": pt[:, rank - 1] for rank in range(1, 7)},
    }
    preselection = Cutflow(events, variables).cut("no lepton", ak.num(leptons) == 0).above("MET", 250)

    flows = {}
    for name, cuts in TABLE.items():
        count = max(cuts.pt)
        flow = preselection.define({"MET/meff(Nj)": met / (met + pt[:, :count].sum(axis=1))})
        for rank, least in cuts.pt.items():
            flow = flow.above(f"pT(j{rank})", least)
        flow = flow.cut(f"|η(j1-{count})| < {cuts.eta}", eta[:, :count].max(axis=1) < cuts.eta)
        flow = _away_from_jets(flow, *cuts.delta_phi)
        optional = {"MET/sqrt(HT)": cuts.significance, "MET/meff(Nj)": cuts.met_over_meff}
        for variable, least in (optional | {"aplanarity": cuts.aplanarity}).items():
            flow = flow.above(variable, least) if least else flow
        flows[name] = flow

    boosted = preselection
    for rank in (1, 2):
        jet = nth(large, rank - 1)
        boosted = boosted.define({f"pT(J{rank})": jet.pt, f"m(J{rank})": jet.mass})
        boosted = boosted.above(f"pT(J{rank})", 200).between(f"m(J{rank})", 60, 110)
    flows |= dict.fromkeys(BOOSTED, _away_from_jets(boosted, 0.6, 0.4).above("MET/sqrt(HT)", 20))
    return {f"Meff-{name}": flow.above("meff", float(name[-4:])).count() for name, flow in flows.items()}


def _away_from_jets(flow: Cutflow, leading: float, others: float) -> Cutflow:
    return flow.above("Δφ(j1-3, MET)", leading).above("Δφ(other jets, MET)", others)
