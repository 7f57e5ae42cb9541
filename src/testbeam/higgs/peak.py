"""Count the excess in a window of mass that was fixed beforehand, and fit the peak's position."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from testbeam import __version__
from testbeam.errors import UserError
from testbeam.files import write_json
from testbeam.higgs.lineshape import PeakFit, fit_peak
from testbeam.higgs.masses import Candidates, read_candidates
from testbeam.higgs.published import SEARCHES
from testbeam.higgs.sidebands import Interval, Sidebands, fit_sidebands
from testbeam.metrics.ams import Floats
from testbeam.metrics.significance import counting_significance

FORMAT_VERSION = 1
_POOR_FIT = 0.01


@dataclass(frozen=True)
class _Search:
    name: str
    window: Interval
    mass_range: Interval
    natural_width: float


def find_peak(
    files: Sequence[Path],
    output_dir: Path | None = None,
    *,
    search: str | None = None,
    window: Interval | None = None,
    mass_range: Interval | None = None,
) -> dict[str, Any]:
    """Measure a peak in the invariant mass over a background from its sidebands.

    Args:
        files: CSV files of one final state, as CMS's open data has them.
        output_dir: Where to write `peak.json` and `peak.png`, if anywhere.
        search: "higgs" or "z". By default "z" for two leptons.
        window: The signal window in GeV.
        mass_range: The outer ends of the sidebands in GeV.

    Returns:
        What `peak.json` holds.

    Examples:
        >>> masses = [*np.linspace(110, 160, 200), *np.linspace(124, 126, 50)]
        >>> np.savetxt("masses.csv", masses, header="M", comments="")
        >>> round(find_peak([Path("masses.csv")])["peak_mass"])
        125
    """
    candidates = read_candidates([Path(file) for file in files])
    masses = candidates.masses
    plan = _plan(search or _default_search(candidates), window, mass_range)
    try:
        sidebands = fit_sidebands(masses, plan.window, plan.mass_range)
    except UserError as error:
        raise UserError(f"{', '.join(map(str, files))}: {error}") from None
    observed = int(np.sum((masses >= plan.window[0]) & (masses < plan.window[1])))
    has_excess = observed > sidebands.background
    fit = fit_peak(masses, plan.window, sidebands, plan.natural_width) if has_excess else None
    result = _result(candidates, plan, sidebands, observed, fit)
    result["curves"] = _curves(masses, plan, sidebands, fit)
    if output_dir is not None:
        from testbeam.higgs.plots import plot_peak

        plot_peak(result, Path(output_dir, "peak.png"))
        write_json(Path(output_dir, "peak.json"), result)
    return result


def _default_search(candidates: Candidates) -> str:
    """Decided by the particles and the range that the files cover, never by where they show an excess."""
    lowest, highest = candidates.masses[[0, -1]]
    covers_z_alone = lowest < SEARCHES["z"]["window"][0] and highest < SEARCHES["higgs"]["window"][1]
    return "z" if candidates.final_state == "dilepton" or covers_z_alone else "higgs"


def _plan(name: str, window: Interval | None, mass_range: Interval | None) -> _Search:
    if name not in SEARCHES:
        raise UserError(f"There is no search named {name!r}. Choose {' or '.join(SEARCHES)}.")
    known = SEARCHES[name]
    low, high = window or known["window"]
    overlaps = low < known["window"][1] and high > known["window"][0]
    if overlaps and known["range"][0] < low and high < known["range"][1]:
        default_range, natural_width = known["range"], known["natural_width"]
    else:
        name, natural_width = "custom", 0.0
        default_range = (max(low - 2 * (high - low), 0.0), high + 2 * (high - low))
    start, end = mass_range or default_range
    if not 0 <= start < low < high < end < math.inf:
        raise UserError(
            f"The window ({low:g} to {high:g} GeV) must lie inside the range ({start:g} to {end:g} GeV), "
            "each from low to high, with room for a sideband on either side. Change --window or --range."
        )
    return _Search(name, (low, high), (start, end), natural_width)


def _result(
    candidates: Candidates, plan: _Search, sidebands: Sidebands, observed: int, fit: PeakFit | None
) -> dict[str, Any]:
    p_value, significance = counting_significance(observed, sidebands.background, sidebands.background_error)
    notes = []
    if sidebands.goodness_of_fit < _POOR_FIT:
        notes.append(
            "An exponential describes the sidebands poorly. They may hold the peak's tails or another "
            "structure, so the background and the significance are rough."
        )
    if fit and fit.position_error is None:
        notes.append("The fit does not bound the peak's position inside the window.")
    return {
        "kind": "higgs_peak",
        "format_version": FORMAT_VERSION,
        "testbeam_version": __version__,
        "files": candidates.files,
        "final_state": candidates.final_state,
        "events": len(candidates.masses),
        "search": plan.name,
        "window": list(plan.window),
        "sidebands": [list(sidebands.lower), list(sidebands.upper)],
        "sideband_events": list(sidebands.counts),
        "sideband_slope": sidebands.slope,
        "sideband_goodness_of_fit": sidebands.goodness_of_fit,
        "observed": observed,
        "background": sidebands.background,
        "background_error": sidebands.background_error,
        "excess": observed - sidebands.background,
        "excess_error": math.sqrt(observed + sidebands.background_error**2),
        "p_value": p_value,
        "significance": significance,
        "peak_mass": fit and fit.position,
        "peak_mass_error": fit and fit.position_error,
        "resolution": fit and fit.resolution,
        "notes": notes,
    }


def _curves(masses: Floats, plan: _Search, sidebands: Sidebands, fit: PeakFit | None) -> dict[str, Any]:
    """What the plot shows, in events per bin, so that it can be drawn again from the stored result."""
    (low, high), (start, end) = plan.window, plan.mass_range
    step = max((high - low) / (20 if sum(sidebands.counts) > 500 else 4), (end - start) / 200)
    # Whole bins only: a bin that the range cuts through would look like a dip.
    edges = low + step * np.arange(-math.floor((low - start) / step), math.floor((end - low) / step) + 1)
    grid = np.linspace(sidebands.lower[0], sidebands.upper[1], 240)
    return {
        "edges": edges.tolist(),
        "counts": np.histogram(masses, edges)[0].tolist(),
        "masses": grid.tolist(),
        "background": sidebands.expected(grid - step / 2, grid + step / 2).tolist(),
        "fit": fit and (step * np.interp(grid, fit.masses, fit.events_per_gev)).tolist(),
    }
