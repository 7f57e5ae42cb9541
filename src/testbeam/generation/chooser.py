"""Pythia hooks that shower only some hard processes, with weights that make up for the rest.

There are three choices, each cheaper than what it may save:

1. A produced pair is decayed several times, and one set of decays is picked in proportion to its probability
   under the focus. Each set counts as a generated event.
2. The pair is showered with the sum of those probabilities, or for certain if that exceeds 1.
3. After the hardest emissions, an event whose probability has fallen goes on with the ratio of new to old.

The weight is the inverse of the chance to have come through all three. How often to decay, and whether to
look again, follow from earlier events alone: if the event at hand had a say, the yields would be biased.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pythia8mc

from testbeam.generation.focus import LEAST_PROBABILITY, Focus
from testbeam.generation.hard_process import HardProcess, decay_codes

_MOST_DECAYS = 16
_AIMED_CHANCE = 0.7  # that a pair is showered; nearer to 1, good sets of decays would compete too often
_HARD_EMISSION_GEV = 25.0  # the shower down to here costs a tenth of the whole
_LEAST_CHANCE_TO_GO_ON = 0.15
_TRIAL_LOOKS, _USEFUL_CHANCE_TO_GO_ON = 40, 0.65  # a look that stops fewer costs more than it saves
_IN_A_DECAY = 5  # Pythia's code for where the shower is


@dataclass
class _Pair:
    """One produced pair, and its sets of decays so far."""

    px: float
    planned: int
    decays: int = 0
    total: float = 0.0
    """Of the sets' probabilities."""
    picked: Any = None
    probability: float = 0.0
    """Of the picked set."""


@dataclass
class _Mean:
    value: float = 1.0
    count: int = 1

    def add(self, value: float) -> None:
        self.count += 1
        self.value += (value - self.value) / self.count


class Chooser(pythia8mc.UserHooks):  # type: ignore[misc]
    def __init__(self, focus: Focus | None, requires: Sequence[int]) -> None:
        super().__init__()
        self.focus = focus
        self._requires = frozenset(requires)
        self.restart(0)

    def restart(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._pair = _Pair(0.0, 0)
        self._probabilities, self._chances_to_go_on = _Mean(), _Mean()
        self.passed_over = 0

    def canVetoResonanceDecays(self) -> bool:
        return True

    def doVetoResonanceDecays(self, process: Any) -> bool:
        """On a veto Pythia decays the same pair again."""
        if self._requires and not self._requires.issubset(decay_codes(process)):
            return True
        if self.focus is None:
            return False
        # Pythia drops a pair without notice when a decay fails, so a new one is told by its momentum.
        if (px := process[5].px()) != self._pair.px:
            self._pair = _Pair(px, self._decays_per_pair())
        pair, probability = self._pair, self._judge(self.focus, process)
        pair.decays += 1
        pair.total += probability
        is_picked, is_last = self._random.random() * pair.total <= probability, pair.decays >= pair.planned
        if is_picked:
            pair.picked, pair.probability = None if is_last else pythia8mc.Event(process), probability
        elif is_last:
            process.assign(pair.picked)
        return not is_last

    def _judge(self, focus: Focus, process: Any) -> float:
        # Nine in ten decays lack a second lepton, which their codes show in a third of the time.
        if focus.leptons > 1 and sum(code in (11, 13, 15) for code in decay_codes(process)) < focus.leptons:
            probability = LEAST_PROBABILITY
        else:
            probability = focus.probability(HardProcess(process))
        self._probabilities.add(probability)
        return probability

    def _decays_per_pair(self) -> int:
        return min(max(int(_AIMED_CHANCE / self._probabilities.value), 1), _MOST_DECAYS)

    def canVetoProcessLevel(self) -> bool:
        return self.focus is not None

    def doVetoProcessLevel(self, process: Any) -> bool:
        pair = self._pair
        if self._random.random() >= pair.total:
            self.passed_over += pair.decays
            return True
        self.passed_over += pair.decays - 1
        self._process = process
        # The unused lifetime of the record's summary line carries the weight into the batch.
        process[0].tau(max(pair.total, 1) / pair.probability)
        return False

    def canVetoPT(self) -> bool:
        return self.focus is not None

    def scaleVetoPT(self) -> float:
        return _HARD_EMISSION_GEV

    def doVetoPT(self, place: int, event: Any) -> bool:
        if place == _IN_A_DECAY or not self._second_look_pays():
            return False
        assert self.focus is not None
        ratio = self.focus.probability(HardProcess(self._process, event)) / self._pair.probability
        chance = min(max(ratio, _LEAST_CHANCE_TO_GO_ON), 1)
        self._chances_to_go_on.add(chance)
        if self._random.random() >= chance:
            self.passed_over += 1
            return True
        # In both records, since Pythia starts a failed shower again from the hard process.
        for record in (self._process, event):
            record[0].tau(record[0].tau() / chance)
        return False

    def _second_look_pays(self) -> bool:
        chances = self._chances_to_go_on
        return chances.count < _TRIAL_LOOKS or chances.value < _USEFUL_CHANCE_TO_GO_ON
