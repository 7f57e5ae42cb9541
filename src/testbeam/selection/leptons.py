"""Leptons beside other objects: isolation from the nearest jet, and MT2 with a track."""

from typing import NamedTuple

import awkward as ak
import numpy as np

from testbeam.events.cones import Neighbourhood
from testbeam.events.schema import Floats
from testbeam.selection.columns import rows_of
from testbeam.selection.kinematics import mt2


class MultiIsolation(NamedTuple):
    most_mini_isolation: float
    least_pt_ratio: float
    least_relative_pt: float


def multi_isolated(
    leptons: ak.Array, jets: ak.Array, electron: MultiIsolation, muon: MultiIsolation
) -> ak.Array:
    """The leptons that are mini-isolated, and either make up most of their jet or lie well off its axis.

    This is the isolation of arXiv:1605.03171. The jets must hold their leptons.

    Args:
        leptons: With `mini_isolation` and `pdg_id`.
        jets: All jets, before any is removed for overlap.
        electron: The electrons' limits on the mini-isolation, on pT over that of the nearest jet within 0.4,
            and on the momentum across the rest of that jet, in GeV.
        muon: The same for muons.

    Returns:
        Those of `leptons` that pass.

    Examples:
        >>> import vector
        >>> one = {"pt": 30.0, "eta": 0.0, "phi": 0.0, "mass": 0.0}
        >>> muons = vector.Array([[one | {"pdg_id": 13, "mini_isolation": 0.0}]] * 2)
        >>> jets, limits = vector.Array([[one], [one | {"pt": 90.0}]]), (0.16, 0.76, 7.2)
        >>> multi_isolated(muons, jets, limits, limits).pt.tolist()
        [[30.0], []]
    """
    own, others, rows = rows_of(leptons), rows_of(jets), ak.flatten(leptons)
    near = Neighbourhood(others).within(own, 0.4)
    lepton, jet = own[near.centre], others[near.particle]
    momentum = np.array(lepton.momenta()[:3])
    rest = np.array(jet.momenta()[:3]) - momentum
    across = np.linalg.norm(np.cross(momentum, rest, axis=0), axis=0)
    ratio, relative_pt = np.ones(len(own)), np.zeros(len(own))
    # Of several jets the nearest is written last, and stays.
    order = np.argsort(np.cos(lepton.phi - jet.phi) - np.cosh(lepton.eta - jet.eta))
    ratio[near.centre[order]] = (lepton.pt / jet.pt)[order]
    relative_pt[near.centre[order]] = (across / np.maximum(np.linalg.norm(rest, axis=0), 1e-9))[order]

    is_muon = np.abs(ak.to_numpy(rows.pdg_id)) == 13
    most, least_ratio, least_relative_pt = np.where(is_muon[:, None], muon, electron).T
    is_clear = (ratio > least_ratio) | (relative_pt > least_relative_pt)
    return leptons[ak.unflatten((ak.to_numpy(rows.mini_isolation) < most) & is_clear, ak.num(leptons))]


def least_track_mt2(leptons: ak.Array, tracks: ak.Array, ptmiss: ak.Array) -> Floats:
    """Each event's least MT2 of its only lepton and one of the tracks, or infinity without such a pair.

    It lies below the W boson's mass where the track comes from a second W boson.

    Args:
        leptons: A list for each event.
        tracks: A list for each event.
        ptmiss: The missing momentum.

    Returns:
        GeV for each event.

    Examples:
        >>> import vector
        >>> one = {"pt": 100.0, "eta": 0.0, "mass": 0.0}
        >>> leptons, tracks = (vector.Array([[one | {"phi": phi}]]) for phi in (np.pi / 3, -np.pi / 3))
        >>> round(least_track_mt2(leptons, tracks, vector.Array([{"pt": 100.0, "phi": np.pi}])).item())
        100
    """
    event = np.repeat(np.arange(len(tracks)), ak.to_numpy(ak.num(tracks)))
    has_lepton = ak.to_numpy(ak.num(leptons))[event] == 1
    event, least = event[has_lepton], np.full(len(tracks), np.inf)
    if len(event):
        np.minimum.at(least, event, mt2(leptons[event][:, 0], ak.flatten(tracks)[has_lepton], ptmiss[event]))
    return least
