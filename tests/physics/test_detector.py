import awkward as ak
import numpy as np
import pytest

from testbeam.detectors.lookup import find_detector
from testbeam.detectors.response import detect
from testbeam.detectors.working_points import b_tags, lepton_efficiencies, nested
from testbeam.errors import UserError
from testbeam.events.cones import Neighbourhood
from testbeam.events.particles import Particles, Record, read_truth
from testbeam.selection import Jets, apart_from

COPIES = 2000
CMS, ATLAS = find_detector("cms_2016"), find_detector("atlas_2016")


def detected(*entries, copies=COPIES, detector=CMS, jets=None):
    """Copies of one event, given as (PDG code, pT, eta, phi) and optionally (status, mother)."""
    rows = [(90, 0, 0, 0, -11, 0), *((*entry, 1, 0)[:6] for entry in entries)]
    pdg_id, pt, eta, phi, status, mother = np.tile(np.array(rows, dtype=float).T, copies)
    record = Record(
        weight=np.ones(copies),
        sizes=np.full(copies, len(rows)),
        pdg_id=pdg_id.astype(int),
        status=status.astype(int),
        final=status > 0,
        mother=mother.astype(int),
        px=pt * np.cos(phi),
        py=pt * np.sin(phi),
        pz=pt * np.sinh(eta),
        energy=pt * np.cosh(eta),
    )
    return detect(read_truth(record), detector, 1, jets=jets)


def share_with(objects):
    return ak.mean(ak.num(objects) > 0)


@pytest.mark.parametrize("invisible", [1000039, 1000022, -14])
def test_a_photon_recoiling_against_an_invisible_particle_gives_ptmiss_and_no_other_jet(invisible):
    events = detected((22, 200, 0.2, 0.5), (invisible, 200, -0.3, 0.5 - np.pi))
    assert ak.mean(events.ptmiss.pt) == pytest.approx(200, abs=2.5)
    assert share_with(events.photons) == pytest.approx(0.848 / 0.97, abs=0.03)
    has_photon = ak.num(events.photons) == 1
    assert share_with(apart_from(events.jets, events.photons, 0.4)[has_photon]) == 0


@pytest.mark.parametrize(
    ("code", "words"), [(1000021, "1000021 .a gluino"), (7654321, "7654321"), (21, "21")]
)
def test_an_unknown_stable_particle_is_named(code, words):
    with pytest.raises(UserError, match=words):
        detected((22, 200, 0, 0), (code, 200, 0, 3), copies=1)


@pytest.mark.parametrize("hadron", [10221, 9010221, 113])
def test_a_stray_undecayed_hadron_is_seen_but_many_are_refused(hadron):
    assert detected((hadron, 500, 0, 0), copies=1).jets.pt[0, 0] == pytest.approx(500, rel=0.2)
    with pytest.raises(UserError, match=str(hadron)):
        detected((hadron, 500, 0, 0), copies=50)


def test_events_with_nothing_visible_are_kept():
    events = detected((1000022, 50, 0, 0), copies=3)
    assert len(events) == 3
    assert ak.num(events.jets).tolist() == ak.num(events.leptons).tolist() == [0, 0, 0]


def test_photons_need_isolation_and_acceptance():
    assert share_with(detected((22, 200, 0, 0), (211, 10, 0.2, 0)).photons) == 0
    assert share_with(detected((22, 200, 0, 0), (211, 10, 0.35, 0)).photons) > 0.8
    assert share_with(detected((22, 200, 1.5, 0)).photons) == 0


def test_the_isolation_cone_of_a_lepton_shrinks_with_its_pt():
    soft = detected((13, 40, 0, 0), (211, 8, 0.15, 0)).leptons
    hard = detected((13, 300, 0, 0), (211, 8, 0.15, 0)).leptons
    assert ak.mean(soft.mini_isolation) == pytest.approx(0.2, abs=0.005)
    assert ak.max(hard.mini_isolation) == 0
    assert ak.all(soft.charge == -1)


def test_track_isolation_counts_charged_particles_only():
    tracks = detected((211, 40, 0, 3.1), (-211, 3, 0, -3.1), (111, 30, 0.1, 3.1)).tracks
    assert ak.flatten(tracks.isolation).tolist() == pytest.approx([3] * ak.count(tracks.pt))
    assert share_with(tracks) == pytest.approx(0.95, abs=0.02)


def test_mismeasured_jets_move_ptmiss_with_them():
    events = detected((211, 500, 0, 0), (1000022, 500, 0, np.pi))
    jet_pt = events.jets.pt[:, 0]
    assert ak.std(jet_pt) == pytest.approx(0.06 * 500, rel=0.06)
    assert ak.std(events.ptmiss.pt - jet_pt) == pytest.approx(20, rel=0.06)


@pytest.mark.parametrize(("hadron", "rate"), [(511, 0.65), (-5122, 0.65), (421, 0.12), (333, 0.009)])
def test_b_tags_follow_the_hadron_in_the_jet(hadron, rate):
    jets = detected((hadron, 90, 0.1, 0, -91, 0), (211, 125, 0, 0)).jets
    assert ak.mean(jets.btag_medium) == pytest.approx(rate, abs=4 * np.sqrt(rate / COPIES))


