"""OGAS's stored results, generators and partial credit."""

import json

import pytest

from testbeam.codegen.results import read_results
from testbeam.errors import UserError
from testbeam.oracles.code.comparison import Comparison


def test_its_headline_is_29_against_37_of_50_at_five_calls(cli, shared_data, tmp_path):
    files = sorted((shared_data / "ogas_results").glob("*.json"))
    outcome = cli("codegen", "pareto", *files, "--output", tmp_path / "plot.svg", "--json")
    headline, seventy, _ = outcome.json["measured"]
    solved = [
        {name: own["at_equal_calls"]["solved"] for name, own in run["strategies"].items()}
        for run in (headline, seventy)
    ]
    assert solved == [
        {"linear_retry": 29, "ogsr": 37},
        {"linear_retry": 48, "iterative_repair": 60, "ogsr": 55},
    ]
    assert headline["strategies"]["ogsr"]["by_calls"][8]["solved"] == 42
    assert "within 5 calls: linear_retry 29 of 50, ogsr 37 of 50" in outcome.stderr
    assert "left out" in outcome.stderr
    assert headline["label"] != seventy["label"]


def test_partial_credit_gives_every_score_that_it_stored(shared_data):
    compared = 0
    for path in (shared_data / "ogas_results").glob("ogts_*.json"):
        for row in json.loads(path.read_text())["per_task"]:
            details = row["result"]["details"]
            for failure in (failure for failure in details["failures"] if "got" in failure):
                credit = Comparison(failure.get("tol", 0)).credit(failure["got"], failure["expected"])
                assert credit == pytest.approx(details["scores"][failure["case"]])
                compared += 1
    assert compared > 300


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", "ogts", 1), ("a", "linear_retry", 1), ("b", "ogts", 1)], "linear_retry ran 0 times on b"),
        ([("a", "linear_retry", 6)], "more calls on a"),
        ([("a", "beam", 1)], "strategies"),
    ],
)
def test_a_file_that_cannot_be_paired_is_refused(tmp_path, rows, message):
    config = {"generator": "dummy", "k": 5, "depth": 3, "branch": 3, "temperature": 0.8}
    per_task = [
        {"task_id": t, "strategy": s, "oracle_calls": n, "passed": True, "best_score": 1} for t, s, n in rows
    ]
    (tmp_path / "a.json").write_text(json.dumps({"config": config, "per_task": per_task}))
    with pytest.raises(UserError, match=message):
        read_results(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("flags", "passed"), [("oracle", True), ("noisy --bug-rate 0", True), ("noisy --bug-rate 1", False)]
)
def test_its_stand_ins_need_no_solution(cli, make_task, write_tasks, tmp_path, flags, passed):
    command = (
        "codegen",
        "run",
        "--tasks",
        write_tasks(make_task()),
        "--output",
        tmp_path / "run.json",
        "--json",
    )
    results = cli(*command, "--generator", *flags.split(), "--strategies", "ogts").json
    assert (results["attempts"][0]["passed"], results["smoke_test"]) == (passed, True)


def test_partial_credit_changes_the_score_and_never_the_verdict(cli, make_task, write_tasks, tmp_path):
    (tmp_path / "near.py").write_text("def f(x): return 1.5 * x")
    command = ("codegen", "check", write_tasks(make_task()), "double", tmp_path / "near.py", "--json")
    verdicts = [cli(*command, *flag).json for flag in ((), ("--partial-credit",))]
    assert [(verdict["passed"], verdict["score"]) for verdict in verdicts] == [(False, 0), (False, 0.75)]


def test_a_generator_that_ignores_feedback_gains_nothing_from_any_strategy(cli, tmp_path):
    command = "codegen run --generator dummy --tasks collider --max-tasks 25 --json"
    results = cli(*command.split(), "--output", tmp_path / "run.json").json
    solved = [own["at_equal_calls"]["solved"] for own in results["summary"]["strategies"].values()]
    assert (len(solved), len(set(solved)), solved[0] < 25) == (4, 1, True)
    assert all(attempt["oracle_calls"] == attempt["samples"] for attempt in results["attempts"])
