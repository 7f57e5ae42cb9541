"""Compare decay chains by what comes out of them, since people number the same particles differently.

One card's gravitino is another's 1 GeV neutralino, so a sparticle is known by its species and its mass.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property

from testbeam.models.bosons import boson_fractions, pole_masses
from testbeam.models.model import Decay, Point
from testbeam.pdg import GRAVITINO, is_new

Outcome = tuple[int, ...]
"""The sorted codes at the ends of a chain, with one code for all light quarks and one for all leptons."""
Outcomes = dict[Outcome, float]

QUARK, LEPTON, NEUTRINO, TOP, PHOTON, Z, W = 1, 11, 12, 6, 22, 23, 24
_NAMES = {QUARK: "q", TOP: "t", LEPTON: "ℓ", NEUTRINO: "ν", PHOTON: "γ", Z: "Z", W: "W", 25: "h"}
_SPECIES = {
    "gluino": (1000021,),
    "stop": (1000006, 2000006),
    "squark": tuple(base + flavour for base in (1000000, 2000000) for flavour in range(1, 6)),
    "slepton": (1000011, 1000013, 1000015, 2000011, 2000013, 2000015),
    "sneutrino": (1000012, 1000014, 1000016),
    "chargino": (1000024, 1000037),
    "neutralino or gravitino": (39, 1000022, 1000023, 1000025, 1000035, 1000045, GRAVITINO, 5000039),
}
NEUTRAL = "neutralino or gravitino"
# A full spectrum has thousands of chains, nearly all of them rare.
_MOST_OUTCOMES, _MOST_CHILDREN, _LONGEST_CHAIN = 40, 5, 6


def species(code: int) -> str:
    return next((name for name, codes in _SPECIES.items() if abs(code) in codes), "particle")


def plain(code: int) -> int:
    code = abs(code)
    if code in (1, 2, 3, 4, 5, 21):
        return QUARK
    return LEPTON if code in (11, 13, 15) else NEUTRINO if code in (12, 14, 16) else code


def visible(codes: Iterable[int]) -> Outcome:
    return tuple(sorted(plain(code) for code in codes if not is_new(code)))


def describe(outcome: Outcome) -> str:
    return " ".join(_NAMES.get(code, str(code)) for code in outcome[:12]) or "nothing visible"


def count_bosons(outcome: Outcome, boson: int) -> int:
    return outcome.count(boson) + (outcome.count(TOP) if boson == W else 0)


def chance_of_boson_decays(decays: Sequence[tuple[int, int]]) -> float:
    """That an event's bosons decay in these ways, in any order."""
    chance = math.prod(boson_fractions(boson).get(name, 0.0) for boson, name in decays)
    orders = math.prod(map(math.factorial, Counter(boson for boson, _ in decays).values()))
    return chance * (orders / math.prod(map(math.factorial, Counter(decays).values())))


def outcomes_of(produced: Iterable[int], decays: Mapping[int, Sequence[Decay]]) -> Outcomes:
    """The chance of each way in which these particles' chains end. Stable sparticles stay in it."""

    @cache
    def chain(code: int, depth: int) -> Outcomes:
        channels = sorted(decays.get(code, ()), key=lambda decay: -decay.fraction)[:_MOST_OUTCOMES]
        if not is_new(code) or not channels or depth == _LONGEST_CHAIN:
            return {(plain(code),): 1.0}
        total: Outcomes = defaultdict(float)
        for channel in channels:
            children = (chain(abs(child), depth + 1) for child in channel.products[:_MOST_CHILDREN])
            for outcome, chance in _together(children).items():
                total[outcome] += channel.fraction * chance
        return _likeliest(total)

    return _together(chain(abs(code), 0) for code in produced)


def without_sparticles(outcomes: Outcomes) -> Outcomes:
    merged: Outcomes = defaultdict(float)
    for outcome, chance in outcomes.items():
        merged[visible(outcome)] += chance
    return dict(merged)


def _together(parts: Iterable[Outcomes]) -> Outcomes:
    total: Outcomes = {(): 1.0}
    for part in parts:
        joined: Outcomes = defaultdict(float)
        for first, chance in total.items():
            for second, other in part.items():
                joined[tuple(sorted(first + second))[:_MOST_OUTCOMES]] += chance * other
        total = _likeliest(joined)
    return total


def _likeliest(outcomes: Outcomes) -> Outcomes:
    return dict(sorted(outcomes.items(), key=lambda item: -item[1])[:_MOST_OUTCOMES])


class Signal:
    """What a model point's events must look like."""

    def __init__(self, point: Point) -> None:
        self.point = point
        self.model = point.model
        self.masses = point.spectrum
        self.produced = [abs(code) for code in self.model.produced[0].pair]
        self.pair = tuple(map(species, self.produced))
        self.stable = {code for code in self.masses if not self.model.decays.get(code)}
        self.outcomes = without_sparticles(outcomes_of(self.produced, self.model.decays))

    @cached_property
    def wanted(self) -> set[Outcome]:
        """The outcomes that count, where the model asks for some of its events only."""
        if not self.model.requires:
            return set(self.outcomes)
        legs = []
        for parent, child in zip(self.produced, self.model.requires, strict=True):
            own = [decay for decay in self.model.decays[parent] if child in map(abs, decay.products)]
            legs.append(outcomes_of([parent], {**self.model.decays, parent: own}))
        return set(without_sparticles(_together(legs)))

    @cached_property
    def is_on_shell(self) -> bool:
        """Off shell, one card's W is another's three-body decay, and the chains cannot be compared."""
        masses = pole_masses() | self.masses
        return all(
            masses[parent] > sum(masses.get(abs(child), 0.0) for child in decay.products)
            for parent, decays in self.model.decays.items()
            for decay in decays
        )

    def may_be_stable(self, code: int, mass: float) -> bool:
        """Whether a particle plays the part of the model's lightest one, even if at a wrong mass."""
        alike = [each for each in self.masses if species(each) == species(code)]
        return min(alike, key=lambda each: abs(self.masses[each] - mass), default=None) in self.stable
