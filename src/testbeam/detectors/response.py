"""The columnar detector model: stable particles in, smeared and identified objects out."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

import awkward as ak
import numpy as np
from numpy.random import Generator, default_rng

from testbeam.detectors import labels, working_points
from testbeam.detectors.candidates import Candidates, Columns, Reconstruction
from testbeam.detectors.detector import Detector
from testbeam.events.clustering import Jets, find_jets
from testbeam.events.particles import Particles, Truth
from testbeam.events.schema import Events, Floats, Ints, Mask, collection, transverse_vectors

_LEAST_JET_PT = 20.0
_BEFORE_SMEARING = 0.6  # of a jet's threshold, since smearing can lift a jet over it


def detect(
    truth: Truth, detector: Detector, seed: int, draws: int = 1, jets: Mapping[str, Jets] | None = None
) -> Events:
    """With several `draws`, all events are followed by copies with other tags, losses and jet energies.

    The copies share the event's weight. A draw costs a fiftieth of a shower, and where tags decide whether an
    event passes, a few draws halve the number of showers needed. `jets` are further kinds, by column name.
    """
    return Response(truth, detector, seed, draws).events(jets or {})


class Response:
    """Each collection has its own random numbers, so it is the same whichever others are read."""

    _find_jets = staticmethod(find_jets)

    def __init__(self, truth: Truth, detector: Detector, seed: int, draws: int) -> None:
        self._detector, self._seed, self._draws = detector, seed, draws
        self._truth = replace(truth, visible=self._measured(truth.visible))
        self._found = Reconstruction(self._truth, detector)
        self._showers = len(truth.weight)
        self._count = draws * self._showers

    def events(self, jets: Mapping[str, Jets]) -> Events:
        truth, draws = self._truth, self._draws
        return Events(
            weight=np.tile(truth.weight / draws, draws),
            jets=lambda: self._tagged(self._jets, _LEAST_JET_PT, "jets"),
            photons=self._photons,
            leptons=self._leptons,
            tracks=self._tracks,
            taus=self._taus,
            ptmiss=self._ptmiss,
            track_ptmiss=self._track_ptmiss,
            isr_jets=self._isr_jets,
            pair_pt=np.tile(truth.pair_pt, draws),
            strong=np.tile(truth.strong, draws),
            **{name: partial(self._own_jets, kind) for name, kind in jets.items()},
        )

    def _random(self, purpose: str) -> Generator:
        return default_rng([self._seed, *purpose.encode()])

    def _chances(self, purpose: str, objects: Particles) -> Floats:
        """Uniform numbers: an object passes a working point whose efficiency is above its number."""
        return self._random(purpose).random(len(objects))

    def _jet_errors(self, purpose: str, jets: Particles, resolution: Floats) -> Floats:
        return self._random(purpose).normal(0, resolution)

    def _soft_term(self, purpose: str, seen: Floats, resolution: float) -> Floats:
        return self._random(purpose).normal(0, resolution, seen.shape)

    def _copies(self, candidates: Candidates) -> Candidates:
        return candidates.repeated(self._draws, self._showers)

    @cached_property
    def _true_jets(self) -> Candidates:
        return self._found.jets(
            Jets(self._detector.jets.radius, _BEFORE_SMEARING * _LEAST_JET_PT), self._find_jets
        )

    @cached_property
    def _jets(self) -> Candidates:
        return self._smeared(self._true_jets, "jet energies")

    def _own_jets(self, kind: Jets) -> ak.Array:
        found = self._found.jets(replace(kind, least_pt=_BEFORE_SMEARING * kind.least_pt), self._find_jets)
        return self._tagged(self._smeared(found, f"energies of {kind}"), kind.least_pt, str(kind))

    def _smeared(self, true_jets: Candidates, purpose: str) -> Candidates:
        jets = self._copies(true_jets)
        true_pt, hadronic_pt = jets.objects.pt, jets.columns["hadronic_pt"]
        resolution = self._detector.jets.resolution.at(hadronic_pt, jets.objects.eta)
        pt = true_pt + hadronic_pt * np.maximum(self._jet_errors(purpose, jets.objects, resolution), -0.9)
        changed = {"mass": jets.columns["mass"] * pt / true_pt, "hadronic": hadronic_pt > 0.5 * true_pt}
        return Candidates(replace(jets.objects, pt=pt), jets.columns | changed)

    def _tagged(self, jets: Candidates, least_pt: float, purpose: str) -> ak.Array:
        kept = jets.where(jets.objects.pt > least_pt)
        draw = self._chances(f"tags of {purpose}", kept.objects)
        tags = working_points.b_tags(self._detector.btag, kept.columns["flavour"], kept.objects, draw)
        shown = {name: kept.columns[name] for name in ("mass", "flavour", "n_tracks", "charged_fraction")}
        return self._collect(Candidates(kept.objects, shown | tags))

    def _photons(self) -> ak.Array:
        photons = self._copies(self._found.photons()).objects
        points = self._detector.photons.identification
        efficiencies = {name: point.at(photons.pt, photons.eta) for name, point in points.items()}
        return self._identified(photons, {}, efficiencies, "photons")

    def _leptons(self) -> ak.Array:
        card, leptons = self._detector.leptons, self._copies(self._found.leptons())
        draw = self._chances("isolation", leptons.objects)
        columns = leptons.columns | working_points.lepton_isolation(
            card, leptons.objects, leptons.columns, draw
        )
        efficiencies = working_points.lepton_efficiencies(card, leptons.objects)
        return self._identified(leptons.objects, columns, efficiencies, "leptons")

    def _tracks(self) -> ak.Array:
        tracks = self._copies(self._found.tracks())
        efficiency = self._detector.track_efficiency.at(tracks.objects.pt, tracks.objects.eta)
        return self._collect(tracks.where(self._chances("tracks", tracks.objects) < efficiency))

    def _taus(self) -> ak.Array:
        card, jets = self._detector.taus, self._jets.objects
        charge = labels.true_tau_charge(self._true_jets.objects, self._truth, self._detector.jets.radius)
        keep = self._jets.columns["hadronic"] & (jets.pt > _LEAST_JET_PT) & (abs(jets.eta) < card.max_eta)
        charge = np.tile(charge, self._draws)[keep]
        efficiencies = working_points.tau_efficiencies(card, charge != 0)
        charge = np.where(charge, charge, self._random("charges").choice([-1, 1], len(charge)))
        return self._identified(jets[keep], {"charge": charge}, efficiencies, "taus")

    def _identified(
        self, objects: Particles, columns: Columns, efficiencies: Mapping[str, Floats], purpose: str
    ) -> ak.Array:
        passes: dict[str, Mask] = working_points.nested(efficiencies, self._chances(purpose, objects))
        return self._collect(Candidates(objects, columns | passes).where(next(iter(passes.values()))))

    def _ptmiss(self) -> ak.Array:
        error = self._jets.objects.pt - np.tile(self._true_jets.objects.pt, self._draws)
        mismeasured = _vector_sum(replace(self._jets.objects, pt=error), self._count)
        seen = np.tile(_vector_sum(self._truth.visible, self._showers), self._draws) + mismeasured
        return _missing(seen + self._soft_term("ptmiss", seen, self._detector.ptmiss.soft_resolution_gev))

    def _track_ptmiss(self) -> ak.Array:
        charged = self._found.charged_particles()
        is_found = self._chances("all tracks", charged) < self._detector.track_efficiency.at(
            charged.pt, charged.eta
        )
        seen = np.tile(_vector_sum(charged[is_found], self._showers), self._draws)
        resolution = self._detector.ptmiss.track_resolution_gev
        return _missing(seen + self._soft_term("track ptmiss", seen, resolution))

    def _isr_jets(self) -> Ints:
        radiated = np.tile(labels.is_radiated(self._true_jets.objects, self._truth), self._draws)
        return labels.count_central(self._jets.objects[radiated], self._count)

    def _collect(self, candidates: Candidates) -> ak.Array:
        objects = candidates.objects
        directions = {"pt": objects.pt, "eta": objects.eta, "phi": objects.phi}
        return collection(self._count, objects.event, **directions, **candidates.columns)

    def _measured(self, particles: Particles) -> Particles:
        """Smear electrons, muons and photons. Hadrons are smeared later, as jets."""
        code = np.abs(particles.pdg_id)
        rows = np.flatnonzero(((code == 11) | (code == 13) | (code == 22)) & (particles.pt > 1))
        pt, eta, muon = particles.pt[rows], particles.eta[rows], self._detector.muon_resolution
        band = np.digitize(np.abs(eta), muon.eta[1:-1])
        tracker = np.hypot(np.array(muon.constant)[band], np.array(muon.slope)[band] * pt)
        resolution = np.where(code[rows] == 13, tracker, self._detector.ecal_resolution.at(pt, eta))
        scale = np.ones(len(particles))
        scale[rows] = np.maximum(self._random("energies").normal(1, resolution), 0.1)
        return replace(particles, pt=particles.pt * scale, energy=particles.energy * scale)


def _vector_sum(particles: Particles, count: int) -> Floats:
    components = particles.pt * np.cos(particles.phi), particles.pt * np.sin(particles.phi)
    return np.array([np.bincount(particles.event, component, count) for component in components], dtype=float)


def _missing(seen: Floats) -> ak.Array:
    return transverse_vectors(np.hypot(*seen), np.arctan2(-seen[1], -seen[0]))
