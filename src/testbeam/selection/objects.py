"""New lists of objects from old ones: overlap removal, pairs, and reclustered jets."""

from collections.abc import Callable
from typing import Literal

import awkward as ak
import numpy as np

from testbeam.events.clustering import Jets, trimmed, with_members
from testbeam.events.cones import Neighbourhood
from testbeam.events.schema import Floats, collection
from testbeam.selection.columns import rows_of

Radius = float | Callable[[Floats], Floats]


def apart_from(objects: ak.Array, others: ak.Array, radius: Radius) -> ak.Array:
    """The objects with none of their event's `others` within ΔR < `radius`, or `radius` of their own pT.

    Args:
        objects: A list for each event.
        others: A list for each event.
        radius: A number, or a function of pT.

    Returns:
        Those of `objects` that are left.

    Examples:
        >>> import vector
        >>> jets = vector.Array([[{"pt": 90.0, "eta": 0.0, "phi": phi, "mass": 0.0} for phi in (0.0, 0.6)]])
        >>> photons = vector.Array([[{"pt": 50.0, "eta": 0.1, "phi": 0.0, "mass": 0.0}]])
        >>> apart_from(jets, photons, 0.4).phi.tolist()
        [[0.6]]
    """
    return objects[_is_apart(objects, others, radius)]


def _is_apart(objects: ak.Array, others: ak.Array, radius: Radius) -> ak.Array:
    own = rows_of(objects)
    near = Neighbourhood(rows_of(others)).within(own, radius(own.pt) if callable(radius) else radius)
    is_alone = np.bincount(near.centre, minlength=len(own)) == 0
    return ak.unflatten(is_alone, np.bincount(own.event, minlength=len(objects)))


def remove_overlap(
    jets: ak.Array,
    leptons: ak.Array,
    inner: float = 0.2,
    outer: Radius = 0.4,
    muon_outer: Radius | None = None,
    keep: ak.Array | None = None,
) -> tuple[ak.Array, ak.Array]:
    """The jets and leptons that are left after the usual two steps.

    First a jet within `inner` of an electron goes, unless its entry in `keep` is true (as for a b tag). Then
    a lepton within `outer` of a remaining jet goes, or a muon within `muon_outer`. These two may be
    functions of the lepton's pT.

    Args:
        jets: A list for each event.
        leptons: A list for each event, with `pdg_id`.
        inner: The ΔR of the first step.
        outer: The ΔR of the second step.
        muon_outer: The same for muons, if it differs.
        keep: For each jet, whether the first step spares it.

    Returns:
        The jets and the leptons.

    Examples:
        >>> import vector
        >>> jets = vector.Array([[{"pt": 90.0, "eta": 0.0, "phi": phi, "mass": 0.0} for phi in (0.0, 0.6)]])
        >>> leptons = vector.Array([[{"pt": 50.0, "eta": 0.1, "phi": 0.0, "mass": 0.0, "pdg_id": 11}]])
        >>> [each.phi.tolist() for each in remove_overlap(jets, leptons)]
        [[[0.6]], [[0.0]]]
    """
    stays = _is_apart(jets, leptons[abs(leptons.pdg_id) == 11], inner)
    jets = jets[stays if keep is None else stays | keep]
    rows = rows_of(leptons)
    radii = [each(rows.pt) if callable(each) else each for each in (outer, muon_outer or outer)]
    is_muon = ak.to_numpy(ak.flatten(abs(leptons.pdg_id) == 13))
    return jets, leptons[_is_apart(leptons, jets, lambda _: np.where(is_muon, radii[1], radii[0]))]


def same_flavour_pairs(leptons: ak.Array, nearest_to: float | None = None) -> ak.Array:
    """Each event's pairs of one flavour and opposite charge, with `first`, `second` and `mass`.

    `first_index` and `second_index` are their places in `leptons`. With `nearest_to`, the pairs are in the
    order of their mass's distance from it, so that `nth(pairs, 0)` is the best Z candidate.

    Args:
        leptons: A list for each event, with `pdg_id`.
        nearest_to: A mass in GeV.

    Returns:
        A list of pairs for each event.

    Examples:
        >>> import vector
        >>> muon = {"pt": 45.0, "eta": 0.0, "mass": 0.0}
        >>> muons = vector.Array([[muon | {"phi": 0.0, "pdg_id": 13}, muon | {"phi": np.pi, "pdg_id": -13}]])
        >>> round(same_flavour_pairs(muons).mass.tolist()[0][0])
        90
    """
    first, second = ak.unzip(ak.argcombinations(leptons, 2))
    is_pair = leptons.pdg_id[first] == -leptons.pdg_id[second]
    first, second = first[is_pair], second[is_pair]
    columns = {
        "first": leptons[first],
        "second": leptons[second],
        "first_index": first,
        "second_index": second,
    }
    pairs = ak.zip(columns | {"mass": (columns["first"] + columns["second"]).mass}, depth_limit=2)
    return pairs if nearest_to is None else pairs[ak.argsort(abs(pairs.mass - nearest_to))]


def recluster(
    jets: ak.Array, radius: float, trim: float = 0, algorithm: Literal["antikt", "kt", "cambridge"] = "antikt"
) -> ak.Array:
    """Large jets made of these, by falling pT. Each loses its members below `trim` times its pT.

    Args:
        jets: A list for each event.
        radius: That of the large jets.
        trim: A share of their pT.
        algorithm: How they are clustered.

    Returns:
        A list of large jets for each event.

    Examples:
        >>> import vector
        >>> jets = vector.Array([[{"pt": 90.0, "eta": 0.0, "phi": phi, "mass": 0.0} for phi in (0.0, 0.6)]])
        >>> round(recluster(jets, 1.0).mass.tolist()[0][0])
        53
    """
    small = rows_of(jets)
    large, owner = with_members(small, len(jets), Jets(radius, 0.0, algorithm, trim))
    large = trimmed(large, small, owner, trim)
    return collection(len(jets), large.event, pt=large.pt, eta=large.eta, phi=large.phi, mass=large.mass)
