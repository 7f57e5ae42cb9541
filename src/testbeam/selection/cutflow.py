"""Cuts applied one after another, each remembered under its name."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from testbeam.errors import UserError
from testbeam.events.schema import Events, Floats, Mask


class Step(NamedTuple):
    name: str
    chance: Floats
    """Every event's chance to have passed this cut and all before it."""
    alone: Floats | Mask
    """Its chance to pass this cut alone."""
    on: str | None = None
    """The variable that it cuts on."""


@dataclass(frozen=True)
class Selected:
    flow: "Cutflow"
    values: Floats
    """The region's observable, or the number of each event's named bin."""
    bins: tuple[str, ...] = ()

    @property
    def steps(self) -> tuple[tuple[str, Floats], ...]:
        """After each cut, every event's chance to have passed."""
        return tuple((step.name, step.chance) for step in self.flow.steps)


class Cutflow:
    """Never changed: each cut gives a new flow, so regions can branch from a common one.

    `variables` are columns with one value per event, by name. A region can be plotted in any of them, and
    `above`, `below` and `between` cut on them.
    """

    def __init__(self, events: Events, variables: Mapping[str, Any] | None = None) -> None:
        self._events = events
        self._variables = {name: self._numbers(name, column) for name, column in (variables or {}).items()}
        everything = np.ones(len(events))
        self.steps: tuple[Step, ...] = (Step("all events", everything, everything),)

    @property
    def passing(self) -> Mask:
        return self.steps[-1].chance > 0

    def define(self, variables: Mapping[str, Any]) -> "Cutflow":
        """Add variables, or give a name another meaning in this branch."""
        return self._with(self.steps, {name: self._numbers(name, each) for name, each in variables.items()})

    def cut(self, name: str, passes: Any, on: str | None = None) -> "Cutflow":
        """Keep the events where `passes` is true. None, as from a missing object, fails.

        `on` names the variable that the cut is on, so that a plot of that variable can leave it out.
        """
        return self._then(name, self._column(name, passes, missing=False).astype(bool), on)

    def above(self, variable: str, low: float) -> "Cutflow":
        return self._then(f"{variable} > {low:g}", self.variable(variable) > low, variable)

    def below(self, variable: str, high: float) -> "Cutflow":
        return self._then(f"{variable} < {high:g}", self.variable(variable) < high, variable)

    def between(self, variable: str, low: float, high: float) -> "Cutflow":
        """From `low`, which is included, to `high`, which is not."""
        values = self.variable(variable)
        return self._then(f"{low:g} ≤ {variable} < {high:g}", (values >= low) & (values < high), variable)

    def efficiency(self, name: str, value: Any) -> "Cutflow":
        """Weight by an efficiency, such as the trigger's: one number, or one for each event."""
        column = np.full(len(self._events), value) if np.isscalar(value) else self._column(name, value, 0.0)
        if not np.all((column >= 0) & (column <= 1)):
            raise UserError(f"'{name}' is an efficiency, and must lie between 0 and 1.")
        return self._then(name, column.astype(float), None)

    def count(self) -> Selected:
        """End a region that is one count."""
        return Selected(self, np.zeros(len(self._events)))

    def fill(self, observable: Any) -> Selected:
        """End a histogram, with a column or a variable's name."""
        is_named = isinstance(observable, str)
        values = self.variable(observable) if is_named else self._numbers("the observable", observable)
        if np.isnan(values[self.passing]).any():
            raise UserError("The observable is missing or NaN in an event that passes every cut.")
        return Selected(self, values)

    def sort(self, bins: Mapping[str, Any]) -> Selected:
        """End a list of named bins, each with its condition. An event may meet one at most."""
        index = np.full(len(self._events), -1.0)
        for number, (name, condition) in enumerate(bins.items()):
            inside = self._column(name, condition, missing=False).astype(bool)
            if len(twice := index[inside & (index >= 0) & self.passing]):
                raise UserError(f"The bins '{list(bins)[int(twice[0])]}' and '{name}' share an event.")
            index[inside] = number
        return Selected(self, index, tuple(bins))

    def variable(self, name: str) -> Floats:
        if name not in self._variables:
            raise UserError(
                f"There is no variable '{name}'. There are: {', '.join(self._variables) or 'none'}."
            )
        return self._variables[name]

    def view(self, variable: str, without: Collection[str]) -> Selected:
        """A histogram of `variable`, without the cuts on some variables. Events that lack it are lost."""
        values, flow = self.variable(variable), self._with(self.steps[:1], {})
        if unknown := set(without) - {*self._variables, *(step.on for step in self.steps)}:
            raise UserError(f"There is neither a variable '{min(unknown)}' nor a cut on it to leave out.")
        for step in self.steps[1:]:
            flow = flow if step.on in without else flow._then(step.name, step.alone, step.on)
        return Selected(flow, values)

    def _then(self, name: str, factor: Floats | Mask, on: str | None) -> "Cutflow":
        return self._with((*self.steps, Step(name, self.steps[-1].chance * factor, factor, on)), {})

    def _with(self, steps: tuple[Step, ...], variables: dict[str, Floats]) -> "Cutflow":
        flow = object.__new__(Cutflow)
        flow._events, flow.steps = self._events, steps
        flow._variables = self._variables | variables if variables else self._variables
        return flow

    def _numbers(self, name: str, values: Any) -> Floats:
        return self._column(name, values, np.nan).astype(float)

    def _column(self, name: str, values: Any, missing: float) -> Floats:
        array = values if type(values) is np.ndarray else ak.Array(values)
        if array.ndim != 1 or len(array) != len(self._events):
            raise UserError(f"'{name}' must give one value per event; reduce lists with ak.any or ak.sum.")
        if isinstance(array, np.ndarray):
            return array
        column: Floats = np.ma.filled(ak.to_numpy(array).astype(type(missing)), missing)
        return column
