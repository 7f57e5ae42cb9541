"""One chunk of a Delphes tree, turned into the event schema."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from testbeam.detectors.jets import RADIUS
from testbeam.detectors.performance import b_tags, look_up, performance
from testbeam.events.cones import Neighbourhood
from testbeam.events.particles import Particles
from testbeam.events.schema import Events, Floats, Ints, Mask, collection, transverse_vectors
from testbeam.pdg import is_coloured, is_resonance

_LEAST_JET_PT = 20.0
_LEAST_TRACK_PT = 5.0
_TRACK_CONE = 0.3
_MOST_TRACK_ISOLATION = 0.5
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
        unknown = np.zeros(len(self.event))
        return Particles(self.event, unknown.astype(int), self["PT"], self["Eta"], self["Phi"], unknown)

    def collect(self, count: int, **extra: NDArray[Any]) -> ak.Array:
        return collection(count, self.event, pt=self["PT"], eta=self["Eta"], phi=self["Phi"], **extra)


def joined(*parts: Rows) -> Rows:
    leaves = {leaf: np.concatenate([part[leaf] for part in parts]) for leaf in parts[0].leaves}
    return Rows(np.concatenate([part.event for part in parts]), leaves)


def to_events(branches: Mapping[str, Rows], has_mini_isolation: bool, random: Generator) -> Events:
    """Delphes's b tags have one working point, so all three are drawn here, from each jet's true flavour."""
    weight = branches["Event"]["Weight"]
    count = len(weight)
    jets = _with_removed_objects(branches)
    truth = branches["Truth"]
    pair = truth.where((truth["Status"] == 62) & is_resonance(truth["PID"]))
    pair_x, pair_y = (
        np.bincount(pair.event, pair["PT"] * part(pair["Phi"]), count) for part in (np.cos, np.sin)
    )
    code = np.abs(pair["PID"])
    leptons = _leptons(branches, has_mini_isolation, random)
    return Events(
        weight=weight,
        jets=jets.collect(
            count, mass=jets["Mass"], **b_tags(jets["Flavor"], jets["PT"], jets["Eta"], random)
        ),
        photons=branches["Photon"].collect(count),
        leptons=leptons.collect(count, **{name: c for name, c in leptons.leaves.items() if name.islower()}),
        tracks=_tracks(branches["Track"], count),
        taus=_taus(jets, joined(_bare(branches["Photon"]), _bare(leptons)), count),
        ptmiss=transverse_vectors(branches["MissingET"]["MET"], branches["MissingET"]["Phi"]),
        isr_jets=_isr_jets(jets, truth, count),
        pair_pt=np.hypot(pair_x, pair_y),
        strong=np.bincount(pair.event, is_coloured(code), count) > 0,
    )


def _bare(rows: Rows) -> Rows:
    return Rows(rows.event, {leaf: rows[leaf] for leaf in ("PT", "Eta", "Phi")})


def hardest_near(others: Rows, centres: Rows, radius: float) -> Floats:
    return Neighbourhood(others.directions).within(centres.directions, radius).largest(others["PT"])


def _with_removed_objects(branches: Mapping[str, Rows]) -> Rows:
    """Most cards drop the jet that holds a photon or lepton. The object then stands for that jet."""
    jets = branches["Jet"]
    for name in ("Photon", *_LEPTONS):
        alone = branches[name].where(hardest_near(jets, branches[name], RADIUS) == 0)
        blank = {leaf: np.zeros(len(alone.event), column.dtype) for leaf, column in jets.leaves.items()}
        jets = joined(jets, Rows(alone.event, blank | dict(_bare(alone).leaves)))
    return jets.where(jets["PT"] > _LEAST_JET_PT)


def _leptons(branches: Mapping[str, Rows], has_mini_isolation: bool, random: Generator) -> Rows:
    """The file's leptons count as loose ones, and pass a tighter point with the ratio of the efficiencies."""
    kinds = []
    for name, code in _LEPTONS.items():
        rows = branches[name]
        loose, medium, tight = (
            look_up(f"{name.lower()}_{point}", rows["PT"], rows["Eta"])
            for point in ("loose", "medium", "tight")
        )
        draw = random.random(len(loose)) * loose
        columns = {
            "pdg_id": -code * rows["Charge"],
            "charge": rows["Charge"],
            "medium": draw < medium,
            "tight": draw < tight,
            "mini_isolation": rows["IsolationVar"] if has_mini_isolation else np.zeros(len(loose)),
        }
        kinds.append(Rows(rows.event, columns | dict(_bare(rows).leaves)))
    return joined(*kinds)


def _tracks(charged: Rows, count: int) -> ak.Array:
    tracks = charged.where(charged["PT"] > _LEAST_TRACK_PT)
    cone = Neighbourhood(charged.directions).within(tracks.directions, _TRACK_CONE)
    isolation = np.maximum(cone.total(charged["PT"]) - tracks["PT"], 0)
    keep = isolation < _MOST_TRACK_ISOLATION * tracks["PT"]
    tracks = tracks.where(keep)
    return tracks.collect(count, pdg_id=tracks["PID"], charge=tracks["Charge"], isolation=isolation[keep])


def _taus(jets: Rows, photons_and_leptons: Rows, count: int) -> ak.Array:
    is_hadronic = hardest_near(photons_and_leptons, jets, RADIUS) < 0.5 * jets["PT"]
    taus = jets.where(
        (jets["TauTag"] > 0) & is_hadronic & (np.abs(jets["Eta"]) < performance()["tau"]["max_eta"])
    )
    return taus.collect(count, charge=taus["Charge"])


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
