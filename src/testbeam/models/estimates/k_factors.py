"""What the working group's tables add to our leading order, by the partons that collide.

Gluons radiate more than quarks, so one K-factor for a pair would not survive a change in its mix of partons.
Quarks get the factor of the electroweak tables, and gluons what is then left of the strong tables.
"""

import math
import tomllib
from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean, geometric_mean

from testbeam.models.cross_sections import cross_section
from testbeam.models.sparticles import COLOURED, GLUINO, SLEPTONS, SNEUTRINOS, Pair

LEADING_ORDERS = Path(__file__).parents[1] / "data" / "leading_orders.toml"
ENERGY_TEV = 13
_ELECTROWEAKINOS = ("wino_c1n2", "wino_c1c1", "higgsino_n1n2")
_SLEPTONS = ("slepton_l", "slepton_r")
_SQUARKS = ("squark", "stop")
# The error of carrying a factor to another process (validation/k_factors.py). No table tests the last.
_ELECTROWEAK_ERROR, _STRONG_ERROR, _ASSOCIATED_ERROR = 0.1, 0.2, 0.4


@dataclass(frozen=True)
class KFactor:
    value: float
    rel_unc: float
    tables: tuple[str, ...]


def k_factor(pair: Pair, partons: str, mass: float, without: Collection[str] = ()) -> KFactor:
    """The factor for one channel of `leading_order`.

    Args:
        pair: The produced sparticles.
        partons: "gg", "gq" or "qq".
        mass: The pair's mean mass at 13 TeV. Beyond a table, the factor at its end is kept.
        without: Tables to leave out, so that the estimate can be tested against them.

    >>> round(k_factor((1000015, 1000015), "qq", 400).value, 1)
    1.1
    """
    coloured = sum(code in COLOURED for code in pair)
    error = (_ELECTROWEAK_ERROR, _ASSOCIATED_ERROR, _STRONG_ERROR)[coloured]
    if coloured < 2 or partons == "qq":
        # The winos' table has the parton densities of the strong ones, and reaches the highest mass.
        nearest = _SLEPTONS if pair[0] in (*SLEPTONS, *SNEUTRINOS) else ("wino_c1n2",) if coloured else ()
        choices = [nearest, _ELECTROWEAKINOS]
    elif partons == "gg":
        choices = [("gluino",), _SQUARKS] if GLUINO in pair else [_SQUARKS, ("gluino",)]
    elif "gluino_squark" in without:
        both = [k_factor(pair, each, mass, without) for each in ("gg", "qq")]
        return KFactor(geometric_mean(each.value for each in both), both[0].rel_unc, both[0].tables)
    else:
        choices = [("gluino_squark",)]
    left = next(kept for tables in choices if (kept := [name for name in tables if name not in without]))
    # A table that reaches this mass is preferred to one that ends before it.
    names = [name for name in left if _rows(name)[0][0] <= mass <= _rows(name)[-1][0]] or left
    values, errors = zip(*(_from_table(name, mass, without) for name in names), strict=True)
    return KFactor(geometric_mean(values), math.hypot(error, fmean(errors)), tuple(names))


def _from_table(name: str, mass: float, without: Collection[str]) -> tuple[float, float]:
    value = error = 0.0
    for share, (at, from_quarks, from_gluons) in _neighbours(_rows(name), mass):
        table = cross_section(name, at, ENERGY_TEV)
        if from_gluons:
            quarks = k_factor((GLUINO, GLUINO), "qq", at, without).value * from_quarks
            value += share * (table.xsec_pb - quarks) / from_gluons
        else:
            value += share * table.xsec_pb / from_quarks
        error += share * max(table.rel_unc_up, table.rel_unc_down)
    return value, error


def _neighbours(rows: list[list[float]], mass: float) -> Iterator[tuple[float, list[float]]]:
    index = min(max(bisect_left(rows, mass, key=lambda row: row[0]), 1), len(rows) - 1)
    below, above = rows[index - 1], rows[index]
    step = min(max((mass - below[0]) / (above[0] - below[0]), 0), 1)
    yield from ((1 - step, below), (step, above))


@cache
def _rows(name: str) -> list[list[float]]:
    rows: list[list[float]] = tomllib.loads(LEADING_ORDERS.read_text(encoding="utf-8"))[name]
    return rows
