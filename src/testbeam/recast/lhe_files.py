"""Shower a user's LHE file chunk by chunk."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

from testbeam.errors import UserError
from testbeam.formats.lhe import LheEvent, LheHeader, read_lhe_events, read_lhe_header
from testbeam.formats.slha import Spectrum, parse_slha, read_slha
from testbeam.generation.user_decays import check_decay_chains
from testbeam.generation.user_events import Shower, check_beams, extra_partons, requested_matching
from testbeam.recast.event_files import GRAVITINO, FileTally, Reading, no_cross_section, tally_record
from testbeam.recast.tally import Tally
from testbeam.selection import Analysis

_CHUNK_EVENTS = 2000  # starting Pythia for a chunk costs as much as 150 events
_MOST_FAILURES = 0.1


@dataclass
class _Survey:
    """A first pass, which finds a damaged file before any time goes into showers."""

    events: int = 0
    weightless: int = 0
    weight: float = 0.0
    most_jets: int = 0
    final_state: set[int] = field(default_factory=set)


def tally_lhe(path: Path, reading: Reading, slha: Path | None, qcut: float | None) -> FileTally:
    header = read_lhe_header(path)
    check_beams(path, header.beams, header.beam_energies, reading.analysis.energy_tev)
    if reading.needs_xsec and header.xsec_pb <= 0:
        raise no_cross_section(path)
    matching = requested_matching(path, header, qcut)
    survey = _survey(path, reading, matching.flavours if matching else 0)
    spectrum = _spectrum(path, header, slha)
    check_decay_chains(spectrum, survey.final_state, path)
    matching = matching and replace(matching, most_jets=survey.most_jets)
    tally = _shower(
        path, reading, Shower(header, spectrum.to_text() if spectrum.masses else None, matching), survey
    )
    warnings = []
    if survey.weightless:
        warnings.append(f"{path}: {survey.weightless:,} events have weight 0. <init> must allow for that.")
    if matching:
        kept = tally.weight / survey.weight
        source = f"{kept:.1%} of {header.xsec_pb:.4g} pb survives MLM matching at {matching.qcut:g} GeV"
        return FileTally(tally, header.xsec_pb * kept, source, tuple(warnings))
    if failed := survey.events - tally.events:
        problem = f"{path}: Pythia could not shower {failed:,} of {survey.events:,} events"
        if failed > _MOST_FAILURES * survey.events:
            raise UserError(f"{problem}. Check their colours, momenta and decays.")
        warnings.append(f"{problem}. The others stand for them.")
    return FileTally(tally, header.xsec_pb, "the sum over the processes in <init>", tuple(warnings))


def _events(path: Path, reading: Reading) -> Iterator[LheEvent]:
    for event in islice(read_lhe_events(path), reading.most_events):
        if reading.invisible:
            rows = (
                (GRAVITINO, *row[1:]) if abs(row[0]) in reading.invisible and row[1] == 1 else row
                for row in event.particles
            )
            event = replace(event, particles=tuple(rows))
        yield event


def _survey(path: Path, reading: Reading, flavours: int) -> _Survey:
    survey = _Survey()
    for event in _events(path, reading):
        survey.events += event.weight != 0
        survey.weightless += event.weight == 0
        survey.weight += event.weight
        survey.final_state.update(int(code) for code, status, *_ in event.particles if status == 1)
        if flavours:
            survey.most_jets = max(survey.most_jets, extra_partons(event, flavours))
    if not survey.weight > 0:
        raise UserError(f"{path}: the events' weights add up to {survey.weight:g}, not to a positive number.")
    return survey


def _spectrum(path: Path, header: LheHeader, slha: Path | None) -> Spectrum:
    if slha is not None:
        return read_slha(slha)
    has_content = any(line.partition("#")[0].strip() for line in header.slha.splitlines())
    return parse_slha(header.slha, f"{path}, within <slha>") if has_content else Spectrum()


def _shower(path: Path, reading: Reading, shower: Shower, survey: _Survey) -> Tally:
    events = (event for event in _events(path, reading) if event.weight)
    chunks = zip(iter(lambda: list(islice(events, _CHUNK_EVENTS)), []), reading.seeds, strict=False)
    total: Tally | None = None
    with closing(
        reading.workers.in_order(partial(_tally_chunk, reading.analysis, path, shower), chunks)
    ) as tallies:
        for index, tally in enumerate(tallies, start=1):
            if tally is not None:
                total = tally if total is None else total + tally
            reading.progress(
                f"{path.name}: {min(index * _CHUNK_EVENTS, survey.events):,} of {survey.events:,} events"
            )
    if total is None:
        cause = (
            "survived matching" if shower.matching else "could be showered. Check their colours and momenta"
        )
        raise UserError(f"{path}: none of its {survey.events:,} events {cause}.")
    return total


def _tally_chunk(
    analysis: Analysis, path: Path, shower: Shower, chunk: tuple[list[LheEvent], int]
) -> Tally | None:
    events, seed = chunk
    record = shower.record(events, seed)
    return None if record is None else tally_record(analysis, path, record, seed)
