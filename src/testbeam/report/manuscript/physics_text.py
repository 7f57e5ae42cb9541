"""The findings and limitations of a leaderboard, and of the Higgs results."""

from typing import Any

from testbeam.report.manuscript.wording import between, counted

Data = dict[str, Any]
_MODES = {"shape_norm": "recast"}
_MOST_SOLVERS = 3


def leaderboard_findings(data: Data) -> list[str]:
    """The rows with the most runs come first. Their tasks may differ, so none is called the best."""
    measured = [(number, row) for number, row in enumerate(data["rows"], 1) if not row["outside"]]
    judged = sorted(
        (each for each in measured if each[1]["accuracy"] is not None), key=lambda each: -each[1]["runs"]
    )
    found = []
    for number, row in judged[:_MOST_SOLVERS]:
        namesakes = sum(other["name"] == row["name"] for _, other in measured) > 1
        distance = (
            "" if row["mean_distance"] is None else f", at a mean distance of {row['mean_distance']:.2f}"
        )
        tasks = counted(row["tasks"], _MODES.get(row["mode"], row["mode"]) + " task")
        name = row["name"] + f" (row {number})" * namesakes
        interval = between(row["accuracy_low"], row["accuracy_high"], ".0%")
        found.append(
            f"On {tasks}, the solver {name} has {row['accepted']} of {counted(row['runs'], 'run')} accepted "
            f"at τ = {data['tau']:g} ({interval}){distance}."
        )
    return found


def leaderboard_limitations(data: Data) -> list[str]:
    measured = [row for row in data["rows"] if not row["outside"]]
    found = ["The recasts' references have uncertainties of their own, which the distance leaves out."]
    if any(row["mode"] == "transfer" for row in measured):
        found.append(
            "A transfer run's distance is its program's median over five hidden points of a published map, "
            "so it also varies with the points that its seed draws."
        )
    if unaudited := sum(row["verdicts"]["UNAUDITED"] for row in measured):
        found.append(f"The provenance of {counted(unaudited, 'recast run')} was not audited.")
    if len({frozenset(row["by_task"]) for row in measured}) > 1:
        found.append("The solvers were not all run on the same tasks, so their rows do not rank them.")
    if len(measured) < len(data["rows"]):
        found.append("Published rows were measured by others, with other tools and budgets.")
    return found


def training_findings(data: Data) -> list[str]:
    return [
        f"On {data['data']['events']:,} training events of the ATLAS Higgs challenge, boosted trees reach a "
        f"cross-validated AMS of {_with_error(data['ams_pooled'], data['ams_pooled_error'], 2)}."
    ]


def peak_findings(data: Data) -> list[str]:
    low, high = data["window"]
    significance = (
        "" if data["significance"] is None else f", or {data['significance']:.1f} standard deviations"
    )
    return [
        f"Between {low:g} and {high:g} GeV, {data['final_state'] or 'the'} events differ from their "
        f"background by "
        f"{_with_error(data['excess'], data['excess_error'], 1)}{significance}."
    ]


def _with_error(value: float, error: float | None, digits: int) -> str:
    return f"{value:,.{digits}f}".replace("-", "−") + ("" if error is None else f" ± {error:,.{digits}f}")
