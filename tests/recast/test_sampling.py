"""Weighted sampling: hard events, their turns and enhanced decays, and the cache of their showers."""

from dataclasses import replace

import awkward as ak
import numpy as np
import pytest

from testbeam.events.clustering import Jets, find_jets, rough_jets
from testbeam.events.particles import read_truth
from testbeam.generation import finishing, hard_events, showers
from testbeam.generation.hard_events import OUTGOING
from testbeam.generation.rare_decays import KINDS, NATURAL
from testbeam.generation.source import Source
from testbeam.generation.user_showers import WatchedSource
from testbeam.models.lookup import parse_point
from testbeam.recast import choosing_engine, load_analysis, recast, recast_together
from testbeam.selection import Analysis, Cutflow, Focus, Region


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TESTBEAM_CACHE", str(tmp_path / "cache"))


def counting(passes, **more):
    def select(events):
        return {"SR": Cutflow(events).cut("the cut", passes(events)).count()}

    return Analysis(id="one cut", luminosity_fb=1, regions=[Region("SR")], select=select, **more)


def efficiency(result, region="SR"):
    found = result.regions[region]
    return found.efficiency, found.efficiency * np.hypot.reduce(found.errors) / sum(found.yields)


def hard(point, events, factors=NATURAL):
    return hard_events.hard_events(Source.of_point(parse_point(point)), factors, events, 1)


def test_a_turn_keeps_each_produced_particle_and_every_mass_within_it():
    events = hard("T2tt_800_400", 40)
    (turned,) = events.turned([np.random.default_rng(1)])
    for parent in (0, 1):
        rows = (events.parent == parent) & (events.role == OUTGOING)
        before, after = (each.momentum[rows] for each in (events, turned))
        sums = [
            np.add.reduceat(p, np.searchsorted(events.event[rows], np.arange(40))) for p in (before, after)
        ]
        assert np.sqrt(sums[0] ** 2 @ [-1, -1, -1, 1]) == pytest.approx(800, abs=15)
        assert sums[1] == pytest.approx(sums[0], abs=1e-6)
        assert after**2 @ [-1, -1, -1, 1] == pytest.approx(before**2 @ [-1, -1, -1, 1], abs=1e-4)
        assert np.abs(after - before).mean() > 10
    assert (turned.momentum[events.parent < 0] == events.momentum[events.parent < 0]).all()


def test_a_finished_event_keeps_its_invisible_momentum_and_depends_on_its_seed_alone():
    events = hard("T2tt_800_400", 30)
    done, truth = finishing.finished(events, np.arange(1, 31), 13000)
    assert done.tolist() == list(range(30))
    seen_before, seen_after = (
        np.bincount(each.event, each.pt * np.cos(each.phi))
        for each in (events.as_truth().visible, truth.visible)
    )
    assert np.median(np.abs(seen_after - seen_before)) < 10
    _, alone = finishing.finished(events.take(np.array([17])), np.array([18]), 13000)
    assert alone.visible.pt.tolist() == truth.take(np.array([17])).visible.pt.tolist()


def test_enhanced_decays_are_frequent_and_their_weights_give_the_branching_fraction():
    two_photons = KINDS.index((25, 22))
    events = hard("TChiWH_300_0", 600, tuple(256.0 if kind == (25, 22) else 1.0 for kind in KINDS))
    assert events.decays[:, two_photons].mean() == pytest.approx(0.37, abs=0.06)
    assert np.mean(events.weight * events.decays[:, two_photons]) == pytest.approx(0.00227, rel=0.16)
    assert events.weight.mean() == pytest.approx(1, abs=0.1)
    assert (hard("TChiWH_300_0", 20).weight == 1).all()


def test_a_rare_decay_is_found_without_a_hint():
    photons = counting(lambda events: ak.sum(events.photons.pt > 25, axis=1) == 2)
    result = recast(photons, "TChiWH_300_0", events=300)
    assert result.regions["SR"].entries[0] > 100  # plain sampling would give 0.3
    # The branching fraction, times about 0.6 for acceptance and isolation and 0.6 for two identifications.
    assert 0.0005 < result.regions["SR"].efficiency < 0.0016


@pytest.mark.parametrize("focus", [None, Focus(ptmiss=1500, leptons=2, max_mlb=100)])
def test_weighted_yields_are_those_of_plain_sampling_whatever_the_focus(focus):
    analysis = counting(lambda events: events.ptmiss.pt > 750, focus=focus)
    plain, weighted = (
        recast(analysis, "TChiWg_700", events=events, weighted=choose, jobs=1)
        for events, choose in ((1500, False), (400, True))
    )
    (first, first_error), (second, second_error) = efficiency(plain), efficiency(weighted)
    assert second_error < first_error
    assert abs(first - second) < 3 * np.hypot(first_error, second_error)


