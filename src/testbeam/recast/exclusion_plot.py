"""The exclusion plot of a scan."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation
from numpy.typing import NDArray

from testbeam.figures import drawn, plain
from testbeam.models.sparticles import particle_name

Row = Mapping[str, Any]
Floats = NDArray[np.float64]

_LIMIT_LABEL = "95% CL upper limit on the cross section [pb]"
# A point where no event passes is drawn as if its limit were this many times the theory.
_NO_SENSITIVITY = 100.0
_COLOURS = ("#3f90da", "#ffa90e", "#832db6", "#92dadd", "#a96b59", "#b9ac70", "#e76300", "#717581", "#bd1f01")
_MARKERS = "soD^vP<>"


def exclusion_figure(rows: Sequence[Row], path: Path | str | None) -> Figure:
    def draw(figure: Figure) -> None:
        axes = draw_exclusion(figure, rows)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, columnspacing=1)

    return drawn(draw, path, (8.5, 8))


def draw_exclusion(figure: Figure, rows: Sequence[Row]) -> Axes:
    """Against the first two masses that vary. Where points share a place, the least excluded is drawn."""
    axes, names = figure.subplots(), list(rows[0]["masses"])
    masses = np.array([list(row["masses"].values()) for row in rows], dtype=float)
    varying = np.flatnonzero(np.ptp(masses, axis=0)).tolist() or [0]
    apart = [
        each for each in varying if np.linalg.matrix_rank((masses - masses[0])[:, [varying[0], each]]) == 2
    ]
    shown = [varying[0], *apart[:1]]
    order = np.argsort(-np.nan_to_num(_ratios(rows)[0], nan=np.inf), kind="stable")
    places, first = np.unique(masses[order][:, shown], axis=0, return_index=True)
    rows = [rows[index] for index in order[first]]
    if len(shown) == 2:
        _draw_plane(figure, axes, places, rows)
        axes.set_ylabel(_label(names[shown[1]]))
    else:
        _draw_line(axes, places[:, 0], rows)
    axes.set_xlabel(_label(names[shown[0]]))
    models = {row["point"].partition("_")[0] for row in rows}
    searches = f"the best of {len(rows[0]['searches'])} searches" if "searches" in rows[0] else None
    title = (
        f"{models.pop() if len(models) == 1 else 'Spectra'}, {searches or 'recast of ' + rows[0]['analysis']}"
    )
    axes.set_title(plain(title), loc="left", fontsize="medium")
    return axes


def _label(name: str) -> str:
    return f"{plain(particle_name(int(name)) if name.isdecimal() else name)} mass [GeV]"


def _limits(rows: Sequence[Row]) -> tuple[Floats, Floats, Floats]:
    """The theory, the observed limit, and the five expected ones. NaN where no event passed."""
    theory, observed = (
        np.array([row[key] for row in rows], dtype=float) for key in ("theory_pb", "observed_pb")
    )
    return theory, observed, np.array([row["expected_band_pb"] or [np.nan] * 5 for row in rows]).T


def _ratios(rows: Sequence[Row]) -> tuple[Floats, Floats]:
    """The limits over the theory, weakened by the doubts, so that they cross 1 where the verdict changes."""
    theory, observed, band = _limits(rows)
    scale = np.array([row.get("r_needed", 1) for row in rows]) / theory
    return observed * scale, band * scale


def _mark_best_searches(axes: Axes, places: Floats, rows: Sequence[Row], size: float) -> None:
    best = [row["best"] for row in rows]
    names = [name for name, _ in Counter(filter(None, best)).most_common()]
    for name, colour, marker in zip(names, cycle(_COLOURS), cycle(_MARKERS), strict=False):
        x, y = places[[each == name for each in best]].T
        axes.scatter(
            x, y, s=size, color=colour, marker=marker, label=plain(name), zorder=1.5 if size > 100 else 3
        )


def _draw_plane(figure: Figure, axes: Axes, masses: Floats, rows: Sequence[Row]) -> None:
    observed = _limits(rows)[1]
    found = np.isfinite(observed)
    if "searches" in rows[0]:
        _mark_best_searches(axes, masses, rows, 150)
    elif found.any():
        scale = LogNorm(observed[found].min() / 1.01, observed[found].max() * 1.01)
        squares = axes.scatter(
            masses[found, 0], masses[found, 1], c=observed[found], norm=scale, marker="s", s=150, alpha=0.8
        )
        figure.colorbar(squares, label=_LIMIT_LABEL)
    if not found.all():
        axes.scatter(*masses[~found].T, marker="x", color="grey", label="No event passes")
    unsure = np.array([row.get("verdict") == "inconclusive" for row in rows])
    if unsure.any():
        axes.scatter(
            masses[unsure, 0],
            masses[unsure, 1],
            marker="$?$",
            color="black",
            s=70,
            label="Inconclusive",
            zorder=3,
        )
    mesh, (observed, band) = Triangulation(*masses.T), _ratios(rows)
    for label, limits, style in (
        ("Observed", [observed], {"color": "black", "linewidth": 2.5, "linestyle": "-"}),
        ("Expected", [band[2]], {"color": "red", "linewidth": 2.5, "linestyle": "--"}),
        ("Expected ± 1σ", [band[1], band[3]], {"color": "red", "linewidth": 1, "linestyle": ":"}),
    ):
        ratios = [np.nan_to_num(limit, nan=_NO_SENSITIVITY) for limit in limits]
        crossing = [ratio for ratio in ratios if ratio.min() < 1 < ratio.max()]
        for ratio in crossing:
            axes.tricontour(mesh, np.log(ratio), [0], **{f"{key}s": [value] for key, value in style.items()})
        remark = "" if crossing else (": all excluded" if ratios[0].max() < 1 else ": none excluded")
        axes.plot([], [], label=label + remark, **style)  # type: ignore[arg-type]
    low, high = masses.min(axis=0), masses.max(axis=0)
    margin = 0.05 * (high - low)
    axes.set(xlim=(low[0] - margin[0], high[0] + margin[0]), ylim=(low[1] - margin[1], high[1] + margin[1]))


def _draw_line(axes: Axes, masses: Floats, rows: Sequence[Row]) -> None:
    theory, observed, band = _limits(rows)
    axes.fill_between(masses, band[0], band[4], color="#F5BB54", label="Expected ± 2σ")
    axes.fill_between(masses, band[1], band[3], color="#607641", label="Expected ± 1σ")
    axes.plot(masses, band[2], "k--", marker="_", label="Expected")
    axes.plot(masses, observed, "k-o", label="Observed")
    axes.plot(masses, theory, "r-", marker="_", label="Theory")
    if any(row.get("r_needed", 1) > 1 for row in rows):
        axes.plot(masses, _ratios(rows)[0] * theory, "k:", marker="_", label="Observed, at its weakest")
    if "searches" in rows[0]:
        _mark_best_searches(axes, np.column_stack([masses, observed]), rows, 90)
    axes.set(yscale="log", ylabel=_LIMIT_LABEL)
