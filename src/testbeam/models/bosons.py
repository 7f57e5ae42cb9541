"""The decays of the W, Z and Higgs bosons, by kind (`data/bosons.toml`)."""

import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from testbeam.pdg import NEUTRINOS

Z, W, HIGGS = 23, 24, 25
BOSONS = (Z, W, HIGGS)
QUARKS, ALL_NEUTRINOS, Z_PHOTON = 1, 12, 2223


@cache
def _table() -> dict[str, dict[str, dict[str, float] | float]]:
    return tomllib.loads((Path(__file__).parent / "data" / "bosons.toml").read_text(encoding="utf-8"))


def pole_masses() -> dict[int, float]:
    return {int(code): mass for code, mass in _table()["masses"].items() if isinstance(mass, float)}


def boson_fractions(boson: int) -> dict[int, float]:
    fractions = _table()["decays"][str(boson)]
    assert isinstance(fractions, dict)
    return {int(kind): share for kind, share in fractions.items()}


def decay_kind(boson: int, children: Iterable[int]) -> int:
    """The name that `data/bosons.toml` has for a decay."""
    codes = sorted(map(abs, children))
    if boson == HIGGS:
        return Z_PHOTON if codes == [22, Z] else codes[-1]
    charged = (code for code in codes if code in (11, 13, 15))
    return next(charged, ALL_NEUTRINOS if codes[-1] in NEUTRINOS else QUARKS)


def forcing_settings(boson: int, kinds: Iterable[int]) -> list[str]:
    """Pythia's settings that leave a boson only these kinds of decay."""
    groups = {QUARKS: "1 2 3 4 5", ALL_NEUTRINOS: "12 14 16"}
    settings = [f"{boson}:onMode = off"]
    for kind in kinds:
        if boson == HIGGS:
            settings.append(f"{boson}:onIfMatch = {'22 23' if kind == Z_PHOTON else f'{kind} {kind}'}")
        else:
            settings.append(f"{boson}:onIfAny = {groups.get(kind, kind)}")
    return settings
