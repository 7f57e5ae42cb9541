"""CMS-SUS-16-046: at least one photon and pTmiss (Phys. Lett. B 780 (2018) 118, arXiv:1711.08008).

Validated against the yields of two signal points. The paper publishes no cut flow.
"""

import awkward as ak

from testbeam.selection import (
    Cutflow,
    Events,
    Region,
    Selected,
    apart_from,
    delta_phi,
    isr_pt_weights,
    nth,
    transverse_mass,
)

TRIGGER_EFFICIENCY = 0.943  # Section 5


def select(events: Events) -> dict[str, Selected]:
    # Section 4
    photons = events.photons[abs(events.photons.eta) < 1.4442]
    leptons = events.leptons[events.leptons.medium & (events.leptons.mini_isolation < 0.2)]
    jets = events.jets[(events.jets.pt > 30) & (abs(events.jets.eta) < 3)]
    jets = apart_from(apart_from(jets, events.photons, 0.4), leptons, 0.4)
    photon, ptmiss = nth(photons, 0), events.ptmiss

    # Section 5 and Table 1
    st_gamma = ptmiss.pt + ak.sum(photons.pt, axis=1)
    flow = (
        Cutflow(events, {"pTmiss": ptmiss.pt, "STγ": st_gamma, "photon pT": photon.pt})
        .cut("photon pT > 180 GeV", photon.pt > 180, on="photon pT")
        .cut("ΔR(γ, jet) > 0.5", ak.num(apart_from(photons[:, :1], jets, 0.5)) == 1)
        .cut("Δφ(pTmiss, jet) > 0.3", ak.all(delta_phi(jets[jets.pt > 100], ptmiss) > 0.3, axis=1))
        .cut("pTmiss > 300 GeV", ptmiss.pt > 300, on="pTmiss")
        .cut("MT(γ, pTmiss) > 300 GeV", transverse_mass(photon, ptmiss) > 300)
        .cut("STγ > 600 GeV", st_gamma > 600, on="STγ")
        .efficiency("trigger", TRIGGER_EFFICIENCY)
    )
    return {"SR": flow.fill(st_gamma)}


REGIONS = [Region("SR", "STγ", [600, 800, 1000, 1300])]
REWEIGHT = isr_pt_weights  # Section 6 and Table 3: electroweak production only
