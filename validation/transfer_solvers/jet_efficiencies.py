"""The two-jet regions of ATLAS-SUSY-2018-22, Tables 2 and 8."""

import awkward as ak
import numpy as np
from common import angle_to_met, fill, met, objects

# The two leading jets' pT and |η|, Δφ of the first three jets and of the others, and meff.
REGIONS = {
    "SR2j-1600": (250, 250, 2.0, 0.8, 0.4, 1600),
    "SR2j-2200": (600, 50, 2.8, 0.4, 0.2, 2200),
    "SR2j-2800": (250, 250, 1.2, 0.8, 0.4, 2800),
}
jets = objects("Jet", 50, 2.8)
no_lepton = ak.num(objects("Electron", 7, 2.47)) + ak.num(objects("Muon", 6, 2.7)) == 0
ht, angles = ak.sum(jets.pt, axis=1), angle_to_met(jets.phi)


def efficiency(region):
    first, second, eta, first_three, others, meff = REGIONS[region]
    two = jets[:, :2]
    passes = no_lepton & (met > 300) & (met > 16 * np.sqrt(ht)) & (ht + met > meff)
    passes = (
        passes
        & ak.any(two.pt > first, axis=1)
        & (ak.sum((two.pt > second) & (abs(two.eta) < eta), axis=1) == 2)
    )
    return ak.mean(
        passes & ak.all(angles[:, :3] > first_three, axis=1) & ak.all(angles[:, 3:] > others, axis=1)
    )


fill(efficiency)
