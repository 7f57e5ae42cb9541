"""Plots of counts, bin by bin, and of the searches' sensitivities."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import gammaincinv

from testbeam.figures import plain

Row = Mapping[str, Any]

_SIGNAL, _BACKGROUND = "#e42536", "#a8c4ee"
_ONE_SIGMA_TAIL = 0.1587
_MOST_LABELS = 60


def size_for(bins: int) -> tuple[float, float]:
    return min(max(8, 3 + 0.3 * bins), 20), 8.5


def draw_counts(figure: Figure, rows: Sequence[Row], title: str) -> None:
    """Signal stacked on the background, with the data; below, each over the background."""
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    observed, background, errors, signal = (
        np.array([row[key] for row in rows], dtype=float)
        for key in ("observed", "background", "background_error", "signal")
    )
    edges, centres = np.arange(len(rows) + 1) - 0.5, np.arange(len(rows))
    low = np.where(observed > 0, gammaincinv(observed.clip(min=1e-9), _ONE_SIGMA_TAIL), 0)
    bars = np.array([(observed - low).clip(min=0), gammaincinv(observed + 1, 1 - _ONE_SIGMA_TAIL) - observed])
    band: dict[str, Any] = {
        "fill": True,
        "facecolor": "none",
        "edgecolor": "dimgrey",
        "hatch": "////",
        "linewidth": 0,
    }
    top.stairs(background, edges, fill=True, color=_BACKGROUND, label="Background")
    for axes, scale in ((top, np.ones(len(rows))), (bottom, np.where(background > 0, background, np.nan))):
        lowest = np.nan_to_num((background - errors).clip(min=0) / scale)
        axes.stairs(
            np.nan_to_num((background + errors) / scale), edges, baseline=lowest, label="Its error", **band
        )
        total = (background + signal) / scale
        axes.stairs(total, edges, baseline=None, color=_SIGNAL, linewidth=2.5, label="Background + signal")
        axes.errorbar(centres, observed / scale, bars / scale, fmt="ko", markersize=5, label="Data")
    top.stairs(signal, edges, baseline=None, color=_SIGNAL, linestyle="--", label="Signal")
    used = np.array([row["used"] for row in rows])
    if not used.all():
        top.bar(
            centres[used],
            1,
            1,
            color="gold",
            alpha=0.2,
            zorder=0,
            label="In the limit",
            transform=top.get_xaxis_transform(),
        )
    floor = min(0.3, max(0.01, background.min() / 2))
    ceiling = max((background + signal + errors).max(), observed.max(), 3)
    top.set(yscale="log", ylabel="Events", ylim=(floor, ceiling * (ceiling / floor) ** 0.35))
    top.legend(ncols=3, loc="upper right", columnspacing=1)
    top.set_title(plain(title), loc="left", fontsize="medium")
    bottom.axhline(1, color="black", linewidth=1)
    bottom.set(ylim=(0, 3.2), ylabel="Over bkg.")
    _label_bins([top, bottom], rows)


def draw_yields(figure: Figure, rows: Sequence[Row], title: str) -> None:
    """Signal events with their Monte Carlo errors."""
    axes = figure.subplots()
    signal, errors = (np.array([row[key] for row in rows]) for key in ("signal", "signal_error"))
    axes.stairs(signal, np.arange(len(rows) + 1) - 0.5, color=_SIGNAL, linewidth=2.5)
    axes.errorbar(np.arange(len(rows)), signal, errors, fmt="none", color=_SIGNAL)
    axes.set_ylabel("Signal events")
    axes.set_title(plain(title), loc="left", fontsize="medium")
    _label_bins([axes], rows)


def draw_ranking(figure: Figure, rows: Sequence[Row], title: str) -> None:
    """Each search's observed and expected r, the most sensitive on top."""
    axes, rows = figure.subplots(), [row for row in rows[::-1] if row["r"]]
    names = [plain(row["id"]) for row in rows]
    axes.plot(
        [row["r_expected"] for row in rows],
        names,
        "o",
        color=_SIGNAL,
        fillstyle="none",
        markersize=11,
        label="Expected",
    )
    axes.plot([row["r"] for row in rows], names, "ko", label="Observed")
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlabel="r = theory / limit")
    axes.tick_params(axis="y", which="minor", left=False, right=False)
    axes.set_title(plain(title), loc="left", fontsize="medium")
    axes.legend()


def _label_bins(panels: Sequence[Axes], rows: Sequence[Row]) -> None:
    sizes = [len(list(group)) for _, group in groupby(rows, key=lambda row: row["region"])]
    for axes in panels:
        axes.tick_params(axis="x", which="minor", bottom=False, top=False)
        for end in np.cumsum(sizes)[:-1] if max(sizes) > 1 else ():
            axes.axvline(end - 0.5, color="grey", linewidth=0.8, linestyle=":")
    names = [row["region"] if row["bin"] == "all" else f"{row['region']}: {row['bin']}" for row in rows]
    step = -(-len(rows) // _MOST_LABELS)
    panels[-1].set_xticks(range(0, len(rows), step), map(plain, names[::step]), rotation=90, fontsize=10)
    panels[-1].set_xlim(-0.5, len(rows) - 0.5)
