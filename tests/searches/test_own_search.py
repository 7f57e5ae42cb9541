"""The search, model and detector of docs/add-a-search.md, written into a scratch folder and used."""

import json
import re
import shlex
from pathlib import Path

import pytest

from testbeam.models.cross_sections import cross_section

PAGE = (Path(__file__).parents[2] / "docs" / "add-a-search.md").read_text()
FILES = re.findall(r"^```\w+\n# (mine/\S+)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
COMMANDS = {words[0]: words for words in map(shlex.split, re.findall(r"^testbeam (.*)", PAGE, re.MULTILINE))}


@pytest.fixture
def shown(cli, tmp_path, monkeypatch):
    """Run the page's command of that name beside the page's files."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(*re.findall(r"^export (\w+)=(.*)", PAGE, re.MULTILINE)[0])
    for name, text in FILES:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)

    def run(command, *more):
        words = [next(Path().glob(word)) if "*" in word else word for word in COMMANDS[command]]
        outcome = cli(*words, *more, "--json")
        assert outcome.code == 0, outcome.stdout + outcome.stderr
        return outcome.json

    return run


def test_recast_limit_and_scan(shown):
    recast = shown("recast", "--jobs", 1)
    assert (recast["detector"], recast["luminosity_fb"]) == ("detector", 139)
    assert recast["xsec_pb"] == pytest.approx(cross_section("stop", 800, 13, "nnlo_nnll").xsec_pb)
    assert 0.5 < sum(recast["regions"]["SR"]["yields"]) / (139_000 * recast["xsec_pb"]) < 0.9

    limit = shown("limit", "--jobs", 1)
    assert (limit["excluded"], limit["counts_source"]) == (True, "made up")

    scan = shown("scan", "--jobs", 1)
    assert [point["excluded"] for point in scan] == [True, False]
    assert scan[0]["observed_pb"] == pytest.approx(limit["observed_pb"], rel=0.2)


def test_the_reference_agent_solves_the_task_and_the_check_passes(shown):
    (run,) = shown("run", "--cores", 1, "--no-audit")["runs"]
    assert run["accepted"]
    solved = json.loads(Path(run["dir"], "workspace/results/recast.json").read_text())
    assert (solved["detector"], solved["point"]) == ("detector", "T2cc_800_100")

    check = shown("check")
    assert (check["passed"], check["point"]) == (True, "T2cc_800_100")
    assert {"cross_section", "yields"} <= set(check["checked"])
