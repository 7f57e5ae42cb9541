"""The cross section as MadGraph's Pythia interface writes it: summed from event to event, before matching."""

from typing import Any

import numpy as np


def steps_of(xsecs: Any, is_start: bool) -> Any:
    """What each event adds to the sum: NaN where that is unknown, and 0 throughout if it is no sum.

    Args:
        xsecs: The cross sections of consecutive events.
        is_start: Whether the first of them is the file's first.

    >>> steps_of(np.array([1.0, 2.0, 3.0, 1.0]), True).tolist()
    [1.0, 1.0, 1.0, nan]
    """
    steps = np.diff(xsecs, prepend=0.0 if is_start else np.nan)
    if not steps[1:].any():
        return np.zeros(len(xsecs))
    # A run on several cores joins its files, and each starts its sum anew.
    return np.where(steps < -np.abs(xsecs), np.nan, steps)


def is_summed(weights: Any, steps: Any) -> bool:
    """Whether the steps are these weights in some unit, wherever the event has a weight."""
    rows = np.isfinite(steps) & (weights != 0)
    if not (weights[rows].sum() and steps[rows].sum()):
        return False
    return bool(np.allclose(weights[rows] / weights[rows].sum(), steps[rows] / steps[rows].sum(), 1e-3, 0))


def vetoed_and_summed(weights: Any, steps: Any) -> tuple[float, float]:
    """What events of weight 0 add to the sum, and what all add. Matching leaves vetoed events so."""
    return float(np.nansum(steps[weights == 0])), float(np.nansum(steps))
