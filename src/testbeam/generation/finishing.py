"""Take hard events the rest of the way: the soft showers, the beams' remnants and the hadrons."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pythia8mc

from testbeam.events.particles import Particles, Truth, read_truth
from testbeam.events.schema import Ints
from testbeam.generation.hard_events import DECAY_PRODUCT, HARD_SCALE_GEV, INCOMING, OUTGOING, TAU, HardEvents
from testbeam.generation.pythia import next_batches, record_of, start_pythia
from testbeam.generation.showers import CUT_OFF, kept

_PROTON, _UNWEIGHTED = 2212, 3
_SETTINGS = (
    *CUT_OFF,
    "Beams:frameType = 5",
    # The showers go on from where they stopped. Only quarks still radiate photons.
    "SpaceShower:pTmaxMatch = 1",
    "TimeShower:pTmaxMatch = 1",
    "SpaceShower:MEcorrections = off",
    "TimeShower:MEcorrections = off",
    "TimeShower:QEDshowerByL = off",
    "TimeShower:QEDshowerByGamma = off",
    "TimeShower:QEDshowerByOther = off",
    "LesHouches:setLeptonMass = 0",
    "LesHouches:setQuarkMass = 0",
)


def finished(hard: HardEvents, seeds: Ints, energy_gev: float) -> tuple[Ints, Truth | None]:
    """The numbers of the events that Pythia completes, and their particles. Each has a seed of its own."""
    feed = kept("finishing", energy_gev, lambda: _Feed(energy_gev))
    feed.load(hard, seeds)
    batches = next_batches(feed.pythia, len(hard))
    record = record_of(batches)
    if record is None:
        return np.zeros(0, dtype=int), None
    numbers = np.concatenate([batch.layout.content("info").content("alphaEM").data for batch in batches])
    done = np.rint(numbers).astype(int) - 1
    hard, truth = hard.take(done), read_truth(record)
    labels = Particles.joined([truth.labels, hard.particles(hard.role == TAU)])
    return done, replace(
        truth,
        weight=hard.weight,
        labels=labels[np.argsort(labels.event, kind="stable")],
        decay_products=hard.particles(hard.role == DECAY_PRODUCT),
        pair_pt=hard.pair_pt,
        strong=hard.strong,
    )


class _Feed(pythia8mc.LHAup):  # type: ignore[misc]
    """Hands Pythia one event after another, as a Les Houches file would."""

    def __init__(self, energy_gev: float) -> None:
        super().__init__()
        self._energy_gev = energy_gev
        self._waiting: Any = iter(())
        self.pythia = start_pythia(_SETTINGS, feed=self, higgs=False)

    def load(self, hard: HardEvents, seeds: Ints) -> None:
        rows = np.flatnonzero((hard.role == OUTGOING) | (hard.role == INCOMING))
        is_incoming, momentum = hard.role[rows] == INCOMING, hard.momentum[rows]
        # The incoming partons come first, and of those the one that moves along +z.
        order = np.lexsort((is_incoming & (momentum[:, 2] < 0), ~is_incoming, hard.event[rows]))
        rows, outgoing, momentum = rows[order], ~is_incoming[order], momentum[order]
        mass = np.sqrt(np.maximum(momentum**2 @ [-1, -1, -1, 1], 0)) * outgoing
        whole = np.column_stack(
            [hard.pdg_id[rows], 2 * outgoing - 1, outgoing, 2 * outgoing, hard.colours[rows]]
        )
        particles = list(zip(*whole.T.tolist(), *momentum.T.tolist(), mass.tolist(), strict=True))
        ends = np.searchsorted(hard.event[rows], np.arange(len(hard) + 1)).tolist()
        events = (particles[first:last] for first, last in pairwise(ends))
        self._waiting = enumerate(zip(seeds.tolist(), events, strict=True), start=1)

    def setInit(self) -> bool:
        self.setBeamA(_PROTON, self._energy_gev / 2, 0, 0)
        self.setBeamB(_PROTON, self._energy_gev / 2, 0, 0)
        self.setStrategy(_UNWEIGHTED)
        self.addProcess(1, 1.0, 0.0, 1.0)
        return True

    def setEvent(self, process: int = 0) -> bool:
        for number, (seed, particles) in self._waiting:
            self.pythia.rndm.init(seed)
            # Pythia only reports the electromagnetic coupling, so it can carry the event's number.
            self.setProcess(1, 1.0, HARD_SCALE_GEV, float(number), 0.0)
            add = self.addParticle
            for particle in particles:
                add(*particle)
            return True
        return False
