"""Weights that bring the shower's hardest radiation off a coloured pair down to that of matched jets."""

import numpy as np

from testbeam.events.schema import Floats, Mask

# The shower agrees with MadGraph's matched jets while the pair's pT is below the particles' mass. Above, it
# is too hard, by a factor of two at this many times the mass (stops of 500 GeV; validation/radiation.py).
_HALVED_AT = 1.8
_STEEPNESS = 4


def with_matched_tail(weight: Floats, pair_pt: Floats, strong: Mask, mass_gev: float | None) -> Floats:
    """The events' new weights, whose sum is that of the old ones. Without a mass they stay as they are."""
    if not mass_gev:
        return weight
    damped = weight / (1 + strong * (pair_pt / (_HALVED_AT * mass_gev)) ** _STEEPNESS)
    scaled: Floats = damped * (np.abs(weight).sum() / np.abs(damped).sum())
    return scaled
