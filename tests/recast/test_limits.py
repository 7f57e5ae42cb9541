import csv
import dataclasses

import numpy as np
import pytest
import yaml

from testbeam.errors import UserError
from testbeam.generation.hard_events import hard_events
from testbeam.generation.radiation import with_matched_tail
from testbeam.generation.rare_decays import NATURAL
from testbeam.generation.source import Source
from testbeam.models.lookup import parse_point
from testbeam.recast import limit, limit_from_yields, recast, write_hepdata
from testbeam.recast.counts import counts_of
from testbeam.recast.likelihood import upper_limits
from testbeam.recast.loading import load_analysis

SEARCH, POINT = "CMS-SUS-16-047", "T5gg_1750_1002.5"


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TESTBEAM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def yields(own_cache):
    return recast(SEARCH, POINT, events=1000, jobs=1)


def with_counts(analysis, covariance=None, **counts):
    regions = [dataclasses.replace(region, **counts.get(region.name, {})) for region in analysis.regions]
    return dataclasses.replace(analysis, regions=regions, covariance=covariance)


def flat(observed, background):
    return {"observed": [observed] * 3, "background": [background] * 3, "background_error": [1] * 3}


def test_the_limit_is_near_the_one_that_cms_published(shared_data):
    rows = csv.reader((shared_data / "cms_sus_16" / "ul_sus_16_047_T5gg.csv").read_text().splitlines())
    published = next(float(row[-1]) for row in rows if row[:2] == ["1750", "1002.5"])
    result = limit(SEARCH, POINT, jobs=1)
    assert result.observed_pb == pytest.approx(published, rel=0.35)
    assert result.mc_uncertainty <= 0.05


def test_the_commands(cli, yields):
    found = cli("limit", SEARCH, POINT, "--events", 1000, "--jobs", 1, "--json").json
    # A limit showers other events than a recast: those of the bins that matter to it.
    own = limit(SEARCH, POINT, events=1000, jobs=1).recast
    assert found["observed_pb"] == limit_from_yields(SEARCH, own).observed_pb
    assert found["observed_pb"] == pytest.approx(limit_from_yields(SEARCH, yields).observed_pb, rel=0.15)
    assert found["expected_pb"] < found["observed_pb"] < found["theory_pb"] == 0.00359842
    assert (found["excluded"], found["regions"]) == (True, ["lowHT", "highHT"])
    assert "Excluded" in cli("limit", SEARCH, POINT, "--events", 1000, "--jobs", 1).stdout
    assert cli("recast", SEARCH, POINT, "--events", 1000, "--json").json == yields.to_json()
    printed = cli("recast", SEARCH, POINT, "--events", 1000, "--region", "lowht").stdout
    assert all(text in printed for text in ("cut flow of lowHT", "0.003598 pb", "600 and above"))


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        (POINT, "--lhe", "a.lhe"),
        (POINT, "--xsec-pb", 1),
        (POINT, "--events", 9, "--precision", 0.1),
        (POINT, "--engine", "other"),
        ("--lhe", "a.lhe", "--engine", "delphes"),
        ("--slha", "a.slha", "--pair", "gluino"),
    ],
)
@pytest.mark.parametrize("command", ["recast", "limit"])
def test_wrong_usage(cli, command, arguments):
    assert cli(command, SEARCH, *arguments).code == 2


def test_one_region_alone_is_weaker(yields):
    alone = limit_from_yields(SEARCH, yields, "lowht")
    assert alone.regions == ("lowHT",)
    assert alone.expected_pb > limit_from_yields(SEARCH, yields).expected_pb


def test_own_regions_are_chosen_by_the_expected_limit_and_combined_only_with_a_covariance(yields):
    # The low region's deficit would give the stronger observed limit.
    counts = {"lowHT": flat(20, 100), "highHT": flat(30, 2)}
    apart = limit_from_yields(with_counts(load_analysis(SEARCH), **counts), yields)
    assert apart.regions == ("highHT",)
    unit = [[float(row == column) for column in range(6)] for row in range(6)]
    together = limit_from_yields(with_counts(load_analysis(SEARCH), unit, **counts), yields)
    assert together.regions == ("lowHT", "highHT")


