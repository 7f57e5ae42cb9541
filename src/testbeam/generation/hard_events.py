"""Events that are showered only down to 10 GeV. They cost a quarter of whole ones, and already have
their jets, leptons and missing momentum."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from testbeam.events.particles import (
    Particles,
    Record,
    Truth,
    is_decay_product,
    require_known,
    rows_of_events,
)
from testbeam.events.schema import Floats, Ints, Mask
from testbeam.generation.rare_decays import DecayTables, Factors, count_decays
from testbeam.generation.showers import kept, seeded_record, start_source
from testbeam.generation.source import Source
from testbeam.models.bosons import Z
from testbeam.pdg import GRAVITINO, INVISIBLE, is_coloured, is_new, is_resonance

HARD_SCALE_GEV = 10.0
OUTGOING, INCOMING, DECAY_PRODUCT, TAU = range(4)
"""The roles of a row. The last two only label the event: their own products are outgoing."""

# Taus decay here, where Pythia still knows their polarisation, and leptons radiate to the end.
_SETTINGS = ("PartonLevel:Remnants = off", "HadronLevel:Hadronize = off")
_CUT_OFFS = ("TimeShower:pTmin", "SpaceShower:pTmin", "TimeShower:pTminChgQ", "SpaceShower:pTminChgQ")
_OF_A_DECAY = (22, 23)  # Pythia's statuses
_LAST_INCOMING = 4  # the row of the second parton that collides
_DOUBLINGS = 8  # of the way from a particle to its ancestors: no chain has 2⁸ steps


@dataclass(frozen=True)
class HardEvents:
    weight: Floats
    decays: Ints
    """How many bosons decayed in each of `rare_decays.KINDS`."""
    z_mass: Floats
    """Of the heaviest Z boson, or 0."""
    pair_pt: Floats
    strong: Mask
    event: Ints
    """This column and those below have one value per row."""
    pdg_id: Ints
    role: Ints
    parent: Ints
    """Which of its event's produced particles a row comes from, counted from 0, or -1."""
    colours: Ints
    momentum: Floats
    """px, py, pz and energy."""

    def __len__(self) -> int:
        return len(self.weight)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        starts = np.cumsum([0, *map(len, parts)])
        moved = [replace(part, event=part.event + start) for part, start in zip(parts, starts, strict=False)]
        return cls(*(np.concatenate([getattr(part, field.name) for part in moved]) for field in fields(cls)))

    def take(self, events: Ints) -> Self:
        rows, event = rows_of_events(self.event, events)
        by_event = (
            column[events] for column in (self.weight, self.decays, self.z_mass, self.pair_pt, self.strong)
        )
        by_row = (
            column[rows] for column in (self.pdg_id, self.role, self.parent, self.colours, self.momentum)
        )
        columns: list[Any] = [*by_event, event, *by_row]
        return type(self)(*columns)

    @property
    def has_junctions(self) -> bool:
        """Whether colour lines end where baryon number is violated, which these columns cannot hold."""
        sign = (self.role == OUTGOING).astype(int) - (self.role == INCOMING)
        return bool(np.bincount(self.event, sign * (self.colours[:, 0] - self.colours[:, 1])).any())

    def turned(self, streams: Iterable[np.random.Generator]) -> Iterator[Self]:
        """For each stream, as likely events: each produced particle's decay is turned in its rest frame."""
        rows = np.flatnonzero(self.parent >= 0)
        parents = self.parent.max(initial=0) + 1
        owner, momentum = self.event[rows] * parents + self.parent[rows], self.momentum[rows].T.copy()
        is_outgoing = self.role[rows] == OUTGOING
        total = np.array([np.bincount(owner, part * is_outgoing)[owner] for part in momentum])
        velocity = total / np.sqrt(total[3] ** 2 - (total[:3] ** 2).sum(axis=0))
        at_rest = _boosted(momentum, velocity * np.array([[-1], [-1], [-1], [1]]))
        for random in streams:
            quaternions = random.normal(size=(len(self) * parents, 4)).T
            cosine, *axis = (quaternions / np.linalg.norm(quaternions, axis=0)).take(owner, axis=1)
            twice = 2 * _cross(axis, at_rest)
            space = at_rest[:3] + cosine * twice + _cross(axis, twice)
            turned = self.momentum.copy()
            turned[rows] = _boosted(np.vstack([space, at_rest[3]]), velocity).T
            yield replace(self, momentum=turned)

    def particles(self, keep: Mask) -> Particles:
        return Particles.from_momenta(self.event[keep], self.pdg_id[keep], *self.momentum[keep].T)

    def as_truth(self) -> Truth:
        """With the quarks and gluons for particles, and each heavy quark for its hadron."""
        code, outgoing = np.abs(self.pdg_id), self.role == OUTGOING
        visible = self.particles(outgoing & ~np.isin(code, INVISIBLE))
        labels = self.particles((self.role == TAU) | (outgoing & ((code == 4) | (code == 5))))
        labels = replace(
            labels, pdg_id=np.where(abs(labels.pdg_id) < 6, abs(labels.pdg_id) * 100 + 11, labels.pdg_id)
        )
        products = self.particles(self.role == DECAY_PRODUCT)
        return Truth(
            self.weight, visible[np.abs(visible.eta) < 5], labels, products, self.pair_pt, self.strong
        )


