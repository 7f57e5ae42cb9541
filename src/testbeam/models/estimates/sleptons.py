"""Drell-Yan production of sleptons at leading order (Dawson, Eichten and Quigg, Phys. Rev. D 31, 1581).

Pythia's own cross sections for these pairs are too low by a factor of two to three that depends on the
chirality, and it has none for a smuon with its sneutrino.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations_with_replacement, product

from testbeam.formats.slha import Spectrum
from testbeam.models.sparticles import SLEPTONS, SNEUTRINOS, Pair, pair_of, sfermion_matrix

Density = Callable[[int, float, float], float]
"""x times a parton's density, given its code, x and the squared scale."""

# The couplings follow from the Fermi constant and the two masses.
_Z_GEV, _W_GEV, _FERMI = 91.1876, 80.377, 1.16638e-5
_SIN2 = 1 - (_W_GEV / _Z_GEV) ** 2
_ALPHA = math.sqrt(2) * _FERMI * _W_GEV**2 * _SIN2 / math.pi
_PB_GEV2 = 3.894e8
_QUARKS = {1: (-1 / 3, -0.5), 2: (2 / 3, 0.5), 3: (-1 / 3, -0.5), 4: (2 / 3, 0.5), 5: (-1 / 3, -0.5)}
_W_PAIRS = ((2, -1), (1, -2), (4, -3), (3, -4))
_MASS_STEPS, _RAPIDITY_STEPS = 24, 10


def slepton_pairs(spectrum: Spectrum, energy_tev: float, density: Density) -> dict[Pair, float]:
    """The cross sections in pb, with both charges. Each state needs a mass."""
    charged = dict(zip(SLEPTONS, sfermion_matrix(spectrum, "SELMIX"), strict=True))
    neutral = dict(zip(SNEUTRINOS, sfermion_matrix(spectrum, "SNUMIX"), strict=True))
    rows = charged | neutral

    def left_overlap(pair: Pair) -> float:
        first, second = (rows[code][:3] for code in pair)
        return abs(sum(a * b.conjugate() for a, b in zip(first, second, strict=True)))

    @cache
    def flux(first: float, second: float) -> list[tuple[float, dict[Pair, float]]]:
        return list(_flux(first, second, 1000 * energy_tev, density))

    found = {}
    for states, charge, isospin in ((charged, -1, -0.5), (neutral, 0, 0.5)):
        for pair in combinations_with_replacement(states, 2):
            same = pair[0] == pair[1]
            couplings = same * charge, isospin * left_overlap(pair) - same * charge * _SIN2
            if any(couplings):
                steps = flux(*map(spectrum.mass, pair))
                total = sum(_neutral_current(s, partons, *couplings) for s, partons in steps)
                found[pair_of(*pair)] = total if same else 2 * total
    for pair in product(charged, neutral):
        if overlap := left_overlap(pair):
            steps = flux(*map(spectrum.mass, pair))
            found[pair_of(*pair)] = overlap**2 * sum(_charged_current(s, partons) for s, partons in steps)
    return found


def _neutral_current(s: float, partons: dict[Pair, float], charge: float, z_coupling: float) -> float:
    z_exchange = z_coupling / (_SIN2 * (1 - _SIN2)) * s / complex(s - _Z_GEV**2, 2.495 * _Z_GEV)
    return sum(
        partons[quark, -quark] / 2 * abs(own * charge + (isospin - own * _SIN2) * z_exchange) ** 2
        for quark, (own, left_isospin) in _QUARKS.items()
        for isospin in (left_isospin, 0)
    )


def _charged_current(s: float, partons: dict[Pair, float]) -> float:
    w_exchange = s / complex(s - _W_GEV**2, 2.085 * _W_GEV) / (2 * _SIN2)
    return sum(partons[pair] for pair in _W_PAIRS) / 2 * abs(w_exchange) ** 2


def _flux(
    first: float, second: float, energy: float, density: Density
) -> Iterator[tuple[float, dict[Pair, float]]]:
    """Steps in the pair's squared mass, with each pair of partons' share of a point-like cross section."""
    threshold = max(first + second, 1.0)
    if threshold >= energy:
        return
    span, scale = 2 * math.log(energy / threshold), (threshold / 2) ** 2
    initial = [*((quark, -quark) for quark in _QUARKS), *_W_PAIRS]
    for step in range(_MASS_STEPS):
        # Squaring puts more of the steps near the threshold.
        position = (step + 0.5) / _MASS_STEPS
        s = threshold**2 * math.exp(span * position**2)
        velocity = math.sqrt((1 - (first + second) ** 2 / s) * (1 - (first - second) ** 2 / s))
        point_like = _PB_GEV2 * math.pi * _ALPHA**2 * velocity**3 / (9 * s)
        log_tau = math.log(s / energy**2)
        fractions = [math.exp(log_tau * (index + 0.5) / _RAPIDITY_STEPS) for index in range(_RAPIDITY_STEPS)]
        values = [{code: density(code, x, scale) for code in range(-5, 6) if code} for x in fractions]
        beams = list(zip(values, reversed(values), strict=True))
        # Either proton may give the quark.
        weight = 2 * point_like * (2 * span * position / _MASS_STEPS) * (-log_tau / _RAPIDITY_STEPS)
        yield s, {(a, b): weight * sum(one[a] * other[b] for one, other in beams) for a, b in initial}