@pytest.mark.parametrize(
    ("change", "message"),
    [({"id": "mine"}, "no counts"), ({"luminosity_fb": 300}, "published counts do not")],
)
def test_published_counts_serve_only_the_published_search(change, message):
    with pytest.raises(UserError, match=message):
        limit(dataclasses.replace(load_analysis(SEARCH), **change), POINT)


def test_the_stop_search_allows_for_signal_in_its_control_regions(yields):
    signal = dataclasses.replace(yields.regions["lowHT"], yields=[1.0, 2.0, 3.0, 4.0], errors=[0.0] * 4)
    stops = dataclasses.replace(yields, analysis="CMS-SUS-16-051", regions={"G": signal})
    plain = upper_limits(
        counts_of(load_analysis("CMS-SUS-16-051")).select(["G"]), np.array(signal.yields)
    ).observed
    found = limit_from_yields("CMS-SUS-16-051", stops, "G").observed_pb
    assert found == pytest.approx(plain * yields.xsec_pb / 0.925, rel=2e-3)


def test_without_signal_there_is_no_limit(yields):
    empty = {name: dataclasses.replace(region, yields=[0.0] * 3) for name, region in yields.regions.items()}
    found = limit_from_yields(SEARCH, dataclasses.replace(yields, regions=empty)).to_json()
    assert (found["observed_pb"], found["expected_pb"], found["excluded"]) == (None, None, False)


# The validator still calls an interface that jsonschema has deprecated, and leaves its schemas open.
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_hepdatas_validator_accepts_the_export(yields, tmp_path):
    from hepdata_validator.full_submission_validator import FullSubmissionValidator

    sparse = dataclasses.replace(yields.regions["lowHT"], yields=[0.0, 1e-5, 2.0], errors=[0.0, 1e-5, 0.5])
    write_hepdata(yields, tmp_path)
    odd = dataclasses.replace(yields, point="no: [a]", regions={"lowHT": sparse})
    write_hepdata(odd, tmp_path)
    validator = FullSubmissionValidator()
    assert validator.validate(directory=str(tmp_path)), validator.get_messages()
    table = yaml.safe_load((tmp_path / "table_1.yaml").read_text())
    assert [cell["value"] for cell in table["dependent_variables"][0]["values"]] == [0, 1e-5, 2]


def test_the_export_names_bins_that_are_no_histograms_and_closes_a_closed_one(yields, tmp_path):
    low, high = yields.regions["lowHT"], yields.regions["highHT"]
    regions = {
        "named": dataclasses.replace(low, observable="", bins=["a", "b", "c"]),
        "closed": dataclasses.replace(high, upper=900),
    }
    write_hepdata(dataclasses.replace(yields, regions=regions), tmp_path)
    named, closed = (
        yaml.safe_load((tmp_path / f"table_{n}.yaml").read_text())["independent_variables"][0]["values"]
        for n in (1, 2)
    )
    assert (named[-1], closed[-1]) == ({"value": "c"}, {"low": 600, "high": 900})


def test_hard_radiation_is_as_rare_as_with_matched_jets():
    # MadGraph gives 3.1% of such pairs a pT above their mass, and the bare shower 4.3%.
    source = Source.of_point(parse_point("T2tt_500_325"))
    events = hard_events(source, NATURAL, 4000, 1)
    weight = with_matched_tail(events.weight, events.pair_pt, events.strong, source.mass_gev)
    tail = events.pair_pt > 500
    assert weight[tail].sum() / events.weight[tail].sum() == pytest.approx(3.1 / 4.3, abs=0.08)
    assert weight.sum() == pytest.approx(events.weight.sum())
    colourless = with_matched_tail(events.weight, events.pair_pt, ~events.strong, source.mass_gev)
    assert colourless == pytest.approx(events.weight)


def test_the_export_overwrites_nothing_else(cli, tmp_path):
    (theirs := tmp_path / "submission.yaml").write_text("comment: a real submission\n")
    assert cli("recast", SEARCH, POINT, "--hepdata", tmp_path).code == 1
    assert theirs.read_text() == "comment: a real submission\n"
