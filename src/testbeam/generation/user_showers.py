"""Whole events from a user's spectrum or Pythia card, counted and weighted as they come."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pythia8mc

from testbeam.events.particles import Record
from testbeam.generation.pythia import start_pythia
from testbeam.generation.showers import cut_off_for, kept, seeded_record
from testbeam.generation.source import Source
from testbeam.generation.user_checks import SeenDecays, seen_decays
from testbeam.generation.user_decays import with_codes
from testbeam.models.sparticles import Pair, pair_of

HARD_ONLY = ("PartonLevel:all = off", "HadronLevel:all = off")
_INCOMING = 21


@dataclass(frozen=True)
class WatchedSource:
    source: Source
    watched: tuple[int, ...] = ()
    """The particles whose decays are counted."""
    codes: dict[int, int] = field(default_factory=dict)
    """From Pythia's codes to the user's."""
    invisible: dict[int, int] = field(default_factory=dict)
    """Then from the user's to one that escapes."""
    shares: dict[Pair, float] = field(default_factory=dict)
    """If given, only these pairs are kept, with weights that put them in these proportions."""
    slot: int = 0
    """A thread keeps one running Pythia for each."""

    def generate(self, events: int, seed: int) -> tuple[Record, SeenDecays, Counter[Pair]]:
        """The same seed gives the same events, whatever was generated before."""
        pythia, _ = kept(f"watched {self.slot}", self, lambda: self._start(cut_off_for(self.source)))
        record = seeded_record(pythia, events, seed)
        pairs = _produced_pairs(record) if self.shares else []
        counts = Counter(pairs)
        if self.shares:
            # Pythia's own proportions are leading order, or for sleptons wrong.
            weights = np.array([self.shares[pair] / counts[pair] for pair in pairs])
            record = replace(record, weight=weights / weights.mean())
        record = with_codes(record, self.codes)
        return with_codes(record, self.invisible), seen_decays(record, self.watched), counts

    def hard_decays(self, events: int) -> SeenDecays:
        """The decays of events that are not showered, for a source whose events are made elsewhere."""
        pythia, _ = self._start(("PartonLevel:ISR = off", "PartonLevel:FSR = off", "HadronLevel:all = off"))
        return seen_decays(with_codes(seeded_record(pythia, events, 1), self.codes), self.watched)

    def _start(self, settings: tuple[str, ...]) -> tuple[Any, Any]:
        hook = _OnlyPairs(self.shares) if len(self.shares) > 1 else None
        return start_pythia((*settings, *self.source.settings), self.source.slha, hook), hook


def _produced_pairs(record: Record) -> list[Pair]:
    """In Pythia's record they follow the two incoming partons."""
    second_parton = np.flatnonzero(np.abs(record.status) == _INCOMING)[1::2]
    return list(
        map(pair_of, record.pdg_id[second_parton + 1].tolist(), record.pdg_id[second_parton + 2].tolist())
    )


class _OnlyPairs(pythia8mc.UserHooks):  # type: ignore[misc]
    def __init__(self, pairs: Collection[Pair]) -> None:
        super().__init__()
        self._pairs = pairs

    def canVetoProcessLevel(self) -> bool:
        return True

    def doVetoProcessLevel(self, process: Any) -> bool:
        return pair_of(process[5].id(), process[6].id()) not in self._pairs
