"""CMS-SUS-16-043: W → ℓν, H → bb and pTmiss (JHEP 11 (2017) 029, arXiv:1706.09933)."""

import awkward as ak
import numpy as np

from testbeam.selection import (
    Cutflow,
    Events,
    Region,
    Selected,
    apart_from,
    delta_phi,
    flat,
    isr_pt_weights,
    nth,
    transverse_mass,
)

# Section 3.1: the middles of 70–95% and 85–92%.
ELECTRON_TRIGGER_EFFICIENCY, MUON_TRIGGER_EFFICIENCY = 0.825, 0.885

REGIONS = [Region("SR", "MET", [125, 200])]
REWEIGHT = isr_pt_weights  # Section 3.3


def select(events: Events) -> dict[str, Selected]:
    # Section 3.1. The thresholds in pT and η are those of the detector's file.
    loose = events.leptons
    is_selected = loose.tight & (loose.cone_isolation * loose.pt < 5)
    leptons, others = loose[is_selected], loose[~is_selected & (loose.mini_isolation < 0.1)]
    jets = apart_from(events.jets[(events.jets.pt > 30) & (abs(events.jets.eta) < 2.4)], leptons, 0.4)
    tracks = events.tracks[events.tracks.charge * ak.sum(leptons.charge, axis=1) < 0]
    is_veto_track = (tracks.pt > 10) & (tracks.isolation < np.minimum(0.1 * tracks.pt, 6))

    lepton, first, second = nth(leptons, 0), nth(jets, 0), nth(jets, 1)
    variables = {
        "MET": events.ptmiss.pt,
        "MT": transverse_mass(lepton, events.ptmiss),
        "Mbb": (first + second).mass,
        "MCT": np.sqrt(2 * first.pt * second.pt * (1 + np.cos(delta_phi(first, second)))),
    }
    is_muon = flat(abs(lepton.pdg_id)) == 13
    flow = (
        Cutflow(events, variables)
        .cut("one lepton", ak.num(leptons) == 1)
        .efficiency("trigger", np.where(is_muon, MUON_TRIGGER_EFFICIENCY, ELECTRON_TRIGGER_EFFICIENCY))
        .cut("second-lepton veto", ak.num(others) == 0)
        .cut("isolated-track veto", ~ak.any(is_veto_track, axis=1))
        .cut("tau veto", ak.num(apart_from(events.taus, leptons, 0.4)) == 0)
        .cut("two jets", ak.num(jets) == 2)
        .cut("two loose b tags", ak.all(jets.btag_loose, axis=1))
        .cut("a medium b tag", ak.any(jets.btag_medium, axis=1))
        .above("MET", 125)
        # Section 3.2
        .between("Mbb", 90, 150)
        .above("MT", 150)
        .above("MCT", 170)
    )
    return {"SR": flow.fill("MET")}
