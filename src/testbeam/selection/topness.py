"""Modified topness (arXiv:1706.04402, Equation 1), for many events at once.

S asks how well the event fits tt → 2ℓ with one lepton lost. Each of its two terms is least, over the
longitudinal momentum that only it holds, where the invariant mass is nearest its target. That mass can
take any value from the transverse mass upwards, so the term is the excess of MT² over the target, squared.
What remains is a convex function of the lost W's pT, which the ellipsoid method is sure to minimise.
"""

import awkward as ak
import numpy as np

from testbeam.events.schema import Floats
from testbeam.selection.columns import flat

# The masses are those of CMS's implementation; the resolutions are the paper's.
W_MASS, TOP_MASS = 81.0, 172.0
W_RESOLUTION, TOP_RESOLUTION = 5.0, 15.0
LARGEST_W_PT = 3000.0
LEAST_TOPNESS = -20.0  # stands for an exact solution, where ln S is −∞
_STEPS = 110  # each leaves 77% of the area: from a radius of 3 TeV to about 2 MeV
_STEPS_BETWEEN_CHECKS = 6
_TOLERANCE = 1e-4  # of S, and so the error of its logarithm


def modified_topness(lepton: ak.Array, jets: ak.Array, ptmiss: ak.Array) -> Floats:
    """ln(min S), also minimised over each event's candidate b `jets`. NaN without a lepton or a jet.

    Args:
        lepton: One for each event.
        jets: The candidates, a list for each event.
        ptmiss: The missing momentum.

    Returns:
        A number for each event.

    Examples:
        >>> import vector
        >>> one = {"pt": 100.0, "eta": 0.0, "phi": 0.0, "mass": 0.0}
        >>> ptmiss = vector.Array([{"pt": 600.0, "phi": np.pi}])
        >>> bool(modified_topness(vector.Array([one]), vector.Array([[one]]), ptmiss)[0] > 10)
        True
    """
    event = np.repeat(np.arange(len(jets)), ak.to_numpy(ak.num(jets)))
    candidates = ak.flatten(jets)
    least = _least_s(
        np.array([flat(lepton.px), flat(lepton.py)])[:, event],
        np.array([flat(candidates.px), flat(candidates.py)]),
        flat(candidates.mass),
        np.array([flat(ptmiss.px), flat(ptmiss.py)])[:, event],
    )
    best = np.full(len(jets), np.nan)
    np.fmin.at(best, event, least)
    topness: Floats = np.log(np.maximum(best, np.exp(LEAST_TOPNESS)))
    return topness


def _least_s(lepton: Floats, jet: Floats, jet_mass: Floats, ptmiss: Floats) -> Floats:
    w = np.zeros_like(jet)
    # The ellipse is w + axes · (unit disc). Keeping its axes, not their square, keeps it positive.
    axes = LARGEST_W_PT * np.eye(2)[:, :, None] * np.ones(len(jet_mass))
    best, rows = np.where(np.isnan(lepton[0]), np.nan, np.inf), np.arange(len(jet_mass))
    bound = np.zeros(len(rows))  # no S is lower
    for step_number in range(_STEPS):
        if step_number % _STEPS_BETWEEN_CHECKS == 0:
            is_open = best[rows] * (1 - _TOLERANCE) > bound
            # Unlike a mask, `compress` keeps each component in one piece, which sums faster.
            rows, bound, w, axes, lepton, jet, jet_mass, ptmiss = (
                each.compress(is_open, axis=-1)
                for each in (rows, bound, w, axes, lepton, jet, jet_mass, ptmiss)
            )
            if not len(rows):
                break
        w_term, w_slope = _excess(lepton, 0.0, ptmiss - w, 0.0, W_MASS, W_RESOLUTION)
        top_term, top_slope = _excess(jet, jet_mass, w, W_MASS, TOP_MASS, TOP_RESOLUTION)
        allowed = w[0] ** 2 + w[1] ** 2 <= LARGEST_W_PT**2
        s = w_term**2 + top_term**2
        best[rows] = np.minimum(best[rows], np.where(allowed, s, np.inf))
        uphill = np.where(allowed, top_term * top_slope - w_term * w_slope, w)

        direction = (axes * uphill[:, None]).sum(axis=0)
        reach = np.sqrt(direction[0] ** 2 + direction[1] ** 2)
        bound = np.maximum(bound, allowed * (s - 2 * reach))  # S lies above its tangent plane
        direction /= np.maximum(reach, 1e-150)
        step = (axes * direction).sum(axis=1)
        w = w - step / 3
        axes = 2 / np.sqrt(3) * axes + (2 / 3 - 2 / np.sqrt(3)) * step[:, None] * direction
    return best


def _excess(
    seen: Floats, seen_mass: Floats | float, lost: Floats, lost_mass: float, target: float, resolution: float
) -> tuple[Floats, Floats]:
    """max(MT² − target², 0) / resolution², and the gradient of MT² / resolution² in the lost pT."""
    seen_et = np.sqrt(seen[0] ** 2 + seen[1] ** 2 + seen_mass**2)
    lost_et = np.sqrt(lost[0] ** 2 + lost[1] ** 2 + (lost_mass**2 + 1e-24))
    mt_squared = seen_mass**2 + lost_mass**2 + 2 * (seen_et * lost_et - (seen * lost).sum(axis=0))
    slope = 2 * (seen_et / lost_et * lost - seen)
    return np.maximum(mt_squared - target**2, 0) / resolution**2, slope / resolution**2
