"""An index, evaluations, a run of code generation and a bundle as commit 87a2d83 stored them.

Only the index's root folder was replaced.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from testbeam.codegen.results import read_results
from testbeam.retrieval import build_index, evaluate, open_index, read_gold

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    for name in ("retrieval", "codegen"):
        shutil.copytree(HERE / name, tmp_path, dirs_exist_ok=True)
    with tarfile.open(tmp_path / "index.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def old_part(new, old):
    """`new`, without the keys that have been added since."""
    if isinstance(old, dict):
        return {key: old_part(new[key], value) for key, value in old.items()}
    if isinstance(old, list):
        return [old_part(*pair) for pair in zip(new, old, strict=True)]
    return new


def test_the_index_gives_the_stored_evaluation_and_is_updated_without_embedding_again():
    stored = json.loads(Path("evaluation.json").read_text())
    del stored["warnings"]
    assert old_part(evaluate(open_index("index"), read_gold("gold.jsonl"), [1, 5]), stored) == stored
    report = build_index(Path("notes"), Path("index"))
    assert (report.chunks, report.chunks_embedded) == (2, 0)


def test_the_run_opens_unchanged_with_a_warning_of_its_free_repeats(cli):
    stored = json.loads(Path("run.json").read_text())
    assert old_part(read_results(Path("run.json")).model_dump(mode="json"), stored) == stored
    outcome = cli("codegen", "pareto", "run.json", "--output", "plot.svg")
    assert (outcome.code, "no oracle call for a repeated candidate" in outcome.stderr) == (0, True)


def test_its_journal_resumes_without_a_new_sample_and_recounts_the_calls(cli):
    before = read_results(Path("run.json"))
    samples = Path("run.journal.jsonl").read_text().count('"event": "sample"')
    cli(
        *[
            "codegen",
            "run",
            "--generator",
            "dummy",
            "--tasks",
            "tasks.jsonl",
            "--k",
            "4",
            "--depth",
            "2",
            "--branch",
            "2",
            "--output",
            "run.json",
        ]
    )
    after = read_results(Path("run.json"))
    assert Path("run.journal.jsonl").read_text().count('"event": "sample"') == samples
    assert (after.tasks_sha256, after.has_free_repeats) == (before.tasks_sha256, False)
    assert after.attempts == [
        each.model_copy(update={"oracle_calls": each.samples}) for each in before.attempts
    ]


def test_the_bundle_and_every_other_kind_of_result_make_a_manuscript(cli):
    places = [
        HERE / "manuscript/results",
        "evaluation.json",
        "sweep.json",
        "run.json",
        HERE / "higgs/peak.json",
    ]
    outcome = cli("paper", *places, HERE / "report", "--no-compile")
    assert outcome.code == 0, outcome.stderr
    for path in (HERE / "manuscript/results").iterdir():
        bundled = Path("paper/supplementary/results", path.name)
        assert json.loads(bundled.read_text()) == json.loads(path.read_text())
    assert "stored without its chance level" in Path("paper/paper.tex").read_text()
    assert (
        "Which material stops positrons?" in Path("paper/supplementary/data/retrieval_gold.jsonl").read_text()
    )
