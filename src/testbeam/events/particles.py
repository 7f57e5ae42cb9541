"""A generator's record as flat columns, split into what the detector sees and the truth that labels it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from testbeam.errors import UserError
from testbeam.events.schema import Floats, Ints, Mask
from testbeam.pdg import INVISIBLE, NEUTRINOS, is_coloured, is_resonance

ELECTROMAGNETIC = (22, 111)
NEUTRAL_HADRONS = (130, 310, 311, 2112, 3122, 3212, 3322)
_CHARGES = {11: -1, 13: -1, 211: 1, 321: 1, 2212: 1, 3112: -1, 3222: 1, 3312: -1, 3334: -1}
_LARGEST_ETA = 5.0

# Tables by PDG code stand in for per-particle tests. Larger codes share the last row.
_CODES = np.arange(10_000)
_CHARGE = np.zeros(len(_CODES), dtype=np.int64)
_CHARGE[list(_CHARGES)] = list(_CHARGES.values())
_VISIBLE = np.isin(_CODES, [*_CHARGES, *ELECTROMAGNETIC, *NEUTRAL_HADRONS])
_HEAVIEST_QUARK = np.where(_CODES < 1000, _CODES // 100, _CODES // 1000)
_LABELS_A_JET = (_CODES == 15) | (np.isin(_HEAVIEST_QUARK, (4, 5)) & (_CODES // 10 % 10 > 0))


@dataclass(frozen=True)
class Record:
    """The generator's records of some events, one event after another."""

    weight: Floats
    """One per event."""
    sizes: Ints
    """How many entries each event has. The remaining columns have one value per entry."""
    pdg_id: NDArray[np.integer[Any]]
    status: NDArray[np.integer[Any]]
    """Pythia's code, of either sign. With other generators' codes, events count as having no radiation."""
    final: Mask
    mother: NDArray[np.integer[Any]]
    """The index of the first mother within the event, counted from 0; 0 where there is none."""
    px: Floats
    py: Floats
    pz: Floats
    energy: Floats
    colours: NDArray[np.integer[Any]] | None = None
    """Each entry's colour and anticolour."""


@dataclass(frozen=True)
class Particles:
    """Flat columns, sorted by event."""

    event: Ints
    pdg_id: Ints
    pt: Floats
    eta: Floats
    phi: Floats
    energy: Floats

    @classmethod
    def directions(cls, event: Ints, eta: Floats, phi: Floats) -> Self:
        return cls(event, np.zeros_like(event), np.ones_like(eta), eta, phi, np.cosh(eta))

    @classmethod
    def from_momenta(cls, event: Ints, pdg_id: Ints, *momenta: NDArray[Any]) -> Self:
        """From px, py, pz and energy."""
        px, py, pz, energy = momenta
        pt = np.maximum(np.sqrt(px * px + py * py), 1e-12)
        return cls(event, pdg_id, pt, np.arcsinh(pz / pt), np.arctan2(py, px), energy)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def momenta(self) -> tuple[Floats, Floats, Floats, Floats]:
        return (
            self.pt * np.cos(self.phi),
            self.pt * np.sin(self.phi),
            self.pt * np.sinh(self.eta),
            self.energy,
        )

    def __len__(self) -> int:
        return len(self.event)

    def __getitem__(self, keep: Mask | Ints) -> Self:
        rows = np.flatnonzero(keep) if keep.dtype == bool else keep
        return type(self)(*(column[rows] for column in vars(self).values()))

    @property
    def charge(self) -> Ints:
        return _CHARGE.take(np.abs(self.pdg_id), mode="clip") * np.sign(self.pdg_id)

    @property
    def mass(self) -> Floats:
        mass: Floats = np.sqrt(np.maximum(self.energy**2 - (self.pt * np.cosh(self.eta)) ** 2, 0))
        return mass


