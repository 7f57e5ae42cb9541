"""One chunk of a Delphes tree, turned into the event schema."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from testbeam.detectors import working_points
from testbeam.detectors.detector import Detector
from testbeam.events.cones import Neighbourhood
from testbeam.events.particles import Particles
from testbeam.events.schema import Events, Floats, Ints, Mask, collection, transverse_vectors
from testbeam.pdg import is_coloured, is_resonance

_LEAST_JET_PT = 20.0
_LEAST_TRACK_PT = 5.0
_TRACK_CONE = 0.3
_MOST_TRACK_ISOLATION = 0.5
_BARE = ("PT", "Eta", "Phi")
_LEPTONS = {"Electron": 11, "Muon": 13}


@dataclass(frozen=True)
class Rows:
    """A branch's objects as flat columns, by Delphes's names, and each one's event."""

    event: Ints
    leaves: Mapping[str, NDArray[Any]]

    def __getitem__(self, leaf: str) -> NDArray[Any]:
        return self.leaves[leaf]

    def where(self, keep: Mask) -> "Rows":
        return Rows(self.event[keep], {leaf: column[keep] for leaf, column in self.leaves.items()})

    @property
    def directions(self) -> Particles:
        codes = self.leaves.get("pdg_id", np.zeros_like(self.event))
        return Particles(self.event, codes, self["PT"], self["Eta"], self["Phi"], np.zeros(len(codes)))

    def collect(self, count: int, **extra: NDArray[Any]) -> ak.Array:
        return collection(count, self.event, pt=self["PT"], eta=self["Eta"], phi=self["Phi"], **extra)


def joined(*parts: Rows) -> Rows:
    leaves = {leaf: np.concatenate([part[leaf] for part in parts]) for leaf in parts[0].leaves}
    return Rows(np.concatenate([part.event for part in parts]), leaves)


def to_events(
    branches: Mapping[str, Rows], detector: Detector, has_mini_isolation: bool, random: Generator
) -> Events:
    """Delphes's b tags have one working point, so all are drawn here, from each jet's true flavour."""
    weight = branches["Event"]["Weight"]
    count, radius = len(weight), detector.jets.radius
    jets = _with_removed_objects(branches, radius)
    truth = branches["Truth"]
    pair = truth.where((truth["Status"] == 62) & is_resonance(truth["PID"]))
    pair_x, pair_y = (
        np.bincount(pair.event, pair["PT"] * part(pair["Phi"]), count) for part in (np.cos, np.sin)
    )
    code = np.abs(pair["PID"])
    leptons, photons = _leptons(branches, detector, has_mini_isolation, random), branches["Photon"]
    points = detector.photons.identification
    photon_rates = {name: point.at(photons["PT"], photons["Eta"]) for name, point in points.items()}
    tracks = branches["Track"]
    inside = Neighbourhood(tracks.directions).within(jets.directions, radius)
    tags = working_points.b_tags(
        detector.btag, jets["Flavor"], jets.directions, random.random(len(jets.event))
    )
    track_x, track_y = (
        np.bincount(tracks.event, tracks["PT"] * f(tracks["Phi"]), count) for f in (np.cos, np.sin)
    )
    return Events(
        weight=weight,
        jets=jets.collect(
            count,
            mass=jets["Mass"],
            flavour=np.where(np.isin(jets["Flavor"], (4, 5)), jets["Flavor"], 0),
            n_tracks=inside.total(np.ones(len(tracks.event))).astype(int),
            charged_fraction=inside.total(tracks["PT"]) / jets["PT"],
            **tags,
        ),
        photons=photons.collect(count, **_given_the_loosest(photon_rates, random)),
        leptons=leptons.collect(
            count, **{name: c for name, c in leptons.leaves.items() if name not in _BARE}
        ),
        tracks=_tracks(tracks, count),
        taus=_taus(jets, joined(_bare(photons), _bare(leptons)), detector, count, random),
        track_ptmiss=transverse_vectors(np.hypot(track_x, track_y), np.arctan2(-track_y, -track_x)),
        ptmiss=transverse_vectors(branches["MissingET"]["MET"], branches["MissingET"]["Phi"]),
        isr_jets=_isr_jets(jets, truth, count),
        pair_pt=np.hypot(pair_x, pair_y),
        strong=np.bincount(pair.event, is_coloured(code), count) > 0,
    )


