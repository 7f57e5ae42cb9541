"""A user's HepMC file as chunks of particles."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from testbeam.errors import UserError
from testbeam.events.particles import Record
from testbeam.events.schema import Floats
from testbeam.formats.hepmc import (
    HepmcEvent,
    HepmcPiece,
    hepmc_pieces,
    last_hepmc_event,
    nominal_weights,
    parse_piece,
)
from testbeam.formats.running_sum import is_summed, steps_of, vetoed_and_summed
from testbeam.generation.user_checks import mean_flights_mm, refuse_displaced
from testbeam.generation.user_decays import escaping
from testbeam.generation.user_events import check_hepmc_beams, hepmc_record
from testbeam.generation.user_lhe import double_count, usual_jet_counts
from testbeam.quiet import silenced_stdout
from testbeam.recast.event_files import ChunkMaker, Reading, Seen, Summary, no_cross_section

_PYTHIA_8_INCOMING, _PYTHIA_8_AFTER_RADIATION = 21, 62
_SURVEYED_EVENTS = 100


class HepmcFile:
    def __init__(self, path: Path, reading: Reading, weight: str | None = None) -> None:
        self.path, self._reading = path, reading
        self._warnings: list[str] = []
        piece = next(hepmc_pieces(path, min(reading.most_events or _SURVEYED_EVENTS, _SURVEYED_EVENTS)))
        first = _parsed(piece)
        check_hepmc_beams(path, first[0], reading.energy_tev)
        self._weight = self._choose_weight(first, weight)
        if (self._weight or "").endswith("MERGING=0.000") and all(event.weight >= 0 for event in first):
            _refuse_unmatched_jets(path, first)
        self._first = replace(piece, weight=self._weight)
        if reading.needs_xsec and all(event.xsec_pb is None for event in first):
            self._last_cross_section()
        if any(search.reweight for search in reading.searches) and not any(
            _PYTHIA_8_AFTER_RADIATION in event.status for event in first
        ):
            self._warnings.append(
                f"{path}: has no Pythia 8 history, so the weights for initial-state radiation are left out."
            )

    def chunks(self) -> Iterator[ChunkMaker]:
        for piece in hepmc_pieces(self.path, self._reading.most_events):
            yield partial(_particles, replace(piece, weight=self._weight), self._reading.invisible)

    def summary(self, seen: Seen) -> Summary:
        xsec_pb = self._last_cross_section() if self._reading.needs_xsec else None
        source = "the generator's estimate in the file's last event"
        source += f"; weights from '{self._weight}'" if self._weight else ""
        return Summary(*seen.after_vetoes(xsec_pb, source), tuple(self._warnings))

    def _last_cross_section(self) -> float:
        """Earlier events hold rough estimates, or in MadGraph's Pythia interface only a running sum."""
        (last,) = _parsed(last_hepmc_event(self.path, self._first))
        if last.xsec_pb is None:
            # Some generators write it once, into the first event.
            stored = {event.xsec_pb for event in _parsed(self._first)} - {None}
            if len(stored) != 1:
                raise no_cross_section(self.path)
            return stored.pop() or 0.0
        return last.xsec_pb

    def _choose_weight(self, events: Sequence[HepmcEvent], asked: str | None) -> str | None:
        names = tuple(events[0].weights)
        listed = ", ".join(f"'{name}'" for name in names[:12])
        if asked is not None:
            if asked not in names:
                raise UserError(
                    f"{self.path}: has no weight named '{asked}'. It has: {listed or 'no names'}."
                )
            return asked
        candidates = nominal_weights(names)
        if len(names) < 2 or len(candidates) == 1:
            return candidates[0] if candidates and candidates[0].lower() != "weight" else None
        summed = [name for name in candidates or names if is_summed(_weights(events, name), _steps(events))]
        if len(summed) == 1:
            return summed[0]
        if sum("merging=" in name.lower() for name in candidates) > 1:
            raise UserError(
                f"{self.path}: has weights for several matching scales. Name the central one with --weight: "
                f"{', '.join(candidates[:12])}"
            )
        chosen = (candidates or names)[0]
        if not candidates:
            self._warnings.append(
                f"{self.path}: no weight's name says that it is nominal, so the first, '{chosen}', is "
                "used. Name another with --weight."
            )
        return chosen


def _steps(events: Sequence[HepmcEvent], is_start: bool = True) -> Floats:
    steps: Floats = steps_of(np.array([event.xsec_pb or 0.0 for event in events]), is_start)
    return steps


def _weights(events: Sequence[HepmcEvent], name: str) -> Floats:
    return np.array([event.weights.get(name, 0.0) for event in events])


def _refuse_unmatched_jets(path: Path, events: Sequence[HepmcEvent]) -> None:
    """For a sample that was showered without matching. Pythia's codes mark its hard process."""
    jets: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
    for event in events:
        is_hard = (event.mother >= 0) & (event.status[event.mother] == _PYTHIA_8_INCOMING)
        codes = np.abs(event.pdg_id[is_hard])
        is_light = (codes <= 4) | (codes == 21)
        jets[tuple(sorted(codes[~is_light].tolist()))][int(is_light.sum())] += 1
    for core, counts in jets.items():
        if len(usual := usual_jet_counts(counts)) > 1:
            raise double_count(path, core, usual)


def first_hepmc_events(path: Path, count: int) -> list[HepmcEvent]:
    return _parsed(next(hepmc_pieces(path, count)))


def _parsed(piece: HepmcPiece) -> list[HepmcEvent]:
    with silenced_stdout():
        return parse_piece(piece)


def _particles(piece: HepmcPiece, invisible: tuple[int, ...], _seed: int) -> tuple[Record, Seen]:
    events = _parsed(piece)
    record = hepmc_record(events)
    # A particle that only recoils or radiates goes on as its own child.
    mothers = np.concatenate([event.mother for event in events])
    parents = mothers + np.repeat(np.cumsum(record.sizes) - record.sizes, record.sizes)
    decays = np.ones(len(parents), dtype=bool)
    decays[parents[(mothers >= 0) & (record.pdg_id == record.pdg_id[parents])]] = False
    flights_mm = np.concatenate([event.flight_mm for event in events])
    refuse_displaced(piece.path, mean_flights_mm(record.pdg_id, flights_mm, decays))
    seen = Seen(len(events), float(record.weight.sum()))
    if "MERGING=" in (piece.weight or ""):
        vetoed_pb, summed_pb = vetoed_and_summed(record.weight, _steps(events, not piece.events_before))
        seen = replace(seen, vetoed_pb=vetoed_pb, summed_pb=summed_pb)
    return escaping(record, invisible), seen
