"""SUSY Les Houches Accord spectra (hep-ph/0311123): masses, decays, cross sections and other blocks."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import read_text
from testbeam.formats.fortran import fortran_float, whole_number
from testbeam.pdg import is_new

_PLACEHOLDER = re.compile(r"%\w+%|\$?\{\w+\}|@\w+@")
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[+-]?\d+$)")
# Widths are printed to a few digits, and channels below about 1e-4 are left out.
BRANCHING_TOLERANCE = 0.02
_PROTON = 2212
_PROGRAM_BLOCKS = ("SPINFO", "DCINFO")


@dataclass(frozen=True, order=True)
class Channel:
    children: tuple[int, ...]
    branching: float


@dataclass
class Decay:
    width: float
    channels: list[Channel] = field(default_factory=list)
    unreadable: str = ""
    """The place and the cause, if a line of the table could not be read."""
    repeated: bool = False
    """Whether the file has another, different table for this particle."""

    @property
    def happens(self) -> bool:
        return self.width != 0 and any(channel.branching for channel in self.channels)

    @property
    def total(self) -> float:
        """A negative branching fraction counts too: it is a channel that is switched off."""
        return sum(abs(channel.branching) for channel in self.channels)


@dataclass(frozen=True)
class ProductionCrossSection:
    """One line of an XSECTION block for proton collisions, at the central scales."""

    energy_gev: float
    final_state: tuple[int, ...]
    qcd_order: int
    xsec_pb: float


@dataclass
class Spectrum:
    masses: dict[int, float] = field(default_factory=dict)
    """Signed, as in the file: a neutralino's mass can be negative."""
    decays: dict[int, Decay] = field(default_factory=dict)
    cross_sections: list[ProductionCrossSection] = field(default_factory=list)
    blocks: dict[str, list[str]] = field(default_factory=dict)
    """The rows of every other block, under its heading in capitals, such as `NMIX` or `HMIX Q= 1000`."""

    @property
    def block_names(self) -> set[str]:
        return {heading.split()[0] for heading, rows in self.blocks.items() if rows}

    def mass(self, pdg_id: int) -> float:
        """The physical mass, or 0 if the file gives none."""
        return abs(self.masses.get(abs(pdg_id), 0.0))

    def rows(self, block: str) -> dict[tuple[str, ...], str]:
        """A block's values by their indices. Of a repeated entry, the last counts."""
        found = (rows for heading, rows in self.blocks.items() if heading.split()[0] == block)
        return {tuple(indices): value for rows in found for *indices, value in map(str.split, rows)}

    def entry(self, block: str, *indices: int) -> float:
        """The number at these indices of a block, or 0 if the file gives none."""
        return fortran_float(self.rows(block).get(tuple(map(str, indices)), "0"))

    def to_text(self) -> str:
        """The spectrum in one fixed order and spelling, so that equal spectra give equal events."""
        lines = ["BLOCK MASS", *(f" {pdg_id} {mass!r}" for pdg_id, mass in sorted(self.masses.items()))]
        for heading, rows in sorted(self.blocks.items()):
            lines += [f"BLOCK {heading}", *(f" {row}" for row in rows)]
        for parent, decay in sorted(self.decays.items()):
            lines.append(f"DECAY {parent} {decay.width!r}")
            for channel in sorted(decay.channels):
                children = " ".join(map(str, channel.children))
                lines.append(f" {channel.branching!r} {len(channel.children)} {children}")
        return "\n".join(lines) + "\n"


RowReader = Callable[[list[str]], None]


def read_slha(path: Path, *, strict: bool = True) -> Spectrum:
    return parse_slha(read_text(path), str(path), strict=strict)


