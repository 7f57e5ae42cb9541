import os
from dataclasses import replace

import numpy as np
import pytest

from testbeam.errors import UserError
from testbeam.events.schema import Sample
from testbeam.generation.source import Source
from testbeam.models.lookup import parse_point
from testbeam.recast import load_analysis, recast
from testbeam.recast.cache import EventCache
from testbeam.recast.engine import Chunk, chunk_seed
from testbeam.recast.fast_engine import FastEngine
from testbeam.recast.goal import NothingPasses
from testbeam.recast.result import point_normalisation
from testbeam.recast.tally import tally_sample
from testbeam.selection import Analysis, Cutflow, Region

PHOTONS = load_analysis("CMS-SUS-16-046")
PLAIN = FastEngine(Source.of_point(parse_point("TChiWg_700")), weighted=False)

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


def plain_sample(events, seed, cache=None):
    return PLAIN.samples([PHOTONS], Chunk(events, seed), cache or EventCache(None))[0]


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
    one, two = (recast(PHOTONS, "TChiWg_700", precision=0.08, jobs=jobs, cache=False) for jobs in (1, 2))
    assert one == two
    assert one.events > 250
    assert one.regions["SR"].precision <= 0.08


def test_chunks_and_seeds_share_no_events():
    seeds = [chunk_seed(seed, index) for seed in (1, 2) for index in range(2)]
    pair_pt = np.concatenate([plain_sample(50, seed).events.pair_pt for seed in seeds])
    assert len(np.unique(pair_pt)) == 200
    assert plain_sample(50, seeds[0]).events.pair_pt.tolist() == pair_pt[:50].tolist()


def test_negative_weights_count_against_the_total():
    events = plain_sample(4, 1).events.with_columns(weight=np.array([1.0, 1, 1, -1]))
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


def test_the_cache_mends_damage_and_evicts_the_least_used(tmp_path):
    cache = EventCache(tmp_path, 1e9)
    original = plain_sample(20, 1, cache).events
    (stored,) = tmp_path.rglob("*.npz")
    size = stored.stat().st_size
    stored.write_bytes(stored.read_bytes()[:500])
    assert plain_sample(20, 1, cache).events.jets.tolist() == original.jets.tolist()
    os.utime(stored, (0, 0))
    for seed in (2, 3):
        plain_sample(20, seed, cache)
    EventCache(tmp_path, 2.5 * size).evict_least_used()
    assert not stored.exists()
    assert len(list(tmp_path.rglob("*.npz"))) == 2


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
        ({"precision": 1e-300}, "write 0.05"),
        ({"region": "G"}, "Its regions are SR"),
        ({"engine": "geant"}, "no engine"),
        ({"jobs": 0}, "at least 1"),
    ],
)
def test_impossible_options_are_refused(options, words):
    with pytest.raises(UserError, match=words):
        recast("CMS-SUS-16-046", "TChiWg_700", **options)
