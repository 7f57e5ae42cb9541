"""CMS-SUS-16-047: a photon, pTmiss and large event activity (JHEP 12 (2017) 142, arXiv:1707.06193).

Validated against the yields of two signal points and the T5gg limits. The paper publishes no cut flow.
"""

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
    nth,
)

TRIGGER_EFFICIENCY = 0.96  # Section 5
PTMISS_EDGES = [350, 450, 600]


def select(events: Events) -> dict[str, Selected]:
    # Section 3. Only the leading photon's jet is left out of HTγ: a second photon counts, as a jet.
    leading = events.photons[abs(events.photons.eta) < 1.4442][:, :1]
    jets = apart_from(events.jets[(events.jets.pt > 30) & (abs(events.jets.eta) < 3)], leading, 0.4)
    photon, ptmiss = nth(leading, 0), events.ptmiss
    ht_gamma = photon.pt + ak.sum(jets.pt, axis=1)

    # Section 5
    angle = delta_phi(photon, ptmiss)
    flow = (
        Cutflow(events, {"pTmiss": ptmiss.pt, "HTγ": ht_gamma, "photon pT": photon.pt})
        .cut("photon pT > 100 GeV", photon.pt > 100, on="photon pT")
        .cut("|Δφ(±pTmiss, γ)| > 0.3", (angle > 0.3) & (angle < np.pi - 0.3))
        .cut("HTγ > 700 GeV", ht_gamma > 700, on="HTγ")
        .cut("pTmiss > 350 GeV", ptmiss.pt > 350, on="pTmiss")
        .efficiency("trigger", TRIGGER_EFFICIENCY)
    )
    return {
        "lowHT": flow.cut("HTγ < 2000 GeV", ht_gamma < 2000, on="HTγ").fill(ptmiss.pt),
        "highHT": flow.cut("HTγ ≥ 2000 GeV", ht_gamma >= 2000, on="HTγ").fill(ptmiss.pt),
    }


REGIONS = [Region("lowHT", "pTmiss", PTMISS_EDGES), Region("highHT", "pTmiss", PTMISS_EDGES)]
REWEIGHT = isr_jet_weights  # Section 7
