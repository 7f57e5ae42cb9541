"""Jets of any radius with FastJet, from particles or from other jets, and their trimming."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import awkward as ak
import fastjet
import numpy as np

from testbeam.errors import UserError
from testbeam.events.cones import Neighbourhood
from testbeam.events.particles import Particles
from testbeam.events.schema import Floats, Ints
from testbeam.quiet import silenced_stdout

_ALGORITHMS = {
    "antikt": fastjet.antikt_algorithm,
    "kt": fastjet.kt_algorithm,
    "cambridge": fastjet.cambridge_algorithm,
}


@dataclass(frozen=True)
class Jets:
    """A kind of jet that an analysis asks the detector for.

    With `trim`, a jet keeps only those of its kT subjets of `subjet_radius` that carry this share of its pT.
    """

    radius: float
    least_pt: float = 50.0
    algorithm: Literal["antikt", "kt", "cambridge"] = "antikt"
    trim: float = 0.0
    subjet_radius: float = 0.2

    def __post_init__(self) -> None:
        if not (0 < self.radius < 10 and 0 <= self.trim < 1 and self.algorithm in _ALGORITHMS):
            raise UserError(f"{self}: needs a radius above 0, a trim below 1 and one of {list(_ALGORITHMS)}.")


def find_jets(inputs: Particles, count: int, kind: Jets) -> Particles:
    if not kind.trim:
        return _jets_of(_sequence(inputs, count, kind), count, kind.least_pt)
    jets, owner = with_members(inputs, count, kind)
    inside = np.flatnonzero(owner >= 0)
    inside = inside[np.argsort(owner[inside], kind="stable")]
    by_jet = replace(inputs[inside], event=owner[inside])
    subjets = find_jets(by_jet, len(jets), Jets(kind.subjet_radius, 0.0, "kt"))
    return trimmed(jets, subjets, subjets.event, kind.trim)


def rough_jets(inputs: Particles, count: int, kind: Jets) -> Particles:
    """Each input joins the hardest one nearby. For a few partons that is nearly anti-kT, and far quicker."""
    if kind.trim or kind.algorithm != "antikt":
        return find_jets(inputs, count, kind)
    size = max(len(inputs), 1)
    hardness = np.floor(10 * inputs.pt) * size + np.arange(len(inputs))
    head = Neighbourhood(inputs).within(inputs, kind.radius).largest(hardness).astype(np.int64) % size
    head = head[head]
    rows = np.flatnonzero(np.bincount(head))
    sums = (np.bincount(head, column)[rows] for column in inputs.momenta())
    return Particles.from_momenta(inputs.event[rows], np.zeros_like(rows), *sums)


def with_members(inputs: Particles, count: int, kind: Jets) -> tuple[Particles, Ints]:
    """The jets, and for each input the row of its jet, or -1."""
    sequence = _sequence(inputs, count, kind)
    jets, owner = _jets_of(sequence, count, kind.least_pt), np.full(len(inputs), -1)
    if len(jets):
        with silenced_stdout():
            members = ak.flatten(sequence.constituent_index(kind.least_pt))
        jet = np.repeat(np.arange(len(jets)), ak.to_numpy(ak.num(members)))
        owner[ak.to_numpy(ak.flatten(members)) + np.searchsorted(inputs.event, jets.event)[jet]] = jet
    return jets, owner


def trimmed(jets: Particles, parts: Particles, owner: Ints, share: float) -> Particles:
    """Each jet as the sum of those of its parts that have this share of its pT."""
    keep = np.flatnonzero(owner >= 0)
    keep = keep[parts.pt[keep] >= share * jets.pt[owner[keep]]]
    sums = (np.bincount(owner[keep], column[keep], len(jets)) for column in parts.momenta())
    return Particles.from_momenta(jets.event, jets.pdg_id, *sums)


def _sequence(inputs: Particles, count: int, kind: Jets) -> Any:
    if not len(inputs):
        return None
    offsets = ak.index.Index64(np.searchsorted(inputs.event, np.arange(count + 1)))
    columns = [ak.contents.NumpyArray(column) for column in inputs.momenta()]
    lists = ak.contents.ListOffsetArray(offsets, ak.contents.RecordArray(columns, ["px", "py", "pz", "E"]))
    with silenced_stdout():
        definition = fastjet.JetDefinition(_ALGORITHMS[kind.algorithm], kind.radius)
        return fastjet.ClusterSequence(ak.Array(lists), definition)


def _jets_of(sequence: Any, count: int, least_pt: float) -> Particles:
    if sequence is None:
        return Particles.from_momenta(np.zeros(0, int), np.zeros(0, int), *np.zeros((4, 0)))
    found = sequence.inclusive_jets(least_pt).layout
    event = np.repeat(np.arange(count), np.diff(found.offsets.data))
    momenta: list[Floats] = [
        found.content.content(name).data[: len(event)] for name in ("px", "py", "pz", "E")
    ]
    return Particles.from_momenta(event, np.zeros_like(event), *momenta)
