import awkward as ak
import numpy as np
import pytest

from testbeam.errors import UserError
from testbeam.events.schema import Events, Sample, collection, transverse_vectors
from testbeam.recast.tally import tally_sample
from testbeam.selection import (
    Analysis,
    Cutflow,
    Region,
    aplanarity,
    mct,
    mt2,
    nth,
    recluster,
    remove_overlap,
    same_flavour_pairs,
)


def objects(*rows, fields=()):
    """One event's, as (pT, eta, phi, further fields), followed by an empty event."""
    names = ("pt", "eta", "phi", *fields)
    columns = dict(zip(names, np.array(rows, float).reshape(-1, len(names)).T.copy(), strict=True))
    return collection(2, np.zeros(len(rows), int), **columns)


def test_overlap_removal_drops_an_electrons_jet_and_then_leptons_beside_jets():
    jets = objects((90, 0, 0, 0), (80, 1, 1, 1), (70, -1, 2, 0), fields=["tag"])
    leptons = objects(
        (60, 0.1, 0, 11), (50, 1.1, 1, -11), (40, -0.7, 2, 11), (200, -1.3, 2, 13), fields=["pdg_id"]
    )
    left, kept = remove_overlap(jets, leptons, muon_outer=lambda pt: 0.04 + 10 / pt, keep=jets.tag > 0)
    assert (left.pt.tolist(), kept.pt.tolist()) == ([[80, 70], []], [[200, 60], []])
    left, kept = remove_overlap(jets, leptons)
    assert (left.pt.tolist(), kept.pt.tolist()) == ([[70], []], [[60, 50], []])


def test_aplanarity_is_a_half_for_a_sphere_and_zero_for_a_plane():
    along_z = np.arcsinh(1e4)
    sphere = objects((100, 0, 0), (100, 0, np.pi / 2), (0.01, along_z, 0))
    assert aplanarity(sphere) == pytest.approx([0.5, 0], abs=1e-3)
    assert aplanarity(objects((100, 0, 0), (70, 0, 2), (30, 0, -1))) == pytest.approx([0, 0])


def test_same_flavour_pairs_come_nearest_to_a_mass_first():
    leptons = objects(
        (100, 0, 0, 11), (50, 0, np.pi, -11), (20, 0, np.pi, -11), (10, 0, 1, 13), fields=["pdg_id"]
    )
    pairs = same_flavour_pairs(leptons, nearest_to=91)
    assert pairs.mass[0].tolist() == pytest.approx([2 * np.sqrt(2000), 2 * np.sqrt(5000)])
    assert (pairs.second_index.tolist(), nth(pairs, 0).second.pt.tolist()) == ([[2, 1], []], [20, None])


def test_mct_of_massless_objects_and_mt2_with_masses():
    pair = objects((100, 1, 0), (50, -1, 1))
    first, second = nth(pair, 0), nth(pair, 1)
    assert mct(first, second) == pytest.approx([np.sqrt(2 * 5000 * (1 + np.cos(1))), np.nan], nan_ok=True)
    total = first + second
    ptmiss = transverse_vectors(np.array([total.pt[0], 1]), np.array([total.phi[0] + np.pi, 0]))
    # Without recoil, MT2 for a mass m is (MT2₀ + sqrt(MT2₀² + 4 m²)) / 2 (Cho et al., arXiv:0711.4526).
    massless = mt2(first, second, ptmiss)[0]
    assert mt2(first, second, ptmiss, (70, 70))[0] == pytest.approx((massless + np.hypot(massless, 140)) / 2)


def test_reclustering_joins_near_jets_and_trims_soft_ones():
    jets = objects((300, 0, 0), (200, 0, 0.6), (20, 0.5, 0.2), (100, 0, 3))
    large = recluster(jets, 1.0, trim=0.05)
    assert ak.num(large).tolist() == [2, 0]
    assert large.mass[0].tolist() == pytest.approx([2 * np.sqrt(300 * 200) * np.sin(0.3), 0], abs=1e-3)
    assert recluster(jets, 1.0).mass[0, 0] > large.mass[0, 0] + 5
    assert ak.num(recluster(objects(), 1.0)).tolist() == [0, 0]


def filled(regions, end, **view):
    events = Events(np.ones(5), x=np.array([5.0, 15, 25, 35, np.nan]), y=np.array([1.0, 1, 1, 0, 1]))

    def select(events):
        return {
            "SR": end(Cutflow(events, {"x": events.x, "y": events.y}).above("x", 10).above("y", 0), events)
        }

    analysis = Analysis(id="a", luminosity_fb=1, regions=regions, select=select)
    analysis = analysis.with_view("sr", **view) if view else analysis
    return tally_sample(analysis, Sample.whole(events)).regions[analysis.regions[-1].name].bins[0].tolist()


def test_a_region_is_a_count_a_histogram_or_named_bins():
    assert filled([Region("SR")], lambda flow, _: flow.count()) == [2]
    assert filled([Region("SR", "x", [0, 12])], lambda flow, _: flow.fill("x")) == [0, 2]
    assert filled([Region("SR", "x", [0, 12], upper=25)], lambda flow, _: flow.fill("x")) == [0, 1]
    named = [Region("SR", bins=["high", "none"])]
    assert filled(named, lambda flow, events: flow.sort({"high": events.x > 20, "none": events.x < 0})) == [
        1,
        0,
    ]
    with pytest.raises(UserError, match="'high' and 'none' share an event"):
        filled(named, lambda flow, events: flow.sort({"high": events.x > 20, "none": events.x > 0}))
    with pytest.raises(UserError, match="in their order"):
        filled(named, lambda flow, events: flow.sort({"none": events.x < 0, "high": events.x > 20}))


@pytest.mark.parametrize(
    ("without", "expected"), [(None, [1, 1, 1]), ([], [0, 1, 1]), (["x", "y"], [1, 1, 2]), (["y"], [0, 1, 2])]
)
def test_a_view_leaves_out_the_cuts_on_its_variable(without, expected):
    view = {"variable": "x", "edges": [0, 10, 20], "without": without}
    assert filled([Region("SR")], lambda flow, _: flow.count(), **view) == expected


def test_a_view_of_an_unknown_variable_or_cut_is_refused():
    with pytest.raises(UserError, match=r"no variable 'z'\. There are: x, y"):
        filled([Region("SR")], lambda flow, _: flow.count(), variable="z", edges=[0])
    with pytest.raises(UserError, match="nor a cut on it"):
        filled([Region("SR")], lambda flow, _: flow.count(), variable="x", edges=[0], without=["X"])
