"""The two-by-two, end to end. The model is scripted: these test the plumbing, and say nothing of models."""

import ast
import json
import re
from contextlib import nullcontext

import pypdfium2
import pytest

from testbeam.agents.tools.inside.read_paper import page_text
from testbeam.codegen import run
from testbeam.codegen.generators import Reply
from testbeam.codegen.suites import ALL_SUITES
from testbeam.oracles.code import read_tasks
from testbeam.retrieval import build_index

NOTES = {
    "muon.md": "The muon factor is 7.",
    "photon.md": "The photon factor is 5, to be applied with a minus sign.",
    "tau.md": "Tau candidates, tau jets and the tau factor are discussed elsewhere.",
    "appendix.md": "Values that are too small by a constant: for tau the number is 9.",
    "hidden.md": "Gluons: it is 4.",
}
GOLD = {"muon": ("muon", 7), "photon": ("photon", -5), "tau": ("appendix", 9), "quark": ("hidden", 4)}


async def reader(task, prompt, seed):
    """It uses the number of its task's gold note if that is shown, and heeds a wrong sign."""
    shown = re.search(rf"\[{task.relevant_path_patterns[0]}.md\]\n\D*(\d)", prompt)
    sign = "-" * ("wrong sign" in prompt)
    return Reply(
        text=f"def f(x): return {sign}{shown[1] if shown else 1} * x",
        input_tokens=len(prompt),
        output_tokens=9,
    )


@pytest.fixture(scope="module")
def rag_db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    for name, text in NOTES.items():
        (folder / name).write_text(text)
    build_index(folder, folder / ".db")
    return folder / ".db"


@pytest.fixture
def grounded(cli, rag_db, make_task, write_tasks, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "_open_generator", lambda *_: nullcontext(reader))

    def go(*flags, gold=GOLD):
        tasks = [
            make_task(
                [(1, n), (2, 2 * n)],
                [(3, 3 * n)],
                id=name,
                prompt=f"Apply the {name} factor.",
                relevant_path_patterns=note,
            )
            for name, (note, n) in gold.items()
        ]
        command = [
            "codegen",
            "run",
            "--model",
            "mockllm/reader",
            "--tasks",
            write_tasks(*tasks),
            "--rag-db",
            rag_db,
        ]
        command += [
            "--rag-pages",
            "1",
            "--rag-mode",
            "bm25",
            "--strategies",
            "guided",
            "--k",
            "2",
            "--depth",
            "2",
            "--branch",
            "1",
        ]
        return cli(*command, "--output", tmp_path / "run.json", *flags)

    return go


def solved(table):
    return {
        name: [own[arm]["solved"] for arm in ("without_retrieval", "with_retrieval")]
        for name, own in table["strategies"].items()
    }


def test_retrieval_and_refinement_each_add_what_the_script_lets_them(grounded, cli, tmp_path):
    result = grounded("--json").json["retrieval"]
    # Retrieval gives the muon. The diagnosis mends the photon's sign, and finds the tau's appendix.
    assert solved(result["at_equal_calls"]) == {"linear_retry": [0, 1], "guided": [0, 3]}
    guided = result["at_equal_calls"]["strategies"]["guided"]
    gains = ("retrieval_gain", "refinement_gain_without", "refinement_gain_with", "joint_gain")
    assert [guided[name]["held_out"]["value"] for name in gains] == [0.75, 0, 0.5, 0.75]
    assert (result["gold_in_first_prompt"], result["tasks_with_gold"]) == (2, 4)
    assert result["causes"] == {
        "linear_retry": {"solved": 1, "retrieval": 2, "code": 1},
        "guided": {"solved": 3, "retrieval": 1, "code": 0},
    }
    journal = (tmp_path / "run.journal.jsonl").read_text()
    assert "retrieval's gain" in grounded().stdout
    assert (tmp_path / "run.journal.jsonl").read_text() == journal
    plotted = cli("codegen", "pareto", tmp_path / "run.json", "--output", tmp_path / "plot.svg")
    assert "guided + retrieval 3 of 4" in plotted.stderr
    stored = json.loads((tmp_path / "run.json").read_text()) | {"smoke_test": False}
    (tmp_path / "run.json").write_text(json.dumps(stored))
    cli("paper", tmp_path / "run.json", "--out", tmp_path, "--no-compile")
    assert "from 0 of 4 to 3 of 4 with guided refinement (+75 points" in (tmp_path / "paper.tex").read_text()


@pytest.mark.parametrize("flags", [(), ("--token-budget", 900)])
def test_at_equal_tokens_no_cell_stops_short_of_the_budget(grounded, flags):
    results = grounded("--json", *flags).json
    retrieval = results["retrieval"]
    budget = retrieval["at_equal_tokens"]["budget"]
    assert budget == (900 if flags else retrieval["summary"]["equal_tokens"])
    attempts = results["attempts"] + retrieval["attempts"] + retrieval["continued"]
    last = {(each["task"], each["strategy"], each["retrieval"]): each for each in attempts}
    assert len(last) == 16
    assert all(each["passed"] or each["tokens"] >= budget for each in last.values())
    assert last["muon", "linear_retry", False]["oracle_calls"] > 2
    assert solved(retrieval["at_equal_tokens"])["guided"] == [0, 3 if flags else 1]


def test_an_index_without_the_tasks_papers_is_refused_before_any_sample(grounded, tmp_path):
    outcome = grounded(gold={"muon": ("CMS-SUS-16-046", 7)})
    assert (outcome.code, "lacks the gold of 1 of 1" in outcome.stderr) == (1, True)
    assert not (tmp_path / "run.journal.jsonl").exists()


def test_the_suite_s_solutions_pass_and_its_prompts_and_cases_do_not_give_them_away(oracle):
    tasks = read_tasks([ALL_SUITES["papers"]])
    assert len({task.prompt for task in tasks}) == len(tasks) >= 40
    for task in tasks:
        assert oracle.check(task, task.solution).passed, task.id
        assert not oracle.judge_held_out(task, task.wrong_solution).passed, task.id
        assert len({json.dumps(case.expected) for case in task.oracle_payload.held_out_cases}) > 1
        assert constants(task) - numbers(task.prompt), task.id


def test_each_gold_page_states_its_solution_s_numbers(shared_data):
    for task in read_tasks([ALL_SUITES["papers"]]):
        with pypdfium2.PdfDocument(shared_data / "arxiv" / f"{task.relevant_path_patterns[0]}.pdf") as paper:
            for page in task.relevant_pages:
                assert constants(task) - {0, 1} <= numbers(page_text(paper[page - 1])), (task.id, page)


def constants(task):
    nodes = ast.walk(ast.parse(task.solution))
    return {
        node.value for node in nodes if isinstance(node, ast.Constant) and type(node.value) in (int, float)
    }


def numbers(text):
    return set(map(float, re.findall(r"\d+(?:\.\d+)?", text.replace("than four", "than 4"))))
