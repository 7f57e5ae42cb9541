"""The stored run of a real model is what today's strategies and oracles make of its replies."""

from pathlib import Path

from testbeam.codegen import run
from testbeam.codegen.results import read_results
from testbeam.codegen.suites import SUITES
from testbeam.report.codegen_tables import tables

ROOT = Path(__file__).parents[2]
STORED = ROOT / "validation" / "results" / "codegen_smollm2.json"


def test_its_replies_judged_anew_give_the_stored_results(tmp_path, monkeypatch):
    stored, output = read_results(STORED), tmp_path / STORED.name
    records = run.journal_path(STORED).read_text().splitlines(keepends=True)
    samples = [line for line in records if not line.startswith('{"event": "oracle_call"')]
    run.journal_path(output).write_text("".join(samples))
    # With no generator, a prompt that the model was never asked is an error.
    monkeypatch.setattr(run, "_open_generator", lambda *_: run.nullcontext())
    execution = run.Execution(max_tasks=stored.summary.tasks)
    replayed = run.run_tasks(list(SUITES.values()), stored.settings, output, execution)
    assert (replayed.attempts, replayed.tasks_sha256) == (stored.attempts, stored.tasks_sha256)
    assert tables(replayed) == tables(stored)
