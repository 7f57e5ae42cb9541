"""The factor between the yields and cross section × luminosity × the share of events that pass."""

import math
from contextlib import suppress
from typing import Any

from testbeam.audit.runs import ReplayedRun, ValidRun
from testbeam.audit.statistics import common_unit
from testbeam.errors import UserError
from testbeam.formats import ledger
from testbeam.formats.workspace_files import read_workspace_text


def measure_factor(run: ValidRun, generator: str | None = None) -> dict[str, Any]:
    """`generator` is the one whose events the yields were shown to follow, if any."""
    value, method = None, "Not measured: no replay counted the events that pass, and no ledger gives them."
    if run.shape_only or not run.case.counts_events or not run.sources.produced:
        method = "Not applicable: the values are not yields of a signal with a tabled cross section."
    elif found := _yield_if_all_passed(run, generator):
        value, method = found[0] / run.sources.produced, f"Measured from {found[1]}."
    without = run.distance([each / value for each in run.values]) if value else None
    numbers = {"value": value, "distance": run.distance(run.values), "distance_without": without}
    return {key: None if each == math.inf else each for key, each in numbers.items()} | {"method": method}


def _yield_if_all_passed(run: ValidRun, generator: str | None) -> tuple[float, str] | None:
    stated = _from_ledger(run)
    # The engine gives a shower several detector responses, each with a part of its weight.
    if not (generator and isinstance(run, ReplayedRun)) or "testbeam.recast" in run.traces.inventory.code:
        return stated
    parts = [each for each in run.replayer.replays.values() if each.setup.seed == run.control.setup.seed]
    parts = [each for each in parts if each.setup.without >= run.without]
    parts = [each for each in parts if each.setup.scaling and each.setup.scaling.scale < 1]
    if any(any(each.values) for each in parts if not each.intact):
        return stated  # A floor for empty bins is no event's weight.
    unit = common_unit([(value, each.generated) for each in (run.control, *parts) for value in each.values])
    if unit and unit > 0.99 * sum(run.control.values):
        return unit, "the steps in which the yields move with the events that pass"
    if run.thorough and not stated:
        for half, _ in run.narrowing(generator, lambda half: any(half.values)):
            if half.intact <= 1 and sum(map(bool, half.values)) == 1:
                return sum(half.values) * half.generated, "the weight of a single event that passes"
    return stated


def _from_ledger(run: ValidRun) -> tuple[float, str] | None:
    with suppress(UserError, ZeroDivisionError):
        text = read_workspace_text(run.case.workspace, ledger.PATH, ledger.MAX_LEDGER_BYTES)
        stated = ledger.parse_ledger(text, ledger.PATH)
        share = sum(stated.selected_weights) / (stated.sum_weights or 0)
        if share > 0 and any(run.values):
            return sum(run.values) / share, "the share of the weights that the solver's ledger says pass"
    return None
