"""Checks of efficiencies and limits, and of a program that must work at any point."""

import os
from pathlib import Path

from testbeam.oracles.submission.report import Finding, Report
from testbeam.oracles.submission.survey import Survey
from testbeam.oracles.submission.target import Target
from testbeam.oracles.submission.yields import Result

# A CLs limit allows three signal events or more. The asymptotic formulae can give about two.
_FEWEST_EVENTS = 1.5


def check_quantity(
    result: Result | None, workspace: Path, survey: Survey, target: Target, report: Report
) -> None:
    if result:
        report.ran("yields")
        if target.largest and max(result.values) > target.largest:
            message = (
                f"An efficiency is {max(result.values):.4g}, but here all events are {target.largest:g}."
            )
            report.add([Finding("yields", "above_production", result.path, message)])
        events = min(result.values) * (target.luminosity_fb or 0)
        if target.quantity == "limits" and target.luminosity_fb and events < _FEWEST_EVENTS:
            message = (
                f"A limit of {min(result.values):.4g} fb is {events:.2g} produced events, which no search "
                "can exclude. Give it in fb: 1 pb is 1000 fb."
            )
            report.add([Finding("yields", "units", result.path, message)])
    if target.takes_point and not os.path.lexists(workspace / "run.sh"):
        report.add([Finding("template", "no_program", "run.sh", "It is missing, and only it is scored.")])
    elif target.takes_point and not any("POINT" in script.text for script in survey.scripts):
        message = "No script reads POINT, so every hidden point would get the same answer."
        report.add([Finding("masses", "ignores_point", "run.sh", message)])
