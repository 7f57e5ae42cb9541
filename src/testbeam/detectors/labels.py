"""What the truth says of a jet."""

import numpy as np

from testbeam.events.cones import Neighbourhood
from testbeam.events.particles import Particles, Truth, quark_content
from testbeam.events.schema import Ints, Mask


def true_flavour(jets: Particles, truth: Truth, radius: float) -> Ints:
    """5 or 4 where the jet holds such a hadron above 5 GeV, else 0."""
    hadrons = truth.labels[truth.labels.pt > 5]
    return Neighbourhood(hadrons).within(jets, radius).largest(quark_content(hadrons.pdg_id)).astype(np.int64)


def true_tau_charge(jets: Particles, truth: Truth, radius: float) -> Ints:
    """The charge of the tau that makes up the jet, else 0. A tau inside a larger jet is not isolated."""
    taus = truth.labels[np.abs(truth.labels.pdg_id) == 15]
    near = Neighbourhood(taus).within(jets, radius)
    dominant = near.largest(taus.pt) > 0.8 * jets.pt
    return (-np.sign(near.total(taus.pdg_id * taus.pt)) * dominant).astype(np.int64)


def is_radiated(jets: Particles, truth: Truth) -> Mask:
    """Whether a jet has no decay product within 0.3, in an event whose decays are known."""
    products = truth.decay_products
    matched = Neighbourhood(products).within(jets, 0.3).largest(products.pt) > 0
    return ~matched & (np.bincount(products.event, minlength=len(truth.weight)) > 0)[jets.event]


def count_central(jets: Particles, count: int) -> Ints:
    """Per event, the jets that count in a reweighting of radiation."""
    return np.bincount(jets.event[(jets.pt > 30) & (np.abs(jets.eta) < 2.4)], minlength=count)
