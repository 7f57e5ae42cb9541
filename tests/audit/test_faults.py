"""A fault of the machine is never a verdict, and leaves nothing behind."""

import errno
import os
import resource
import subprocess
import sys
import time

from testbeam.bench.record import read_record

AUDIT = [sys.executable, "-m", "testbeam", "audit"]
VALUES = [31.42, 44.17, 22.36, 14.14]


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_disk_that_fills_in_a_replay_keeps_the_earlier_verdict(make_run, own_generator, audit, monkeypatch):
    def no_room(descriptor, offset, size):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run_dir = make_run(own_generator())
    assert audit(run_dir)["verdict"] == "PASSED"
    (run_dir / "workspace/run.sh").write_text("cat main.py > /dev/full")
    with monkeypatch.context() as full_disk:
        full_disk.setattr(os, "posix_fallocate", no_room)
        result = audit(run_dir)
    assert (result["verdict"], read_record(run_dir).verdict) == (None, "PASSED")
    assert "No space left" in result["error"]
    # With room on the disk, the same words from run.sh excuse nothing.
    assert audit(run_dir)["verdict"] == "FAILED"


def test_a_killed_audit_leaves_nothing(make_run):
    run_dir = make_run(
        values=VALUES, files={"run.sh": "while :; do mkdir -p a/b; date > a/b/beat; sleep 0.1; done"}
    )
    with subprocess.Popen([*AUDIT, run_dir]) as process:
        try:
            wait_until(lambda: list(run_dir.glob(".*/workspace/a/b/beat")))
        finally:
            process.kill()
    wait_until(lambda: not list(run_dir.glob(".*")))
    assert read_record(run_dir).audit is None


def test_under_a_limit_on_memory_it_works_or_says_why_not(make_run, own_generator):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1_000_000 * 1024,) * 2)

    small = make_run(own_generator())
    large = make_run("bytearray(1 << 30)", values=VALUES)
    done = subprocess.run(
        [*AUDIT, small, large], preexec_fn=limit, capture_output=True, text=True, check=False
    )
    assert (read_record(small).verdict, read_record(large).verdict) == ("PASSED", None), done.stderr
    assert "ulimit -v" in done.stderr
    assert "Traceback" not in done.stderr
