import os
from dataclasses import replace

import awkward as ak
import numpy as np
import pytest

from testbeam.errors import UserError
from testbeam.events.schema import Sample
from testbeam.generation.engine import FastEngine
from testbeam.models.model import parse_point
from testbeam.recast import recast
from testbeam.recast.cache import EventCache
from testbeam.recast.chunks import Goal, NothingPasses, chunk_seed, simulate
from testbeam.recast.executors import open_workers
from testbeam.recast.loading import load_analysis
from testbeam.recast.result import point_normalisation
from testbeam.recast.tally import tally_sample
from testbeam.selection import Analysis, Cutflow, Focus, Region

PHOTONS = load_analysis("CMS-SUS-16-046")
ENGINE = replace(FastEngine.for_point(parse_point("TChiWg_700"), focus=PHOTONS.focus), chunk_events=100)

OWN_ANALYSIS = """\
from testbeam.selection import Analysis, Cutflow, Region

def select(events):
    flow = Cutflow(events).cut("pTmiss", events.ptmiss.pt > {cut})
    return {{"all": flow.fill(events.ptmiss.pt)}}

ANALYSIS = Analysis(id="mine", luminosity_fb=100, regions=[Region("all", "pTmiss", [0, 300])], select=select)
"""


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TESTBEAM_CACHE", str(tmp_path / "cache"))


def own_analysis(folder, cut=0, text=OWN_ANALYSIS):
    path = folder / "mine.py"
    path.write_text(text.format(cut=cut))
    return path


def tally_of(goal, analysis=PHOTONS, engine=ENGINE, jobs=1, seed=1, **options):
    with open_workers(jobs) as workers:
        return simulate(analysis, engine, goal, seed=seed, workers=workers, cache=False, **options)


def test_yields_follow_from_the_ledger_and_end_the_cut_flow(capfd):
    result = recast("cms-sus-16-046", "TChiWg_700", events=400)
    assert capfd.readouterr().out == ""
    ledger, total = result.to_json()["ledger"], sum(result.regions["SR"].yields)
    assert result.xsec_pb == pytest.approx(0.0095103, rel=1e-4)
    assert total == pytest.approx(
        ledger["xsec_pb"] * 1000 * ledger["branching"] * ledger["luminosity_fb"] * ledger["efficiency"]["SR"]
    )
    flow = [step.events for step in result.cutflow["SR"]]
    assert flow == sorted(flow, reverse=True)
    assert (flow[0], flow[-1]) == pytest.approx((341.4, total), rel=1e-3)
    assert 0.25 < ledger["efficiency"]["SR"] < 0.45


def test_the_result_does_not_depend_on_the_workers():
    goal = Goal.of(PHOTONS, precision=0.13)
    one, two = tally_of(goal), tally_of(goal, jobs=2)
    assert one.events == two.events > 200
    assert one.regions["SR"].bins.tolist() == two.regions["SR"].bins.tolist()
    assert one.precision(["SR"]) <= 0.13


def test_chunks_and_seeds_share_no_events():
    seeds = [chunk_seed(seed, index) for seed in (1, 2) for index in range(2)]
    pair_pt = np.concatenate([ENGINE.generate(50, seed).events.pair_pt for seed in seeds])
    assert len(np.unique(pair_pt)) == 200
    assert ENGINE.generate(50, seeds[0]).events.pair_pt.tolist() == pair_pt[:50].tolist()


def test_a_focus_that_is_wrong_for_the_analysis_still_gives_its_yields():
    goal = Goal.of(PHOTONS, events=1200)
    plain = tally_of(goal, engine=replace(ENGINE, focus=None, chunk_events=600))
    skewed = tally_of(goal, engine=replace(ENGINE, focus=Focus(ptmiss=600), chunk_events=600), seed=2)
    (first, first_error), (second, second_error) = (
        tally.efficiency(tally.regions["SR"].steps[:, -1]) for tally in (plain, skewed)
    )
    assert skewed.generated > 1.5 * skewed.events
    assert second_error < 0.15 * second
    assert abs(first - second) < 3 * np.hypot(first_error, second_error)


def test_a_rare_regions_focus_takes_over_only_when_the_goal_is_far():
    def never(*_):
        pytest.fail("the goal was near")

    rare = type("Rare", (), {"generate": never})()
    tally_of(Goal.of(PHOTONS, precision=0.15), if_rare=rare)
    far = Goal.of(PHOTONS, precision=0.001, max_events=200)
    switched = tally_of(far, if_rare=replace(ENGINE, focus=Focus(ptmiss=1200)))
    assert switched.events == 200
    assert switched.generated > 2 * tally_of(far).generated


