"""Les Houches event files (hep-ph/0609017, arXiv:1405.1067), streamed one event at a time."""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import MIB
from testbeam.formats.event_lines import MAX_EVENT_LINES, cut_short, event_lines
from testbeam.formats.fortran import fortran_float, whole_number

MAX_HEADER_CHARACTERS = 16 * MIB
_END = "</LesHouchesEvents>"
_TAG = re.compile(r"</?(?:LesHouchesEvents|event|eventgroup)(?:\s[^<>]*)?>", re.IGNORECASE)
_RUN_CARD_SETTING = re.compile(r"""^['"]?([^\s=#'"]+)['"]?[ \t]*=[ \t]*(\w+)""", re.MULTILINE)
_GENERATOR = re.compile(r"powheg|a?mc(?:@|at)nlo|sherpa|madgraph|whizard|pythia", re.IGNORECASE)
_PARTICLE_INTEGERS, _PARTICLE_COLUMNS = 6, 13

Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class LheHeader:
    beams: tuple[int, int]
    beam_energies: tuple[float, float]
    process_xsecs_pb: tuple[float, ...]
    slha: str
    """The text of the spectrum in the header, or nothing."""
    run_card: dict[str, str]
    """MadGraph's run settings by their lower-case names, or nothing."""
    process_errors_pb: tuple[float, ...] = ()
    process_ids: tuple[int, ...] = ()
    strategy: int = -4
    """IDWTUP, which says what the weights mean."""
    generator: str = ""
    """The words of the header that name a known generator."""

    @property
    def xsec_pb(self) -> float:
        return sum(self.process_xsecs_pb)


@dataclass(frozen=True)
class LheEvent:
    weight: float
    """The nominal weight. Alternative weights are left out."""
    scale_and_couplings: tuple[float, ...]
    particles: tuple[tuple[float, ...], ...]
    """Id, status, two mothers, two colours, px, py, pz, energy, mass, lifetime and spin."""
    scales_tag: str = ""
    process: int = field(default=1, compare=False)


def read_lhe_header(path: Path) -> LheHeader:
    with closing(_tokens(path)) as lines:
        return _header(path, lines)


def read_lhe_events(path: Path) -> Iterator[LheEvent]:
    """Every event of a file. A file that is cut short raises after its last complete event."""
    count = 0
    with closing(_tokens(path)) as lines:
        _header(path, lines)
        # The header ended with the first event's opening tag.
        block: list[tuple[int, str]] | None = []
        for number, line in lines:
            if line == "<event>" and block is None:
                block = []
            elif line == "</event>" and block:
                yield _event(path, block, count)
                block, count = None, count + 1
            elif line == _END.lower() and block is None:
                return _refuse_further_events(path, lines)
            elif line in ("<event>", "</event>", _END.lower()) or len(block or ()) > MAX_EVENT_LINES:
                raise UserError(
                    f"{path}, line {number}: an event is empty, not opened or not closed, after {count:,} "
                    "complete events. Copy or generate the file again."
                )
            elif block is not None:
                block.append((number, line))
    raise cut_short(path, count, _END)


def _tokens(path: Path) -> Generator[tuple[int, str], None, None]:
    """The lines, with each structural tag on its own, in lower case and without attributes."""
    for number, line in event_lines(path):
        start = 0
        for tag in _TAG.finditer(line) if "<" in line and not line.startswith("#") else ():
            if before := line[start : tag.start()].strip():
                yield number, before
            yield number, tag[0][:-1].split()[0].lower() + ">"
            start = tag.end()
        if rest := line[start:].strip():
            yield number, rest


def _header(path: Path, lines: Lines) -> LheHeader:
    kept, size, last = [], 0, ""
    for _, last in lines:
        if last in ("<event>", "<eventgroup>", _END.lower()) or size > MAX_HEADER_CHARACTERS:
            break
        kept.append(last)
        size += len(last) + 1
    if "<leshouchesevents>" not in kept:
        raise UserError(
            f"{path}: has no <LesHouchesEvents> tag. Give an LHE file, named .gz if it is gzipped."
        )
    if size > MAX_HEADER_CHARACTERS:
        raise UserError(f"{path}: has no event in its first {MAX_HEADER_CHARACTERS:,} characters, the limit.")
    if last == "<eventgroup>":
        raise UserError(f"{path}: holds fixed-order event groups, which cannot be showered.")
    if last == _END.lower():
        raise UserError(f"{path}: holds no event.")
    if last != "<event>":
        raise cut_short(path, 0, _END)
    return _parse_header(path, "\n".join(kept))


