import ast
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import testbeam
from testbeam.catalogue import find_search, list_searches
from testbeam.detectors.lookup import detector_names, find_detector
from testbeam.errors import UserError
from testbeam.models import lookup
from testbeam.recast import Options, load_analysis, recast
from testbeam.recast.result import point_normalisation
from testbeam.tasks import find_task, select_tasks, suites

PACKAGE = Path(testbeam.__file__).parent
T1 = lookup.model_file("T1").read_text()


def code_words(path):
    """A module's names and strings, without its comments and docstrings, which may cite a paper."""
    tree = ast.parse(path.read_text())
    prose = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in prose:
            yield node.value
        yield from (
            text for key in ("id", "name", "attr", "module") if isinstance(text := getattr(node, key, 0), str)
        )


def searches_named(words):
    numbers = (search.id.split("-", 2)[2].replace("-", "[-_]") for search in list_searches())
    return re.findall("|".join(numbers), " ".join(words))


def test_general_code_names_no_search(tmp_path):
    general = [path for path in PACKAGE.rglob("*") if path.relative_to(PACKAGE).parts[0] != "searches"]
    texts = {path: code_words(path) for path in general if path.suffix == ".py"}
    texts |= {path: [path.read_text()] for path in general if path.suffix in (".jinja", ".j2", ".html")}
    assert {path.name: found for path, words in texts.items() if (found := searches_named(words))} == {}
    (tmp_path / "bad.py").write_text('"""After CMS-SUS-16-046."""\nif paper == "cms_sus_16_051": pass\n')
    assert searches_named(code_words(tmp_path / "bad.py")) == ["16_051"]


def test_searches_and_models_are_listed(cli):
    searches = {row["id"]: row for row in cli("searches", "--json").json}
    expected = {"experiment": "ATLAS", "luminosity_fb": 36.1, "arxiv": "1712.02332v2"}
    assert expected.items() <= searches["ATLAS-SUSY-2016-07"].items()
    assert searches["ATLAS-SUSY-2016-07"]["status"] == "deviates"
    models = {row["name"]: row["masses"] for row in cli("models", "--json").json}
    assert models["T5WW"] == ["gluino", "chargino", "lsp"]


def test_the_cms_suite_is_the_published_ten():
    assert [task.paper[:10] for task in select_tasks(["cms"])] == 10 * ["CMS-SUS-16"]
    assert all(find_task(task_id).id == task_id for ids in suites().values() for task_id in ids)


def test_the_order_of_the_cross_section_is_the_papers_unless_another_is_asked():
    point = lookup.parse_point("T2_1500_0")
    papers, other = (
        point_normalisation(load_analysis("ATLAS-SUSY-2016-07", Options(order=order)), point)
        for order in (None, "nnlo_nnll")
    )
    assert ("NLO+NLL" in papers.xsec_source, "NNLL" in other.xsec_source) == (True, True)
    assert other.xsec_pb != papers.xsec_pb
    left_handed = point_normalisation(
        load_analysis("ATLAS-SUSY-2016-07"), lookup.parse_point("T6WW_1500_700_0")
    )
    assert left_handed.xsec_pb == pytest.approx(papers.xsec_pb / 2)


def test_a_forced_decay_is_simulated_and_stands_in_the_ledger(tmp_path):
    text = (
        lookup.model_file("TChiWZ")
        .read_text()
        .replace("\n[spectrum]", "forced = { 23 = [11, 13] }\n[spectrum]")
    )
    (tmp_path / "Leptonic.toml").write_text(text)
    forced = recast("CMS-SUS-16-034", "Leptonic_550_200", models=tmp_path, events=300, region="VZ")
    assert forced.ledger["branching"] == pytest.approx(0.0674)
    assert sum(forced.regions["VZ"].yields) == pytest.approx(5.3, rel=0.3)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("masses =", "mases =", "mases is not a known key. Use masses"),
        ('1000022 = "lsp"', '1000022 = "bino"', "uses bino, which is not one of"),
        ('1000022 = "lsp"', "", "1000022 needs a mass"),
        ("[0.25, 1000022, 4, -4]", "[0.5, 1000022, 4, -4]", "add up to 1.25"),
        ('"gluino" }', '"gluon" }', "no table 'gluon'"),
        ("$lsp", "$chargino", "description may use only"),
        ("\n[spectrum]", "forced = { 23 = [14] }\n[spectrum]", "bosons and decays of"),
        ("format_version = 1", "format_version = 2\nnew = 1", "Upgrade testbeam"),
    ],
)
def test_a_faulty_model_is_refused_with_its_file_and_cause(tmp_path, old, new, cause):
    assert old in T1
    (tmp_path / "Mine.toml").write_text(T1.replace(old, new))
    with pytest.raises(UserError, match=rf"Mine\.toml: .*{cause}"):
        lookup.parse_point("Mine_1000_0", tmp_path)


