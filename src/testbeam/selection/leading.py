"""The first objects of each event as NumPy four-vectors, whose arithmetic is quicker than Awkward's."""

from typing import Any

import awkward as ak
import numpy as np
import vector

from testbeam.selection.columns import component, flat


def padded(values: ak.Array, count: int, missing: float = 0) -> Any:
    """Each event's first `count` values as a row of a NumPy array.

    Args:
        values: A list of numbers for each event.
        count: How many to take.
        missing: What fills up a shorter list.

    Returns:
        An array with `count` columns.

    Examples:
        >>> padded(ak.Array([[3.0, 2.0, 1.0], [5.0]]), 2).tolist()
        [[3.0, 2.0], [5.0, 0.0]]
    """
    lengths, content = ak.to_numpy(ak.num(values)), ak.to_numpy(ak.flatten(values))
    is_present = np.arange(count) < lengths[:, None]
    rows = np.full(is_present.shape, missing, content.dtype)
    rows[is_present] = content[((np.cumsum(lengths) - lengths)[:, None] + np.arange(count))[is_present]]
    return rows


def leading(objects: ak.Array, count: int) -> Any:
    """Each event's first `count` objects.

    Args:
        objects: A collection, such as `events.jets`.
        count: How many to take. One that an event lacks has no momentum, so it adds nothing to a sum.

    Returns:
        Four-vectors of the `vector` package, with a row for each event: `[:, 0]` is the leading object.

    Examples:
        >>> jets = vector.Array([[{"pt": 90.0, "eta": 0.0, "phi": 0.0, "mass": 0.0}], []])
        >>> leading(jets, 2).pt.tolist()
        [[90.0, 0.0], [0.0, 0.0]]
    """
    return vector.array(
        {name: padded(component(objects, name), count) for name in ("pt", "eta", "phi", "mass")}
    )


def missing_momentum(ptmiss: ak.Array) -> Any:
    """The missing momentum as NumPy vectors, to go with those of `leading`.

    Args:
        ptmiss: `events.ptmiss`.

    Returns:
        A two-vector for each event.

    Examples:
        >>> missing_momentum(ak.Array([{"pt": 250.0, "phi": 0.0}])).px.tolist()
        [250.0]
    """
    return vector.array({name: flat(component(ptmiss, name)) for name in ("pt", "phi")})
