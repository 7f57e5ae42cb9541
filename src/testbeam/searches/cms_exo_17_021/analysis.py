"""CMS-EXO-17-021: the resolved search for pairs of dijet resonances (PRD 98, 112014, arXiv:1808.03124)."""

import awkward as ak
import numpy as np

from testbeam.selection import Cutflow, Events, Region, Selected, leading, padded

TRIGGER_EFFICIENCY = 0.99  # Section 6.1: above 98%
DIJET_SEPARATION = 0.8
# The three ways to make two dijets of four jets.
PAIRINGS = np.array([[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]])

REGIONS = [Region("inclusive"), Region("b-tagged")]


def select(events: Events) -> dict[str, Selected]:
    # Section 5.1 defines HT, and Section 6.1 the rest.
    central = events.jets[(events.jets.pt > 30) & (abs(events.jets.eta) < 2.5)]
    four = leading(central, 4)
    spreads = [
        sum(abs(four[:, i].deltaR(four[:, j]) - DIJET_SEPARATION) for i, j in pairing.reshape(2, 2))
        for pairing in PAIRINGS
    ]
    paired = np.arange(len(events))[:, None], PAIRINGS[np.argmin(spreads, axis=0)]
    jets, is_tagged = four[paired], padded(central.btag_loose, 4)[paired]

    with np.errstate(invalid="ignore", divide="ignore"):  # in events with fewer than four jets
        first, second = jets[:, 0] + jets[:, 1], jets[:, 2] + jets[:, 3]
        mass = (first.mass + second.mass) / 2
        variables = {
            "HT": ak.sum(central.pt, axis=1),
            "M": mass,
            "Masym": abs(first.mass - second.mass) / (2 * mass),
            "Deta": abs(first.eta - second.eta),
            "Delta": jets.pt.reshape(-1, 2, 2).sum(axis=2).min(axis=1) - mass,
        }
    inclusive = (
        Cutflow(events, variables)
        .cut("four jets", four.pt[:, 3] > 80)
        .above("HT", 900)
        .efficiency("trigger", TRIGGER_EFFICIENCY)
        .below("Masym", 0.1)
        .below("Deta", 1.0)
        .above("Delta", 200)
        .above("M", 350)  # Table 1
    )
    tagged = inclusive.cut("a loose b tag in each dijet", is_tagged.reshape(-1, 2, 2).any(axis=2).all(axis=1))
    return {"inclusive": inclusive.count(), "b-tagged": tagged.count()}
