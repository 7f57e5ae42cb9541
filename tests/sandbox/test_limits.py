"""test_sandbox.py runs this file again as an ordinary user when the tests run as root."""

import os
import socket
import time

import pytest

from testbeam.files import MIB
from testbeam.sandbox import Limits, Mount, Sandbox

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


def test_forks_are_refused_past_the_limit():
    with Sandbox(limits=Limits(processes=20)) as box:
        done = box.run(["python", "-c", FORK_ALL_IT_CAN])
    assert (int(done.stdout), done.limit) == (19, "processes")


def test_memory_is_limited_over_all_processes():
    hog = "python -c 'import time; held = b\"x\" * (70 << 20); time.sleep(3)'"
    with Sandbox(limits=Limits(memory_bytes=100 * MIB)) as box:
        done = box.run(f"{hog} & first=$!; {hog} && wait $first")
        assert (done.exit_code, done.limit) == (137, "memory")
        assert box.run("echo alive").stdout == b"alive\n"


def test_pages_shared_after_a_fork_count_once():
    script = "import os, time; held = b'x' * (60 << 20); os.fork(); os.fork(); time.sleep(0.5)"
    with Sandbox(limits=Limits(memory_bytes=150 * MIB)) as box:
        done = box.run(["python", "-c", script])
    assert (done.exit_code, done.limit) == (0, None)


def test_scratch_folders_and_files_are_bounded(tmp_path):
    with Sandbox(tmp_path, limits=Limits(memory_bytes=64 * MIB, file_bytes=80 * MIB)) as box:
        assert "No space left" in box.run("head -c 70M /dev/zero > /tmp/large").text
        assert box.run("rm /tmp/large").ok
        assert not box.run("truncate -s 81M large").ok


@pytest.mark.parametrize("has_workspace", [True, False])
def test_all_scratch_folders_together_hold_no_more_than_the_memory(tmp_path, has_workspace):
    folders = ["/tmp", "/var/tmp", "/dev/shm", "$HOME", *([] if has_workspace else ["/workspace"])]
    with Sandbox(tmp_path if has_workspace else None, limits=Limits(memory_bytes=64 * MIB)) as box:
        assert all(box.run(f"head -c 1M /dev/zero > {folder}/fill").ok for folder in folders)
        for folder in folders:
            box.run(f"head -c 70M /dev/zero >> {folder}/fill")
        sizes = box.run("stat -c %s " + " ".join(f"{folder}/fill" for folder in folders)).stdout.split()
    assert 60 * MIB < sum(map(int, sizes)) <= 64 * MIB


def test_a_mount_may_lie_in_any_scratch_folder(tmp_path):
    (tmp_path / "note").write_text("x")
    places = [f"{folder}/own/tools" for folder in ("/tmp", "/var/tmp", "/dev/shm", "/home/agent")]
    with Sandbox(mounts=[Mount(tmp_path, place) for place in places]) as box:
        assert box.run(["cat", *(f"{place}/note" for place in places)]).text == "xxxx"


def test_a_timeout_kills_the_command_and_its_children_but_keeps_their_output():
    with Sandbox(limits=Limits(seconds=1)) as box:
        done = box.run("echo early; setsid sleep 601 & sleep 602")
        assert (done.limit, done.stdout) == ("time", b"early\n")
        assert box.run("while grep -qs 'sleep.60[12]' /proc/*/cmdline; do :; done", timeout=30).ok


def test_output_keeps_its_tail():
    with Sandbox(limits=Limits(output_bytes=1000)) as box:
        done = box.run("head -c 5M /dev/zero; printf end")
    assert (done.stdout, done.truncated) == (bytes(997) + b"end", True)


def test_cores_cannot_be_widened():
    script = "import os; os.sched_setaffinity(0, range(64)); print(len(os.sched_getaffinity(0)))"
    with Sandbox(limits=Limits(cores=1)) as box:
        assert box.run(["python", "-c", script]).stdout == b"1\n"


def test_only_the_workspace_is_written_on_the_host(tmp_path):
    workspace, tools = tmp_path / "workspace", tmp_path / "tools"
    workspace.mkdir()
    tools.mkdir(mode=0o700)
    (tools / "note").write_text("private modes")
    (workspace / "given").write_text("one ")
    with Sandbox(workspace, mounts=[Mount(tools, "/opt/own")]) as box:
        assert box.run("cat /opt/own/note >> given && chmod +x given && id -u > /dev/stdout").text == "1000\n"
        for place in ("/opt/own/new", "/new", "/usr/bin/new", "/dev/new", "/etc/new"):
            assert "Read-only" in box.run(["touch", place]).text
    assert (workspace / "given").read_text() == "one private modes"
    assert (workspace / "given").stat().st_uid == os.geteuid()


def test_nothing_outlives_the_sandbox(tmp_path):
    with Sandbox(tmp_path) as box:
        box.run("setsid sh -c 'while :; do echo >> beat; sleep 0.01; done' & until [ -s beat ]; do :; done")
    size = (tmp_path / "beat").stat().st_size
    time.sleep(0.2)
    assert (tmp_path / "beat").stat().st_size == size


@pytest.mark.parametrize("network", [False, True])
def test_a_listener_on_the_hosts_loopback_is_reached_only_with_the_network(network):
    with socket.create_server(("127.0.0.1", 0)) as listener, Sandbox(network=network) as box:
        done = box.run(["bash", "-c", f": </dev/tcp/127.0.0.1/{listener.getsockname()[1]}"])
    assert done.ok == network
    assert ("Connection refused" in done.text) != network
