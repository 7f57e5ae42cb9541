"""From a pilot: which decays to enhance, how often to turn a hard event, and how many to shower."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from testbeam.events.schema import Floats, Ints
from testbeam.generation.hard_events import HardEvents
from testbeam.generation.rare_decays import KINDS, NATURAL, Factors
from testbeam.models.bosons import HIGGS, W, Z
from testbeam.recast.engine import Chunk, chunk_seed
from testbeam.recast.goal import Target
from testbeam.recast.promise import promise

# The pilot must meet the rare decays in order to judge them.
_PILOT_FACTORS = {(Z, 11): 8.0, (Z, 13): 8.0, (W, 11): 2.0, (W, 13): 2.0, (HIGGS, 22): 64.0, (HIGGS, 24): 2.0}
_PILOT_BLOCKS = (200, 600, 2400)
_ENOUGH_PROMISING = 20
_KEPT_NATURAL = 0.15  # the share of each boson's decays that are left as they are
_WORTH_ENHANCING = 0.8  # the variance must fall to this
_LEAST_Z_GEV = 40.0  # a lighter Z's fractions change with its mass, and enhanced ones do not
_TURNS = (1, 2, 3, 5, 8, 12)
_DRAWS, _DRAWS_IF_RARE, _RARE = 5, 10, 0.3
_MOST_PER_SHOWER = 60  # turned events, so that a number of showers never takes long
_BINS = 2.5  # how many a histogram's events typically spread over
_SAME_BIN = 0.4  # how often two turns that pass fill the same bin
# Relative costs of a hard event, of judging one turn of it, and of a shower.
_HARD, _JUDGING, _SHOWER = 0.33, 0.08, 1.1


@dataclass(frozen=True)
class Plan:
    factors: Factors
    turns: int
    showers_per_event: float
    showers: float
    """About how many the goals need."""

    @property
    def draws(self) -> int:
        """Detector responses to each shower. Where few pass, most are near a cut, and more draws pay."""
        return _DRAWS_IF_RARE if self.showers_per_event / self.turns < _RARE else _DRAWS


def scores(chance: Floats, weight: Floats) -> Floats:
    """An event's probability to be showered goes with this. The root gives the least variance for a time."""
    score: Floats = np.abs(weight) * np.sqrt(chance)
    return score


def make_plan(
    targets: Sequence[Target], seed: int, may_turn: bool, generate: Callable[[Factors, Chunk], HardEvents]
) -> Plan | None:
    """None if these events cannot be interrupted. The pilot's own events are never counted."""
    factors = tuple(_PILOT_FACTORS.get(kind, 1.0) for kind in KINDS)
    blocks, chances, passed = [], [], 0
    for index, size in enumerate(_PILOT_BLOCKS):
        block = generate(factors, Chunk(size, chunk_seed(seed, -1 - index)))
        if block.has_junctions:
            return None
        again = block.turned([np.random.default_rng(index)]) if may_turn else [block]
        twice = HardEvents.joined([block, *again])
        blocks.append(block)
        chance, passes = promise(targets, twice.as_truth(), index)
        chances.append(chance.reshape(2, -1))
        passed += passes.reshape(2, -1).any(axis=0).sum()
        if passed >= _ENOUGH_PROMISING:
            break
    chance = np.hstack(chances)
    pilot = HardEvents.joined(blocks)
    factors, weight = _enhancement(pilot, chance.mean(axis=0), passed >= _ENOUGH_PROMISING)
    turns, rate, variance = _cheapest(chance, weight, pilot.weight / weight, _TURNS if may_turn else (1,))
    needs = (min(goal.events, _BINS * rate * variance / (goal.precision or 1e-9) ** 2) for _, goal in targets)
    return Plan(factors, turns, rate, max(needs))


def _enhancement(pilot: HardEvents, chance: Floats, is_sure: bool) -> tuple[Factors, Floats]:
    """Make each decay about as frequent as it is among the events that pass. With it, the pilot's weights."""
    natural, passing = np.abs(pilot.weight) @ pilot.decays, (np.abs(pilot.weight) * chance) @ pilot.decays
    factors, decay_weights = np.ones(len(KINDS)), np.ones(len(KINDS))
    z_masses = pilot.z_mass[pilot.z_mass > 0]
    for boson in (W, HIGGS) if len(z_masses) and z_masses.mean() < _LEAST_Z_GEV else (W, HIGGS, Z):
        own: Ints = np.flatnonzero([parent == boson for parent, _ in KINDS])
        if passing[own].sum() > 0:
            shares, wanted = (
                _same_for_light_leptons(each[own] / each[own].sum(), own) for each in (natural, passing)
            )
            if not is_sure:
                # Halfway, on a log scale: a decay that the pilot missed would else pass with a huge weight.
                wanted = np.sqrt(shares * wanted) / np.sqrt(shares * wanted).sum()
            ratio = _KEPT_NATURAL + np.divide(wanted, shares, out=np.ones(len(own)), where=shares > 0)
            # Rounded, so that a small change of a cut finds the same events in the cache.
            factors[own] = 2 ** np.round(np.log2(ratio / ratio[shares.argmax()]))
            decay_weights[own] = shares @ factors[own] / factors[own]
    weight = (decay_weights**pilot.decays).prod(axis=1)
    if np.average(weight, weights=np.abs(pilot.weight) * chance + 1e-30) > _WORTH_ENHANCING:
        return NATURAL, np.ones(len(pilot))
    return tuple(factors.tolist()), weight


def _same_for_light_leptons(shares: Floats, own: Ints) -> Floats:
    """A W's or Z's decays to electrons and to muons, averaged: the pilot has too few to tell them apart."""
    is_light = np.array([KINDS[index] in product((W, Z), (11, 13)) for index in own])
    return np.where(is_light, shares[is_light].sum() / 2, shares)


def _cheapest(
    chance: Floats, weight: Floats, share: Floats, all_turns: Sequence[int]
) -> tuple[int, float, float]:
    """The turns, showers and relative variance per event, where variance times cost is least."""
    share = np.abs(share) / np.abs(share).sum()
    score = scores(chance[0], weight)
    common = _SAME_BIN * share @ (weight**2 * chance[0] * chance[1]) / max(chance.max(), 1e-300)
    options = []
    for turns, threshold in product(all_turns, score.max() * 2 ** -np.arange(0, 12, 0.5)):
        probability = np.minimum(score / threshold, 1)
        showered = max(share @ probability, 1 / _MOST_PER_SHOWER)
        variance = common + (share @ (weight**2 * chance[0] / probability) - common) / turns
        options.append(
            (variance * (_HARD + turns * (_JUDGING + _SHOWER * showered)), turns, turns * showered, variance)
        )
    _, turns, showers, variance = min(options)
    return (
        turns,
        float(showers),
        float(variance * chance.max() / (share @ (weight * chance[0]) + 1e-100) ** 2),
    )
