"""Limits from made-up yields, which need no simulation."""

import dataclasses
import json

import numpy as np
import pytest

from testbeam.errors import UserError
from testbeam.recast import limit_from_yields, load_analysis
from testbeam.recast.counts import counts_of
from testbeam.recast.coverage import Coverage
from testbeam.recast.result import Normalisation, RecastResult, RegionResult
from testbeam.recast.workspaces import WorkspaceLikelihood

REGIONS = "[Region('low', 'x', [0, 1]), Region('high')]"
TABLE = """source = "a table"
[regions.low]
observed = [10, 4]
background = [10, 5]
background_error = [2, 1]
[regions.high]
observed = 0
background = 0
background_error = 1.8
background_error_down = 0
"""
WORKSPACE = """[[combinations]]
workspace = "BkgOnlyA.json"
channels = { SR_meff = ["low", "high"] }
drop = "VRtt_meff"
"""


def search(folder, counts=TABLE, card=""):
    (folder / "search.toml").write_text(
        f'id = "mine"\nsubject = "x"\nluminosity_fb = 1\ndetector = "cms_2016"\n{card}'
    )
    (folder / "analysis.py").write_text(
        f"from testbeam.selection import Region\nselect = dict\nREGIONS = {REGIONS}"
    )
    (folder / "counts.toml").write_text(counts)
    return load_analysis(folder)


def yields(low=(0, 0), high=0, error=0.01, masses=None, point="p"):
    regions = {
        name: RegionResult(
            "x", edges, list(values), [error * each for each in values], edges, 0.1, error, None, bins
        )
        for name, values, edges, bins in [("low", low, [0, 1], ["a", "b"]), ("high", [high], [0], ["all"])]
    }
    normalisation = Normalisation(1.0, "given")
    return RecastResult(
        "mine", point, "fast", 1, 9, 9, 13, 1, normalisation, regions, {}, masses_gev=masses or {}
    )


@pytest.fixture
def published(shared_data, tmp_path):
    path = tmp_path / "BkgOnlyA.json"
    path.symlink_to(shared_data / "searches/likelihoods/ATLAS-SUSY-2018-31_BkgOnlyA.json")
    return path


def test_a_folders_workspace_and_the_users_give_the_workspaces_limit(published, tmp_path):
    signal, channels = yields((1, 2), 3), {"SR_meff": ["low", "high"]}
    direct = WorkspaceLikelihood(published, channels, {"low": 2, "high": 1}, ["VRtt_meff"])
    wanted = direct.upper_limits(np.array([1.0, 2, 3]), 0.2).observed
    mine = search(tmp_path, f'source = "ATLAS"\nsignal_uncertainty_percent = {{ all = 20 }}\n{WORKSPACE}')
    found = limit_from_yields(mine, signal)
    assert (found.observed_pb, found.regions) == (wanted, ("low", "high"))
    assert list(found.to_arrays()["observed"]) == [12, 3, 2]
    assert limit_from_yields(mine, signal, likelihood=published).observed_pb == wanted
    (card := tmp_path / "map.toml").write_text(WORKSPACE.partition("\n")[2])
    without_counts = dataclasses.replace(mine, folder=None, signal_uncertainty=0.2)
    assert limit_from_yields(without_counts, signal, likelihood=card).observed_pb == wanted
    with pytest.raises(UserError, match="none of its channels"):
        limit_from_yields(without_counts, signal, likelihood=published)


def test_channels_that_are_named_as_regions_need_no_map(tmp_path):
    samples = [{"name": "b", "data": [7, 7], "modifiers": []}]
    workspace = {
        "channels": [{"name": name, "samples": samples} for name in ("LOW", "CR")],
        "observations": [{"name": name, "data": [6, 8]} for name in ("LOW", "CR")],
        "measurements": [{"name": "fit", "config": {"poi": "mu", "parameters": []}}],
    }
    (renamed := tmp_path / "named.json").write_text(json.dumps(workspace))
    found = limit_from_yields(search(tmp_path), yields((1, 2), 3), likelihood=renamed)
    assert [(each.observed, each.signal) for each in found.bins] == [(6, 1), (8, 2)]
    assert "CR are fitted without signal" in found.warnings[0]


def test_without_its_workspace_a_search_falls_back_on_its_table_and_says_so(tmp_path):
    found = limit_from_yields(search(tmp_path, f'{TABLE}{WORKSPACE}regions = ["low"]'), yields((5, 5)))
    assert found.counts_source == "a table"
    assert "table stands in" in found.warnings[0]
    with pytest.raises(UserError, match=r"no likelihood.*BkgOnlyA.json"):
        limit_from_yields(search(tmp_path, TABLE + WORKSPACE), yields((5, 5)))


