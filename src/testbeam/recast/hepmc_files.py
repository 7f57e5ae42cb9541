"""Pass a user's HepMC file through the detector model piece by piece."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from testbeam.formats.hepmc import HepmcEvent, HepmcPiece, hepmc_pieces, parse_piece
from testbeam.generation.user_events import check_hepmc_beams, hepmc_record
from testbeam.quiet import silenced_stdout
from testbeam.recast.event_files import GRAVITINO, FileTally, Reading, no_cross_section, tally_record
from testbeam.recast.tally import Tally
from testbeam.selection import Analysis

_PYTHIA_8_AFTER_RADIATION = 62


def tally_hepmc(path: Path, reading: Reading) -> FileTally:
    first = first_hepmc_events(path, 1)[0]
    check_hepmc_beams(path, first, reading.analysis.energy_tev)
    if reading.needs_xsec and first.xsec_pb is None:
        raise no_cross_section(path)
    pieces = zip(hepmc_pieces(path, reading.most_events), reading.seeds, strict=False)
    job = partial(_tally_piece, reading.analysis, reading.invisible)
    total: Tally | None = None
    xsec_pb = None
    with closing(reading.workers.in_order(job, pieces)) as results:
        for tally, latest_xsec_pb in results:
            total = tally if total is None else total + tally
            xsec_pb = xsec_pb if latest_xsec_pb is None else latest_xsec_pb
            reading.progress(f"{path.name}: {total.events:,} events")
    assert total is not None
    warnings = []
    if reading.analysis.reweight and _PYTHIA_8_AFTER_RADIATION not in first.status:
        warnings.append(
            f"{path}: has no Pythia 8 history, so the weights for initial-state radiation are left out."
        )
    return FileTally(total, xsec_pb, "the generator's estimate in the last event", tuple(warnings))


def first_hepmc_events(path: Path, count: int) -> list[HepmcEvent]:
    return _parsed(next(hepmc_pieces(path, count)))


def _parsed(piece: HepmcPiece) -> list[HepmcEvent]:
    with silenced_stdout():
        return parse_piece(piece)


def _tally_piece(
    analysis: Analysis, invisible: tuple[int, ...], chunk: tuple[HepmcPiece, int]
) -> tuple[Tally, float | None]:
    piece, seed = chunk
    events = _parsed(piece)
    record = hepmc_record(events)
    record = replace(
        record, pdg_id=np.where(np.isin(np.abs(record.pdg_id), invisible), GRAVITINO, record.pdg_id)
    )
    latest = next((event.xsec_pb for event in reversed(events) if event.xsec_pb is not None), None)
    return tally_record(analysis, piece.path, record, seed), latest
