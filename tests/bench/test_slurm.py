"""`run --slurm` on a real SLURM of one node, which listens on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from testbeam.agents.commands import free_port
from testbeam.agents.protocol import Protocol
from testbeam.bench import slurm
from testbeam.bench.record import find_runs, read_record
from testbeam.bench.slurm_options import checked_options, minutes_of, resources
from testbeam.errors import UserError

SETTINGS = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=physics Nodes=ALL State=UP
"""
HOLD_THE_SECOND = "touch started; [ $SEED != 2 ] || until [ -e {gate}/open ]; do sleep 0.2; done; "


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return found


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


@pytest.fixture(scope="module")
def cluster():
    daemons = {name: shutil.which(name, path="/usr/sbin") for name in ("munged", "slurmctld", "slurmd")}
    if not all(daemons.values()):
        pytest.skip("needs Debian's munge, slurmctld, slurmd and slurm-client")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        folder.chmod(0o755)
        host, ports = socket.gethostname().partition(".")[0], (free_port(), free_port())
        settings = SETTINGS.format(host=host, ports=ports, user=getpass.getuser(), folder=folder)
        (folder / "slurm.conf").write_text(settings)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(folder / "slurm.conf"))

        def start(*command):
            log = stack.enter_context((folder / f"{Path(command[0]).name}.log").open("w"))
            stack.callback(stack.enter_context(subprocess.Popen(command, stderr=log)).terminate)

        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start(daemons["munged"], "-Ff", *(f"--{flag}={folder}/munge.{end}" for flag, end in files.items()))
        wait_for((folder / "munge.socket").exists)
        start(daemons["slurmctld"], "-D")
        start(daemons["slurmd"], "-D")
        wait_for(lambda: "idle" in ask("sinfo", "--noheader"))
        yield
        ask("scancel", "--partition=physics")
        wait_for(lambda: not ask("squeue", "--noheader"))


@pytest.fixture
def flags(cluster, task, bare, monkeypatch):
    monkeypatch.setattr(slurm, "LONGEST_PAUSE_SECONDS", 1)
    site = ["--slurm", "--slurm-option", "partition=physics", "--cores", "1"]
    return ["run", task, *bare, *site, "--out", "runs", "--json"]


def test_four_runs_finish_although_the_submitter_is_killed_and_a_job_is_cancelled(cli, flags, tmp_path):
    gate, runs = tmp_path / "gate", tmp_path / "runs"
    gate.mkdir()
    command = HOLD_THE_SECOND.format(gate=gate) + "sed -i s/null/30/ results/yields.yaml"
    flags += ["--agent", "command", "--command", command, "--mount", str(gate), "--epochs", "4"]
    # A mount counts by its files, so the gate is opened with an empty folder.
    with subprocess.Popen([sys.executable, "-m", "testbeam", *flags], stderr=subprocess.DEVNULL) as submitter:
        wait_for(lambda: list(runs.glob("*-2/workspace/started")) or submitter.poll() is not None)
        assert submitter.poll() is None
        submitter.kill()
    (second,) = runs.glob("*-2")
    cancelled = ask("squeue", "--noheader", "--format=%i", f"--name={slurm._job_name(second)}").strip()
    ask("scancel", cancelled)
    wait_for(lambda: read_record(second).status != "open")
    assert read_record(second).status == "error"
    (gate / "open").mkdir()

    outcome = cli(*flags)
    assert outcome.code == 0, outcome.stderr
    records = [read_record(folder) for folder in find_runs(runs)]
    # The command leaves no run.sh, which is all that the audit has to find.
    assert [(each.epoch, each.status, each.score["valid"], each.verdict) for each in records] == [
        (epoch, "finished", True, "FAILED") for epoch in (1, 2, 3, 4)
    ]
    failures = [[failure.error for failure in each.failed_attempts] for each in records]
    assert failures == [[], [f"SLURM's job {cancelled} was cancelled or pre-empted."], [], []]
    assert cli(*flags).code == 0
    assert len(list(runs.glob(".slurm/*/*_submission.sh"))) == 5


def test_keys_reach_the_job_but_no_script_log_or_other_file(cli, flags, model, server, tmp_path):
    secret = ["--model-arg", "api_key=key-in-an-argument"]
    outcome = cli(*flags, "--agent", "react", *model(), *secret, "--no-audit")
    assert outcome.code == 0, outcome.stderr
    assert (server.keys, outcome.json["runs"][0]["cost_usd"]) == (
        {"key-in-an-argument"},
        pytest.approx(0.00267),
    )
    written = b"".join(path.read_bytes() for path in (tmp_path / "runs").rglob("*") if path.is_file())
    assert b"#SBATCH --partition=physics" in written
    assert [key for key in (b"key-in-an-argument", b"key-of-the-host") if key in written] == []


def test_what_the_site_refuses_is_said(cli, flags):
    outcome = cli(*flags, "--agent", "command", "--command", "true", "--slurm-option", "partition=none")
    assert outcome.code == 1
    assert "invalid partition" in outcome.stderr.lower()


def test_a_job_asks_for_the_runs_cores_and_for_time_to_audit():
    asked = resources(Protocol(cores=128, memory_gb=200), checked_options({"--Exclusive": "", "qos": "long"}))
    assert asked == {
        "cpus-per-task": "128",
        "time": "330",
        "mem": "206848M",
        "exclusive": True,
        "qos": "long",
    }


@pytest.mark.parametrize(
    ("time", "minutes"), [("90", 90), ("2:30", 2.5), ("2:30:00", 150), ("1-2", 1560), ("1-0:30", 1470)]
)
def test_times_are_read_as_slurm_reads_them(time, minutes):
    assert minutes_of(time) == minutes


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ({"time": "2:30"}, "within the run's 150 minutes"),
        ({"time": "3h"}, "not a time"),
        ({"cpus_per_task": "4"}, "use --cores"),
        ({"qos": "a\nb"}, "one line"),
    ],
)
def test_an_option_that_cannot_work_is_refused(option, words):
    with pytest.raises(UserError, match=words):
        resources(Protocol(cores=1), checked_options(option))
