"""Cuts applied one after another, each remembered under its name."""

from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np

from testbeam.errors import UserError
from testbeam.events.schema import Events, Floats, Mask

Steps = tuple[tuple[str, Floats], ...]


@dataclass(frozen=True)
class Selected:
    steps: Steps
    """After each cut, every event's chance to have passed."""
    values: Floats
    """The region's observable."""


class Cutflow:
    """Never changed: `cut` gives a new flow, so regions can branch from a common one."""

    def __init__(self, events: Events, steps: Steps = ()) -> None:
        self._events = events
        self._steps = steps or (("all events", np.ones(len(events))),)

    @property
    def passing(self) -> Mask:
        return self._steps[-1][1] > 0

    def cut(self, name: str, passes: Any) -> "Cutflow":
        """Keep the events where `passes` is true. None, as from a missing object, fails."""
        return self._then(name, self._column(name, passes, missing=False).astype(bool))

    def efficiency(self, name: str, value: Any) -> "Cutflow":
        """Weight by an efficiency, such as the trigger's: one number, or one for each event."""
        column = np.full(len(self._events), value) if np.isscalar(value) else self._column(name, value, 0.0)
        if not np.all((column >= 0) & (column <= 1)):
            raise UserError(f"'{name}' is an efficiency, and must lie between 0 and 1.")
        return self._then(name, column)

    def fill(self, observable: Any) -> Selected:
        values = self._column("the observable", observable, missing=np.nan).astype(float)
        if np.isnan(values[self.passing]).any():
            raise UserError("The observable is missing or NaN in an event that passes every cut.")
        return Selected(self._steps, values)

    def _then(self, name: str, factor: Floats | Mask) -> "Cutflow":
        return Cutflow(self._events, (*self._steps, (name, self._steps[-1][1] * factor)))

    def _column(self, name: str, values: Any, missing: float) -> Floats:
        array = ak.Array(values)
        if array.ndim != 1 or len(array) != len(self._events):
            raise UserError(f"'{name}' must give one value per event; reduce lists with ak.any or ak.sum.")
        column: Floats = np.ma.filled(ak.to_numpy(array), missing)
        return column
