"""A scan as commit 87a2d83 stored it, and the Python examples of that release's manual, unchanged."""

import gzip
import json
import math
import runpy
import shutil
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from testbeam import recast
from testbeam.report.exclusion import plot_exclusion

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(name, **names):
    return runpy.run_path(str(HERE / "examples" / f"{name}.txt"), names)


def keys(value, prefix=""):
    """Every key, at any depth."""
    if not isinstance(value, dict):
        return set()
    return {f"{prefix}/{key}" for key in value}.union(*(keys(v, f"{prefix}/{k}") for k, v in value.items()))


def test_a_stored_scan_is_drawn_and_stays_beside_a_new_one_that_has_all_its_keys():
    shutil.copytree(HERE / "physics" / "scan", "scan")
    old, stored = json.loads(Path("scan/scan.json").read_text()), sorted(Path("scan/points").rglob("*.json"))
    before = [path.read_text() for path in stored]
    plot_exclusion(old, "old.png")
    assert Path("old.png").stat().st_size > 10_000
    new = recast.scan("CMS-SUS-16-046", "TChiWg", ["700,1000"], "scan", events=400, jobs=1)
    assert [path.read_text() for path in stored] == before
    for then, now in zip(old, new, strict=True):
        assert keys(then) <= keys(now)
        assert (now["theory_pb"], now["masses"]) == (then["theory_pb"], then["masses"])
        error = math.hypot(now["mc_uncertainty"], then["mc_uncertainty"])
        assert abs(math.log(now["expected_pb"] / then["expected_pb"])) < 3 * error


@pytest.mark.parametrize("name", ["codegen-tasks-1", "sandbox-1", "scoring-1"])
def test_an_example_that_asserts_its_own_result(name):
    run(name)


def test_the_cross_section_and_retrieval_examples(capsys):
    assert run("cross-sections-1")["cross_section"]("wino_c1n2", 700).xsec_pb == pytest.approx(0.0095103)
    run("retrieval-1")
    assert "ETmiss > 250 GeV" in capsys.readouterr().out


def test_the_higgs_example(shared_data):
    Path("results/higgs").mkdir(parents=True)
    Path("results/higgs/model.json").write_bytes(gzip.decompress((HERE / "higgs/model.json.gz").read_bytes()))
    Path("test.csv").write_bytes(gzip.decompress(next((shared_data / "higgsml").glob("*.gz")).read_bytes()))
    assert run("higgs-1")["selected"].sum() == 9518


def test_the_recasting_examples():
    assert sum(run("recasting-1")["region"].yields) == pytest.approx(114, rel=0.2)
    own = run("recasting-2")
    assert sum(recast.recast(own["ANALYSIS"], "TChiWg_700", events=100).regions["mono"].yields) > 100
    with_counts = run("limits-1", **{name: own[name] for name in ("Region", "Analysis", "select")})
    assert with_counts["ANALYSIS"].regions[0].observed == [31, 4]


def test_the_limits_example(capsys):
    photon, gravitino = "22 1 1 2 0 0 400 0 0 400 0 0 9", "1000039 1 1 2 0 0 -400 0 0 400 0 0 9"
    quarks = "2 -1 0 0 501 0 0 0 400 400 0 0 9\n-2 -1 0 0 0 501 0 0 -400 400 0 0 9"
    event = f"<event>\n4 1 1 400 0.008 0.1\n{quarks}\n{photon}\n{gravitino}\n</event>\n"
    start = (
        '<LesHouchesEvents version="1.0">\n<init>\n2212 2212 6500 6500 0 0 0 0 3 1\n0.02 0.001 1 1\n</init>\n'
    )
    Path("events.lhe.gz").write_bytes(gzip.compress(f"{start}{40 * event}</LesHouchesEvents>\n".encode()))
    names = run("limits-2")
    assert names["result"].excluded
    assert names["yields"].xsec_pb == 0.02
    assert Path("submission/submission.yaml").is_file()
    assert "'excluded': True" in capsys.readouterr().out


def test_the_scan_example_with_a_small_grid_in_place_of_its_cluster(monkeypatch):
    class Cluster(nullcontext):
        scheduler_address = None

        def scale(self, jobs):
            pass

    def small_scan(analysis, model, grid, out, scheduler):
        return whole_scan(analysis, model, ["900,1100", "0,100"], out, scheduler=scheduler, events=40, jobs=1)

    whole_scan = recast.scan
    monkeypatch.setattr(recast, "scan", small_scan, raising=False)
    monkeypatch.setattr("dask_jobqueue.SLURMCluster", lambda **_: Cluster(SimpleNamespace()))
    assert len(run("scans-1")["rows"]) == 4
    assert Path("t2tt/exclusion.png").is_file()


def test_the_sandbox_manuals_example(monkeypatch):
    shutil.copyfile(HERE / "examples" / "engine-1.txt", "analysis.py")
    monkeypatch.setenv("SEED", "3")
    monkeypatch.setenv("EVENT_FRACTION", "0.1")
    assert run("engine-2")["result"].events == 100
