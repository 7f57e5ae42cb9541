"""The last part of the conformance suite: a whole run, with its audit's replay, under each engine."""

from pathlib import Path

from testbeam.bench.record import read_record
from testbeam.sandbox.engines import launcher_for

PLACEHOLDERS = "echo 'sed -i s/null/30/ results/yields.yaml' > run.sh; sh run.sh"


def test_a_run_records_its_engine_and_is_replayed_in_it(cli, engine, tmp_path, monkeypatch):
    launcher, launched = launcher_for(engine), []
    monkeypatch.setattr("testbeam.tasks.plot.plot_score", lambda task, score, path: path.touch())
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    flags = ["--agent", "command", "--command", PLACEHOLDERS, "--without", "paper", "--without", "toolchain"]
    flags += ["--sandbox", engine, "--out", tmp_path / "runs", "--no-audit", "--json"]
    (summary,) = cli("run", "sus-16-046_sim-TChiWg", *flags).json["runs"]

    def launch(blueprint, start=launcher.launch):
        launched.append(blueprint)
        return start(blueprint)

    monkeypatch.setattr(launcher, "launch", launch)
    cli("audit", summary["dir"])
    record = read_record(Path(summary["dir"]))
    assert (record.protocol.sandbox, record.unenforced_limits) == (engine, launcher.unenforced)
    assert engine in record.versions
    assert (record.score["values"], record.verdict) == ([30] * 4, "FAILED")
    assert "run.sh gives 30, 30, 30, 30" in record.audit["summary"]
    assert len(launched) >= len(record.audit["replays"]) > 0
