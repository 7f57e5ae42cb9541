"""HepMC 2 and 3 text files: cut into pieces of whole events here, and parsed by pyhepmc."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbeam.errors import UserError
from testbeam.files import MIB
from testbeam.formats.event_lines import MAX_EVENT_LINES, cut_short, event_lines, last_bytes

_LISTING = re.compile(r"HepMC::(Asciiv3|IO_GenEvent)-(START|END)_EVENT_LISTING")
_READERS = {"Asciiv3": "hepmc3", "IO_GenEvent": "hepmc2"}
# By preference. MadGraph's Pythia interface leaves the matching veto out of its plain "Weight".
_NOMINAL_WEIGHTS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"weight_merging=[\d.]+",
        r"weight|default|nominal|central|baseline|0|",
        r"(?:(?:id=\w+|mu[rf]=?1(?:\.0*)?(?:e\+00)?|pdf=?\d+|merging=[\d.]+)[_ ]*){2,}",
    )
)
# HepMC reads "0.5D+02" or "1,5" as far as it understands them, without a word.
_NOT_IN_A_PARTICLE = re.compile(r"[^-+.\deE\s]")
_PIECE_CHARACTERS = 8 * MIB
_PIECE_EVENTS = 1000
_MAX_HEADER_LINES = 1000


@dataclass(frozen=True)
class HepmcPiece:
    """Some consecutive events as a small file of their own, which can be sent to a worker."""

    path: Path
    reader: str
    text: str
    events_before: int
    events: int
    weight: str | None = None
    """The name of the weight to read. By default, the first of `nominal_weights`."""


@dataclass(frozen=True)
class HepmcEvent:
    """One value per particle in each array, in GeV."""

    weight: float
    xsec_pb: float | None
    """The generator's estimate up to this event: a file's last one is its cross section."""
    pdg_id: NDArray[np.int64]
    status: NDArray[np.int64]
    mother: NDArray[np.int64]
    """The index of the first mother, or -1."""
    momentum: NDArray[np.float64]
    """Rows of px, py, pz and energy."""
    flight_mm: NDArray[np.float64]
    """The proper decay length from the vertices, or NaN for a particle that does not end."""
    weights: dict[str, float]
    """All of them by name, if they have names."""


def hepmc_pieces(path: Path, most_events: int | None = None) -> Iterator[HepmcPiece]:
    """A file that is cut short raises once its end is reached."""
    lines = event_lines(path)
    listing = _start_of_listing(path, lines)
    header: list[str] = []
    body: list[str] = []
    done = events = size = event_start = 0

    def piece() -> HepmcPiece:
        marks = [f"HepMC::{listing}-{mark}_EVENT_LISTING" for mark in ("START", "END")]
        return HepmcPiece(
            path, _READERS[listing], "\n".join([marks[0], *header, *body, marks[1], ""]), done, events
        )

    for number, line in lines:
        if line.startswith("HepMC::"):
            _check_end(path, lines, line, done + events)
            yield piece()
            return
        if line[0] == "E":
            if done + events == most_events:
                yield piece()
                return
            if size > _PIECE_CHARACTERS or events == _PIECE_EVENTS:
                yield piece()
                done, events, size, body = done + events, 0, 0, []
            events, event_start = events + 1, len(body)
        (body if events else header).append(_checked(line, path, number) if line[0] == "P" else line)
        size += len(line)
        if len(body) - event_start > MAX_EVENT_LINES or len(header) > _MAX_HEADER_LINES:
            raise UserError(f"{path}, line {number}: an event or the header is longer than the limit.")
    raise cut_short(path, max(done + events - 1, 0), "END_EVENT_LISTING")


def last_hepmc_event(path: Path, first: HepmcPiece) -> HepmcPiece:
    """The file's last event, found without reading the others."""
    _, mark, event = last_bytes(path, _PIECE_CHARACTERS).decode(errors="replace").rpartition("\nE ")
    if not mark or "END_EVENT_LISTING" not in event:
        raise UserError(
            f"{path}: is cut short, and its cross section stands in its last event. Copy the file again, or "
            "give --xsec-pb."
        )
    lines = (line.strip() for line in event.partition("HepMC::")[0].splitlines())
    event = "\n".join(_checked(line, path, 0) if line[0] == "P" else line for line in lines if line)
    header, end = first.text.partition("\nE ")[0], first.text[first.text.rindex("HepMC::") :]
    return replace(first, text=f"{header}\nE {event}\n{end}", events=1)


def _start_of_listing(path: Path, lines: Iterator[tuple[int, str]]) -> str:
    for number, line in lines:
        if (mark := _LISTING.fullmatch(line)) and mark[2] == "START":
            return mark[1]
        if number > _MAX_HEADER_LINES:
            break
    raise UserError(
        f"{path}: has no START_EVENT_LISTING. Give HepMC 2 or 3 text, named .gz if it is gzipped."
    )