def parse_slha(text: str, name: str, *, strict: bool = True) -> Spectrum:
    """Read and check a spectrum.

    Args:
        text: The file's content.
        name: What errors call the file.
        strict: Refuse any flawed decay table. Otherwise the caller must judge the tables that it uses.

    >>> parse_slha("BLOCK MASS\\n 1000022 -100.\\n", "card").mass(1000022)
    100.0
    """
    spectrum = Spectrum()
    tables: list[tuple[int, Decay]] = []
    sections: dict[str, Callable[[list[str]], RowReader]] = {
        "BLOCK": partial(_start_block, spectrum),
        "DECAY": partial(_start_decay, tables),
        "XSECTION": partial(_start_cross_section, spectrum),
    }
    read_row: RowReader = _outside_any_block
    open_table: Decay | None = None
    for number, line in enumerate(text.splitlines(), start=1):
        content = line.partition("#")[0]
        if not (words := content.split()):
            continue
        if placeholder := _PLACEHOLDER.search(content):
            raise UserError(
                f"{name}, line {number}: the placeholder {placeholder[0]} is not filled in. "
                "Replace it with a number."
            )
        try:
            if start := sections.get(words[0].upper()):
                open_table = None
                read_row = start(words[1:])
                if words[0].upper() == "DECAY":
                    open_table = tables[-1][1]
                    open_table.width = _width(words[1:])
            elif words[0].upper() == "DECAY1L":
                # SPheno's loop-corrected copy of a table that it also gives as DECAY.
                open_table, read_row = None, lambda _: None
            else:
                read_row(words)
        except ValueError as error:
            if strict or open_table is None:
                raise UserError(f"{name}, line {number}: {error}.") from None
            open_table.unreadable = open_table.unreadable or f"line {number}: {error}"
    for parent, decay in tables:
        spectrum.decays[parent] = _one_table(spectrum.decays.get(parent), decay)
    _refuse_invalid_point(spectrum, name)
    if strict:
        _refuse_flaws(spectrum, name)
    return spectrum


def _one_table(earlier: Decay | None, later: Decay) -> Decay:
    """Of two tables for one particle, the later counts, unless only the earlier has channels."""
    if earlier is None:
        return later
    same = sorted(earlier.channels) == sorted(later.channels) and earlier.happens == later.happens
    kept = earlier if earlier.happens and not later.happens and not later.unreadable else later
    same_lifetime = not kept.happens or math.isclose(earlier.width, later.width, rel_tol=0.1)
    return replace(kept, repeated=earlier.repeated or not (same and same_lifetime))


def calculator_notes(spectrum: Spectrum, index: int) -> list[str]:
    """What the spectrum and decay programs wrote: their warnings at index 3, their errors at 4."""
    blocks = [rows for heading, rows in spectrum.blocks.items() if heading.split()[0] in _PROGRAM_BLOCKS]
    entries = [row.partition(" ") for rows in blocks for row in rows]
    return [text[:200] or "no reason given" for first, _, text in entries if first == str(index)]


def _refuse_invalid_point(spectrum: Spectrum, name: str) -> None:
    if errors := calculator_notes(spectrum, 4):
        said = "; ".join(f'"{error}"' for error in errors[:5])
        raise UserError(f"{name}: the program that wrote it calls this point invalid: {said}.")


def require_masses(spectrum: Spectrum, name: object) -> None:
    if not spectrum.masses:
        raise UserError(f"{name}: has no BLOCK MASS with masses in it, so it is not an SLHA spectrum.")


def _refuse_flaws(spectrum: Spectrum, name: str) -> None:
    require_masses(spectrum, name)
    for parent, decay in spectrum.decays.items():
        if problem := _decay_problem(spectrum, parent, decay):
            raise UserError(f"{name}, DECAY {parent}: {problem}.")


def _outside_any_block(words: list[str]) -> None:
    raise ValueError(f"'{words[0][:40]}' stands before any BLOCK or DECAY. In SLHA a comment starts with #")