def test_priority_sampling_takes_a_fixed_number_and_is_unbiased():
    random = np.random.default_rng(1)
    score, values = random.exponential(size=(2, 40)) ** 2
    draws = [choosing_engine._by_priority(score + 0.2, 1 - random.random(40), 6) for _ in range(4000)]
    assert {len(rows) for rows, _ in draws} == {6}
    estimates = [(values / probability)[rows].sum() for rows, probability in draws]
    assert np.mean(estimates) == pytest.approx(values.sum(), abs=3 * np.std(estimates) / np.sqrt(4000))


def test_a_recast_stops_close_to_its_precision_whatever_the_workers():
    one, two = (recast("CMS-SUS-16-046", "TChiWg_700", precision=0.06, jobs=jobs) for jobs in (1, 2))
    assert 0.054 < one.regions["SR"].precision <= 0.06
    assert one == two


def test_rough_jets_are_nearly_those_of_anti_kt():
    partons = hard("T2tt_800_400", 200).as_truth().visible
    exact, rough = (find(partons, 200, Jets(0.4, 0)) for find in (find_jets, rough_jets))
    assert np.sum(rough.energy) == pytest.approx(np.sum(partons.energy))
    counts = [np.bincount(each.event[each.pt > 30], minlength=200) for each in (exact, rough)]
    assert np.mean(counts[0] == counts[1]) > 0.9


def test_the_short_shower_with_its_own_strings_makes_as_many_tracks_as_the_full_one():
    source = Source.of_point(parse_point("TChiWZ_400_200"))
    pythia, _hook = showers.start_source(source, ())
    both = read_truth(showers.seeded_record(pythia, 1500, 1)), showers.showered(source, 1500, 2)
    full, short = (np.sum((each.visible.charge != 0) & (each.visible.pt > 0.5)) for each in both)
    assert short / full == pytest.approx(1, abs=0.045)


@pytest.mark.parametrize("own", ["timeShower:pTmin = 0.5", "StringZ:aLund = 0.68"])
def test_a_card_that_sets_the_cut_off_or_the_strings_gets_neither_of_ours(own):
    source = Source(None, ("Top:gg2ttbar = on", own), is_pair=False)
    pythia, _hook = showers.start_source(source, ())
    record, *_ = WatchedSource(source).generate(5, 1)
    assert record.pdg_id.tolist() == showers.seeded_record(pythia, 5, 1).pdg_id.tolist()


def test_turns_and_draws_of_one_event_do_not_shrink_the_error_of_a_cut_on_its_production():
    result = recast(counting(lambda events: events.pair_pt > 300), "TChiWg_700", events=300)
    share, error = efficiency(result)
    assert error >= 0.95 * np.sqrt(share * (1 - share) / result.generated)


def test_a_model_that_violates_baryon_number_has_every_event_showered():
    result = recast(counting(lambda events: ak.num(events.jets) >= 4), "RPVstop_600", events=60)
    assert result.generated == 60
    assert result.regions["SR"].efficiency > 0.8


def test_other_cuts_searches_and_detectors_reuse_the_showers(monkeypatch):
    photons = load_analysis("CMS-SUS-16-046")
    first = recast(photons, "TChiWg_700", events=200)
    plain = recast(photons, "TChiWg_700", events=50, weighted=False)
    showered = []

    def finished(events, *arguments):
        showered.append(len(events))
        return finishing.finished(events, *arguments)

    monkeypatch.setattr(choosing_engine, "finished", finished)
    monkeypatch.setattr(choosing_engine, "hard_events", lambda *_: pytest.fail("generated again"))
    monkeypatch.setattr(showers, "showered", lambda *_: pytest.fail("showered again"))
    assert recast(photons, "TChiWg_700", events=200) == first
    assert not showered
    other = recast(replace(photons, detector="atlas_2016"), "TChiWg_700", events=150)
    assert other.detector == "atlas_2016"
    assert sum(showered) < 50
    assert recast("ATLAS-SUSY-2016-07", "TChiWg_700", events=50, weighted=False).generated == plain.generated


def test_the_result_does_not_depend_on_what_the_cache_holds():
    recast("CMS-SUS-16-047", "TChiWg_700", events=120)
    assert recast("CMS-SUS-16-046", "TChiWg_700", events=120) == recast(
        "CMS-SUS-16-046", "TChiWg_700", events=120, cache=False
    )


def test_searches_together_share_their_events():
    results = recast_together(["CMS-SUS-16-046", "ATLAS-SUSY-2016-07"], "TChiWg_700", events=200)
    assert [(each.events, each.detector) for each in results] == [(200, "cms_2016"), (200, "atlas_2016")]
    assert results[0].generated == results[1].generated
    assert sum(results[0].regions["SR"].yields) == pytest.approx(114, rel=0.3)
