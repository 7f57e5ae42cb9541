"""The stransverse mass of two top quarks that a χ² picks out (Section 6)."""

from itertools import combinations_with_replacement
from typing import Any

import awkward as ak
import numpy as np
import vector

from testbeam.events.schema import Floats
from testbeam.selection import leading, mt2

W_MASS, TOP_MASS = 80.4, 173.2
_OTHER_JETS = 7  # the leading ones; few events have more

# A W candidate is one jet or two.
_FIRST, _SECOND = np.array(list(combinations_with_replacement(range(_OTHER_JETS), 2))).T
_MEMBERS = 2**_FIRST | 2**_SECOND
_SHARE_A_JET = (_MEMBERS[:, None] & _MEMBERS) > 0


def top_mt2(jets: ak.Array, ptmiss: Any) -> Floats:
    """For events with at least four jets, in the order of their b-tag scores."""
    others = jets[:, 2:]
    b_jets, light = (
        np.array([each.px, each.py, each.pz, each.E])
        for each in (leading(jets, 2), leading(others[ak.argsort(others.pt, ascending=False)], _OTHER_JETS))
    )
    bosons = light[..., _FIRST] + light[..., _SECOND] * (_FIRST != _SECOND)
    boson_penalty = np.where(light[3][:, _SECOND] > 0, _penalty(bosons, W_MASS), np.inf)
    tops = [bosons + b_jets[..., index, None] for index in range(2)]
    one, other = (boson_penalty + _penalty(top, TOP_MASS) for top in tops)
    total = np.where(_SHARE_A_JET, np.inf, one[:, :, None] + other[:, None, :])
    best = np.divmod(total.reshape(len(jets), _SHARE_A_JET.size).argmin(axis=1), len(_MEMBERS))

    rows, zeros = np.arange(len(jets)), np.zeros(len(jets))
    first, second = (
        vector.array(
            {"px": top[0, rows, pick], "py": top[1, rows, pick], "pz": zeros, "mass": zeros + TOP_MASS}
        )
        for top, pick in zip(tops, best, strict=True)
    )
    return mt2(first, second, ptmiss)


def _penalty(momenta: Floats, true_mass: float) -> Any:
    mass = np.sqrt(np.maximum(momenta[3] ** 2 - (momenta[:3] ** 2).sum(axis=0), 0))
    return (mass - true_mass) ** 2 / true_mass
