"""The columnar CMS detector model: stable particles in, smeared and identified objects out."""

from dataclasses import replace

import awkward as ak
import numpy as np
from numpy.random import Generator

from testbeam.detectors.candidates import Candidates, Reconstruction
from testbeam.detectors.jets import count_central
from testbeam.detectors.performance import b_tags, lepton_identification, look_up, performance
from testbeam.events.particles import Particles, Record, read_truth
from testbeam.events.schema import Events, Floats, collection, transverse_vectors

_LEAST_JET_PT = 20.0


def detect(record: Record, random: Generator, draws: int = 1) -> Events:
    """With several `draws`, all events are followed by copies with other tags, losses and jet energies.

    The copies share the event's weight. A draw costs a fiftieth of a shower, and where tags decide whether an
    event passes, a few draws halve the number of showers needed.
    """
    truth = read_truth(record)
    truth = replace(truth, visible=_measure(truth.visible, random))
    found, count = Reconstruction(truth), len(truth.weight)
    true_jets, photons, leptons, tracks = (
        each.repeated(draws, count)
        for each in (found.jets(), found.photons(), found.leptons(), found.tracks())
    )
    response = _Response(draws * count, random)
    jets = response.smeared(true_jets)
    mismeasured = replace(jets.objects, pt=jets.objects.pt - true_jets.objects.pt)
    seen = np.tile(_vector_sum(truth.visible, count), draws) + _vector_sum(mismeasured, response.count)
    return Events(
        weight=np.tile(truth.weight / draws, draws),
        jets=response.tagged_jets(jets),
        photons=response.efficient(photons, "photon_efficiency"),
        leptons=response.identified_leptons(leptons),
        tracks=response.efficient(tracks, "track_efficiency"),
        taus=response.taus(jets),
        ptmiss=response.ptmiss(seen),
        isr_jets=count_central(jets.objects[jets.columns["radiated"]], response.count),
        pair_pt=np.tile(truth.pair_pt, draws),
        strong=np.tile(truth.strong, draws),
    )


class _Response:
    def __init__(self, count: int, random: Generator) -> None:
        self.count = count
        self._random = random

    def smeared(self, jets: Candidates) -> Candidates:
        true_pt, hadronic_pt = jets.objects.pt, jets.columns["hadronic_pt"]
        error = self._random.normal(0, look_up("jet_resolution", hadronic_pt, jets.objects.eta))
        pt = true_pt + hadronic_pt * np.maximum(error, -0.9)
        changed = {"mass": jets.columns["mass"] * pt / true_pt, "hadronic": hadronic_pt > 0.5 * true_pt}
        return Candidates(replace(jets.objects, pt=pt), jets.columns | changed)

    def tagged_jets(self, jets: Candidates) -> ak.Array:
        kept = jets.where(jets.objects.pt > _LEAST_JET_PT)
        tags = b_tags(kept.columns["flavour"], kept.objects.pt, kept.objects.eta, self._random)
        return self._collect(Candidates(kept.objects, {"mass": kept.columns["mass"], **tags}))

    def efficient(self, candidates: Candidates, efficiency_map: str) -> ak.Array:
        efficiency = look_up(efficiency_map, candidates.objects.pt, candidates.objects.eta)
        return self._collect(candidates.where(self._random.random(len(efficiency)) < efficiency))

    def identified_leptons(self, leptons: Candidates) -> ak.Array:
        objects = leptons.objects
        passes = lepton_identification(objects.pdg_id, objects.pt, objects.eta, self._random)
        loose = passes.pop("loose")
        return self._collect(Candidates(objects, leptons.columns | passes).where(loose))

    def taus(self, jets: Candidates) -> ak.Array:
        rates, objects, charge = performance()["tau"], jets.objects, jets.columns["tau_charge"]
        keep = self._random.random(len(objects)) < np.where(charge, rates["efficiency"], rates["mistag"])
        keep &= (
            jets.columns["hadronic"] & (objects.pt > _LEAST_JET_PT) & (abs(objects.eta) < rates["max_eta"])
        )
        charge = np.where(charge, charge, self._random.choice([-1, 1], len(objects)))
        return self._collect(Candidates(objects, {"charge": charge}).where(keep))

    def ptmiss(self, seen: Floats) -> ak.Array:
        px, py = self._random.normal(-seen, performance()["ptmiss"]["soft_resolution_gev"])
        return transverse_vectors(np.hypot(px, py), np.arctan2(py, px))

    def _collect(self, candidates: Candidates) -> ak.Array:
        objects = candidates.objects
        directions = {"pt": objects.pt, "eta": objects.eta, "phi": objects.phi}
        return collection(self.count, objects.event, **directions, **candidates.columns)


def _vector_sum(particles: Particles, count: int) -> Floats:
    components = particles.pt * np.cos(particles.phi), particles.pt * np.sin(particles.phi)
    return np.array([np.bincount(particles.event, component, count) for component in components], dtype=float)


def _measure(particles: Particles, random: Generator) -> Particles:
    """Smear electrons, muons and photons. Hadrons are smeared later, as jets."""
    code = np.abs(particles.pdg_id)
    rows = np.flatnonzero(((code == 11) | (code == 13) | (code == 22)) & (particles.pt > 1))
    pt, eta = particles.pt[rows], particles.eta[rows]
    muon = performance()["muon_resolution"]
    band = np.digitize(np.abs(eta), muon["eta"][1:-1])
    tracker = np.hypot(np.array(muon["constant"])[band], np.array(muon["slope"])[band] * pt)
    resolution = np.where(code[rows] == 13, tracker, look_up("ecal_resolution", pt, eta))
    scale = np.ones(len(particles))
    scale[rows] = np.maximum(random.normal(1, resolution), 0.1)
    return replace(particles, pt=particles.pt * scale, energy=particles.energy * scale)
