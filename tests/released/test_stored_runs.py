"""Runs, tasks, reports and Higgs results as commit 87a2d83 stored them. Only local paths were replaced."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from testbeam.agents.transcript import read_transcript
from testbeam.bench.record import find_runs, read_record
from testbeam.report.leaderboard import read_leaderboard
from testbeam.tasks import find_task, list_tasks

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    for name in ("runs", "peer_runs", "tasks", "files"):
        shutil.copytree(HERE / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)


def holds(new, old):
    """Whether every key of `old`, at any depth, has the same value in `new`."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return new == old


def test_every_record_and_transcript_opens_whole():
    folders = list(find_runs(Path("runs")))
    assert len(folders) == 5
    for folder in folders:
        stored = json.loads((folder / "run.json").read_text())
        assert holds(read_record(folder).model_dump(mode="json"), stored)
        assert [step.kind for step in read_transcript(folder)] == ["call", "result"]


def test_a_task_file_opens_with_its_twins():
    assert [task.mode for task in list_tasks(Path("tasks"))] == ["shape", "shape_norm", "yield"]
    task = find_task("own_sim-TChiWg", Path("tasks"))
    assert (task.reference.values, task.reference.errors) == ((12, 20, 18, 9), (1, 2, 2, 1))
    assert task.template.metadata["luminosity_fb"] == 35.9


def test_scoring_again_keeps_each_score_and_verdict(cli):
    before = [read_record(folder) for folder in find_runs(Path("runs"))]
    assert cli("score", "runs", "--tasks", "tasks", "--no-plot").code == 0
    for old, new in zip(before, map(read_record, find_runs(Path("runs"))), strict=True):
        assert (new.score["distance"], new.audit) == (pytest.approx(old.score["distance"]), old.audit)


def test_the_reference_agents_scripts_still_run_and_pass_their_audit(cli):
    (folder,) = Path("runs").glob("*_reference_*")
    scripts = "".join(path.read_text() for path in (folder / "workspace").glob("*.py"))
    assert all(f"from testbeam.{name}" in scripts for name in ("selection", "recast", "formats"))
    stored = read_record(folder).audit
    outcome = cli("audit", folder)
    again = read_record(folder).audit
    assert outcome.code == 0, outcome.stderr
    assert (stored["verdict"], again["verdict"], again["replayed"]) == ("PASSED", "PASSED", True)


def test_a_report_of_them_keeps_every_key_and_number():
    stored = json.loads((HERE / "report" / "leaderboard.json").read_text())
    content = read_leaderboard([Path("runs"), Path("peer_runs")])
    assert set(stored) <= set(content)
    runs = {Path(run["dir"]).name: run for run in content["runs"]}
    assert len(runs) == len(stored["runs"])
    described = ("dir", "page", "row", "conditions", "agent_options")
    for old in stored["runs"]:
        new = runs[Path(old["dir"]).name.replace("f3f702d6", "bafe64d2")]
        for ours, theirs in (new, old), (content["rows"][new["row"]], stored["rows"][old["row"]]):
            assert set(theirs) <= set(ours)
            numbers = {key: value for key, value in theirs.items() if key not in described}
            assert holds(json.loads(json.dumps(ours)), numbers)


@pytest.mark.parametrize("name", ["leaderboard.csv", "tasks.csv", "runs.csv"])
def test_the_csv_files_keep_their_columns_in_order(cli, name):
    assert cli("report", "runs").code == 0
    assert Path("report", name).read_text().startswith((HERE / "report" / name).read_text().splitlines()[0])


def test_stored_results_make_a_manuscript(cli):
    outcome = cli("paper", HERE / "report", HERE / "higgs", "--no-compile")
    assert outcome.code == 0, outcome.stderr
    text = "".join(path.read_text() for path in Path("paper").glob("*.tex"))
    assert all(words in text for words in ("physicist", "0.113", "123.9", "AMS"))


def test_a_higgs_model_gives_the_scores_that_it_gave(shared_data):
    from testbeam.higgs.training import predict

    Path("model.json").write_bytes(gzip.decompress((HERE / "higgs" / "model.json.gz").read_bytes()))
    _, scores, selected = predict("model.json", next((shared_data / "higgsml").glob("*.gz")))
    assert list(scores[:4]) == pytest.approx([0.661027, 0.405401, 0.201119, 0.226813], abs=1e-5)
    assert selected.sum() == 9518
