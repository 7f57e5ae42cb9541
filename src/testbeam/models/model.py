"""A simplified model, as its TOML file gives it, and a point of it."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from string import Template
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from testbeam.errors import UserError
from testbeam.formats.toml_file import File, Name, Section, Text
from testbeam.models.bosons import BOSONS, HIGGS, W, Z, boson_fractions
from testbeam.models.cross_sections import CrossSection, cross_section, processes
from testbeam.pdg import INVISIBLE, is_new

TOP_MASS = 172.5  # as in the samples of both experiments
SQUARK_STATES_IN_TABLE = 10

# The least mass that Pythia can give a decay product, with a margin: t, W and Z may be off shell.
_LEAST_MASS = {1: 1.0, 2: 1.0, 3: 1.0, 4: 2.0, 5: 5.5, 6: 88.0, 15: 2.0, 21: 1.0, 22: 1.0}
_LEAST_MASS |= {Z: 12.0, W: 12.0, HIGGS: 125.5}
_ROUNDING = 1e-3


class Decay(NamedTuple):
    fraction: Annotated[float, Field(gt=0, le=1)]
    products: Annotated[tuple[int, ...], Field(min_length=2, max_length=5)]


def _row_as_decay(row: Any) -> Any:
    is_flat = isinstance(row, list) and len(row) > 1 and not isinstance(row[1], list)
    return (row[0], row[1:]) if is_flat else row


def _as_sum(mass: Any) -> Any:
    """A name stands for that mass, and a number for so many GeV."""
    if isinstance(mass, str):
        return {mass: 1}
    return mass if isinstance(mass, dict) else {"gev": mass}


class Production(Section):
    pair: tuple[int, int]
    table: Text
    """The process of `cross_section`. The light squarks' counts as many states as the search assumes."""
    times: PositiveFloat = 1
    """How many such pairs this one stands for."""


class Model(File):
    name: Name
    masses: Annotated[tuple[Name, ...], Field(min_length=1)]
    """The names of the numbers in a point, from the heaviest down."""
    process: Text
    description: Text
    """For a prompt. `$gluino` is a named mass, `$m1000024` a particle's, and `$squarks` their states."""
    produced: Annotated[tuple[Production, ...], Field(min_length=1)]
    spectrum: dict[int, Annotated[dict[str, float], BeforeValidator(_as_sum)]]
    """Each new particle's mass, as a sum of named masses with their factors. All others are decoupled."""
    decays: dict[int, tuple[Annotated[Decay, BeforeValidator(_row_as_decay)], ...]]
    forced: dict[int, Annotated[tuple[int, ...], Field(min_length=1)]] = Field(default={})
    """The only kinds of decay that a W, Z or Higgs boson has, named as in `data/bosons.toml`."""
    requires: tuple[int, ...] = ()
    """Only events count in which one produced particle decays to the first of these, one to the second."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        unknown = {name for terms in self.spectrum.values() for name in terms} - {*self.masses, "gev"}
        if unknown:
            raise ValueError(f"the spectrum uses {min(unknown)}, which is not one of `masses`")
        words = {*self.masses, "squarks", *(f"m{code}" for code in self.spectrum)}
        template = Template(self.description)
        if not template.is_valid() or not words.issuperset(template.get_identifiers()):
            raise ValueError(f"the description may use only ${', $'.join(sorted(words))}")
        for part in self.produced:
            if part.table not in processes():
                raise ValueError(f"there is no table {part.table!r}. Use one of {', '.join(processes())}")
        products = (code for rows in self.decays.values() for row in rows for code in row.products)
        used = {*map(abs, products), *self.decays, *(abs(c) for part in self.produced for c in part.pair)}
        if lacking := sorted(set(filter(is_new, used)) - set(self.spectrum)):
            raise ValueError(f"particle {lacking[0]} needs a mass in `spectrum`")
        for code in self.spectrum:
            total = sum(decay.fraction for decay in self.decays.get(code, ()))
            if not total and code not in INVISIBLE:
                raise ValueError(f"particle {code} is not invisible, so it needs rows in `decays`")
            if total and abs(total - 1) > _ROUNDING:
                raise ValueError(f"the decays of {code} add up to {total:g}, not to 1")
        if wrong := sorted(set(self.decays) - set(self.spectrum)):
            raise ValueError(f"particle {wrong[0]} is not new. Restrict its decays under `forced`")
        if not 0 < self.branching <= 1:
            raise ValueError("`requires` needs one decay product of each produced particle")
        return self

    @property
    def production(self) -> str:
        """The table of the first pair."""
        return self.produced[0].table

    @cached_property
    def required_share(self) -> float:
        if not self.requires:
            return 1.0
        if len(self.requires) != 2 or len(self.produced) != 1:
            return 0.0

        def share(parent: int, child: int) -> float:
            rows = self.decays.get(abs(parent), ())
            return sum(decay.fraction for decay in rows if child in map(abs, decay.products))

        orders = {self.requires, self.requires[::-1]}
        return sum(math.prod(map(share, self.produced[0].pair, order)) for order in orders)

    @cached_property
    def branching(self) -> float:
        """The share of all events that the simulated ones stand for."""
        share = self.required_share
        for boson, kinds in self.forced.items():
            if boson not in BOSONS or not set(kinds) <= set(boson_fractions(boson)):
                raise ValueError(
                    f"`forced` takes the bosons and decays of bosons.toml, not {boson} = {kinds}"
                )
            counts = set().union(*(self._counts(boson, part.pair) for part in self.produced))
            if len(counts) != 1:
                raise ValueError(f"{boson} cannot be forced, since not every event has as many of them")
            share *= sum(boson_fractions(boson)[kind] for kind in set(kinds)) ** counts.pop()
        return share

    def _counts(self, boson: int, particles: tuple[int, ...], depth: int = 0) -> set[int]:
        """How many of a boson these particles' decays may give."""
        if depth > len(self.spectrum) + 2:
            raise ValueError("the decays go round in a circle")
        totals = {0}
        for code, times in Counter(map(abs, particles)).items():
            options = {1} if code == boson else set()
            for products in () if options else self._channels(code):
                options |= self._counts(boson, products, depth + 1)
            for _ in range(times):
                totals = {total + option for total in totals for option in options or {0}}
        return totals

    def _channels(self, code: int) -> list[tuple[int, ...]]:
        if code == HIGGS:
            kinds = self.forced.get(HIGGS, boson_fractions(HIGGS))
            return [(kind, kind) if kind < 100 else (22, Z) for kind in kinds]
        return [(W, 5)] if code == 6 else [decay.products for decay in self.decays.get(code, ())]


