"""The LHC SUSY Cross Section Working Group's tables. Standard library only: agents use this module too."""

import math
import tomllib
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from testbeam.errors import UserError

__all__ = ["CrossSection", "Table", "cross_section", "processes", "tables"]

_DATA = Path(__file__).parent / "data" / "cross_sections"
_ORDERS = {"nlo_nll": "NLO+NLL", "nnlo_nnll": "NNLOapprox+NNLL"}
_ALIASES = {"sbottom": "stop", "squark_antisquark": "squark", "higgsino_all": "higgsino"}


@dataclass(frozen=True)
class CrossSection:
    """A production cross section, without any branching fraction. Uncertainties are fractions."""

    xsec_pb: float
    order: str
    source: str
    rel_unc_up: float
    rel_unc_down: float
    description: str = ""
    note: str = ""


@dataclass(frozen=True)
class Table:
    process: str
    description: str
    energy_tev: float
    order: str
    source: str
    note: str
    rows: tuple[tuple[float, ...], ...]
    """Mass, cross section, and its relative uncertainties up and down, by rising mass."""

    @property
    def mass_range(self) -> tuple[float, float]:
        return self.rows[0][0], self.rows[-1][0]

    def at(self, mass: float) -> CrossSection:
        lightest, heaviest = self.mass_range
        if not lightest <= mass <= heaviest:
            raise UserError(
                f"A mass of {mass:g} GeV is outside the {self.process} cross-section table ({lightest:g} to "
                f"{heaviest:g} GeV at {self.energy_tev:g} TeV, {self.order}), which is never extrapolated."
            )
        index = bisect_left(self.rows, mass, key=lambda row: row[0])
        above = self.rows[index]
        xsec, up, down = above[1:] if above[0] == mass else _between(self.rows[index - 1], above, mass)
        return CrossSection(xsec, self.order, self.source, up, down, self.description, self.note)


def _between(below: tuple[float, ...], above: tuple[float, ...], mass: float) -> tuple[float, ...]:
    # Cross sections fall as a power of the mass, so log σ is nearly linear in log m even on a coarse grid.
    step = math.log(mass / below[0]) / math.log(above[0] / below[0])
    uncertainties = (low + step * (high - low) for low, high in zip(below[2:], above[2:], strict=True))
    return below[1] * (above[1] / below[1]) ** step, *uncertainties


def processes() -> list[str]:
    return sorted(path.stem for path in _DATA.glob("*.toml"))


@cache
def tables(process: str) -> tuple[Table, ...]:
    """Every table of a process, the lower order first."""
    name = _plain(process)
    name = _ALIASES.get(name, name)
    if name not in processes():
        raise UserError(f"There is no cross-section table for '{process}'. Use: {', '.join(processes())}.")
    data = tomllib.loads((_DATA / f"{name}.toml").read_text(encoding="utf-8"))
    return tuple(
        Table(
            process=name,
            description=data["description"],
            energy_tev=table["energy_tev"],
            order=_ORDERS[table["order"]],
            source=table["source"],
            note=table.get("note", ""),
            rows=tuple(tuple(map(float, row.split())) for row in table["rows"].splitlines()),
        )
        for table in data["table"]
    )


def cross_section(
    process: str, mass: float, energy_tev: float = 13, order: str | None = None
) -> CrossSection:
    """The pair-production cross section at a mass in GeV, interpolated in log σ and never extrapolated.

    `order` is "nlo_nll" or "nnlo_nnll". The default is NLO+NLL, which the 2016 searches used, where the
    working group gives it. "squark" counts ten states: multiply by 0.8 for eight.

    Args:
        process: The name of a table, such as "stop".
        mass: In GeV.
        energy_tev: The collision energy.
        order: The order of the calculation.

    Returns:
        The cross section, with its uncertainty and source.

    Examples:
        >>> cross_section("stop", 1000).xsec_pb
        0.00615134
    """
    wanted = None if order is None else _ORDERS.get(_plain(order).replace("approx", ""), order)
    for table in tables(process):
        if table.energy_tev == energy_tev and wanted in (None, table.order):
            return table.at(mass)
    offered = ", ".join(f"{table.order} at {table.energy_tev:g} TeV" for table in tables(process))
    asked = f"{energy_tev:g} TeV" + (f" and order {wanted}" if wanted else "")
    raise UserError(f"There is no {process} cross-section table for {asked}. There is: {offered}.")


def _plain(name: str) -> str:
    return name.strip().lower().replace("-", "_").replace("+", "_")
