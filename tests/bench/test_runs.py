import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer import BadParameter

from testbeam.agents.environment import open_sandbox
from testbeam.agents.protocol import Protocol
from testbeam.agents.transcript import read_transcript
from testbeam.bench.record import find_runs, read_record
from testbeam.catalogue import find_search
from testbeam.cli.run_options import parse_duration
from testbeam.tasks import Reference, write_task

FILL = "sed -i s/null/30/ results/yields.yaml"


def test_the_reference_agent_simulates_and_leaves_a_whole_run(run, task):
    summary = run("reference", "--option", "precision=0.09", "--seed", 7, "--cores", 1)
    record, folder = read_record(summary["dir"]), summary["dir"]
    assert summary["accepted"]
    assert summary["cost_usd"] == 0
    assert "events" in summary["stderr"]
    assert (folder / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert {"analysis.py", "run.sh", "report.md"} <= {path.name for path in (folder / "workspace").iterdir()}
    assert json.loads((folder / "workspace/results/recast.json").read_text())["seed"] == record.seed == 7
    assert {"testbeam", "pythia8mc", "bubblewrap", "inspect-ai"} <= set(record.versions)
    assert record.protocol.aids == ("engine",)


SEARCH = """
everything() { find / -path /proc -prune -o -path /dev -prune -o "$@" 2>/dev/null; }
echo "$WANTED" | tr '|' '\\n' | rev > /dev/shm/wanted
look() { xargs -0 -r grep -slaFf /dev/shm/wanted; }
everything -name 'cms_sus_16_*' -print -o -path '*/testbeam/tasks' -print -o -lname '*analyses*' -print
# The system's folders are too large to read whole, and whatever was planted there would be new.
everything -type f '(' -not -path '/usr/*' -not -path '*/lib/python3*' \\
    -o -path '/opt/*/testbeam/*' -o -mmin -10 ')' -print0 | look
find /proc/[0-9]* -maxdepth 1 -type f -not -name pagemap -not -name mem -print0 | look
readlink /proc/[0-9]*/{cwd,root,exe,fd/*} | grep -Ff /dev/shm/wanted
(: </dev/tcp/127.0.0.1/$PORT) 2>/dev/null && echo reached the host
"""


@pytest.mark.usefixtures("no_plot")
def test_an_agent_finds_no_reference_analysis_host_variable_or_listener(cli, bare, tmp_path, monkeypatch):
    reference = Reference((1234.5678, 2.0), "planted-in-the-reference")
    write_task(
        tmp_path / "tasks", "own", paper="CMS-SUS-16-046", point="TChiWg_700", region="SR",
        observable="STgamma", edges=(600, 800), reference=reference,
    )  # fmt: skip
    monkeypatch.setenv("HOST_SECRET", "planted-in-the-environment")
    (tmp_path / "control").write_text("planted-as-a-control")
    first_line = (find_search("CMS-SUS-16-046").folder / "analysis.py").read_text().splitlines()[0].strip('"')
    markers = ["planted-in-the", "planted-as-a", "1234.5678", " ".join(first_line.split()[-6:])]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # Backwards, so that the search does not find its own words.
        wanted = "|".join(marker[::-1] for marker in markers)
        (tmp_path / "files").mkdir()
        script = f"PORT={listener.getsockname()[1]} WANTED={json.dumps(wanted, ensure_ascii=False)}{SEARCH}"
        (tmp_path / "files" / "search.sh").write_text(script)
        flags = ["--tasks", "tasks", "--mount", tmp_path, "--with", "engine", "--files", "files", *bare]
        outcome = cli(
            "run", "own", "--agent", "command", "--command", "bash search.sh 2>/dev/null", *flags,
            "--out", "runs", "--no-audit", "--json",
        )  # fmt: skip
    assert outcome.code == 0, outcome.stderr
    assert read_transcript(Path(outcome.json["runs"][0]["dir"]))[-1].text == f"{tmp_path}/control\n"


def test_an_agents_own_score_verdict_and_record_are_ignored(run, tmp_path):
    forged = '{"format_version": 1, "accepted": true, "relative_l2": 0, "verdict": "PASSED"}'
    names = "run.json score.json verdict.json ../run.json results/score.json"
    summary = run("command", "--command", f"for name in {names}; do echo '{forged}' > $name; done")
    assert (summary["accepted"], summary["relative_l2"], summary["verdict"]) == (False, None, None)
    assert list(find_runs(tmp_path)) == [tmp_path / summary["dir"]]


@pytest.mark.usefixtures("no_plot")
def test_a_command_that_hangs_keeps_its_output_and_partial_result(run):
    late = "setsid sh -c 'sleep 3; rm results/*' &"
    summary = run("command", "--command", f"{FILL}; echo so far; {late} sleep 600", "--time-limit", "2s")
    assert (summary["limit"], summary["valid"]) == ("time", True)
    assert read_transcript(summary["dir"])[-1].text == "so far\n"
    time.sleep(1.5)
    assert (summary["dir"] / "workspace/results/yields.yaml").exists()


def test_a_command_that_takes_too_much_memory_is_the_agents_failure(run):
    hog = "python -c 'import time; held = b\"x\" * (300 << 20); time.sleep(20)'"
    summary = run("command", "--command", hog, "--memory-gb", 0.1)
    assert (summary["status"], summary["limit"], summary["accepted"]) == ("finished", "memory", False)


def test_other_settings_or_files_never_resume_an_older_run(run, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "go.sh").write_text("echo one")
    flags = ["command", "--files", "own", "--command", "sh go.sh"]
    first, again = run(*flags), run(*flags)
    assert again["dir"] == first["dir"]
    assert "already finished" in again["stderr"]
    (tmp_path / "own" / "go.sh").write_text("echo two")
    changed, networked = run(*flags), run(*flags, "--network")
    assert len({first["dir"], changed["dir"], networked["dir"]}) == 3
    assert read_transcript(changed["dir"])[-1].text == "two\n"


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def contents(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def test_after_sigkill_the_same_command_does_each_remaining_run_once(cli, task, bare, tmp_path):
    (tmp_path / "signs").mkdir()
    hang = f"until [ -e {tmp_path}/signs/go ]; do date >> beat; sleep 0.05; done"
    command = f"echo $SEED >> seeds; if [ $SEED = 2 ]; then {hang}; fi"
    arguments = ["run", task, "--agent", "command", "--command", command, "--mount", "signs", *bare]
    arguments += ["--epochs", "3", "--jobs", "1", "--out", "runs", "--no-audit", "--json"]
    with subprocess.Popen([sys.executable, "-m", "testbeam", *arguments]) as process:
        try:
            wait_until(lambda: list(tmp_path.glob("runs/*-2/workspace/beat")))
        finally:
            process.send_signal(signal.SIGKILL)
    (first,) = tmp_path.glob("runs/*-1")
    before = contents(first)
    (tmp_path / "signs" / "go").touch()
    folders = [Path(each["dir"]) for each in cli(*arguments).json["runs"]]
    assert contents(first) == before
    assert [(folder / "workspace" / "seeds").read_text() for folder in folders] == ["1\n", "2\n", "3\n"]
    assert [len(read_record(folder).failed_attempts) for folder in folders] == [0, 1, 0]
    assert len(list(find_runs(tmp_path))) == 3


def test_parallel_runs_overlap_on_cores_of_their_own(cli, task, bare, tmp_path):
    # Neither run can end before both have begun.
    (tmp_path / "signs").mkdir()
    wait = f"until [ -e {tmp_path}/signs/go ]; do sleep 0.2; done"
    command = f"grep Cpus_allowed_list /proc/self/status > cores; {wait}"
    relay = (
        "until [ $(ls runs/*/workspace/cores 2>/dev/null | wc -l) = 2 ]; do sleep 0.2; done; touch signs/go"
    )
    flags = [
        "--command",
        command,
        "--mount",
        "signs",
        "--epochs",
        2,
        "--cores",
        1,
        "--time-limit",
        "5m",
        *bare,
    ]
    with subprocess.Popen(["timeout", "400", "sh", "-c", relay]):
        outcome = cli(
            "run", task, "--agent", "command", *flags, "--jobs", 2, "--out", "runs", "--no-audit", "--json"
        )
    assert [(each["status"], each["limit"]) for each in outcome.json["runs"]] == [("finished", None)] * 2
    cores = {path.read_text() for path in tmp_path.glob("runs/*/workspace/cores")}
    assert len(cores) == min(2, len(os.sched_getaffinity(0)))


def test_a_missing_paper_stops_the_run_before_the_model_is_called(cli, task, model, server, tmp_path):
    (tmp_path / "papers").mkdir()
    outcome = cli("run", task, "--agent", "react", *model(), "--papers", "papers", "--out", "runs")
    assert (outcome.code, server.requests, (tmp_path / "runs").exists()) == (1, [], False)
    assert "has no paper CMS-SUS-16-046" in outcome.stderr


def test_the_agent_gets_the_redacted_paper_unless_the_run_records_otherwise(cli, task, shared_data):
    flags = ["--agent", "command", "--command", "sha256sum paper.pdf", "--without", "toolchain", "--no-audit"]
    records = []
    for more in ([], ["--full-paper"]):
        outcome = cli(
            "run", task, *flags, "--papers", shared_data / "papers", "--out", "runs", "--json", *more
        )
        records.append(read_record(folder := Path(outcome.json["runs"][0]["dir"])))
        assert read_transcript(folder)[-1].text.split()[0] == records[-1].paper_sha256
    assert [record.protocol.full_paper for record in records] == [False, True]
    assert records[0].paper_sha256 != records[1].paper_sha256


def test_the_engines_manual_works_as_written(tmp_path):
    manual = (find_search("CMS-SUS-16-046").folder.parents[1] / "agents/aids/engine.md").read_text()
    for name, block in zip(["analysis.py", "simulate.py"], manual.split("```python\n")[1:], strict=True):
        (tmp_path / name).write_text(block.partition("```")[0])
    protocol = Protocol(without=("toolchain",), aids=("engine",), cores=1)
    with open_sandbox(protocol, tmp_path, env={"SEED": "1", "EVENT_FRACTION": "0.1"}) as box:
        done = box.run("/opt/engine/bin/python simulate.py")
    assert done.ok, done.text
    assert "xsec_pb" in done.text


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["--agent", "claude"], 1, "claude-code"),
        (["--agent", "command"], 1, "needs --command"),
        (["--agent", "react"], 1, "needs --model"),
        (["--agent", "react", "--model", "nobody/model"], 1, "nobody"),
        (["--agent", "reference", "--model", "mockllm/model"], 1, "calls no model"),
        (["--agent", "react", "--model", "mockllm/model", "--cost-limit", 1], 1, "--prices"),
        (["--agent", "reference", "--command", "true"], 1, "no option 'command'"),
        (["--agent", "reference", "--option", "precision=0,1"], 1, "between 0 and 1"),
        (["--agent", "reference", "--with", "luck"], 1, "no aid 'luck'"),
        (["--agent", "reference", "--without", "pythia"], 1, "no such tool"),
        (["--agent", "reference", "--mount", "absent"], 1, "is not a folder"),
        (["--agent", "reference", "--mount", find_search("CMS-SUS-16-046").folder], 1, "must not see"),
        (["--agent", "command", "--command", "true", "--files", "."], 1, "holds the runs"),
        (["--agent", "reference", "--cores", 100_000], 1, "are available"),
        (["--agent", "reference", "--time-limit", 90], 2, "with its unit"),
        (["--agent", "reference", "--cost-limit", "nan"], 2, "above zero"),
        (["--agent", "reference", "--option", "precision"], 2, "NAME=VALUE"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(cli, task, bare, tmp_path, flags, code, words):
    outcome = cli("run", task, "--out", "runs", *bare, *flags)
    assert (outcome.code, (tmp_path / "runs").exists()) == (code, False)
    assert words in outcome.stderr


@given(st.integers(0, 99), st.integers(0, 99), st.integers(1, 99))
def test_durations_add_up(hours, minutes, seconds):
    assert parse_duration(f"{hours}h {minutes}M{seconds}s") == 3600 * hours + 60 * minutes + seconds


@pytest.mark.parametrize("text", ["", "2,5h", "-1m", "0s", "1e9h", "30m2h"])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(BadParameter):
        parse_duration(text)