@dataclass(frozen=True)
class Point:
    model: Model
    masses: tuple[float, ...]

    @property
    def name(self) -> str:
        return "_".join([self.model.name, *(f"{mass:.10g}" for mass in self.masses)])

    @property
    def named_masses(self) -> dict[str, float]:
        return dict(zip(self.model.masses, self.masses, strict=True))

    @property
    def spectrum(self) -> dict[int, float]:
        """The mass of each new particle that takes part, by PDG code."""
        named = self.named_masses | {"gev": 1.0}
        return {
            code: sum(factor * named[name] for name, factor in terms.items())
            for code, terms in self.model.spectrum.items()
        }

    def cross_sections(
        self, energy_tev: float, order: str | None, squark_states: int
    ) -> list[tuple[CrossSection, float]]:
        """For each produced pair, the working group's entry and how many times it counts."""
        return [
            (
                cross_section(part.table, self.spectrum[abs(part.pair[0])], energy_tev, order),
                part.times * (squark_states / SQUARK_STATES_IN_TABLE if part.table == "squark" else 1),
            )
            for part in self.model.produced
        ]

    def describe(self, squark_states: str = "") -> str:
        masses = self.named_masses | {f"m{code}": mass for code, mass in self.spectrum.items()}
        words = {name: f"{mass:.10g}" for name, mass in masses.items()}
        return Template(self.model.description).substitute(words, squarks=squark_states)

    def require_open_decays(self) -> None:
        least = _LEAST_MASS | self.spectrum
        if min(least.values()) < 0:
            raise UserError(f"{self.name}: particle {min(least, key=least.__getitem__)} has a negative mass.")
        for parent, decays in self.model.decays.items():
            for decay in decays:
                needed = sum(least.get(abs(product), 0.0) for product in decay.products)
                if least[parent] < needed or least[parent] == max(
                    least.get(abs(p), 0) for p in decay.products
                ):
                    raise UserError(
                        f"{self.name}: particle {parent} ({least[parent]:g} GeV) is too light to decay to "
                        f"{' '.join(map(str, decay.products))}, which needs {needed:g} GeV. Widen the gap."
                    )