def _parse_header(path: Path, text: str) -> LheHeader:
    rows = [line.split() for line in _section(text, "init").splitlines() if line and not line.startswith("#")]
    try:
        beam_1, beam_2, energy_1, energy_2, *_, strategy, count = map(fortran_float, rows[0][:10])
        processes = (map(fortran_float, rows[1 + index][:4]) for index in range(int(count)))
        xsecs, errors, _, ids = zip(*processes, strict=True)
    except (ValueError, IndexError):
        raise UserError(
            f"{path}: <init> must hold a line for the beams, then one for each process."
        ) from None
    settings = _RUN_CARD_SETTING.findall(_section(text, "MGRunCard"))
    run_card = {name.lower(): value for value, name in settings}
    return LheHeader(
        beams=(int(beam_1), int(beam_2)),
        beam_energies=(energy_1, energy_2),
        process_xsecs_pb=xsecs,
        slha=_section(text, "slha"),
        run_card=run_card,
        process_errors_pb=errors,
        process_ids=tuple(map(int, ids)),
        strategy=int(strategy),
        generator=" ".join(sorted({word.lower() for word in _GENERATOR.findall(text)})),
    )


def _section(text: str, tag: str) -> str:
    """The content of the last such element: Pythia writes <init> again once it knows the cross section."""
    openings = list(re.finditer(rf"<{tag}(?:\s[^<>]*)?>", text, re.IGNORECASE))
    if not openings:
        return ""
    content = re.split(f"</{tag}>", text[openings[-1].end() :], maxsplit=1, flags=re.IGNORECASE)[0]
    return content.replace("<![CDATA[", "").replace("]]>", "").strip()


def _event(path: Path, block: list[tuple[int, str]], count: int) -> LheEvent:
    rows = (row for row in block if not row[1].startswith("#"))
    number, line = next(rows, block[0])
    try:
        words = _columns(line, 6)
        size, process = map(whole_number, words[:2])
        weight, *scale_and_couplings = map(fortran_float, words[2:])
        particles = []
        for _ in range(int(size)):
            number, line = next(rows, (number, ""))
            words = _columns(line, _PARTICLE_COLUMNS)
            integers, reals = words[:_PARTICLE_INTEGERS], words[_PARTICLE_INTEGERS:]
            particles.append((*map(whole_number, integers), *map(fortran_float, reals)))
            if not all(0 <= mother <= size for mother in particles[-1][2:4]):
                raise ValueError("a mother is not in the event")
        if not particles:
            raise ValueError("the event has no particle")
    except ValueError as error:
        raise UserError(f"{path}, line {number}: {error}, after {count:,} complete events.") from None
    scales = next((text for _, text in rows if text.startswith("<scales") and "pt_clust" in text), "")
    return LheEvent(weight, tuple(scale_and_couplings), tuple(particles), scales, process)


def _columns(line: str, count: int) -> list[str]:
    words = line.partition("#")[0].split()
    if len(words) != count:
        raise ValueError(f"{len(words)} columns stand where {count} numbers belong")
    return words


def _refuse_further_events(path: Path, lines: Lines) -> None:
    for number, line in lines:
        if line == "<event>":
            raise UserError(
                f"{path}, line {number}: more events follow {_END}. Give joined files one by one instead."
            )


def lhe_text(header: LheHeader, events: Iterable[LheEvent]) -> str:
    """A plain file of one process with weighted events, in a spelling that every reader accepts."""
    beams = " ".join(map(str, (*header.beams, *header.beam_energies)))
    lines = ['<LesHouchesEvents version="3.0">', "<header>", "</header>", "<init>"]
    lines += [f"{beams} 0 0 0 0 -4 1", f"{header.xsec_pb!r} 0.0 1.0 1", "</init>"]
    for event in events:
        lines += [
            "<event>",
            " ".join(map(repr, (len(event.particles), 1, event.weight, *event.scale_and_couplings))),
        ]
        lines += [" ".join(map(repr, particle)) for particle in event.particles]
        lines += [*filter(None, [event.scales_tag]), "</event>"]
    return "\n".join([*lines, _END, ""])
