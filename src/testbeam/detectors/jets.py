"""Anti-kT jets with FastJet, and what the truth says of them."""

import awkward as ak
import fastjet
import numpy as np

from testbeam.events.cones import Neighbourhood
from testbeam.events.particles import Particles, Truth, quark_content
from testbeam.events.schema import Floats, Ints, Mask
from testbeam.quiet import silenced_stdout

RADIUS = 0.4
_LEAST_PT = 12.0  # before smearing, which can lift a jet over the 20 GeV that is kept
_LEAST_CONSTITUENT_PT = 0.5  # softer particles carry 0.3% of the jets' pT and cost a fifth of the time


def cluster(particles: Particles, count: int) -> tuple[Particles, Floats]:
    """The jets of `count` events, and their masses."""
    inputs = particles[particles.pt > _LEAST_CONSTITUENT_PT]
    momenta = {
        "px": inputs.pt * np.cos(inputs.phi),
        "py": inputs.pt * np.sin(inputs.phi),
        "pz": inputs.pt * np.sinh(inputs.eta),
        "E": inputs.energy,
    }
    by_event = ak.unflatten(ak.zip(momenta), np.bincount(inputs.event, minlength=count))
    with silenced_stdout():
        sequence = fastjet.ClusterSequence(by_event, fastjet.JetDefinition(fastjet.antikt_algorithm, RADIUS))
        found = sequence.inclusive_jets(_LEAST_PT)
    px, py, pz, energy = (ak.to_numpy(ak.flatten(found[name])) for name in momenta)
    event = np.repeat(np.arange(count), ak.to_numpy(ak.num(found)))
    pt = np.hypot(px, py)
    jets = Particles(event, np.zeros_like(event), pt, np.arcsinh(pz / pt), np.arctan2(py, px), energy)
    return jets, np.sqrt(np.maximum(energy**2 - pt**2 - pz**2, 0))


def true_flavour(jets: Particles, truth: Truth) -> Ints:
    """5 or 4 where the jet holds such a hadron above 5 GeV, else 0."""
    hadrons = truth.labels[truth.labels.pt > 5]
    return Neighbourhood(hadrons).within(jets, RADIUS).largest(quark_content(hadrons.pdg_id)).astype(np.int64)


def true_tau_charge(jets: Particles, truth: Truth) -> Ints:
    """The charge of the tau that makes up the jet, else 0. A tau inside a larger jet is not isolated."""
    taus = truth.labels[np.abs(truth.labels.pdg_id) == 15]
    near = Neighbourhood(taus).within(jets, RADIUS)
    dominant = near.largest(taus.pt) > 0.8 * jets.pt
    return (-np.sign(near.total(taus.pdg_id * taus.pt)) * dominant).astype(np.int64)


def is_radiated(jets: Particles, truth: Truth) -> Mask:
    """Whether a jet has no decay product within 0.3, in an event whose decays are known."""
    products = truth.decay_products
    matched = Neighbourhood(products).within(jets, 0.3).largest(products.pt) > 0
    return ~matched & np.isin(jets.event, products.event)


def count_central(jets: Particles, count: int) -> Ints:
    """Per event, the jets that CMS counts for its reweighting of radiation."""
    return np.bincount(jets.event[(jets.pt > 30) & (np.abs(jets.eta) < 2.4)], minlength=count)


def count_isr_jets(jets: Particles, truth: Truth) -> Ints:
    return count_central(jets[is_radiated(jets, truth)], len(truth.weight))