@pytest.mark.parametrize("matrix", ["[[100], [50, 100]]", "[[1, 0.5], [0.5, 1]]"])
def test_a_correlation_may_be_a_triangle_or_whole_and_in_percent(tmp_path, matrix):
    mine = search(tmp_path, f'{TABLE}[[combinations]]\nregions = ["low"]\ncorrelation = {matrix}')
    assert counts_of(mine).select(["low"]).covariance.tolist() == [[4, 1], [1, 1]]
    assert counts_of(mine).select(["high"]).background_error_down == [0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[combinations]]\nregions = ["low"]\ncorrelation = [[4], [1, 1]]', "along its diagonal"),
        ('[[combinations]]\nregions = ["low"]\ncorrelation = [[1]]', "2 by 2"),
        ('[[combinations]]\nregions = ["low", "low"]', "twice"),
        ("[correlated_errors.x]\nlow = [1]", "a number for each bin"),
    ],
)
def test_a_faulty_combination_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        counts_of(search(tmp_path, TABLE + text))


def test_the_stop_search_has_the_correlations_of_its_figures():
    counts = counts_of(load_analysis("CMS-SUS-16-051"))
    assert counts.select(["B"]).covariance[0, 1] == pytest.approx(0.70 * 2.4 * 0.7)
    assert counts.select(["compressed"]).covariance[3, 0] == pytest.approx(0.16 * 2 * 11)


def test_a_signal_uncertainty_weakens_the_limit(tmp_path):
    mine, signal = search(tmp_path), yields((5, 5))
    uncertain = dataclasses.replace(mine, signal_uncertainty=0.4)
    assert limit_from_yields(uncertain, signal).r < 0.95 * limit_from_yields(mine, signal).r


@pytest.mark.parametrize(
    ("signal", "verdict", "words"),
    [
        (yields((0, 8)), "excluded", "Excluded by mine (low)"),
        (yields((0, 4.5)), "allowed", "which is sensitive"),
        (yields((0, 0.5)), "insensitive", "not sensitive"),
        (yields(), "insensitive", "none of 9 events"),
        (yields(high=2.5), "inconclusive", "Fewer than three events"),
        (yields((0, 8), error=0.7), "inconclusive", "Few events passed"),
        (yields((0, 6), masses={"1000006": 500, "1000022": 330}), "inconclusive", "mass gap of 170 GeV"),
        (yields((0, 20), masses={"1000006": 500, "1000022": 330}), "excluded", "Excluded"),
        (yields((0, 6), masses={"1000021": 1500, "1000024": 105, "1000022": 100}), "excluded", "Excluded"),
    ],
)
def test_verdicts(tmp_path, signal, verdict, words):
    found = limit_from_yields(search(tmp_path), signal).to_json()
    assert (found["verdict"], found["excluded"]) == (verdict, verdict == "excluded")
    assert words in found["conclusion"]
    json.dumps(found, allow_nan=False)


def test_one_heavy_simulated_event_does_not_outrank_a_well_filled_region(tmp_path):
    signal = yields((0, 20), high=30)
    signal.regions["high"].errors[0] = 30
    assert limit_from_yields(search(tmp_path), signal).regions == ("low",)


def test_the_validation_covers_only_its_models_masses_and_gaps():
    coverage = Coverage("deviates", {"T1": [(1000, 0), (2000, 900)]})
    assert coverage.outside("T1_1500_500") is None
    assert all(map(coverage.outside, ["T1_1000_900", "T1_2500_900", "T2_1500_100", None]))


@pytest.mark.parametrize(
    ("point", "masses", "factors"),
    [
        ("T1_2000_100", {}, []),  # its nearest neighbour is an artefact
        ("T1_1100_900", {}, [2.5]),
        ("T2_800_0", {}, [2]),
        (None, {}, [2]),
        (None, {"1000021": 1000, "1000022": 900}, [2.5]),
    ],
)
def test_a_verdict_allows_for_how_much_too_strong_the_validation_found_the_search(point, masses, factors):
    ratios = {"T1_2000_0": 0.01, "T1_1000_900": 0.4, "T1_1200_1100": 0.4, "T2_900_0": 0.5, "T2_1200_0": 0.5}
    ratios |= {f"T1_{mass}_0": 1 for mass in (1800, 1900, 2100, 2200)}
    assert [doubt.factor for doubt in Coverage(limit_ratios=ratios).doubts(point, masses)] == factors


def test_results_show_as_tables_with_escaped_text_and_plot_themselves(tmp_path):
    signal = yields((1, 2), 3, point="<script>$a^^$")
    for result in (signal, limit_from_yields(search(tmp_path), signal)):
        assert "&lt;script&gt;" in result._repr_html_()
        assert list(result.to_arrays()["signal"]) == [1, 2, 3]
        assert result.plot(tmp_path / "plot.png")._repr_png_().startswith(b"\x89PNG")
    assert (tmp_path / "plot.png").is_file()
