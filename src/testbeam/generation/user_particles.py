"""The particles of a user's file: what its QNUMBERS say of them, or else what Pythia knows."""

import os
from dataclasses import dataclass
from functools import cache
from typing import Any

import pythia8mc

from testbeam.formats.slha import Channel, Spectrum
from testbeam.models.sparticles import MSSM, NMSSM_NEUTRALINO
from testbeam.pdg import GRAVITINO, is_new
from testbeam.quiet import silenced_stdout

TOP, TAU, Z, W, HIGGS = 6, 15, 23, 24, 25
# Pythia gives these the tables that it is handed. Other codes may have a model of its own attached.
_PLAIN_IN_PYTHIA = MSSM | {NMSSM_NEUTRALINO, GRAVITINO}
_HIGGSES = (35, 36, 37, 45, 46)
_COLOURS = {0: 1, 1: 3, -1: -3, 2: 8, 3: 6, -3: -6}


@dataclass(frozen=True)
class QuantumNumbers:
    """In the order and units of a QNUMBERS block (arXiv:0712.3311)."""

    thrice_charge: int = 0
    spin_states: int = 1
    colours: int = 1
    has_antiparticle: int = 1

    def rows(self) -> list[str]:
        return [f"{index} {value}" for index, value in enumerate(vars(self).values(), start=1)]


@cache
def _pythia() -> Any:
    os.environ.pop("PYTHIA8DATA", None)
    with silenced_stdout():
        return pythia8mc.Pythia("", False)


def pythia_particles() -> Any:
    return _pythia().particleData


def pythia_channels(code: int) -> list[tuple[Channel, int]]:
    """Pythia's own decay table, with the number of each channel's matrix element."""
    entry = pythia_particles().findParticle(code)
    rows = [entry.channel(index) for index in range(entry.sizeChannels())]
    return [
        (Channel(tuple(map(row.product, range(row.multiplicity()))), row.bRatio()), row.meMode())
        for row in rows
        if row.onMode() and row.bRatio() > 0
    ]


class ParticleTable:
    def __init__(self, spectrum: Spectrum) -> None:
        self._spectrum = spectrum
        self._declared: dict[int, QuantumNumbers] = {}
        for heading, rows in spectrum.blocks.items():
            block, *rest = heading.split()
            if block == "QNUMBERS" and rest and rest[0].isdigit():
                given = {row.split()[0]: round(float(row.split()[-1])) for row in rows}
                defaults = enumerate(vars(QuantumNumbers()).values(), start=1)
                self._declared[int(rest[0])] = QuantumNumbers(*(given.get(str(i), v) for i, v in defaults))

    def is_new(self, code: int) -> bool:
        """Models also use codes that the numbering scheme leaves unassigned, or keeps for hadrons."""
        code = abs(code)
        return bool(is_new(code)) or (code > HIGGS and code in self._declared) or self.numbers(code) is None

    def numbers(self, code: int) -> QuantumNumbers | None:
        code, known = abs(code), pythia_particles()
        if code in self._declared and code > HIGGS:
            return self._declared[code]
        if not code or not known.isParticle(code):
            return None
        colours = _COLOURS[known.colType(code)]
        return QuantumNumbers(known.chargeType(code), known.spinType(code), colours, int(known.hasAnti(code)))

    def mass(self, code: int) -> float:
        code, known = abs(code), pythia_particles()
        own = self._spectrum.mass(code)
        if (self.is_new(code) and code in self._spectrum.masses) or (code in (TOP, HIGGS) and own):
            return own
        return float(known.m0(code))

    def conjugate(self, code: int) -> int:
        numbers = self.numbers(code)
        return -code if numbers is None or numbers.has_antiparticle else abs(code)

    def thrice_charge(self, code: int) -> int:
        return (self.numbers(code) or QuantumNumbers()).thrice_charge * (1 if code > 0 else -1)

    def could_escape(self, code: int) -> bool:
        numbers = self.numbers(code) or QuantumNumbers()
        return numbers.thrice_charge == 0 and numbers.colours == 1

    def needs_alias(self, code: int) -> bool:
        """Whether Pythia must meet it under a code that it has never heard of."""
        return code not in _PLAIN_IN_PYTHIA and (code not in _HIGGSES or code in self._declared)