def test_a_boson_cannot_be_forced_where_its_number_varies(tmp_path):
    text = lookup.model_file("T5Wg").read_text().replace("\n[spectrum]", "forced = { 24 = [11] }\n[spectrum]")
    (tmp_path / "Mine.toml").write_text(text)
    with pytest.raises(UserError, match="not every event has as many"):
        lookup.find_model("Mine", tmp_path)


@pytest.mark.parametrize("name", detector_names())
def test_a_detector_like_a_built_in_one_changes_only_what_it_gives(tmp_path, name):
    (tmp_path / "mine.toml").write_text(f'like = "{name}"\n[jets]\nradius = 0.6\n')
    ours, mine = find_detector(name), find_detector(tmp_path / "mine.toml")
    assert (mine.jets.radius, mine.jets.resolution, mine.btag) == (0.6, ours.jets.resolution, ours.btag)
    (tmp_path / "mine.toml").write_text(
        f'like = "{name}"\n[ecal_resolution]\neta = [0, 1]\npt = [0]\nvalues = [[0.1]]\n'
    )
    with pytest.raises(UserError, match=r"ecal_resolution\.source is missing"):
        find_detector(tmp_path / "mine.toml")


def test_a_search_has_no_default_luminosity_or_detector(tmp_path):
    shutil.copytree(find_search("CMS-SUS-16-046").folder, tmp_path / "mine")
    card = (tmp_path / "mine" / "search.toml").read_text()
    for key in ("luminosity_fb", "detector"):
        (tmp_path / "mine" / "search.toml").write_text(re.sub(rf"(?m)^{key} = .*", "", card))
        with pytest.raises(UserError, match=f"{key} is missing"):
            load_analysis(tmp_path / "mine")


def test_an_analysis_imports_the_file_beside_it_also_in_workers(tmp_path):
    for name, cut in (("loose", 0), ("tight", 10_000)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "cuts.py").write_text(
            f"def passes(events):\n    return events.ptmiss.pt > {cut}\n"
        )
        (tmp_path / name / "mine.py").write_text(
            "import cuts\nfrom testbeam.selection import Analysis, Cutflow, Region\n"
            "select = lambda events: {'SR': Cutflow(events).cut('c', cuts.passes(events)).count()}\n"
            "ANALYSIS = Analysis(id='mine', luminosity_fb=1, regions=[Region('SR')], select=select)\n"
        )
    for name, jobs, share in (("loose", 2, 1), ("tight", 1, 0)):
        result = recast(tmp_path / name / "mine.py", "TChiWg_700", events=5, weighted=False, jobs=jobs)
        assert result.regions["SR"].efficiency == share


@pytest.mark.parametrize("kill", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_a_killed_parent(kill):
    script = (
        "import time\nfrom testbeam.recast.executors import open_workers\n"
        "with open_workers(2) as workers:\n"
        "    workers.executor.submit(abs, 1).result(); print(flush=True)\n"
        "    list(workers.in_order(time.sleep, [99, 99]))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children(recursive=True)
        os.kill(parent.pid, kill)
    assert len(children) >= 2
    deadline = time.monotonic() + 60

    def is_alive(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    while any(map(is_alive, children)):
        assert time.monotonic() < deadline
        time.sleep(0.1)
