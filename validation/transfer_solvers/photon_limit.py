"""The limit of CMS-SUS-16-047, from Section 5 and the six bins of Table 1, with pyhf."""

import awkward as ak
import numpy as np
import pyhf
from common import angle_to_met, fill, met, objects
from scipy.optimize import brentq

LUMINOSITY_FB, TRIGGER = 35.9, 0.96
# The barrel's mean above 90 GeV in inputs/photon_efficiency.csv, over that of Delphes's card.
PHOTON_CORRECTION = 0.83 / 0.95
OBSERVED = [103, 82, 21, 6, 10, 4]
BACKGROUND, ERRORS = [104.6, 53.0, 22.0, 5.72, 2.84, 2.62], [16.5, 8.6, 3.0, 2.6, 0.89, 0.99]

barrel = objects("Photon", 100, 1.4442)
angle = angle_to_met(ak.fill_none(ak.firsts(barrel.phi), np.nan))
# Delphes takes photons out of the jets, where the paper counts a second one as a jet.
ht = ak.sum(objects("Jet", 30, 3).pt, axis=1) + ak.sum(objects("Photon", 30, 3).pt, axis=1)
weights = TRIGGER * (1 - (1 - PHOTON_CORRECTION) ** ak.num(barrel)) * ((angle > 0.3) & (angle < np.pi - 0.3))
edges = [700, 2000, np.inf], [350, 450, 600, np.inf]
passed = np.histogram2d(np.asarray(ht), np.asarray(met), edges, weights=np.asarray(weights))[0].ravel()

# The signal strength is the number of events in all six bins.
model = pyhf.simplemodels.uncorrelated_background(list(passed / passed.sum()), BACKGROUND, ERRORS)
bounds = model.config.suggested_bounds()
bounds[model.config.poi_index] = (0, 200)
data = OBSERVED + model.config.auxdata
events = brentq(lambda n: pyhf.infer.hypotest(n, data, model, par_bounds=bounds) - 0.05, 3, 150, rtol=0.01)
fill(lambda label: events / (LUMINOSITY_FB * passed.sum() / len(met)))
