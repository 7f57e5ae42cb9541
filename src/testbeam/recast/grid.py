"""The mass points of a scan."""

import math
from collections.abc import Sequence
from itertools import product

from testbeam.errors import UserError
from testbeam.models.lookup import point_of
from testbeam.models.model import Model, Point

MAX_POINTS = 10_000


def grid_points(model: Model, axes: Sequence[str]) -> tuple[list[Point], list[str]]:
    """The grid's points, and why each of the others is left out: its decays are closed."""
    points, left_out = [], []
    for values in grid_values(model.name, model.masses, axes):
        try:
            points.append(point_of(model, Point(model, values).name))
        except UserError as error:
            left_out.append(str(error))
    if not points:
        raise UserError(f"No point of the grid is possible. {left_out[0]}")
    return points, left_out


def grid_values(owner: str, names: Sequence[str], axes: Sequence[str]) -> list[tuple[float, ...]]:
    """The masses at each point of the grid.

    An axis is `START:STOP:STEP` (STOP included), a mass, or a comma-separated list of these. Axes stand in
    the order of `names`, or are named, as in `stop=800:1200:100`.
    """
    masses = _axes_in_order(owner, names, axes)
    if math.prod(map(len, masses)) > MAX_POINTS:
        raise _too_many()
    return list(product(*masses))


def _axes_in_order(owner: str, masses: Sequence[str], axes: Sequence[str]) -> list[list[float]]:
    names = [name.casefold() for name in masses]
    found = {}
    for default, axis in zip(names, axes, strict=False):
        name, _, text = axis.rpartition("=")
        found[name.strip().casefold() or default] = text
    if len(axes) != len(names) or set(found) != set(names):
        example = " ".join(f"--grid {name}=START:STOP:STEP" for name in masses)
        raise UserError(f"{owner} needs one axis for each of its masses: {example}")
    return [sorted({mass for part in found[name].split(",") for mass in _masses(part)}) for name in names]


def _masses(text: str) -> list[float]:
    try:
        numbers = [float(word) for word in text.split(":")]
    except ValueError:
        numbers = []
    if len(numbers) not in (1, 3) or not all(0 <= number < math.inf for number in numbers):
        raise UserError(f"'{text}' is not part of a grid. Write a mass or START:STOP:STEP, in GeV.")
    if len(numbers) == 1:
        return numbers
    start, stop, step = numbers
    if step == 0 or stop < start:
        raise UserError(f"In '{text}', STEP must be above 0 and STOP at least START.")
    if (stop - start) / step > MAX_POINTS:
        raise _too_many()
    return [round(start + index * step, 6) for index in range(math.floor((stop - start) / step + 1e-9) + 1)]


def _too_many() -> UserError:
    return UserError(f"The grid has more than {MAX_POINTS:,} points, the limit. Use larger steps.")