def _bare(rows: Rows) -> Rows:
    return Rows(rows.event, {leaf: rows[leaf] for leaf in _BARE})


def hardest_near(others: Rows, centres: Rows, radius: float) -> Floats:
    return Neighbourhood(others.directions).within(centres.directions, radius).largest(others["PT"])


def _with_removed_objects(branches: Mapping[str, Rows], radius: float) -> Rows:
    """Most cards drop the jet that holds a photon or lepton. The object then stands for that jet."""
    jets = branches["Jet"]
    for name in ("Photon", *_LEPTONS):
        alone = branches[name].where(hardest_near(jets, branches[name], radius) == 0)
        blank = {leaf: np.zeros(len(alone.event), column.dtype) for leaf, column in jets.leaves.items()}
        jets = joined(jets, Rows(alone.event, blank | dict(_bare(alone).leaves)))
    return jets.where(jets["PT"] > _LEAST_JET_PT)


def _given_the_loosest(efficiencies: Mapping[str, Floats], random: Generator) -> dict[str, Mask]:
    """The file's objects passed the loosest point, and pass another with the ratio of the efficiencies."""
    name, loosest = next(iter(efficiencies.items()))
    always = {name: np.full(len(loosest), np.inf)}
    return working_points.nested({**efficiencies, **always}, random.random(len(loosest)) * loosest)


def _leptons(
    branches: Mapping[str, Rows], detector: Detector, has_isolation: bool, random: Generator
) -> Rows:
    """Delphes gives one isolation, which stands for each of the detector's cones."""
    kinds = []
    for name, code in _LEPTONS.items():
        rows, card = branches[name], detector.leptons
        rows = Rows(rows.event, {**rows.leaves, "pdg_id": -code * rows["Charge"]})
        cones = dict.fromkeys(card.cones, rows["IsolationVar"] * has_isolation)
        columns: dict[str, NDArray[Any]] = {"pdg_id": rows["pdg_id"], "charge": rows["Charge"], **cones}
        columns |= _given_the_loosest(working_points.lepton_efficiencies(card, rows.directions), random)
        columns |= working_points.lepton_isolation(
            card, rows.directions, cones, random.random(len(rows.event))
        )
        kinds.append(Rows(rows.event, columns | dict(_bare(rows).leaves)))
    return joined(*kinds)


def _tracks(charged: Rows, count: int) -> ak.Array:
    tracks = charged.where(charged["PT"] > _LEAST_TRACK_PT)
    cone = Neighbourhood(charged.directions).within(tracks.directions, _TRACK_CONE)
    isolation = np.maximum(cone.total(charged["PT"]) - tracks["PT"], 0)
    keep = isolation < _MOST_TRACK_ISOLATION * tracks["PT"]
    tracks = tracks.where(keep)
    return tracks.collect(count, pdg_id=tracks["PID"], charge=tracks["Charge"], isolation=isolation[keep])


def _taus(
    jets: Rows, photons_and_leptons: Rows, detector: Detector, count: int, random: Generator
) -> ak.Array:
    is_hadronic = hardest_near(photons_and_leptons, jets, detector.jets.radius) < 0.5 * jets["PT"]
    taus = jets.where((jets["TauTag"] > 0) & is_hadronic & (np.abs(jets["Eta"]) < detector.taus.max_eta))
    rates = working_points.tau_efficiencies(detector.taus, np.ones(len(taus.event), bool))
    return taus.collect(count, charge=taus["Charge"], **_given_the_loosest(rates, random))


def _isr_jets(jets: Rows, truth: Rows, count: int) -> Ints:
    code = np.abs(truth["PID"])
    # A parton of the matrix element has two mothers, and a decay product one.
    has_one_mother = (truth["M2"] < 0) | (truth["M2"] == truth["M1"])
    partons = truth.where((truth["Status"] == 23) & has_one_mother & ((code <= 5) | (code == 21)))
    # A lepton or photon that does not radiate loses its status of 23.
    colourless = truth.where(np.isin(code, (11, 13, 15, 22)) & (truth["PT"] > _LEAST_JET_PT))
    jets = jets.where((jets["PT"] > 30) & (np.abs(jets["Eta"]) < 2.4))
    from_decay = (hardest_near(partons, jets, 0.3) > 0) | (
        hardest_near(colourless, jets, 0.3) > 0.5 * jets["PT"]
    )
    return np.bincount(jets.event[~from_decay], minlength=count)
