"""Kinematic variables of columns of objects. Where an object is missing, so is the result."""

from typing import Any

import awkward as ak
import mt2 as lester_nachman
import numpy as np

from testbeam.events.cones import Neighbourhood
from testbeam.events.particles import Particles
from testbeam.events.schema import Floats


def nth(objects: ak.Array, index: int) -> ak.Array:
    """Each event's object number `index`, counted from 0, or None."""
    return ak.firsts(objects[:, index:])


def delta_phi(first: ak.Array, second: ak.Array) -> Any:
    """The azimuthal angle between two directions, from 0 to π."""
    return np.arccos(np.cos(first["phi"] - second["phi"]))


def transverse_mass(visible: ak.Array, ptmiss: ak.Array) -> Any:
    return np.sqrt(2 * visible["pt"] * ptmiss["pt"] * (1 - np.cos(visible["phi"] - ptmiss["phi"])))


def apart_from(objects: ak.Array, others: ak.Array, radius: float) -> ak.Array:
    """The objects with none of their event's `others` within ΔR < `radius`."""
    own = _directions(objects)
    near = Neighbourhood(_directions(others)).within(own, radius)
    return objects[ak.unflatten(np.bincount(near.centre, minlength=len(own)) == 0, ak.num(objects["eta"]))]


def _directions(objects: ak.Array) -> Particles:
    eta, phi = (ak.to_numpy(ak.flatten(objects[name])) for name in ("eta", "phi"))
    event = np.repeat(np.arange(len(objects)), ak.to_numpy(ak.num(objects["eta"])))
    return Particles.directions(event, eta, phi)


def mt2(first: ak.Array, second: ak.Array, ptmiss: ak.Array) -> Floats:
    """The stransverse mass for massless invisible particles (arXiv:1411.4312), or NaN."""
    columns = [
        *(flat(getattr(visible, name)) for visible in (first, second) for name in ("mass", "px", "py")),
        flat(ptmiss.px),
        flat(ptmiss.py),
    ]
    present = np.isfinite(sum(columns, start=np.zeros(len(ptmiss))))
    values = np.full(len(present), np.nan)
    values[present] = lester_nachman.mt2(*(column[present] for column in columns), 0.0, 0.0)
    return values


def flat(column: ak.Array) -> Floats:
    """One number per event, with NaN for None."""
    values: Floats = np.ma.filled(ak.to_numpy(column).astype(float), np.nan)
    return values
