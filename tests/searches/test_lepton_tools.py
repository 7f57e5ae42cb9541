"""The lepton variables that several searches share."""

import numpy as np
import pytest

from testbeam.events.schema import collection, transverse_vectors
from testbeam.selection import MultiIsolation, least_track_mt2, multi_isolated


def objects(count, rows, **columns):
    event, pt, eta, phi = np.array(rows, float).reshape(-1, 4).T
    extra = {name: np.full(len(pt), value) for name, value in columns.items()}
    return collection(count, event.astype(int), pt=pt, eta=eta, phi=phi, **extra)


@pytest.mark.parametrize(
    ("jets", "pdg_id", "mini_isolation", "kept"),
    [
        ([], 13, 0.15, 1),
        ([], 11, 0.15, 0),
        ([(0, 35, 0, 0)], 13, 0, 1),
        ([(0, 60, 0, 0.05)], 13, 0, 0),
        ([(0, 60, 0, 0.2)], 13, 0, 1),
        ([(0, 60, 0, 0.05), (0, 200, 0, -0.39)], 13, 0, 0),
    ],
)
def test_multi_isolation(jets, pdg_id, mini_isolation, kept):
    leptons = objects(1, [(0, 30, 0, 0)], pdg_id=pdg_id, mini_isolation=mini_isolation)
    limits = MultiIsolation(0.12, 0.8, 7.2), MultiIsolation(0.16, 0.76, 7.2)
    assert len(multi_isolated(leptons, objects(1, jets), *limits)[0]) == kept


def test_mt2_with_tracks_is_the_least_and_needs_both():
    leptons = objects(3, [(0, 50, 0, 2 * np.pi / 3), (1, 50, 0, 2)])
    tracks = objects(3, [(0, 200, 1, 3), (0, 50, 1, -2 * np.pi / 3), (2, 50, 0, 1)])
    least = least_track_mt2(leptons, tracks, transverse_vectors(np.full(3, 50.0), np.zeros(3)))
    # Where pTmiss balances the pair, MT2² = 2 pT pT (1 + cos Δφ).
    assert least == pytest.approx([50, np.inf, np.inf], rel=1e-3)
