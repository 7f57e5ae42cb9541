"""Leading-order cross sections of every pair of sparticles, from Pythia's matrix elements."""

import math
import os
import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from testbeam.formats.slha import Decay, Spectrum
from testbeam.models.estimates.sleptons import slepton_pairs
from testbeam.models.sparticles import (
    CHARGINOS,
    COLOURED,
    GLUINO,
    MSSM,
    NEUTRALINOS,
    NMSSM_NEUTRALINO,
    SLEPTONS,
    SNEUTRINOS,
    SQUARKS,
    Pair,
    completed,
    pair_of,
)
from testbeam.quiet import silenced_stdout

Channels = dict[tuple[Pair, str], float]
"""Cross sections in pb, by the pair and the partons that make it: "gg", "gq" or "qq"."""

_GAUGINOS = {*NEUTRALINOS, NMSSM_NEUTRALINO, *CHARGINOS}
# Each class of processes, with the kinds of state that it needs.
_SURVEYS = (
    ((COLOURED, {GLUINO}), ("gg2gluinogluino", "qqbar2gluinogluino", "qg2squarkgluino")),
    ((SQUARKS,), ("gg2squarkantisquark", "qqbar2squarkantisquark", "qq2squarksquark")),
    ((_GAUGINOS,), ("qqbar2chi0chi0", "qqbar2chi+-chi0", "qqbar2chi+chi-")),
    ((COLOURED, _GAUGINOS), ("qg2chi0squark", "qg2chi+-squark", "qqbar2chi0gluino", "qqbar2chi+-gluino")),
)
# MSTW2008 at NLO with its own coupling, as in most of the tables. With Pythia's default densities the
# K-factors would mostly correct those, and could not carry over from one process to another.
_SETTINGS = (
    "Print:quiet = on",
    "SLHA:verbose = 0",
    "PDF:pSet = 6",
    "SigmaProcess:alphaSvalue = 0.120",
    "SigmaProcess:alphaSorder = 2",
    # The tables set their scales to the mass, which is about 0.8 of the transverse mass.
    "SigmaProcess:renormMultFac = 0.65",
    "SigmaProcess:factorMultFac = 0.65",
    "PartonLevel:all = off",
    "HadronLevel:all = off",
    "ProcessLevel:resonanceDecays = off",
    "Check:event = off",
)
_EVENTS = 800  # Pythia tries 10 to 50 points for each
_MASS_STEP, _RARE = 1.3, 0.05
_NEGLIGIBLE_PB = 1e-5  # about one event in all of Run 2
_PB_PER_MB = 1e9
_PROTON, _GLUON = 2212, 21


def leading_order(
    spectrum: Spectrum, energy_tev: float, pythia8: Any, only: Collection[Pair] = ()
) -> Channels:
    """Integrate every pair that the beams can produce. The same spectrum always gives the same numbers.

    Args:
        spectrum: Masses and mixings; what it lacks is decoupled.
        energy_tev: The collision energy.
        pythia8: Pythia's Python module, which has another name in the toolchain.
        only: Spend the time on these pairs, however rare. Others of their states may come too.
    """
    # Without decays, Pythia's cross sections are not reduced by any closed channel.
    whole = completed(spectrum)
    whole = replace(whole, decays={code: Decay(0.0) for code in MSSM})
    wanted = {code for pair in only for code in pair} or whole.masses.keys()
    within_reach = {code for code in wanted if abs(whole.masses.get(code, math.inf)) < 500 * energy_tev}
    sides = [sorted({pair[side] for pair in only}) for side in (0, 1)]
    restriction = [_among("A", sides[0]), _among("B", sides[1])] if only else []
    found: Channels = {}
    with silenced_stdout(), tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "spectrum.slha")
        path.write_text(whole.to_text(), encoding="utf-8")

        def integrate(*settings: str) -> Channels:
            pythia = _configured(pythia8, energy_tev, *settings)
            pythia.settings.word("SLHA:file", str(path))
            # It fails to start if every one of these pairs is too heavy.
            return _integrated(pythia) if pythia.init() else {}

        for needed, processes in _SURVEYS:
            if all(within_reach.intersection(states) for states in needed):
                switches = [f"SUSY:{process} = on" for process in processes]
                found |= (channels := integrate(*switches, *restriction))
                states = sorted(within_reach.intersection(needed[0]), key=lambda c: (whole.mass(c), c))
                while not only and (states := _hidden_states(whole, states, channels)):
                    found |= (channels := integrate(*switches, _among("A", states)))
        if within_reach.intersection((*SLEPTONS, *SNEUTRINOS)):
            density = _configured(pythia8, energy_tev).getPDFPtr(_PROTON)
            pairs = slepton_pairs(whole, energy_tev, density.xf)
            found |= {(pair, "qq"): xsec_pb for pair, xsec_pb in pairs.items()}
    return {channel: xsec_pb for channel, xsec_pb in found.items() if xsec_pb > 0}


def _among(side: str, states: Sequence[int]) -> str:
    return f"SUSY:idVec{side} = {','.join(map(str, states))}"


def _hidden_states(spectrum: Spectrum, states: Sequence[int], channels: Channels) -> list[int]:
    """The heavy states whose pairs got too few of the events, and so must be integrated without the rest."""
    total = sum(channels.values())
    for index, code in enumerate(states):
        heavy = states[index:]
        theirs = sum(xsec_pb for (pair, _), xsec_pb in channels.items() if not set(pair).isdisjoint(heavy))
        if theirs < _RARE * total and spectrum.mass(code) > _MASS_STEP * spectrum.mass(states[0]):
            return list(heavy) if theirs + 3 * total / _EVENTS > _NEGLIGIBLE_PB else []
    return []


@cache
def _blank(pythia8: Any) -> Any:
    # The data folder of another Pythia, such as the toolchain's, makes the wheel's abort.
    if pythia8.__name__ == "pythia8mc":
        os.environ.pop("PYTHIA8DATA", None)
    return pythia8.Pythia("", False)


def _configured(pythia8: Any, energy_tev: float, *settings: str) -> Any:
    pythia = pythia8.Pythia(_blank(pythia8).settings, _blank(pythia8).particleData, False)
    for setting in (*_SETTINGS, f"Beams:eCM = {1000 * energy_tev}", *settings):
        pythia.readString(setting)
    return pythia


def _integrated(pythia: Any) -> Channels:
    processes: dict[tuple[str, int, int], int] = {}
    for _ in range(_EVENTS):
        if pythia.next():
            *incoming, first, second = (pythia.process[index].id() for index in (3, 4, 5, 6))
            partons = "".join(sorted("g" if code == _GLUON else "q" for code in incoming))
            if (partons, first, second) not in processes:
                processes[partons, first, second] = pythia.infoPython().code()
    channels = {process: (pair_of(*pair), partons) for (partons, *pair), process in processes.items()}
    info = pythia.infoPython()
    totals: Channels = defaultdict(float)
    for process, channel in channels.items():
        totals[channel] += info.sigmaGen(process) * _PB_PER_MB
    return totals
