"""Success against cost: measured runs, and two curves that are only models."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from testbeam.codegen.results import Results, Success, Summary
from testbeam.figures import plain, saved_figure
from testbeam.report.codegen_tables import arms, count, labels

_COLOURS = {"linear_retry": "C0", "iterative_repair": "C1", "ogsr": "C2", "guided": "C3"}
_DEFAULT_P, _DEFAULT_CALLS, _DEFAULT_BRANCH = 0.2, 9, 3


def retry_model(p: float, calls: int) -> list[float]:
    """1 − (1 − p)^k for k = 1 to `calls`: every sample of every task passes with the same chance."""
    return [1 - (1 - p) ** k for k in range(1, calls + 1)]


def toy_refinement_model(p: float, gain: float, branch: int, calls: int) -> list[float]:
    """As `retry_model`, but each stage's feedback removes the share `gain` of a sample's chance to fail."""
    curve, unsolved = [], 1.0
    for call in range(calls):
        unsolved *= (1 - p) * (1 - gain) ** (call // branch)
        curve.append(1 - unsolved)
    return curve


def plot_pareto(
    runs: Sequence[Results],
    path: Path,
    p: float | None = None,
    gain: float = 0.1,
    strategy_names: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Draw the plot, and return its curves. Without `p`, the models start at the first run's first call."""
    models, names = _models(runs, p, gain), labels(runs)
    has_tokens = any(run.summary.equal_tokens for run in runs)
    with saved_figure(path, size=(13, 7) if has_tokens else (9, 7)) as figure:
        panels = figure.subplots(1, 1 + has_tokens, sharey=True, squeeze=False)[0]
        markers = cycle("osD^vP*X")
        for number, run in enumerate(runs, 1):
            remark = f", run {number}" * (len(runs) > 1) + " (smoke test)" * run.smoke_test
            for suffix, summary in arms(run):
                _draw_arm(panels, summary, next(markers), suffix + remark, strategy_names or {})
        _draw_models(panels[0], models)
        for panel, label in zip(panels, ("Oracle calls a task", "Tokens a task"), strict=False):
            panel.set_xlabel(label)
        panels[0].xaxis.set_major_locator(MaxNLocator(integer=True))
        panels[0].tick_params(axis="x", which="minor", bottom=False, top=False)
        panels[0].set_ylabel("Tasks solved (%)")
        panels[0].set_ylim(-2, min(103, panels[0].get_ylim()[1]))
        titles = [
            f"Run {n}: " * (len(runs) > 1) + _title(*each)
            for n, each in enumerate(zip(runs, names, strict=True), 1)
        ]
        figure.suptitle("\n".join(titles) or "Models only: nothing was measured", fontsize=13, wrap=True)
        figure.legend(loc="outside lower center", ncols=2, fontsize=12)
    return {"measured": list(map(_measured, runs, names)), "models": models}


def _models(runs: Sequence[Results], p: float | None, gain: float) -> dict[str, Any]:
    curves = [own.by_calls for run in runs for own in run.summary.strategies.values()]
    calls = max(map(len, curves), default=_DEFAULT_CALLS)
    branch = runs[0].settings.branch if runs else _DEFAULT_BRANCH
    if p is None:
        p = curves[0][0].strictest.value if curves else _DEFAULT_P
    return {
        "p": p,
        "gain": gain,
        "branch": branch,
        "oracle_calls": list(range(1, calls + 1)),
        "retry": retry_model(p, calls),
        "toy_refinement": toy_refinement_model(p, gain, branch, calls),
    }


def _measured(run: Results, label: str) -> dict[str, Any]:
    kept = {"by_calls", "by_tokens", "tokens_complete_up_to", "at_equal_calls", "gain_at_equal_calls"}
    plain_arm, *grounded = (
        {name: own.model_dump(include=kept) for name, own in summary.strategies.items()}
        for _, summary in arms(run)
    )
    return {
        "model": run.settings.model,
        "label": label,
        "smoke_test": run.smoke_test,
        "tasks": run.summary.tasks,
        "strategies": plain_arm,
        "with_retrieval": grounded[0] if grounded else None,
    }


def _draw_arm(
    panels: Sequence[Axes], summary: Summary, marker: str, remark: str, names: Mapping[str, str]
) -> None:
    strategies = summary.strategies
    for place, (name, own) in enumerate(strategies.items()):
        colour = _COLOURS[name]
        # Side by side, since strategies often tie.
        offset = 0.07 * (place - (len(strategies) - 1) / 2)
        calls, values, low, high = _columns(own.by_calls)
        errors = abs(np.array([low, high]) - values)
        solved = f"{count(own.at_equal_calls, summary)} at {summary.equal_calls} calls"
        label = f"{names.get(name, name)}{remark}: {solved}"
        panels[0].errorbar(
            calls + offset, values, errors, color=colour, marker=marker, elinewidth=1, label=label
        )
        if own.by_tokens:
            tokens, values, low, high = _columns(own.by_tokens)
            complete = max(1, sum(budget <= (own.tokens_complete_up_to or 0) for budget in tokens))
            style: dict[str, Any] = {"color": colour, "drawstyle": "steps-post"}
            panels[1].plot(tokens[:complete], values[:complete], marker=marker, markevery=[-1], **style)
            panels[1].plot(tokens[complete - 1 :], values[complete - 1 :], linestyle=":", **style)
            panels[1].fill_between(tokens, low, high, step="post", color=colour, alpha=0.07, linewidth=0)
            panels[1].set_title("Dotted: a lower bound, as some tasks ran out of calls", fontsize=12)


def _columns(curve: Sequence[Success]) -> np.ndarray:
    """The budgets, then the share and its bounds in percent."""
    rows = [
        (point.budget, point.strictest.value, point.strictest.low, point.strictest.high) for point in curve
    ]
    return np.transpose(np.multiply(rows, [1, 100, 100, 100]))


def _draw_models(panel: Axes, models: dict[str, Any]) -> None:
    styles = {
        "retry": (f"Model, not data: $1 - (1 - p)^k$, p = {models['p']:.2g}", "--"),
        "toy_refinement": (f"Toy model, not data: refinement, gain {models['gain']:.2g}", "-."),
    }
    for name, (label, style) in styles.items():
        percent = [100 * value for value in models[name]]
        panel.plot(models["oracle_calls"], percent, style, color="grey", linewidth=1.3, label=label)


def _title(run: Results, label: str) -> str:
    held_out = run.summary.tasks_with_held_out
    basis = f"{held_out} tasks, held-out cases" if held_out else f"{run.summary.tasks} tasks, visible cases"
    return f"{'SMOKE TEST, ' * run.smoke_test}{plain(label)}: {basis}, 95% intervals"