def test_hadronic_taus_are_tagged_with_their_charge():
    taus = detected((15, 100, 0, 0, -23, 0), (-211, 70, 0, 0), (16, 30, 0, 0)).taus
    assert share_with(taus) == pytest.approx(0.6, abs=0.04)
    assert ak.all(taus.charge == -1)
    assert share_with(detected((15, 100, 0, 0, -23, 0), (11, 70, 0, 0), (16, 30, 0, 0)).taus) == 0


def test_only_jets_without_a_decay_product_count_as_radiation():
    events = detected(
        (1000021, 300, 0, 0, -62, 0), (2, 300, 0, 0, -23, 1), (211, 300, 0, 0), (211, 300, 1, 3), copies=5
    )
    assert events.isr_jets.tolist() == [1] * 5
    assert events.pair_pt.tolist() == [300] * 5
    assert events.strong.all()


def test_working_points_nest_and_the_score_ranks_them():
    random = np.random.default_rng(2)
    pt, eta = random.uniform(20, 900, 5000), random.uniform(-3, 3, 5000)
    objects = Particles(np.arange(5000), random.choice([11, -13], 5000), pt, eta, eta, pt)
    tags = b_tags(CMS.btag, random.choice([0, 4, 5], 5000), objects, random.random(5000))
    assert np.all(tags["btag_tight"] <= tags["btag_medium"])
    assert tags["btag_score"][tags["btag_medium"]].min() > tags["btag_score"][~tags["btag_medium"]].max()
    assert not tags["btag_loose"][abs(eta) > 2.4].any()
    passes = nested(lepton_efficiencies(CMS.leptons, objects), random.random(5000))
    assert np.all((passes["tight"] <= passes["medium"]) & (passes["medium"] <= passes["loose"]))


def test_a_calorimeters_jets_hold_no_muon_but_ptmiss_does():
    entries = (13, 100, 0, 0), (211, 100, 0.3, 0), (1000022, 200, 0, np.pi)
    flow, calorimeter = (detected(*entries, detector=detector) for detector in (CMS, ATLAS))
    assert (ak.mean(flow.jets.pt), ak.mean(calorimeter.jets.pt)) == pytest.approx((200, 100), rel=0.02)
    assert ak.mean(calorimeter.ptmiss.pt) == pytest.approx(200, rel=0.02)


def test_track_ptmiss_misses_the_neutral_particles():
    events = detected((13, 80, 0, 0), (130, 300, 0, 2), detector=ATLAS)
    assert ak.mean(events.track_ptmiss.pt) == pytest.approx(0.95 * 80, rel=0.03)
    assert (events.jets.n_tracks[0].tolist(), events.jets.charged_fraction[0].tolist()) == ([0], [0])


def test_working_points_are_columns_under_the_files_names():
    events = detected((11, 100, 0, 0), (511, 90, 0.1, 2, -91, 0), (211, 100, 0, 2), detector=ATLAS)
    b_jets = events.jets[events.jets.flavour == 5]
    assert ak.mean(b_jets.btag_77) == pytest.approx(0.79, abs=0.03)
    assert ak.all(b_jets.btag_77 == b_jets.btag_medium)
    assert ak.mean(events.leptons.gradient_loose) == pytest.approx(0.99, abs=0.01)
    crowded = detected((11, 40, 0, 0), (211, 8, 0.15, 0), detector=ATLAS).leptons
    assert ak.mean(crowded.track_isolation) == pytest.approx(0.2, abs=0.01)
    assert not ak.any(crowded.gradient_loose)


def test_an_analysis_gets_the_large_and_trimmed_jets_that_it_asks_for():
    prongs = (211, 200, 0, 0), (211, 200, 0, 0.6), (211, 10, 0.7, 0.3)
    events = detected(*prongs, copies=500, jets={"wide": Jets(1.0), "groomed": Jets(1.0, trim=0.05)})
    two_prongs = 2 * 200 * np.sin(0.3)
    assert ak.all(ak.num(events.wide) == 1)
    assert ak.mean(events.groomed.mass) == pytest.approx(two_prongs, rel=0.015)
    assert ak.mean(events.wide.mass) > 1.06 * two_prongs


def test_a_collection_does_not_depend_on_which_others_were_read():
    first, second = (detected((13, 40, 0, 0), (211, 80, 0, 2), copies=50) for _ in range(2))
    assert len(second.taus) == len(second.leptons) == len(second.ptmiss)
    assert first.jets.tolist() == second.jets.tolist()


def test_maps_are_zero_outside_their_range_and_open_in_pt():
    values = CMS.photons.identification["loose"].at(
        np.array([10, 40, 5000, 100]), np.array([0, -1, 0.1, 2.6])
    )
    assert 0.97 * values == pytest.approx([0, 0.746, 0.848, 0])


@pytest.mark.parametrize("seed", range(3))
def test_cones_agree_with_testing_every_pair(seed):
    random = np.random.default_rng(seed)
    event, pt = np.sort(random.integers(0, 6, 400)), random.random(400)
    particles = Particles(
        event, event, pt, random.uniform(-2, 2, 400), random.uniform(-np.pi, np.pi, 400), pt
    )
    centres, radius = particles[np.arange(0, 400, 7)], random.uniform(0.05, 1, 58)
    angle = np.angle(np.exp(1j * (centres.phi[:, None] - particles.phi)))
    inside = np.hypot(angle, centres.eta[:, None] - particles.eta) < radius[:, None]
    expected = (inside & (centres.event[:, None] == event)) @ pt
    assert Neighbourhood(particles).within(centres, radius).total(pt) == pytest.approx(expected)