def _start_block(spectrum: Spectrum, heading: list[str]) -> RowReader:
    if not heading:
        # CMS's cards end with one.
        return _outside_any_block
    if heading[0].upper() == "MASS":
        return lambda words: _read_mass(spectrum, words)
    rows = spectrum.blocks.setdefault(_spelled_plainly(heading).upper(), [])

    def read_row(words: list[str]) -> None:
        # Pythia reads "0,98" as 0. Other blocks may hold text.
        if heading[0].upper().endswith("MIX") or heading[0].upper() == "QNUMBERS":
            fortran_float(words[-1])
            words = [*(str(whole_number(index)) for index in words[:-1]), words[-1]]
        rows.append(_spelled_plainly(words))

    return read_row


def _spelled_plainly(words: list[str]) -> str:
    return " ".join(_FORTRAN_EXPONENT.sub("E", word) for word in words)


def _read_mass(spectrum: Spectrum, words: list[str]) -> None:
    if len(words) != 2:
        raise ValueError("a row of BLOCK MASS must be a PDG code and a mass, with a space between")
    pdg_id, mass = abs(whole_number(words[0])), fortran_float(words[1])
    if spectrum.masses.setdefault(pdg_id, mass) != mass and is_new(pdg_id):
        raise ValueError(f"particle {pdg_id} has a second, different mass. Remove one")


def _start_decay(tables: list[tuple[int, Decay]], heading: list[str]) -> RowReader:
    if len(heading) != 2:
        raise ValueError("DECAY must be followed by a PDG code and a width")
    tables.append((whole_number(heading[0]), decay := Decay(0.0)))
    return lambda words: decay.channels.append(_channel(words))


def _width(heading: list[str]) -> float:
    if heading[1].lower() == "auto":
        raise ValueError(
            f"the width of {heading[0]} is 'Auto'. Give the card that MadGraph wrote after its run"
        )
    return fortran_float(heading[1])


def _channel(words: list[str]) -> Channel:
    branching, children = fortran_float(words[0]), tuple(map(whole_number, words[2:]))
    if len(children) < 2 or whole_number(words[1]) != len(children):
        raise ValueError(
            "a decay must be a branching fraction, the number of children, and that many PDG codes"
        )
    return Channel(children, branching)


def _start_cross_section(spectrum: Spectrum, heading: list[str]) -> RowReader:
    if len(heading) < 5:
        raise ValueError("XSECTION must be followed by the energy, two beams, a count and the final state")
    energy = fortran_float(heading[0])
    beam_1, beam_2, _count, *final_state = map(whole_number, heading[1:])

    def read_row(words: list[str]) -> None:
        if len(words) < 7:
            raise ValueError("a row of XSECTION must have the cross section in its seventh column")
        _scheme, qcd_order, _ew_order, *scales, _pdf, xsec = map(fortran_float, words[:7])
        # SModelS writes 0 for the central scale.
        if beam_1 == beam_2 == _PROTON and set(scales) <= {0, 1}:
            entry = ProductionCrossSection(energy, tuple(sorted(final_state)), int(qcd_order), xsec)
            spectrum.cross_sections.append(entry)

    return read_row


def sum_problem(decay: Decay) -> str:
    return (
        f"the branching fractions add up to {decay.total:.4g}. List every channel, so that they add up to 1"
    )


def _decay_problem(spectrum: Spectrum, parent: int, decay: Decay) -> str | None:
    if decay.repeated:
        return "the particle has a second DECAY block, which differs. Remove one"
    if decay.width < 0:
        return f"the width {decay.width:g} is negative"
    if not decay.channels or decay.width == 0:
        return None
    if abs(decay.total - 1) > BRANCHING_TOLERANCE:
        return sum_problem(decay)
    if abs(parent) not in spectrum.masses:
        return None
    for channel in decay.channels:
        heaviest = max(channel.children, key=spectrum.mass)
        if channel.branching and spectrum.mass(heaviest) > spectrum.mass(parent):
            return (
                f"the child {heaviest} ({spectrum.mass(heaviest):g} GeV) is heavier than its parent "
                f"{parent} ({spectrum.mass(parent):g} GeV). Correct the masses or remove the channel"
            )
    return None
