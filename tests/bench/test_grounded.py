"""The grounded agent and its aids, against a scripted model. This tests plumbing, not models."""

import json
from dataclasses import replace

import pytest

from testbeam.agents.environment import fill_workspace, open_sandbox
from testbeam.agents.protocol import Protocol
from testbeam.agents.transcript import read_transcript
from testbeam.bench.record import read_record
from testbeam.papers import paper_for
from testbeam.report.leaderboard import read_leaderboard
from testbeam.tasks import Reference, find_task

pytestmark = pytest.mark.usefixtures("no_plot")
SUBMIT = ("submit", {"answer": "done"})
SIMULATE = """
from pathlib import Path
from testbeam.files import write_json
from testbeam.recast import recast
from testbeam.recast.ledger import submission_ledger

result = recast("analysis.py", "T5Wg_1750_1700", events=300, cache=False)
write_json(Path("results/ledger.json"), submission_ledger(result, "SR"))
"""
NORMALISE = """
import json, re
ledger = json.load(open("results/ledger.json"))
produced = ledger["xsec_pb"] * ledger["luminosity_fb"]
yields = iter(produced * weight / ledger["sum_weights"] for weight in ledger["selected_weights"])
text = re.sub(r"(?<=value: )[^}]+", lambda _: str(next(yields)), open("results/yields.yaml").read())
open("results/yields.yaml", "w").write(text)
"""
LEDGER = {"xsec_pb": 0.00359, "luminosity_fb": 35.9, "sum_weights": 1000, "selected_weights": [100] * 4}


def create(name, text):
    return f"cat > {name} <<'END'\n{text}\nEND\n"


def fill(value, **changes):
    yields = f"sed -i -E 's/value: [^}}]+/value: {value}/' results/yields.yaml\n"
    return yields + create("results/ledger.json", json.dumps(LEDGER | changes))


@pytest.fixture
def task():
    return "sus-16-046_sim-T5Wg"


def test_a_run_that_confuses_pb_and_fb_is_told_so_and_mends_it(photon_analysis, run, cli, model, server):
    files = {
        "analysis.py": photon_analysis,
        "sim.py": SIMULATE,
        "norm.py": NORMALISE,
    }
    server.script = [
        ("search", {"query": "precision of the fast engine"}),
        "".join(create(*file) for file in files.items()) + "/opt/engine/bin/python sim.py; python norm.py",
        SUBMIT,
        "sed -i 's/^produced = /produced = 1000 * /' norm.py; python norm.py",
        ("check", {}),
    ]
    summary = run("grounded", *model(), "--with", "engine")
    assert "[MANUAL.md" in server.requests[1]["messages"][-1]["content"]
    feedback = server.requests[3]["messages"][-1]
    assert (feedback["role"], "from confusing pb and fb" in feedback["content"]) == ("user", True)
    assert "No fault found" in server.requests[5]["messages"][-1]["content"]
    assert (summary["accepted"], len(server.requests)) == (True, 6)
    assert read_record(summary["dir"]).protocol.aids == ("check", "engine", "search")
    assert cli("check", summary["dir"]).code == 0


def test_branches_start_from_their_parent_and_the_best_is_kept(run, model, server):
    turns = iter(
        [
            f"echo first > trail; {fill(12.89 * 137 / 35.9, luminosity_fb=137, energy_tev=8)}",
            f"echo better >> trail; {fill(12.89, energy_tev=8)}",
            "echo worse >> trail; cat trail; touch stray; rm results/*",
        ]
    )

    def next_call(request):
        number = f"call_{len(server.requests)}"
        if request["messages"][-1]["role"] == "user":
            return number, "bash", {"command": next(turns)}
        return number, *SUBMIT

    server.next_call = next_call
    summary = run("grounded", *model(), "--option", "depth=2", "--option", "branch=2")
    assert server.requests[-1]["messages"][-1]["content"] == "first\nworse\n"
    assert "better" not in json.dumps(server.requests[-1])
    assert (summary["dir"] / "workspace/trail").read_text() == "first\nbetter\n"
    assert not (summary["dir"] / "workspace/stray").exists()
    assert [step.tool for step in read_transcript(summary["dir"])].count("restore") == 2


def test_a_limit_in_a_revision_leaves_the_earlier_result(run, model, server):
    server.script = [fill(12.89, energy_tev=8), SUBMIT, "rm results/*", "true"]
    summary = run("grounded", *model(), "--token-limit", 4000)
    assert (summary["limit"], summary["valid"]) == ("token", True)


def test_aided_runs_have_a_row_of_their_own(run, tmp_path):
    for flags in ([], ["--with", "check"]):
        run("command", "--command", fill(10), *flags)
    rows = [row for row in read_leaderboard([tmp_path / "runs"])["rows"] if not row["outside"]]
    assert sorted(list(row["protocol"].get("aids", [])) for row in rows) == [[], ["check"]]


def test_the_aids_say_the_same_whatever_the_reference_and_hold_no_answer(tmp_path, shared_data):
    published = find_task("sus-16-047_sim-T6gg_highHT")
    protocol = Protocol(without=("toolchain",), aids=("check", "search"))
    paper = paper_for(published.paper, shared_data / "papers").path
    answers = []
    for name, reference in {"a": published.reference, "b": Reference((9, 9, 9), "another")}.items():
        fill_workspace(tmp_path / name, replace(published, reference=reference), protocol, paper)
        with open_sandbox(protocol, tmp_path / name) as box:
            box.run(fill(9, selected_weights=[100] * 3))
            commands = (
                "check --json",
                "search -k 20 T6gg signal yields table",
                "find /opt/*/lib/*/*/testbeam",
            )
            answers.append([box.run(command).text for command in commands])
    assert answers[0] == answers[1]
    findings, passages, mounted = answers[0]
    assert "cross_section" in {finding["check"] for finding in json.loads(findings)["findings"]}
    assert ("paper.pdf, page" in passages, "4.12" in passages) == (True, False)
    assert not any(word in mounted for word in ("/tasks", "/analyses", "gold.jsonl", "/bench"))


def test_depth_and_branch_are_checked_before_any_run(cli, model, task, bare):
    outcome = cli("run", task, "--agent", "grounded", "--out", "runs", *bare, *model(), "--option", "depth=0")
    assert (outcome.code, "depth=0: must be a whole number" in outcome.stderr) == (1, True)