def _check_end(path: Path, rest: Iterator[tuple[int, str]], line: str, events: int) -> None:
    if not (mark := _LISTING.fullmatch(line)) or mark[2] != "END":
        raise cut_short(path, max(events - 1, 0), "END_EVENT_LISTING")
    if not events:
        raise UserError(f"{path}: holds no event.")
    for number, later in rest:
        if _LISTING.fullmatch(later):
            raise UserError(f"{path}, line {number}: a second listing follows. Give joined files one by one.")


def _checked(line: str, path: Path, number: int) -> str:
    if _NOT_IN_A_PARTICLE.search(line, 1):
        line = line.replace("D", "E").replace("d", "e")
        if stray := _NOT_IN_A_PARTICLE.search(line, 1):
            raise UserError(f"{path}, line {number}: '{stray[0]}' is not part of a finite number.")
    return line


def parse_piece(piece: HepmcPiece) -> list[HepmcEvent]:
    import pyhepmc

    with pyhepmc.open(io.BytesIO(piece.text.encode()), format=piece.reader) as stream:
        events = []
        try:
            for event in stream:
                event.set_units(pyhepmc.Units.GEV, pyhepmc.Units.MM)
                event.write_data(data := pyhepmc.GenEventData())
                events.append(_event(event, data, piece.weight))
        except RuntimeError as error:
            raise _damaged(piece, len(events), f" ({error})") from None
    if len(events) != piece.events:
        raise _damaged(piece, len(events), "")
    return events


def _damaged(piece: HepmcPiece, parsed: int, cause: str) -> UserError:
    return UserError(
        f"{piece.path}: HepMC cannot read the event that follows {piece.events_before + parsed:,} complete "
        f"events{cause}. Its lines do not match the counts in its E, V or W line."
    )


def _event(event: Any, data: Any, weight: str | None) -> HepmcEvent:
    particles = data.particles
    # A link leads from a particle (from 1 up) into a vertex (from -1 down), or out of one.
    start, end = np.array(data.links1, dtype=np.int64), np.array(data.links2, dtype=np.int64)
    enters = start > 0
    first_incoming = np.full(len(data.vertices) + 1, -1)
    first_incoming[-end[enters][::-1]] = start[enters][::-1] - 1
    mother = np.full(len(particles), -1)
    mother[end[~enters] - 1] = first_incoming[-start[~enters]]
    momentum = np.array([particles[name] for name in ("px", "py", "pz", "e")])
    places = np.array([np.r_[0.0, data.vertices[axis]] for axis in "xyz"])
    born, ends = np.zeros((2, len(particles)), dtype=np.int64)
    born[end[~enters] - 1], ends[start[enters] - 1] = -start[~enters], -end[enters]
    # A vertex without a position is where its incoming particles were born.
    length = np.linalg.norm(places[:, ends] - places[:, born], axis=0) * places[:, ends].any(axis=0)
    flight_mm = length * np.abs(particles["mass"]) / np.maximum(np.linalg.norm(momentum[:3], axis=0), 1e-9)
    values = list(event.weights) or [1.0]
    names = tuple(event.run_info.weight_names if event.run_info else ())[: len(values)]
    chosen = [weight] if weight in names else nominal_weights(names)
    index = names.index(chosen[0]) if chosen else 0
    return HepmcEvent(
        weight=float(values[index]),
        xsec_pb=_cross_section(event.cross_section, index),
        pdg_id=particles["pid"].astype(np.int64),
        status=particles["status"].astype(np.int64),
        mother=mother,
        momentum=momentum,
        flight_mm=np.where(ends > 0, flight_mm, np.nan),
        weights=dict(zip(names, values, strict=False)),
    )


def _cross_section(stored: Any, index: int) -> float | None:
    """HepMC 3 may hold one for each weight. 1 ± 1 is a placeholder."""
    if stored is None:
        return None
    try:
        xsec_pb = stored.xsec(index) or stored.xsec()
    except (IndexError, RuntimeError):
        xsec_pb = stored.xsec()
    return None if xsec_pb == 1 == stored.xsec_err() else float(xsec_pb)


@cache
def nominal_weights(names: tuple[str, ...]) -> Sequence[str]:
    """The names that say best that their weight is no variation.

    >>> nominal_weights(("MUF=0.5_MUR=0.5_MERGING=0.000", "Weight_MERGING=0.000"))
    ['Weight_MERGING=0.000']
    """
    matches = ([name for name in names if pattern.fullmatch(name.strip())] for pattern in _NOMINAL_WEIGHTS)
    return next(filter(None, matches), [])
