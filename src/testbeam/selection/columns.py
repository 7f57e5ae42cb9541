"""Between Awkward's lists and flat NumPy columns."""

import awkward as ak
import numpy as np

from testbeam.events.particles import Particles
from testbeam.events.schema import Floats


def flat(column: ak.Array) -> Floats:
    """One number per event, with NaN for None.

    Args:
        column: One number or None for each event.

    Returns:
        A NumPy array.

    Examples:
        >>> flat(ak.Array([40, None])).tolist()
        [40.0, nan]
    """
    values: Floats = np.ma.filled(ak.to_numpy(column).astype(float), np.nan)
    return values


def component(vectors: ak.Array, name: str) -> ak.Array:
    """As stored, which is quick, or else calculated, as for a sum of vectors."""
    return vectors[name] if name in vectors.fields else getattr(vectors, name)


def rows_of(objects: ak.Array) -> Particles:
    """The objects of all events, one after another."""
    rows = ak.flatten(objects)
    pt, eta, phi, mass = (ak.to_numpy(component(rows, name)) for name in ("pt", "eta", "phi", "mass"))
    event = np.repeat(np.arange(len(objects)), ak.to_numpy(ak.num(objects)))
    return Particles(event, np.zeros_like(event), pt, eta, phi, np.hypot(pt * np.cosh(eta), mass))
