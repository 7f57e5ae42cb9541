"""A submission beside its reference, in the CMS style, with their ratio below."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from testbeam.errors import UserError
from testbeam.figures import plain, saved_figure
from testbeam.formats.hepdata import Interval, parse_number
from testbeam.metrics.distances import unit_sum
from testbeam.tasks.bins import bin_labels, has_open_last_bin
from testbeam.tasks.plane_plot import plot_plane
from testbeam.tasks.scoring import Score
from testbeam.tasks.task import Task

Array = NDArray[np.float64]
_LABELS = {"pTmiss": r"$p_\mathrm{T}^\mathrm{miss}$", "STgamma": r"$S_\mathrm{T}^{\gamma}$"}
_SUFFIXES = (".png", ".pdf", ".svg")
_BLUE = "#3f90da"
_MAX_RATIO = 2.5
_MOST_TICKS = 7
# Matplotlib's axes overflow near the largest float.
_MAX_DRAWN = 1e100


def plot_score(task: Task, score: Score, path: Path) -> None:
    """Draw a submission beside its reference, with their errors and ratio.

    Args:
        task: The task that was scored.
        score: Its score, which must be valid.
        path: A `.png`, `.pdf` or `.svg` file.

    Examples:
        >>> from testbeam.tasks import find_task, score_values
        >>> task = find_task("sus-16-046_sim-TChiWg")
        >>> plot_score(task, score_values(task, [35, 40, 26, 10]), Path("mine.svg"))
        >>> "≥ 1300" in Path("mine.svg").read_text()
        True
    """
    if path.suffix.lower() not in _SUFFIXES:
        raise UserError(f"{path}: a plot's name must end in one of {', '.join(_SUFFIXES)}.")
    if not score.valid:
        raise UserError("An invalid submission cannot be plotted.")
    if task.transfer:
        plot_plane(task, score, path)
        return
    ours, our_errors = _drawn(task, score.values, score.errors)
    theirs, their_errors = _drawn(task, task.reference.values, task.reference.errors)
    with saved_figure(path) as figure:
        top, bottom = figure.subplots(2, 1, sharex=True, height_ratios=(3, 1))
        edges = _x_axis(bottom, task)
        _draw(top, edges, theirs, their_errors, ours, our_errors)
        divisor = np.where(theirs > 0, theirs, np.nan)
        ratio = np.minimum(ours / divisor, _MAX_RATIO)
        _draw(bottom, edges, theirs / divisor, their_errors / divisor, ratio, our_errors / divisor)
        off_scale = ratio == _MAX_RATIO
        bottom.plot(_centres(edges)[off_scale], 0.93 * ratio[off_scale], "k^")
        bottom.set(ylabel="Ratio", ylim=(0, _MAX_RATIO) if np.any(abs(ratio - 1) > 0.45) else (0.5, 1.5))
        top.set_ylim(0, 1.55 * np.nanmax([*ours, *theirs]))
        _annotate(top, task, score)


def _drawn(
    task: Task, values: tuple[float | None, ...], errors: tuple[float | None, ...] | None
) -> tuple[Array, Array]:
    heights = np.array(values, dtype=float)
    sizes = np.array(errors or [None] * len(values), dtype=float)
    scored = np.array([value is not None for value in task.reference.values])
    if task.mode == "shape" and heights[scored].any():
        largest = heights[scored].max()
        share = max(unit_sum(heights[scored].tolist()))
        with np.errstate(over="ignore"):
            heights, sizes = heights / largest * share, sizes / largest * share
    return np.minimum(heights, _MAX_DRAWN), np.minimum(sizes, _MAX_DRAWN)


def _centres(edges: Array) -> Array:
    return (edges[:-1] + edges[1:]) / 2


def _x_axis(axes: Axes, task: Task) -> Array:
    """Label the axis and return the edges: the real ones if the bins adjoin, else one unit for each."""
    bins = task.template.bins
    intervals = [key[0] for key in bins if len(key) == 1 and isinstance(key[0], Interval)]
    edges = np.array([interval.low for interval in intervals] + [i.high for i in intervals[-1:]])
    adjoin = len(intervals) == len(bins) and [i.high for i in intervals] == edges[1:].tolist()
    if not adjoin or not np.isfinite(edges).all():
        edges = np.arange(len(bins) + 1.0)
        names = list(map(plain, bin_labels(task)))
        axes.set_xticks(_centres(edges), names, rotation=90 if len(bins) > 6 else 0)
        axes.tick_params(axis="x", which="minor", bottom=False, top=False)
    elif has_open_last_bin(task):
        ticks = edges[:-1][:: -(1 + len(bins) // _MOST_TICKS)][::-1]
        axes.set_xticks(ticks, [*(f"{tick:g}" for tick in ticks[:-1]), bin_labels(task)[-1]])
        axes.tick_params(axis="x", which="minor", bottom=False, top=False)
    labels = [
        _LABELS.get(header.name, plain(header.name)) + (f" ({plain(header.units)})" if header.units else "")
        for header in task.template.variables
    ]
    axes.set(xlabel=", ".join(labels), xlim=(edges[0], edges[-1]))
    return edges


def _draw(axes: Axes, edges: Array, theirs: Array, band: Array, ours: Array, errors: Array) -> None:
    axes.stairs(theirs, edges, baseline=None, color=_BLUE, linewidth=2.5, label="Reference")
    if np.isfinite(band).any():
        axes.bar(edges[:-1], 2 * band, np.diff(edges), theirs - band, align="edge", color=_BLUE, alpha=0.25)
    axes.errorbar(_centres(edges), ours, np.nan_to_num(errors), np.diff(edges) / 2, "ko", label="Submission")


def _annotate(axes: Axes, task: Task, score: Score) -> None:
    units = task.template.series[0].header.units
    per_bin = "Events" if task.mode == "yield" else "Events / bin"
    label = per_bin if units.lower() in ("", "events") else plain(units)
    label = f"{task.quantity.header.name.capitalize()} ({units})" if task.quantity else label
    axes.set_ylabel("Share of events" if task.mode == "shape" else label)
    axes.set_title(plain(task.id), loc="left", fontsize=15, fontweight="bold")
    luminosity, energy = (
        parse_number(str(task.template.metadata.get(key))) for key in ("luminosity_fb", "cm_energy_gev")
    )
    if luminosity and energy:
        axes.set_title(rf"{luminosity:g} fb$^{{-1}}$ ({energy / 1000:g} TeV)", loc="right", fontsize=15)
    distance = "undefined" if score.distance is None else f"{score.distance:.3g}"
    verdict = "accepted" if score.accepted else "not accepted"
    text = f"{score.metric} = {distance}\n{verdict} at τ = {score.tau:g}"
    axes.text(0.04, 0.95, text, transform=axes.transAxes, va="top", fontsize=14)
    axes.legend(loc="upper right")
