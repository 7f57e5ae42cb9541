"""The exclusion plot of a scan's rows, as scan.json holds them."""

from collections.abc import Sequence
from pathlib import Path

from testbeam.recast.exclusion_plot import Row, draw_exclusion, exclusion_figure

__all__ = ["draw_exclusion", "plot_exclusion"]


def plot_exclusion(rows: Sequence[Row], path: str | Path) -> None:
    """Draw contours over a plane of masses, or limits against the mass for points on a line.

    Args:
        rows: What `scan` returned, or the content of a scan.json.
        path: The file to write, whose suffix gives its format.

    Examples:
        >>> from testbeam.recast import scan
        >>> plot_exclusion(scan("CMS-SUS-16-046", "TChiWg", ["500,1200"], "scan", events=200), "limits.png")
    """
    exclusion_figure(rows, path)
