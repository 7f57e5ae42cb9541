"""A user's LHE file as chunks of showered particles."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from testbeam.errors import UserError
from testbeam.events.particles import Record
from testbeam.formats.lhe import LheEvent, read_lhe_events, read_lhe_header
from testbeam.formats.slha import Spectrum, parse_slha, read_slha
from testbeam.generation import user_lhe
from testbeam.generation.user_checks import decay_warnings, refuse_displaced, seen_decays
from testbeam.generation.user_decays import FinalState, escaping, plan_decays
from testbeam.generation.user_events import (
    Shower,
    check_beams,
    check_nlo_shower,
    light_flavours,
    requested_matching,
)
from testbeam.generation.user_particles import ParticleTable
from testbeam.generation.user_tables import HBAR_C_GEV_MM
from testbeam.pdg import is_new
from testbeam.recast.event_files import ChunkMaker, Reading, Seen, Summary, no_cross_section

_CHUNK_EVENTS = 2000  # starting Pythia for a chunk costs as much as 150 events
_LEAST_SURVEYED = 5000
_ENOUGH_TO_COMPARE = 20
_MOST_FAILURES, _LEAST_SURVIVAL, _MASS_TOLERANCE = 0.1, 0.05, 0.1


class LheFile:
    """Opening it reads the events once, which finds a damaged file before any time goes into showers."""

    def __init__(
        self, path: Path, reading: Reading, slha: Path | None = None, qcut: float | None = None
    ) -> None:
        self.path, self._most_events = path, reading.most_events
        self._header = header = read_lhe_header(path)
        check_beams(path, header.beams, header.beam_energies, reading.energy_tev)
        matching = requested_matching(path, header, qcut)
        check_nlo_shower(path, header)
        flavours = light_flavours(path, header)
        self._survey = survey = user_lhe.survey_events(self._read(), flavours)
        if not survey.weights.total > 0:
            raise UserError(
                f"{path}: the events' weights add up to {survey.weights.total:g}, not to a positive number."
            )
        self._xsec_pb = user_lhe.real_cross_section(header, survey)
        if reading.needs_xsec and self._xsec_pb is None:
            raise no_cross_section(path)
        is_whole = survey.weights.count != reading.most_events
        # A few events need not show every number of jets.
        wider = survey
        if not is_whole and survey.weights.count < _LEAST_SURVEYED:
            wider = user_lhe.survey_events(_leading_events(path), flavours)
        if matching is None:
            user_lhe.refuse_double_counting(path, header, wider)
        self._scales = user_lhe.process_scales(header, survey)
        spectrum = self._spectrum(slha)
        self._refuse_long_lived(spectrum, reading.invisible)
        produced = self._produced(1000 * max(search.luminosity_fb for search in reading.searches))
        decays = plan_decays(spectrum, produced, path if slha is None else slha, reading.invisible)
        self._open_share = sum(n * decays.open_share(s) for s, n in produced.items()) / sum(produced.values())
        self._shower = Shower(
            header,
            replace(decays, spectrum=replace(decays.spectrum, blocks=_quantum_numbers(decays.spectrum))),
            matching and replace(matching, most_jets=wider.most_jets),
        )
        self._warnings = [*decays.warnings, *self._mass_warnings(spectrum)]
        if reading.needs_xsec:
            self._warnings += user_lhe.weight_warnings(path, header, survey, is_whole)
        self._sent = Seen()

    def chunks(self) -> Iterator[ChunkMaker]:
        events = (event for event in map(self._weighted, self._read()) if event.weight)
        self._sent = Seen()
        for chunk in iter(lambda: list(islice(events, _CHUNK_EVENTS)), []):
            self._sent += Seen(len(chunk), sum(event.weight for event in chunk))
            yield partial(
                _showered,
                self._shower,
                self._shower.decays.tables.keys() - self._survey.decayed.keys(),
                chunk,
            )

    def summary(self, seen: Seen) -> Summary:
        path, matching, sent = self.path, self._shower.matching, self._sent
        if not seen.events:
            cause = "survived matching" if matching else "could be showered. Check their colours and momenta"
            raise UserError(f"{path}: none of its {sent.events:,} events {cause}.")
        warnings = [*self._warnings, *decay_warnings(path, self._shower.decays.tables, seen.decays)]
        xsec_pb, source = self._xsec_pb, "the sum over the processes in <init>"
        if matching:
            kept = seen.weight / sent.weight
            source = (
                f"{kept:.1%} of {self._header.xsec_pb:.4g} pb survives MLM matching at {matching.qcut:g} GeV"
            )
            xsec_pb = xsec_pb and xsec_pb * kept
            if kept < _LEAST_SURVIVAL:
                warnings.append(f"{path}: only {source}. Check --qcut, and the events' colours and decays.")
        elif failed := sent.events - seen.events:
            problem = f"{path}: Pythia could not shower {failed:,} of {sent.events:,} events"
            if failed > _MOST_FAILURES * sent.events:
                raise UserError(f"{problem}. Check their colours, momenta and decays.")
            warnings.append(f"{problem}. The others stand for them.")
        jets = self._survey.jets if sent.events >= _ENOUGH_TO_COMPARE else {}
        processes = frozenset((count, *core) for core, counts in jets.items() for count in counts)
        decayed = {code: sums.mean for code, sums in self._survey.decayed.items() if is_new(code)}
        masses = decayed | dict(self._shower.decays.masses_gev)
        return Summary(xsec_pb, source, tuple(warnings), self._open_share, processes, masses)

    def _read(self) -> Iterator[LheEvent]:
        return islice(read_lhe_events(self.path), self._most_events)

    def _weighted(self, event: LheEvent) -> LheEvent:
        scale = self._shower.decays.open_share(int(row[0]) for row in event.particles if row[1] == 1)
        scale *= self._scales.get(event.process, 1.0)
        return event if scale == 1 else replace(event, weight=event.weight * scale)

    def _produced(self, events_per_pb: float) -> dict[FinalState, float]:
        weights: dict[FinalState, float] = defaultdict(float)
        for (process, final_state), sums in self._survey.final_states.items():
            weights[final_state] += sums.total * self._scales.get(process, 1.0)
        scale = events_per_pb * (self._xsec_pb or 1.0) / sum(weights.values())
        return {final_state: scale * weight for final_state, weight in weights.items()}

    def _spectrum(self, slha: Path | None) -> Spectrum:
        """The one beside it counts for each particle that it names, then the header's, then the events."""
        try:
            spectrum = parse_slha(self._header.slha, f"{self.path}, within <slha>", strict=False)
        except UserError:
            if slha is None:
                raise
            spectrum = Spectrum()
        if slha is not None:
            beside = read_slha(slha, strict=False)
            named = {abs(code) for code in (*beside.masses, *beside.decays)}
            decays = {code: decay for code, decay in spectrum.decays.items() if abs(code) not in named}
            blocks = _quantum_numbers(spectrum) | beside.blocks
            spectrum = Spectrum(spectrum.masses | beside.masses, decays | beside.decays, [], blocks)
        particles = ParticleTable(spectrum)
        seen = {code: sums.mean for code, sums in self._survey.masses.items() if particles.is_new(code)}
        return replace(spectrum, masses=seen | spectrum.masses)

    def _refuse_long_lived(self, spectrum: Spectrum, invisible: Collection[int]) -> None:
        """MadSpin writes no lifetimes, so the widths are asked too."""
        particles = ParticleTable(spectrum)
        for (code, has_decayed), flights in self._survey.flights_mm.items():
            decay = spectrum.decays.get(code)
            will_decay = decay and decay.happens and code not in invisible
            if (has_decayed or will_decay) and (particles.is_new(code) or code <= 25):
                from_width = HBAR_C_GEV_MM / decay.width if has_decayed and decay and decay.width > 0 else 0
                refuse_displaced(self.path, {code: max(flights.mean, from_width)})

    def _mass_warnings(self, spectrum: Spectrum) -> Iterator[str]:
        for code in sorted(self._survey.masses.keys() & self._shower.decays.tables.keys()):
            given, found = spectrum.mass(code), self._survey.masses[code].mean
            width = spectrum.decays[code].width if code in spectrum.decays else 0
            if given and abs(found - given) > _MASS_TOLERANCE * given + width:
                yield (
                    f"{self.path}: particle {code} has {found:.4g} GeV in the events, but {given:g} GeV in "
                    "the spectrum that gives its decays. Check that they belong together."
                )


def _quantum_numbers(spectrum: Spectrum) -> dict[str, list[str]]:
    """Decays need no other block, and Pythia drops the masses of a spectrum whose blocks it finds wanting."""
    return {heading: rows for heading, rows in spectrum.blocks.items() if heading.startswith("QNUMBERS")}


def _leading_events(path: Path) -> Iterator[LheEvent]:
    """Damage beyond the events that the user asked for does not matter."""
    try:
        yield from islice(read_lhe_events(path), _LEAST_SURVEYED)
    except UserError:
        return


def _showered(
    shower: Shower, watched: Collection[int], events: list[LheEvent], seed: int
) -> tuple[Record | None, Seen]:
    if (record := shower.record(events, seed)) is None:
        return None, Seen()
    seen = Seen(len(record.sizes), float(record.weight.sum()), seen_decays(record, watched))
    return escaping(record, shower.decays.invisible), seen
