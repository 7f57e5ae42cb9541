"""Reconstruction: the isolated objects and jets that a detector without losses would find."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbeam.detectors import jets as jet_finding
from testbeam.detectors.performance import performance
from testbeam.events.cones import Neighbourhood
from testbeam.events.particles import ELECTROMAGNETIC, Particles, Truth
from testbeam.events.schema import Floats, Mask

_LEAST_PHOTON_PT = 15.0
_LEAST_TRACK_PT = 5.0
_TRACK_CONE = 0.3
_MOST_ISOLATION = 0.5  # over pT; every search asks for less
# A photon or electron's cluster collects the photons this close, so they do not spoil its isolation.
_FOOTPRINT = 0.03

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Candidates:
    objects: Particles
    columns: Columns

    def where(self, keep: Mask) -> "Candidates":
        return Candidates(self.objects[keep], {name: column[keep] for name, column in self.columns.items()})

    def repeated(self, times: int, count: int) -> "Candidates":
        """The candidates of `count` events, followed by those of copies of the events."""
        rows = np.tile(np.arange(len(self.objects)), times)
        objects = self.objects[rows]
        event = objects.event + np.repeat(count * np.arange(times), len(self.objects))
        return Candidates(replace(objects, event=event), {name: c[rows] for name, c in self.columns.items()})


class Reconstruction:
    def __init__(self, truth: Truth) -> None:
        self._truth = truth
        self._particles = truth.visible
        self._nearby = Neighbourhood(self._particles)
        self._code = np.abs(self._particles.pdg_id)
        self._is_lepton = (self._code == 11) | (self._code == 13)
        self._is_hard_photon = (self._code == 22) & (self._particles.pt > _LEAST_PHOTON_PT)
        self._is_charged = self._particles.charge != 0

    def jets(self) -> Candidates:
        jets, mass = jet_finding.cluster(self._particles, len(self._truth.weight))
        # Leptons and hard photons have resolutions of their own; only the rest has a jet's.
        precise = self._particles[self._is_lepton | self._is_hard_photon]
        precise_pt = Neighbourhood(precise).within(jets, jet_finding.RADIUS).total(precise.pt)
        columns: Columns = {
            "mass": mass,
            "hadronic_pt": np.maximum(jets.pt - precise_pt, 0),
            "flavour": jet_finding.true_flavour(jets, self._truth),
            "tau_charge": jet_finding.true_tau_charge(jets, self._truth),
            "radiated": jet_finding.is_radiated(jets, self._truth),
        }
        return Candidates(jets, columns)

    def photons(self) -> Candidates:
        limits = performance()["photon_isolation"]
        photons, pt = self._particles[self._is_hard_photon], self._particles.pt
        cone = self._nearby.within(photons, limits["cone"])
        is_electromagnetic = np.isin(self._code, ELECTROMAGNETIC)
        around = {
            "charged": cone.total(pt * (self._is_charged & ~self._is_lepton)),
            "neutral": cone.total(pt * (~self._is_charged & ~is_electromagnetic)),
            "photon": cone.total(pt * is_electromagnetic) - self._footprint_pt(photons),
        }
        # A photon beside an electron shares its pixel hits.
        keep = self._nearby.within(photons, 0.1).total(self._code == 11) == 0
        endcap = (np.abs(photons.eta) > limits["barrel_edge"]).astype(int)
        for kind, found in around.items():
            constant, linear, quadratic = np.array(limits[kind])[endcap].T
            keep &= found < constant + linear * photons.pt + quadratic * photons.pt**2
        return Candidates(photons[keep], {})

    def leptons(self) -> Candidates:
        cone = performance()["mini_isolation"]
        bare = self._particles[self._is_lepton & (self._particles.pt > _LEAST_TRACK_PT)]
        radiated = self._footprint_pt(bare) * (np.abs(bare.pdg_id) == 11)
        leptons = replace(bare, pt=bare.pt + radiated)
        radius = np.clip(cone["scale_gev"] / leptons.pt, *cone["radii"])
        around = self._nearby.within(leptons, radius).total(self._particles.pt * ~self._is_lepton) - radiated
        isolation = np.maximum(around, 0) / leptons.pt
        columns: Columns = {"pdg_id": leptons.pdg_id, "charge": leptons.charge, "mini_isolation": isolation}
        return Candidates(leptons, columns).where(isolation < _MOST_ISOLATION)

    def tracks(self) -> Candidates:
        is_track = self._is_charged & (np.abs(self._particles.eta) < 2.5)
        tracks = self._particles[is_track & (self._particles.pt > _LEAST_TRACK_PT)]
        in_cone = self._nearby.within(tracks, _TRACK_CONE).total(self._particles.pt * is_track)
        isolation = np.maximum(in_cone - tracks.pt, 0)
        columns: Columns = {"pdg_id": tracks.pdg_id, "charge": tracks.charge, "isolation": isolation}
        return Candidates(tracks, columns).where(isolation < _MOST_ISOLATION * tracks.pt)

    def _footprint_pt(self, centres: Particles) -> Floats:
        return self._nearby.within(centres, _FOOTPRINT).total(self._particles.pt * (self._code == 22))
