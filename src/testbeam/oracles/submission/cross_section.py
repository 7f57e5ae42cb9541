"""Compare a cross section with the working group's, and name the slip that explains a difference."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from testbeam.models.cross_sections import Table, cross_section, processes, tables
from testbeam.models.model import SQUARK_STATES_IN_TABLE
from testbeam.oracles.submission.cascades import Signal
from testbeam.oracles.submission.report import close
from testbeam.oracles.submission.target import Target

# A number that was copied from a table, and one that another program calculated at the same order.
COPIED, CALCULATED = 0.025, 0.10
_UNITS = {3: "fb", -3: "nb", -6: "µb", -9: "mb, as Pythia gives it"}
_ROUND_MASS_GEV = 25


@dataclass(frozen=True)
class Suspect:
    """A wrong value that a known slip would give."""

    xsec_pb: float
    cause: str
    story: str
    tolerance: float = COPIED


class WorkingGroup:
    """UserError if the tables lack the point's mass or energy."""

    def __init__(self, signal: Signal, target: Target) -> None:
        self._signal, self._energy = signal, target.energy_tev
        point = signal.point
        self._process, self._mass = signal.model.production, signal.masses[signal.produced[0]]
        self._entry = cross_section(self._process, self._mass, self._energy, target.xsec_order)
        self._states = [target.squark_states] if target.squark_states else [SQUARK_STATES_IN_TABLE, 8]
        others = [t.order for t in self._tables(self._process, self._mass) if t.energy_tev == self._energy]
        self.accepted = [
            sum(entry.xsec_pb * times for entry, times in point.cross_sections(self._energy, order, states))
            for order in dict.fromkeys([self._entry.order, *(() if target.is_task else others)])
            for states in self._states
        ]
        self.xsec_pb = self.accepted[0]
        self._scale = self.xsec_pb / self._entry.xsec_pb

    def accepts(self, xsec_pb: float, tolerance: float) -> bool:
        return any(close(xsec_pb, each, tolerance) for each in self.accepted)

    def describe(self) -> str:
        states = f", {self._states[0]} states" if self._process == "squark" else ""
        return f"{self.xsec_pb:.4g} pb ({self._process}, {self._mass:g} GeV, {self._entry.order}{states})"

    def diagnose(self, xsec_pb: float, own: Sequence[Suspect]) -> Suspect | None:
        """The likeliest slip, or None if the value is right. `own` are the workspace's own suspects."""
        if self.accepts(xsec_pb, COPIED):
            return None
        for suspects in ([*own, *self._other_entries()], self._other_masses()):
            fitting = [each for each in suspects if close(xsec_pb, each.xsec_pb, each.tolerance)]
            if fitting:
                return min(fitting, key=lambda each: abs(math.log(xsec_pb / each.xsec_pb)))
        return None if self.accepts(xsec_pb, CALCULATED) else self._guess(xsec_pb)

    def _guess(self, xsec_pb: float) -> Suspect:
        ratio = xsec_pb / self.xsec_pb
        for power, unit in _UNITS.items():
            if abs(math.log10(ratio) - power) < 0.45:
                order = "" if ratio / 10**power > 1 - CALCULATED else " It also seems to be of leading order."
                return Suspect(xsec_pb, "units", f"It seems to be in {unit}, not in pb.{order}")
        if 0.35 < ratio < 1:
            story = (
                "Generators give the leading order, which is about this much lower. Use the table's value."
            )
            return Suspect(xsec_pb, "leading_order", story)
        story = (
            "Check the process, the mass and the number of states, and leave branching fractions out of it."
        )
        return Suspect(xsec_pb, "unexplained", story)

    @staticmethod
    def _tables(process: str, mass: float) -> list[Table]:
        return [table for table in tables(process) if table.mass_range[0] <= mass <= table.mass_range[1]]

    def _other_entries(self) -> Iterator[Suspect]:
        right, mass = self.xsec_pb, self._mass
        for power, unit in _UNITS.items():
            yield Suspect(right * 10**power, "units", f"That is the value in {unit}, not in pb.")
        yield Suspect(2 * right, "counted_twice", "The table already holds both charges, or the pair.")
        for states in (1, 2, 4, 5, 8, 10, 12, 80, 100) if self._process == "squark" else ():
            story = f"That is for {states} squark states. The table is for {SQUARK_STATES_IN_TABLE}."
            yield Suspect(self._entry.xsec_pb * states / SQUARK_STATES_IN_TABLE, "squark_states", story)
        for process in processes():
            for table in self._tables(process, mass):
                value = table.at(mass).xsec_pb
                if process == self._process and table.energy_tev != self._energy:
                    yield Suspect(
                        value * self._scale, "other_energy", f"That is for {table.energy_tev:g} TeV."
                    )
                elif process == self._process:
                    story = f"That is {table.order}, but the task asks for {self._entry.order}."
                    yield Suspect(value * self._scale, "other_order", story)
                elif self._process == "wino_c1n2" and process in ("wino_c1p_n2", "wino_c1m_n2"):
                    if table.energy_tev == self._energy:
                        yield Suspect(value, "one_charge", f"That is one charge only: {table.description}.")
                elif table.energy_tev == self._energy:
                    yield Suspect(value, "other_process", f"That is for {table.description}.", 0.005)

    def _other_masses(self) -> Iterator[Suspect]:
        """Some mass gives any value, so only a round one that gives it exactly counts."""
        table = next(t for t in tables(self._process) if t.energy_tev == self._energy)
        rounded = range(0, int(table.mass_range[1]) + 1, _ROUND_MASS_GEV)
        for mass in sorted({*rounded, *self._signal.masses.values()}):
            if table.mass_range[0] <= mass <= table.mass_range[1]:
                value = table.at(mass).xsec_pb * self._scale
                yield Suspect(value, "other_mass", f"That is the value at {mass:g} GeV.", 0.003)
