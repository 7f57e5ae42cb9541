import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbeam.agents.transcript import read_transcript
from testbeam.bench import background_sandbox
from testbeam.bench.record import find_runs, read_record
from testbeam.bench.scoring import rescore_run
from testbeam.bench.terminal import _Recorder, open_shell
from testbeam.errors import UserError

pytestmark = pytest.mark.usefixtures("no_plot")
FILL = "sed -i s/null/30/ results/yields.yaml"


@pytest.fixture
def start(cli, task, bare, tmp_path):
    def started(*flags):
        # Longer than a socket's path may be.
        outcome = cli("start", task, "--out", "deep" * 30, "--json", *bare, *flags)
        assert outcome.code == 0, outcome.stderr
        return Path(outcome.json["dir"])

    yield started
    for folder in find_runs(tmp_path):
        background_sandbox.stop(folder)


def test_a_supervised_run_records_every_command_and_becomes_an_ordinary_run(cli, start):
    run = start("--name", "A. Physicist")
    assert "36.48" not in (run / "run.json").read_text()
    assert cli("exec", run, "--", "sleep 600 & echo $! > /tmp/job").code == 0
    assert cli("exec", run, "--", "kill -0 $(cat /tmp/job)").code == 0
    failed = cli("exec", run, "--", "sh", "-c", 'echo out; echo "$0" >&2; exit 3', "two  spaces")
    assert (failed.code, failed.stdout, failed.stderr) == (3, "out\n", "two  spaces\n")
    subprocess.run(
        [sys.executable, "-m", "testbeam", "exec", run, "--", "sh"], input=FILL.encode(), check=True
    )
    assert "testbeam finish" in cli("score", run).stderr

    summary = cli("finish", run, "--no-audit", "--json").json
    assert (summary["valid"], summary["supervised"], summary["cost_usd"]) == (True, True, None)
    assert read_record(run).agent == "A. Physicist"
    steps = read_transcript(run)
    assert [step.step for step in steps] == list(range(1, 10))
    assert (steps[5].exit_code, sorted(steps[5].text.split("\n"))) == (3, ["", "out", "two  spaces"])
    assert (steps[7].tool, steps[7].text) == ("stdin", FILL)
    assert {path.name for path in run.iterdir()} == {"run.json", "plot.png", "transcript.jsonl", "workspace"}
    for again in (cli("exec", run, "--", "true"), cli("finish", run)):
        assert (again.code, "is finished" in again.stderr) == (1, True)
    assert start("--name", "A. Physicist") != run


def test_the_shell_has_a_terminal_and_is_recorded(start, tmp_path):
    run = start()
    (tmp_path / "typed").write_text("test -t 0 && echo $((6 * 7))\nexit 5\n")
    with (tmp_path / "typed").open() as keyboard, (tmp_path / "screen").open("w") as screen:
        assert open_shell(run, keyboard.fileno(), screen.fileno()) == 5
    steps = read_transcript(run)
    assert [step.text for step in steps if step.kind == "call"] == ["test -t 0 && echo $((6 * 7))", "exit 5"]
    assert steps[2].text.startswith("42\n")
    assert "42" in (tmp_path / "screen").read_text()


@given(st.integers(1, 40))
def test_commands_are_found_however_the_screen_is_cut_into_chunks(size):
    screen, steps = b"$ ls\r\n\x1b]7777;  1  ls\x07a b\r\n$ \x1b[0m", []
    recorder = _Recorder(lambda kind, text: steps.append((kind, text)))
    shown = b"".join(recorder.add(screen[at : at + size]) for at in range(0, len(screen), size))
    recorder.flush()
    assert shown == b"$ ls\r\na b\r\n$ \x1b[0m"
    assert steps == [("result", "$ ls\n"), ("call", "ls"), ("result", "a b\n$ ")]


def test_when_time_is_up_the_sandbox_closes_and_what_is_left_is_scored(cli, start):
    run = start("--time-limit", "8s")
    cut = cli("exec", run, "--", f"{FILL}; echo begun; sleep 600")
    assert (cut.code, "time ran out" in cut.stderr) == (1, True)
    assert read_transcript(run)[-1].text == "begun\n"
    assert "time is up" in cli("exec", run, "--", "true").stderr
    summary = cli("finish", run, "--no-audit", "--json").json
    assert (summary["limit"], summary["wall_s"], summary["valid"]) == ("time", 8, True)


def test_a_run_goes_on_after_its_background_process_has_gone(cli, start):
    run = start()
    cli("exec", run, "--", "echo kept > note")
    background_sandbox.stop(run)
    assert cli("exec", run, "--json", "--", "cat note").json["stdout"] == "kept\n"


def test_scoring_again_leaves_no_older_score_plot_or_verdict(cli, start):
    run = start()
    cli("exec", run, "--", FILL)
    assert "relative_l2 0.373  no (τ = 0.33)" in cli("finish", run, "--no-audit").stdout
    fields = json.loads((run / "run.json").read_text()) | {"audit": {"verdict": "PASSED"}}
    (run / "run.json").write_text(json.dumps(fields))
    assert rescore_run(run, tau=0.5).accepted
    assert (rescore_run(run).tau, read_record(run).verdict) == (0.5, "PASSED")
    with pytest.raises(UserError):
        rescore_run(run, tasks_dir=Path("absent"))
    assert (read_record(run).score, (run / "plot.png").exists()) == (None, False)
    (run / "workspace/results/yields.yaml").unlink()
    assert not rescore_run(run).valid
    assert read_record(run).verdict is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"format_version": 2}', "Upgrade testbeam"),
        ('{"format_version": 1}', "'task': is missing"),
        ("[]", "not a run's record"),
        ("{", "is not JSON"),
    ],
)
def test_a_record_that_cannot_be_read_says_why(tmp_path, text, words):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(UserError, match=words):
        read_record(tmp_path)
