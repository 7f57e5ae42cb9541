"""Which two of three leptons come from a Z boson, and which from a W."""

import awkward as ak
import numpy as np

from testbeam.events.schema import Floats
from testbeam.selection.kinematics import transverse_mass
from testbeam.selection.leading import leading, missing_momentum, padded


def three_lepton_pairing(leptons: ak.Array, ptmiss: ak.Array) -> tuple[Floats, Floats]:
    """Of the pairs with one flavour and opposite charges, take the one whose third lepton has the least MT.

    Args:
        leptons: Each event's leptons, of which the first three count.
        ptmiss: The missing momentum.

    Returns:
        That pair's mass and that MT. Both are NaN without three leptons or without such a pair.

    Examples:
        >>> import vector
        >>> one = {"pt": 45.0, "eta": 0.0, "mass": 0.0}
        >>> three = [one | {"phi": phi, "pdg_id": code} for phi, code in ((0, 13), (np.pi, -13), (0, 11))]
        >>> found = three_lepton_pairing(vector.Array([three]), vector.Array([{"pt": 80.0, "phi": np.pi}]))
        >>> [round(each.item()) for each in found]
        [90, 120]
    """
    three, codes = leading(leptons, 3), padded(leptons.pdg_id, 3)
    one, other = [1, 0, 0], [2, 2, 1]
    is_pair = (codes[:, one] == -codes[:, other]) & codes.all(axis=1, keepdims=True)
    masses = np.where(is_pair, (three[:, one] + three[:, other]).mass, np.nan)
    mt = np.where(is_pair, transverse_mass(three, missing_momentum(ptmiss)[:, None]), np.nan)
    best = np.arange(len(mt)), np.where(is_pair, mt, np.inf).argmin(axis=1)
    return masses[best], mt[best]
