import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from testbeam.bench import runner
from testbeam.bench.record import find_runs, read_record
from testbeam.errors import UserError

pytestmark = pytest.mark.usefixtures("no_plot")
TESTBEAM = [sys.executable, "-m", "testbeam"]


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_what_an_interrupted_attempt_spent_is_kept(cli, task, bare, model, server, tmp_path, stop):
    server.script = ["true", "touch waiting; sleep 600"]
    arguments = ["run", task, "--agent", "react", *model(), *bare, "--out", "runs", "--no-audit", "--json"]
    with subprocess.Popen(
        [*TESTBEAM, *arguments], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        try:
            wait_until(lambda: list(tmp_path.glob("runs/*/workspace/waiting")))
            if stop == signal.SIGKILL:
                wait_until(lambda: (read_record(next(find_runs(tmp_path))).cost_usd or 0) > 0.005)
        finally:
            process.send_signal(stop)
    server.script = []
    record = read_record(Path(cli(*arguments).json["runs"][0]["dir"]))
    assert [attempt.cost_usd for attempt in record.failed_attempts] == [pytest.approx(2 * 0.00267)]
    assert record.cost_usd == pytest.approx(0.00267)


def test_an_empty_record_is_set_aside_and_a_newer_one_is_left_alone(cli, task, bare, tmp_path):
    arguments = ["run", task, "--agent", "command", "--command", "true", *bare, "--epochs", 2, "--jobs", 1]
    arguments += ["--out", "runs", "--no-audit", "--json"]
    first, second = (Path(each["dir"]) for each in cli(*arguments).json["runs"])
    (first / "run.json").write_text("")
    kept = (second / "run.json").read_text()
    outcome = cli(*arguments)
    assert (outcome.code, (second / "run.json").read_text()) == (0, kept)
    assert [attempt.error for attempt in read_record(first).failed_attempts] == ["Its record was damaged."]
    assert [path.read_text() for path in tmp_path.glob("runs/.attempts/*/run.json")] == [""]
    (first / "run.json").write_text('{"format_version": 99}')
    outcome = cli(*arguments)
    assert (outcome.code, (first / "run.json").read_text()) == (1, '{"format_version": 99}')
    assert "Upgrade testbeam" in outcome.stderr


def test_an_audit_that_cannot_be_done_stops_no_other_run_and_is_done_later(cli, task, bare, monkeypatch):
    def no_room(folder, progress):
        raise UserError("The disk is full.")

    arguments = ["run", task, "--agent", "command", "--command", "true", *bare, "--epochs", 2, "--jobs", 1]
    with monkeypatch.context() as patch:
        patch.setattr(runner, "audit_run", no_room)
        outcome = cli(*arguments, "--out", "runs", "--json")
    assert outcome.code == 1
    assert [(each["status"], each["verdict"]) for each in outcome.json["runs"]] == [("finished", None)] * 2
    assert [each["verdict"] for each in cli(*arguments, "--out", "runs", "--json").json["runs"]] == [
        "FAILED"
    ] * 2


ON_A_SMALL_DISK = """
import contextlib, pathlib, shutil, subprocess, sys
from testbeam.cli.app import main

subprocess.run("mkdir disk; mount -t tmpfs -o size=12M tmpfs disk", shell=True, check=True)
pathlib.Path("disk/others").write_bytes(bytes(8 << 20))
for name in ("full", "freed"):
    with contextlib.suppress(SystemExit):
        main(sys.argv[1:])
    shutil.copytree("disk/runs", name)
    pathlib.Path("disk/others").write_text("")
"""


def test_a_full_disk_is_not_the_agents_failure_and_the_run_is_repeated_later(task, bare):
    # The program cleans up after itself, so the disk has room again when the run ends.
    command = "head -c 6M /dev/zero > large && touch done; rm large"
    flags = ["--agent", "command", "--command", command, *bare, "--retries", "0", "--no-audit"]
    alone = ["unshare", "--user", "--map-root-user", "--mount", sys.executable, "-c", ON_A_SMALL_DISK]
    subprocess.run([*alone, "run", task, *flags, "--out", "disk/runs"], check=True)
    full, freed = (read_record(next(find_runs(Path(name)))) for name in ("full", "freed"))
    assert (full.status, full.score, full.error) == ("error", None, "The disk filled up during the run.")
    assert (freed.status, [attempt.error for attempt in freed.failed_attempts]) == ("finished", [full.error])
    assert list(Path("freed").glob("*/workspace/done"))


def test_a_full_scratch_folder_is_the_agents_own_doing(run):
    summary = run("command", "--command", "head -c 200M /dev/zero > /dev/shm/large", "--memory-gb", 0.1)
    assert (summary["status"], summary["valid"]) == ("finished", False)