def _cross(a: Sequence[Floats], b: Floats) -> Floats:
    """`np.cross` would first move the components to the last axis, which is slower."""
    return np.array([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))])


def _boosted(momentum: Floats, velocity: Floats) -> Floats:
    """By four-velocities."""
    along = (momentum[:3] * velocity[:3]).sum(axis=0)
    space = momentum[:3] + velocity[:3] * (along / (1 + velocity[3]) + momentum[3])
    return np.vstack([space, velocity[3] * momentum[3] + along])


def hard_events(source: Source, factors: Factors, events: int, seed: int) -> HardEvents:
    """`factors` enhance the bosons' decays."""

    def start() -> tuple[Any, Any, DecayTables]:
        pythia, hook = start_source(source, _SETTINGS, dict.fromkeys(_CUT_OFFS, HARD_SCALE_GEV))
        return pythia, hook, DecayTables(pythia)

    pythia, _, tables = kept("hard", source, start)
    decay_weights = tables.enhance(factors)
    made = _read(seeded_record(pythia, events, seed))
    return replace(made, weight=made.weight * (decay_weights**made.decays).prod(axis=1))


def _read(record: Record) -> HardEvents:
    assert record.colours is not None
    count, starts = len(record.sizes), np.cumsum(record.sizes) - record.sizes
    event = np.repeat(np.arange(count), record.sizes)
    code, mother = np.abs(record.pdg_id).astype(np.int64), record.mother + starts[event]
    momentum = np.column_stack([record.px, record.py, record.pz, record.energy])
    require_known(code[record.final & (code > 5) & (code != 21)])
    starts_decay = np.isin(np.abs(record.status), _OF_A_DECAY) & (record.mother > _LAST_INCOMING)
    ancestor = _outermost_decay(mother, starts_decay & is_resonance(code[mother]))
    produced = np.unique(ancestor[ancestor >= 0])
    number = np.full(len(code) + 1, -1)
    number[produced] = np.arange(len(produced)) - np.searchsorted(event[produced], event[produced])

    is_incoming = (record.mother == 1) | (record.mother == 2)
    is_last_tau = (code == 15) & ~np.isin(np.arange(len(code)), mother[code == 15])
    masks = (record.final, is_incoming, is_decay_product(code, record.status, mother), is_last_tau)
    rows = np.concatenate([np.flatnonzero(mask) for mask in masks])
    role = np.repeat(np.arange(len(masks)), [mask.sum() for mask in masks])
    order = np.argsort(event[rows], kind="stable")
    rows, role = rows[order], role[order]

    z_mass, is_z = np.zeros(count), code == Z
    np.maximum.at(z_mass, event[is_z], np.sqrt(momentum[is_z] ** 2 @ [-1, -1, -1, 1]))
    return HardEvents(
        weight=record.weight,
        decays=count_decays(record, event, mother),
        z_mass=z_mass,
        pair_pt=np.hypot(*(np.bincount(event[produced], momentum[produced, axis], count) for axis in (0, 1))),
        strong=np.bincount(event[produced], is_coloured(code[produced]), count) > 0,
        event=event[rows],
        pdg_id=np.where(is_new(code[rows]), GRAVITINO, record.pdg_id[rows]).astype(np.int64),
        role=role,
        parent=number[ancestor[rows]],
        colours=record.colours[rows].astype(np.int64),
        momentum=momentum[rows],
    )


def _outermost_decay(mother: Ints, starts_decay: Mask) -> NDArray[np.int64]:
    """For each entry, the earliest resonance from whose decay it descends, or -1."""
    ancestor, above = np.where(starts_decay, mother, -1), mother
    for _ in range(_DOUBLINGS):
        ancestor, above = np.where(ancestor[above] >= 0, ancestor[above], ancestor), above[above]
    return ancestor
