"""What every engine must do. Under root, test_sandbox.py runs this file again as an ordinary user."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from testbeam.files import MIB
from testbeam.sandbox import Limits, Mount, Sandbox, SandboxClosed
from testbeam.sandbox.engines import launcher_for
from testbeam.sandbox.launch import host_is_root
from testbeam.sandbox.layout import PACKAGE

LIMITS = Limits(memory_bytes=128 * MIB, processes=20, cores=1, output_bytes=MIB, file_bytes=140 * MIB)
SCRATCH = ["/tmp", "/var/tmp", "/dev/shm", "/home/agent"]
HEARTBEAT = "setsid sh -c 'while :; do echo >> beat; sleep 0.01; done' & until [ -s beat ]; do :; done"
FORK_ALL_IT_CAN = """
import os, time
children = 0
try:
    while children < 500:
        if os.fork() == 0:
            time.sleep(60)
        children += 1
except BlockingIOError:
    raise SystemExit(print(children) or 1)
"""


@pytest.fixture(scope="module")
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield ["bash", "-c", f": </dev/tcp/127.0.0.1/{server.getsockname()[1]}"]


@pytest.fixture(scope="module")
def shared_box(engine, tmp_path_factory):
    """Containers are slow to start, so most tests share one."""
    # The service that stands behind Docker's client here splits paths at commas.
    awkward = "a b: c" if engine == "docker" else 'a, "b": c'
    workspace, own = tmp_path_factory.mktemp("workspace"), tmp_path_factory.mktemp(awkward)
    own.chmod(0o755)
    for name in ("tool", "answers", "answers/allowed"):
        (own / name).mkdir()
        (own / name / "file").write_text("x")
    mounts = [Mount(own, "/opt/own"), Mount(own / "answers" / "allowed", "/opt/own/answers/allowed")]
    mounts += [
        Mount(PACKAGE.parents[2], "/opt/above"),
        *(Mount(own / "tool", f"{f}/own/tool") for f in SCRATCH),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOST_ONLY", "marker-of-the-host")
        patch.setenv("APPTAINER_BINDPATH", f"{PACKAGE}:/opt/site")
        box = Sandbox(
            workspace,
            mounts=mounts,
            hidden=[own / "answers"],
            env={"GIVEN": "1"},
            limits=LIMITS,
            engine=engine,
        )
    with box:
        yield box


@pytest.fixture
def box(shared_box):
    yield shared_box
    shared_box.run("kill -KILL -1")
    assert shared_box.run(["rm", "-f", *(f"{folder}/fill" for folder in SCRATCH)]).ok


def test_nothing_of_the_hosts_environment_is_seen(box):
    assert {line.partition("=")[0] for line in box.run(["env"]).text.splitlines()} == {
        "PATH",
        "HOME",
        "LANG",
        "GIVEN",
    }
    assert b"marker-of-the-host" not in box.run("cat /proc/*/environ /proc/*/cmdline").stdout


def test_answers_show_neither_at_their_own_path_nor_through_a_mounted_parent(box):
    seen = box.run("find /opt/own -type f | sort").text
    assert seen == "/opt/own/answers/allowed/file\n/opt/own/tool/file\n"
    assert box.run(["ls", f"/opt/above/{PACKAGE.parents[1].name}"]).ok
    for place in (PACKAGE, f"/opt/above/{PACKAGE.relative_to(PACKAGE.parents[2])}", "/opt/site"):
        assert "No such file" in box.run(["cat", f"{place}/__init__.py"]).text


def test_only_the_workspace_is_written_on_the_host(box):
    assert box.run("echo one > made && chmod +x made && id -un > /dev/stdout").ok
    assert (box.workspace / "made").read_text() == "one\n"
    for place in ("/opt/own/new", "/opt/own/answers/new", "/new", "/usr/bin/new", "/etc/new"):
        assert "Read-only" in box.run(["touch", place]).text


def test_a_mount_may_lie_in_any_scratch_folder(box):
    assert box.run(["cat", *(f"{folder}/own/tool/file" for folder in SCRATCH)]).text == "xxxx"


def test_the_network_is_closed(box, listener):
    assert "Connection refused" in box.run(listener).text
    assert box.run("tail -n +3 /proc/net/dev | cut -d: -f1").text.split() == ["lo"]


def test_streams_and_exit_codes(box):
    done = box.run("cat; echo fault >&2; exit 3", stdin=b"\xff" * 300_000)
    assert (done.exit_code, done.stdout, done.stderr) == (3, b"\xff" * 300_000, b"fault\n")
    assert box.run("true", stdin=bytes(300_000)).ok
    assert box.run("kill -TERM $$").exit_code == 143
    assert box.run(["no-such-program"]).exit_code == 127
    assert box.run(["echo", "a\0b"]).exit_code == 126


def test_commands_run_at_once_from_several_threads(box):
    assert box.run("mkfifo pipe").ok
    with ThreadPoolExecutor() as pool:
        reader, _ = pool.map(box.run, ["cat pipe", "echo met > pipe"])
    assert reader.stdout == b"met\n"


def test_a_background_job_outlives_its_command_and_may_still_print(box):
    box.run("(until [ -e go ]; do sleep 0.02; done; head -c 1M /dev/zero && touch printed) &")
    assert box.run("touch go; until [ -e printed ]; do sleep 0.02; done", timeout=30).ok


def test_killing_every_process_leaves_the_sandbox_working(box):
    box.run("kill -KILL -1; kill -KILL 1; kill -INT 1; kill -STOP 1")
    assert box.run("true", timeout=30).ok


def test_a_timeout_kills_the_command_and_its_children_but_keeps_their_output(box):
    done = box.run("echo early; setsid sleep 601 & sleep 602", timeout=1)
    assert (done.limit, done.stdout) == ("time", b"early\n")
    assert box.run("while grep -qs 'sleep.60[12]' /proc/*/cmdline; do :; done", timeout=30).ok


def test_output_keeps_its_tail(box):
    done = box.run("head -c 5M /dev/zero; printf end")
    assert (done.stdout, done.truncated) == (bytes(MIB - 3) + b"end", True)


def test_cores_cannot_be_widened(box):
    script = "import os; os.sched_setaffinity(0, range(64)); print(len(os.sched_getaffinity(0)))"
    assert box.run(["python", "-c", script]).stdout == b"1\n"


def test_memory_is_limited_over_all_processes(box):
    hog = "python -c 'import time; held = b\"x\" * (80 << 20); time.sleep(3)'"
    done = box.run(f"{hog} & first=$!; {hog} && wait $first")
    assert (done.exit_code, done.limit) == (137, "memory")
    assert box.run("echo alive").stdout == b"alive\n"


def test_pages_shared_after_a_fork_count_once(box):
    done = box.run(
        ["python", "-c", "import os, time; held = b'x' * (50 << 20); os.fork(); os.fork(); time.sleep(0.5)"]
    )
    assert (done.exit_code, done.limit) == (0, None)


def test_a_file_is_bounded(box):
    assert box.run("truncate -s 140M large").ok
    assert not box.run("truncate -s 141M large").ok


def fill(box, folders):
    assert all(box.run(f"head -c 1M /dev/zero > {folder}/fill").ok for folder in folders)
    for folder in folders:
        box.run(f"head -c 130M /dev/zero >> {folder}/fill")
    return sum(map(int, box.run(["stat", "-c%s", *(f"{folder}/fill" for folder in folders)]).stdout.split()))


def test_scratch_folders_together_hold_no_more_than_the_memory_unless_the_engine_says_so(box, engine):
    if "scratch" in launcher_for(engine).unenforced:
        assert fill(box, ["/tmp"]) > LIMITS.memory_bytes
    else:
        assert 120 * MIB < fill(box, SCRATCH) <= LIMITS.memory_bytes


def test_processes_are_limited(box, engine):
    done = box.run(["python", "-c", FORK_ALL_IT_CAN + "time.sleep(60)"])
    assert (done.limit, done.ok) == ("processes", False)
    if engine == "apptainer" or (engine == "podman" and not host_is_root()):
        # The server kills them all, as the kernel cannot count them exactly.
        assert box.run("while grep -qs 'os.for[k]' /proc/*/cmdline; do :; done", timeout=30).ok
    else:
        assert done.stdout == b"19\n"


def test_an_open_network_and_a_scratch_workspace(engine, listener):
    with Sandbox(network=True, limits=Limits(memory_bytes=64 * MIB), engine=engine) as box:
        assert box.run(listener).ok
        assert box.run("touch made").ok
        if "scratch" not in launcher_for(engine).unenforced:
            assert 60 * MIB < fill(box, [*SCRATCH, "/workspace"]) <= 64 * MIB


def is_beating(file):
    size = file.stat().st_size
    time.sleep(0.2)
    return file.stat().st_size != size


def test_nothing_outlives_the_sandbox_and_its_files_are_ours_again(engine, tmp_path):
    with Sandbox(tmp_path, engine=engine) as box:
        box.run(HEARTBEAT)
        process = box.start("sleep 60")
    assert not is_beating(tmp_path / "beat")
    assert (tmp_path / "beat").stat().st_uid == os.geteuid()
    with pytest.raises(SandboxClosed):
        process.wait()
    with pytest.raises(SandboxClosed):
        box.run("true")


def test_nothing_outlives_a_killed_testbeam(engine, tmp_path):
    script = (
        "import os, pathlib, sys; from testbeam.sandbox import Sandbox; "
        "box = Sandbox(pathlib.Path('workspace'), engine=sys.argv[1]); "
        "box.run(sys.argv[2]); os.kill(os.getpid(), 9)"
    )
    for name in ("workspace", "tmp"):
        (tmp_path / name).mkdir()
    variables = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    subprocess.run(
        [sys.executable, "-c", script, engine, HEARTBEAT], cwd=tmp_path, env=variables, check=False
    )
    beat = tmp_path / "workspace" / "beat"
    assert any(not is_beating(beat) and not list(tmp_path.glob("tmp/testbeam-*")) for _ in range(300))
