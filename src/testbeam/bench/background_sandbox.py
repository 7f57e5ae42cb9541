"""The background process that keeps a supervised run's sandbox open between commands.

It lends the sandbox's control socket to each client, and closes the sandbox when told, or when time is up.
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from testbeam.bench.record import WORKSPACE, RunRecord, hidden_folders, read_record
from testbeam.errors import UserError
from testbeam.sandbox import Limits
from testbeam.sandbox.box import Connection

# Runs that an earlier release opened have files of these names.
_SOCKET, _ALIVE, _STARTING = ".keeper.socket", ".keeper.lock", ".start.lock"
_LEND, _STOP = b"lend", b"stop"
_LOOK_SECONDS = 5


def seconds_left(record: RunRecord) -> float:
    return datetime.fromisoformat(record.started_at).timestamp() + record.protocol.wall_s - time.time()


@contextmanager
def connect(run_dir: Path) -> Iterator[Connection]:
    """The run's sandbox. If its process has gone, as after a restart of the machine, a new one starts."""
    with FileLock(run_dir / _STARTING):
        answer = _ask(run_dir, _LEND)
        if answer is None:
            _start_process(run_dir)
            answer = _ask(run_dir, _LEND)
    if answer is None:
        raise UserError(f"{run_dir}: its sandbox has closed.")
    message, descriptors = answer
    with socket.socket(fileno=descriptors[0]) as control:
        yield Connection(control, json.loads(message), Limits())


def stop(run_dir: Path) -> None:
    """Return once everything in the sandbox is dead."""
    _ask(run_dir, _STOP)
    with FileLock(run_dir / _ALIVE):
        for name in (_SOCKET, _STARTING, _ALIVE):
            (run_dir / name).unlink(missing_ok=True)


@contextmanager
def _address(run_dir: Path) -> Iterator[str]:
    """A socket's path may have only 107 bytes, so go through a descriptor of its folder."""
    folder = os.open(run_dir, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{_SOCKET}"
    finally:
        os.close(folder)


def _ask(run_dir: Path, request: bytes) -> tuple[bytes, list[int]] | None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client, _address(run_dir) as address:
        try:
            client.connect(address)
            client.send(request)
            message, descriptors, _, _ = socket.recv_fds(client, 1 << 16, 1)
        except (FileNotFoundError, ConnectionError):
            return None
    return (message, descriptors) if message else None


def _start_process(run_dir: Path) -> None:
    command = [sys.executable, "-P", "-m", __name__, str(run_dir.resolve())]
    # The child forks at once. Its pipes close when it has opened the sandbox, or has failed to.
    started = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, start_new_session=True, check=False
    )
    if started.stdout != "open":
        raise UserError(f"{run_dir}: its sandbox did not open. {started.stderr.strip()}")


def _keep(run_dir: Path) -> None:
    from testbeam.agents.environment import open_sandbox

    record = read_record(run_dir)
    hidden = hidden_folders(run_dir, record)
    with (
        FileLock(run_dir / _ALIVE),
        open_sandbox(
            record.protocol, run_dir / WORKSPACE, env={"SEED": str(record.seed)}, hidden=hidden
        ) as box,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener,
    ):
        (run_dir / _SOCKET).unlink(missing_ok=True)
        os.umask(0o077)
        with _address(run_dir) as address:
            listener.bind(address)
        listener.listen()
        _detach()
        while (left := seconds_left(record)) > 0 and (run_dir / _SOCKET).exists():
            listener.settimeout(min(left, _LOOK_SECONDS))
            with suppress(TimeoutError, ConnectionError), listener.accept()[0] as client:
                client.settimeout(_LOOK_SECONDS)
                if client.recv(16) == _STOP:
                    return
                socket.send_fds(client, [json.dumps(box.env).encode()], [box.control.fileno()])


def _detach() -> None:
    """Tell the starter that the sandbox is open, and let go of its pipes."""
    print("open", end="", flush=True)
    with Path(os.devnull).open("wb") as nothing:
        os.dup2(nothing.fileno(), 1)
        os.dup2(nothing.fileno(), 2)


if __name__ == "__main__" and os.fork() == 0:
    try:
        _keep(Path(sys.argv[1]))
    except UserError as error:
        sys.exit(str(error))
