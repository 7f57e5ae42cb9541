"""Kinematic variables of columns of objects. Where an object is missing, so is the result."""

from typing import Any

import awkward as ak
import mt2 as lester_nachman
import numpy as np

from testbeam.events.schema import Floats
from testbeam.selection.columns import flat, rows_of


def nth(objects: ak.Array, index: int) -> ak.Array:
    """Each event's object number `index`, counted from 0, or None.

    Args:
        objects: A list for each event.
        index: The place in it.

    Returns:
        One object or None for each event.

    Examples:
        >>> nth(ak.Array([[90, 40], [70]]), 1).tolist()
        [40, None]
    """
    return ak.firsts(objects[:, index:])


def delta_phi(first: ak.Array, second: ak.Array) -> Any:
    """The azimuthal angle between two directions, from 0 to π.

    Args:
        first: One object for each event.
        second: Another.

    Returns:
        An angle for each event.

    Examples:
        >>> round(delta_phi(ak.Array([{"phi": 3.0}]), ak.Array([{"phi": -3.0}])).tolist()[0], 3)
        0.283
    """
    return np.arccos(np.cos(first["phi"] - second["phi"]))


def transverse_mass(visible: ak.Array, ptmiss: ak.Array) -> Any:
    """MT of a massless visible object and the missing momentum.

    Args:
        visible: One object for each event.
        ptmiss: The missing momentum.

    Returns:
        GeV for each event.

    Examples:
        >>> lepton, ptmiss = (ak.Array([{"pt": 40.0, "phi": phi}]) for phi in (0.0, np.pi))
        >>> transverse_mass(lepton, ptmiss).tolist()
        [80.0]
    """
    return np.sqrt(2 * visible.pt * ptmiss.pt * (1 - np.cos(visible.phi - ptmiss.phi)))


def mct(first: ak.Array, second: ak.Array) -> Floats:
    """The contransverse mass, sqrt((ET1 + ET2)² − (pT1 − pT2)²) (arXiv:0802.2879), or NaN.

    Args:
        first: One object for each event.
        second: Another.

    Returns:
        GeV for each event.

    Examples:
        >>> import vector
        >>> jet = vector.Array([{"pt": 100.0, "eta": 0.0, "phi": 0.0, "mass": 0.0}])
        >>> mct(jet, jet).tolist()
        [200.0]
    """
    (mass_1, *pt_1), (mass_2, *pt_2) = _transverse(first), _transverse(second)
    energy = np.hypot(mass_1, np.hypot(*pt_1)) + np.hypot(mass_2, np.hypot(*pt_2))
    values: Floats = np.sqrt(np.maximum(energy**2 - (np.subtract(pt_1, pt_2) ** 2).sum(axis=0), 0))
    return values


def mt2(
    first: ak.Array, second: ak.Array, ptmiss: ak.Array, masses: tuple[float, float] = (0.0, 0.0)
) -> Floats:
    """The stransverse mass (arXiv:1411.4312), with the `masses` of the two invisible particles, or NaN.

    Args:
        first: One object for each event.
        second: Another.
        ptmiss: The missing momentum.
        masses: In GeV.

    Returns:
        GeV for each event.

    Examples:
        >>> import vector
        >>> lepton = {"pt": 100.0, "eta": 0.0, "mass": 0.0}
        >>> first, second = (vector.Array([lepton | {"phi": phi}]) for phi in (np.pi / 3, -np.pi / 3))
        >>> round(mt2(first, second, vector.Array([{"pt": 100.0, "phi": np.pi}])).item())
        100
    """
    columns = [*_transverse(first), *_transverse(second), flat(ptmiss.px), flat(ptmiss.py)]
    present = np.isfinite(sum(columns, start=np.zeros(len(ptmiss))))
    # An object without mass or momentum is one that `leading` found missing.
    present &= np.any(columns[:3], axis=0) & np.any(columns[3:6], axis=0)
    values = np.full(len(present), np.nan)
    values[present] = lester_nachman.mt2(*(column[present] for column in columns), *masses)
    return values


def _transverse(visible: ak.Array) -> list[Floats]:
    return [np.maximum(flat(visible.mass), 0), flat(visible.px), flat(visible.py)]


def aplanarity(objects: ak.Array) -> Floats:
    """3/2 of the least eigenvalue of each event's momentum tensor, Σ pᵢpⱼ / Σ p². 0 if it is empty.

    Args:
        objects: A list for each event.

    Returns:
        A number from 0 to 0.5 for each event.

    Examples:
        >>> import vector
        >>> jets = vector.Array([[{"pt": 90.0, "eta": 0.0, "phi": phi, "mass": 0.0} for phi in (0.0, 0.6)]])
        >>> aplanarity(jets).round(6).tolist()
        [0.0]
    """
    rows, tensor = rows_of(objects), np.zeros((len(objects), 3, 3))
    momenta = rows.momenta()[:3]
    for i, j in zip(*np.tril_indices(3), strict=True):
        tensor[:, i, j] = np.bincount(rows.event, momenta[i] * momenta[j], len(objects))
    least = np.linalg.eigvalsh(tensor)[:, 0].clip(min=0)
    values: Floats = 1.5 * least / np.maximum(np.trace(tensor, axis1=1, axis2=2), 1e-12)
    return values