def test_draws_of_one_shower_share_its_weight_and_count_as_one_event(tmp_path):
    once, several = (replace(ENGINE, focus=None, draws=draws).generate(150, 1) for draws in (1, 6))
    assert several.events.weight.sum() == pytest.approx(150)
    assert several.events.pair_pt.tolist() == 6 * once.events.pair_pt.tolist()
    assert len(np.unique(several.events.ptmiss.pt.to_numpy())) == 900
    # No draw changes a cut on the truth, so more draws must not shrink its error.
    analysis = load_analysis(own_analysis(tmp_path, 50, OWN_ANALYSIS.replace("ptmiss.pt", "pair_pt")))
    first, second = (tally_sample(analysis, sample) for sample in (once, several))
    assert second.events == 150
    assert second.regions["all"].bins == pytest.approx(first.regions["all"].bins)


def test_negative_weights_count_against_the_total():
    events = replace(ENGINE.generate(4, 1).events, weight=np.array([1.0, 1, 1, -1]))
    analysis = Analysis(
        id="first",
        luminosity_fb=1,
        regions=[Region("first", "one", [0])],
        select=lambda events: {"first": Cutflow(events).cut("first", np.arange(4) == 0).fill(np.ones(4))},
    )
    tally = tally_sample(analysis, Sample.whole(events))
    assert tally.efficiency(tally.regions["first"].bins)[0].tolist() == [0.5]


def test_reweighting_keeps_the_cross_section(tmp_path):
    analysis = replace(load_analysis(own_analysis(tmp_path)), reweight=lambda events: 1 + events.pair_pt)
    result = recast(analysis, "TChiWg_700", events=100)
    assert sum(result.regions["all"].yields) == pytest.approx(result.xsec_pb * 1000 * 100)


def test_squark_states_and_forced_decays_enter_the_normalisation():
    eight, ten = (
        point_normalisation(load_analysis(paper), parse_point("T6gg_1750_1650")).xsec_pb
        for paper in ("CMS-SUS-16-047", "CMS-SUS-16-046")
    )
    assert eight == pytest.approx(0.8 * ten)
    assert point_normalisation(PHOTONS, parse_point("T5WgMixed_1600_100")).branching == 0.5


def test_a_changed_cut_and_a_related_analysis_reuse_the_events(tmp_path, monkeypatch):
    loose = recast(own_analysis(tmp_path), "TChiWg_700", events=100)
    first = recast("CMS-SUS-16-046", "TChiWg_700", events=100)
    monkeypatch.setattr(FastEngine, "generate", lambda *_: pytest.fail("simulated again"))
    tight = recast(own_analysis(tmp_path, cut=300), "TChiWg_700", events=100)
    assert tight.regions["all"].yields == [0, loose.regions["all"].yields[1]]
    assert recast("CMS-SUS-16-046", "TChiWg_700", events=100) == first
    assert recast("CMS-SUS-16-047", "TChiWg_700", events=100).generated == first.generated


def test_the_cache_mends_damage_and_evicts_the_least_used(tmp_path):
    cache = EventCache(tmp_path, 1e9)
    original = cache.sample(ENGINE, 20, 1).events
    (stored,) = tmp_path.glob("*.npz")
    size = stored.stat().st_size
    stored.write_bytes(stored.read_bytes()[:500])
    assert ak.array_equal(cache.sample(ENGINE, 20, 1).events.jets.pt, original.jets.pt)
    os.utime(stored, (0, 0))
    for seed in (2, 3):
        EventCache(tmp_path, 2.5 * size).sample(ENGINE, 20, seed)
    assert not stored.exists()
    assert len(list(tmp_path.glob("*.npz"))) == 2


def test_the_event_cap_ends_a_run_that_cannot_reach_its_precision(tmp_path):
    with pytest.raises(NothingPasses, match="None of 60 events passed all"):
        recast(own_analysis(tmp_path, cut=1e5), "TChiWg_700", precision=0.05, max_events=60)
    (warning,) = recast(own_analysis(tmp_path), "TChiWg_700", precision=0.01, max_events=60).warnings
    assert "cap of 60 events" in warning


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("events.ptmiss.pt >", "events.met.pt >", "mine.py, line 4: AttributeError"),
        ("events.ptmiss.pt >", "events.jets.pt >", "one value per event"),
        ("ANALYSIS =", "MINE =", "must define ANALYSIS"),
        ("def select(events):", "def select(events)", "SyntaxError"),
        ("[0, 300]", "[300, 0]", "rising"),
        ('return {{"all"', 'return {{"other"', "for each of"),
    ],
)
def test_a_slip_in_an_analysis_file_is_located(tmp_path, old, new, words):
    with pytest.raises(UserError, match=words):
        recast(own_analysis(tmp_path, text=OWN_ANALYSIS.replace(old, new)), "TChiWg_700", events=20)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"events": 10, "precision": 0.1}, "not both"),
        ({"events": 0}, "at least 1"),
        ({"precision": 5}, "write 0.05"),
        ({"region": "G"}, "Its regions are SR"),
        ({"engine": "geant"}, "no engine"),
        ({"jobs": 0}, "at least 1"),
    ],
)
def test_impossible_options_are_refused(options, words):
    with pytest.raises(UserError, match=words):
        recast("CMS-SUS-16-046", "TChiWg_700", **options)
