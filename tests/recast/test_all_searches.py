import json

import numpy as np
import pytest
from matplotlib.figure import Figure

from testbeam.catalogue import list_searches
from testbeam.errors import UserError
from testbeam.recast import limit, limit_all, passing_events, recast, scan
from testbeam.recast.exclusion_plot import draw_exclusion
from testbeam.recast.scan_points import folder_points, template_points

POINT = "T1_1500_100"
TEMPLATE = """# %UNUSED%
BLOCK MASS
  1000021 %MGL%
  1000022 {mlsp}
DECAY 1000021 1.0
  1.0 3 1000022 1 -1
DECAY 1000022 0
"""


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TESTBEAM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Searches of one cut each. `lucky` expects less than `hard`, but saw a deficit."""
    root = tmp_path_factory.mktemp("searches")
    for name, cut, observed, background in [
        ("hard", 500, 60, 20),
        ("lucky", 100, 1500, 3000),
        ("empty", 9000, 100, 100),
        ("uncounted", 100, None, None),
    ]:
        (root / name).mkdir()
        card = f'id = "{name}"\nsubject = "x"\nluminosity_fb = 3\ndetector = "cms_2016"\n'
        (root / name / "search.toml").write_text(card)
        (root / name / "analysis.py").write_text(
            "from testbeam.selection import Cutflow, Region\nREGIONS = [Region('SR', 'pTmiss', [0])]\n"
            f"select = lambda e: {{'SR': Cutflow(e).cut('hard', e.ptmiss.pt > {cut}).fill(e.ptmiss.pt)}}\n"
        )
        counts = f"observed = {observed}\nbackground = {background}\nbackground_error = 1\n"
        if background:
            (root / name / "counts.toml").write_text(f'source = "x"\n[regions.SR]\n{counts}')
    return root


def test_the_best_expected_search_gets_the_events_and_decides(folder):
    found = limit_all(
        POINT, among=["empty", "lucky", "hard", "uncounted"], searches=folder, precision=0.04, jobs=1
    )
    hard, lucky, empty = found.limits
    assert [row["id"] for row in found.to_json()["searches"]] == ["hard", "lucky", "empty"]
    assert lucky.excluded
    assert (found.excluded, found.to_json()["best"]) == (False, "hard")
    assert "Alone, lucky would exclude it" in found.conclusion
    assert hard.recast.events > lucky.recast.events == empty.recast.events == 250
    assert "uncounted is left out" in found.warnings[-1]
    alone = limit("hard", POINT, searches=folder, precision=0.04, jobs=1)
    assert hard.observed_pb == pytest.approx(alone.observed_pb, rel=1e-3)
    assert hard.theory_pb == 0.0157  # NNLO+NNLL, whatever each paper used
    assert found.plot()._repr_png_()


def test_where_no_search_is_sensitive_the_command_says_so(cli, folder):
    printed = cli("limit", "hard,empty", "T1_2800_100", "--searches", folder, "--jobs", 1).stdout
    assert "None of the 2 searches is sensitive" in printed
    assert "Not excluded" not in printed


def test_all_means_every_search_and_takes_a_users_file(cli, shared_data, tmp_path, monkeypatch):
    resources = [str(shared_data / "searches" / name) for name in ("bdt", "likelihoods")]
    monkeypatch.setenv("TESTBEAM_RESOURCES", ":".join(resources))
    (spectrum := tmp_path / "gluino.slha").write_text(
        TEMPLATE.replace("%MGL%", "1500").replace("{mlsp}", "100")
    )
    plot = tmp_path / "bins.pdf"
    found = cli(
        "limit",
        "all",
        "--slha",
        spectrum,
        "--events",
        200,
        "--unweighted",
        "--jobs",
        1,
        "--plot",
        plot,
        "--json",
    ).json
    assert {row["id"] for row in found["searches"]} | set(found["left_out"]) == {
        s.id for s in list_searches()
    }
    assert found["excluded"]
    assert found["best"] == found["searches"][0]["id"]
    assert all(row["outside_validation"] for row in found["searches"])
    assert plot.read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("--region", "SR"), "one search"), (("--plot", "a.xyz"), "must end in its format")],
)
def test_faulty_options_are_refused_before_any_event(cli, arguments, message):
    outcome = cli("limit", "all", POINT, *arguments)
    assert (outcome.code, message in outcome.stderr) == (1, True)


def test_a_template_and_a_folder_of_its_spectra_give_one_scan(cli, folder, tmp_path):
    (template := tmp_path / "gluino.slha").write_text(TEMPLATE)
    (spectra := tmp_path / "spectra").mkdir()
    for point in template_points(template, ["800,2000", "100"])[0]:
        (spectra / point.name).write_text(point.content)
    (spectra / "README").write_text("My spectra.")
    options = {"events": 40, "weighted": False, "jobs": 1, "searches": folder}
    rows = scan("hard,empty", template, ["mlsp=100,2500", "mgl=800,2000"], tmp_path / "a", **options)
    assert [(row["masses"], row["best"], row["excluded"]) for row in rows] == [
        ({"MGL": 800, "mlsp": 100}, "hard", True),
        ({"MGL": 2000, "mlsp": 100}, "hard", False),
    ]
    assert len(json.loads((tmp_path / "a/left_out.json").read_text())) == 2
    assert "hard" in draw_exclusion(Figure(), rows).get_legend_handles_labels()[1]
    assert "<td>gluino_800_100</td>" in rows._repr_html_()

    command = (
        "scan",
        "hard,empty",
        spectra,
        "--searches",
        folder,
        "--events",
        40,
        "--unweighted",
        "--jobs",
        1,
        "--out",
        tmp_path / "b",
    )
    found = sorted(cli(*command, "--json").json, key=lambda row: row["masses"]["1000021"])
    assert [(row["r"], row["masses"]) for row in found] == [
        (row["r"], {"1000021": row["masses"]["MGL"]}) for row in rows
    ]
    changed = spectra / "gluino_2000_100"
    changed.write_text(changed.read_text().replace("2.0", "1.9"))
    assert "1 kept from before, 1 to do" in cli(*command).stderr


def test_cmss_own_template_is_read(shared_data):
    (point,), _ = template_points(shared_data / "formats/slha/cms_template_StopStop.slha", ["900"])
    assert point.masses == {"MPROD": 900}


def test_a_folders_axes_are_the_lightest_and_the_coloured_masses_that_vary(tmp_path):
    for index in range(3):
        masses = {1000022: 100 + index, 1000024: 200 + index, 1000006: 500, 1000021: 900 + index}
        (tmp_path / f"{index}.slha").write_text(
            "BLOCK MASS\n" + "".join(f" {c} {m}\n" for c, m in masses.items())
        )
    assert list(folder_points(tmp_path, ())[0][0].masses) == ["1000021", "1000022"]
    assert folder_points(tmp_path, [1000024])[0][1].masses == {"1000024": 201}
    with pytest.raises(UserError, match="every spectrum needs it"):
        folder_points(tmp_path, [1000005])


def test_the_passing_events_add_up_to_the_yields():
    options = {"events": 250, "weighted": False, "jobs": 1}
    events = passing_events("CMS-SUS-16-046", "TChiWg_700", "sr", **options)
    region = recast("CMS-SUS-16-046", "TChiWg_700", **options).regions["SR"]
    assert np.bincount(events.bin.to_numpy(), events.weight.to_numpy()) == pytest.approx(region.yields)
    assert len(events) == sum(region.entries)
    assert min(events.photons[:, 0].pt) > 180
