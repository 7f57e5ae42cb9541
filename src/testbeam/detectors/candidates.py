"""Reconstruction: the isolated objects and jets that a detector without losses would find."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbeam.detectors import labels
from testbeam.detectors.detector import Detector
from testbeam.events.clustering import Jets
from testbeam.events.cones import Neighbourhood
from testbeam.events.particles import Particles, Truth
from testbeam.events.schema import Floats, Mask

_TRACKER_ETA = 2.5
_LEAST_CONSTITUENT_PT = 0.5  # softer particles carry 0.3% of the jets' pT and cost a fifth of the time
_CHARGED_SHARE, _PARTON_TRACKS = 0.6, 8  # what a parton's hadrons typically have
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
    """It also takes quarks and gluons for particles, which gives a rough view before any hadrons are made."""

    def __init__(self, truth: Truth, detector: Detector) -> None:
        self._truth, self._detector = truth, detector
        self._particles = truth.visible
        self._code = np.abs(self._particles.pdg_id)
        self._is_lepton = (self._code == 11) | (self._code == 13)
        self._is_hard_photon = (self._code == 22) & (self._particles.pt > _LEAST_PHOTON_PT)
        self._is_parton = (self._code <= 5) | (self._code == 21)
        self._is_charged = self._particles.charge != 0
        self._charged_pt = self._particles.pt * (self._is_charged + _CHARGED_SHARE * self._is_parton)
        self._in_tracker = np.abs(self._particles.eta) < _TRACKER_ETA

    @cached_property
    def _nearby(self) -> Neighbourhood:
        return Neighbourhood(self._particles)

    def jets(self, kind: Jets, find: Callable[[Particles, int, Jets], Particles]) -> Candidates:
        counts = self._particles.pt > _LEAST_CONSTITUENT_PT
        if not self._detector.jets.holds_muons:
            counts &= self._code != 13
        jets = find(self._particles[counts], len(self._truth.weight), kind)
        jets = jets[jets.pt > kind.least_pt]
        # Leptons and hard photons have resolutions of their own; only the rest has a jet's.
        precise = self._particles[(self._is_lepton | self._is_hard_photon) & counts]
        precise_pt = Neighbourhood(precise).within(jets, kind.radius).total(precise.pt)
        is_track = np.flatnonzero(counts & self._in_tracker & (self._charged_pt > 0))
        tracks = Neighbourhood(self._particles[is_track]).within(jets, kind.radius)
        columns: Columns = {
            "mass": jets.mass,
            "hadronic_pt": np.maximum(jets.pt - precise_pt, 0),
            "flavour": labels.true_flavour(jets, self._truth, kind.radius),
            "n_tracks": tracks.total(np.where(self._is_parton[is_track], _PARTON_TRACKS, 1.0)).astype(int),
            "charged_fraction": tracks.total(self._charged_pt[is_track]) / jets.pt,
        }
        return Candidates(jets, columns)

    def photons(self) -> Candidates:
        limits = self._detector.photons.isolation
        photons, pt = self._particles[self._is_hard_photon], self._particles.pt
        cone = self._nearby.within(photons, limits.cone)
        is_electromagnetic = (self._code == 22) | (self._code == 111)
        around = {
            "charged": cone.total(self._charged_pt * ~self._is_lepton),
            "neutral": cone.total((pt - self._charged_pt) * ~is_electromagnetic),
            "photon": cone.total(pt * is_electromagnetic) - self._footprint_pt(photons),
        }
        around["all"] = np.sum(list(around.values()), axis=0)
        # A photon beside an electron shares its pixel hits.
        keep = self._nearby.within(photons, 0.1).total(self._code == 11) == 0
        endcap = (np.abs(photons.eta) > limits.barrel_edge).astype(int)
        for kind, polynomials in limits.most.items():
            constant, linear, quadratic = np.array(polynomials)[endcap].T
            keep &= around[kind] < constant + linear * photons.pt + quadratic * photons.pt**2
        return Candidates(photons[keep], {})

    def leptons(self) -> Candidates:
        bare = self._particles[self._is_lepton & (self._particles.pt > _LEAST_TRACK_PT)]
        is_muon = np.abs(bare.pdg_id) == 13
        radiated = self._footprint_pt(bare) * ~is_muon
        leptons = replace(bare, pt=bare.pt + radiated)
        isolations = {}
        for name, cone in self._detector.leptons.cones.items():
            radii = np.where(is_muon[:, None], cone.muon_radii or cone.radii, cone.radii)
            near = self._nearby.within(leptons, np.clip(cone.scale_gev / leptons.pt, *radii.T))
            if cone.of == "tracks":
                around = near.total(self._charged_pt * ~self._is_lepton * (self._particles.pt > 1))
            else:
                around = near.total(self._particles.pt * ~self._is_lepton) - radiated
            isolations[name] = np.maximum(around, 0) / leptons.pt
        columns: Columns = {"pdg_id": leptons.pdg_id, "charge": leptons.charge, **isolations}
        return Candidates(leptons, columns).where(next(iter(isolations.values())) < _MOST_ISOLATION)

    def tracks(self) -> Candidates:
        tracks = self._particles[self._is_charged & self._in_tracker & (self._particles.pt > _LEAST_TRACK_PT)]
        seen = np.flatnonzero(self._in_tracker & (self._charged_pt > 0))
        in_cone = (
            Neighbourhood(self._particles[seen]).within(tracks, _TRACK_CONE).total(self._charged_pt[seen])
        )
        isolation = np.maximum(in_cone - tracks.pt, 0)
        columns: Columns = {"pdg_id": tracks.pdg_id, "charge": tracks.charge, "isolation": isolation}
        return Candidates(tracks, columns).where(isolation < _MOST_ISOLATION * tracks.pt)

    def charged_particles(self) -> Particles:
        keep = self._in_tracker & (self._charged_pt > _LEAST_CONSTITUENT_PT)
        return replace(self._particles[keep], pt=self._charged_pt[keep])

    def _footprint_pt(self, centres: Particles) -> Floats:
        return self._nearby.within(centres, _FOOTPRINT).total(self._particles.pt * (self._code == 22))