@dataclass(frozen=True)
class Truth:
    weight: Floats
    visible: Particles
    """Stable particles within the calorimeters."""
    labels: Particles
    """Taus, and hadrons with a b or c quark."""
    decay_products: Particles
    """What the produced pair decays to, and the first step of its showers."""
    pair_pt: Floats
    strong: Mask

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        starts = np.cumsum([0, *(len(part.weight) for part in parts)])

        def join(columns: list[Any]) -> Any:
            if not isinstance(columns[0], Particles):
                return np.concatenate(columns)
            return Particles.joined(
                [replace(c, event=c.event + at) for c, at in zip(columns, starts, strict=False)]
            )

        return cls(*(join([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def take(self, events: Ints) -> Self:
        def taken(column: Any) -> Any:
            if not isinstance(column, Particles):
                return column[events]
            rows, event = rows_of_events(column.event, events)
            return replace(column[rows], event=event)

        return type(self)(*map(taken, vars(self).values()))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Plain columns, with the particles' in half the precision."""
        arrays: dict[str, NDArray[Any]] = {}
        for name, value in vars(self).items():
            if isinstance(value, Particles):
                arrays |= {f"{name}.{k}": c.astype(f"{c.dtype.kind}4") for k, c in vars(value).items()}
            else:
                arrays[name] = value
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        def read(name: str) -> Any:
            if name in arrays:
                return arrays[name]
            columns = (arrays[f"{name}.{field.name}"] for field in fields(Particles))
            return Particles(*(column.astype(f"{column.dtype.kind}8") for column in columns))

        return cls(*(read(field.name) for field in fields(cls)))


def rows_of_events(event: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """The rows of a rising `event` column that belong to the wanted events, and their events' new numbers."""
    first = np.searchsorted(event, wanted)
    sizes = np.searchsorted(event, wanted, "right") - first
    number = np.repeat(np.arange(len(wanted)), sizes)
    return np.arange(len(number)) + (first - np.cumsum(sizes) + sizes)[number], number


def is_decay_product(code: NDArray[np.integer[Any]], status: NDArray[np.integer[Any]], mother: Ints) -> Mask:
    """The visible products of a resonance's decay, and the first step of their showers."""
    rows = np.flatnonzero(np.abs(status) == 23)
    direct = np.zeros(len(code), dtype=bool)
    direct[rows] = is_resonance(code[mother[rows]]) & (code[rows] <= 22) & ~np.isin(code[rows], NEUTRINOS)
    return direct | direct[mother]


def quark_content(pdg_id: Ints) -> Ints:
    """The heaviest quark of a hadron."""
    return _HEAVIEST_QUARK[np.abs(pdg_id)]


def read_truth(record: Record) -> Truth:
    count = len(record.sizes)
    event = np.repeat(np.arange(count), record.sizes)
    code = np.abs(record.pdg_id)
    row = np.minimum(code, len(_CODES) - 1)
    status = np.abs(record.status)
    mother = record.mother + (np.cumsum(record.sizes) - record.sizes)[event]

    def take(keep: Mask) -> Particles:
        rows = np.flatnonzero(keep)
        momenta = (column[rows] for column in (record.px, record.py, record.pz, record.energy))
        return Particles.from_momenta(event[rows], record.pdg_id[rows].astype(np.int64), *momenta)

    seen = record.final & _VISIBLE[row]
    others = np.flatnonzero(record.final & ~seen)
    seen[others] = _failed_decays(code[others], count)
    require_known(code[record.final & ~seen])
    visible = take(seen)

    pair = np.flatnonzero(status == 62)
    pair = pair[is_resonance(code[pair])]
    pair_px, pair_py = (np.bincount(event[pair], p[pair], count) for p in (record.px, record.py))
    coloured = is_coloured(code[pair])
    return Truth(
        weight=record.weight,
        visible=visible[np.abs(visible.eta) < _LARGEST_ETA],
        labels=take(_LABELS_A_JET[row]),
        decay_products=take(is_decay_product(code, status, mother)),
        pair_pt=np.hypot(pair_px, pair_py),
        strong=np.bincount(event[pair], coloured, count) > 0,
    )


def _failed_decays(codes: NDArray[np.integer[Any]], events: int) -> Mask:
    """Very rarely, Pythia leaves a hadron undecayed. It counts as a neutral one.

    Many such hadrons mean that decays were switched off, and those are refused.
    """
    quarks = [codes // place % 10 for place in (10, 100, 1000)]
    hadron: Mask = (quarks[0] > 0) & (quarks[1] > 0) & (np.max(quarks, axis=0) <= 5)
    hadron &= (codes < 1_000_000) | (codes // 100_000 == 90)
    return hadron if hadron.sum() <= math.ceil(events / 100) else np.zeros_like(hadron)


def require_known(codes: NDArray[np.integer[Any]]) -> None:
    """Refuse stable particles that the detector neither sees nor knows to escape."""
    unknown = np.setdiff1d(codes[~_VISIBLE.take(codes, mode="clip")], INVISIBLE)
    if len(unknown):
        names = {1000021: " (a gluino)", 1000024: " (a chargino)", 1000006: " (a top squark)"}
        listed = ", ".join(f"{code}{names.get(code, '')}" for code in unknown[:8].tolist())
        raise UserError(
            f"The final state holds particle {listed}, which the detector model does not know as stable. "
            "If it should decay, give it a DECAY block; quarks and gluons must be hadronised first."
        )
