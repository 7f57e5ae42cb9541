"""What every engine does: it starts the exec server in a layout, and hands back the server's socket."""

import json
import os
import platform
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

from testbeam.sandbox.layout import INTERPRETER, SERVER, Layout
from testbeam.sandbox.seccomp import MACHINES, system_call_filter
from testbeam.sandbox.spec import WORKSPACE, IsolationError, Limits

NOBODY = 65534
START_SECONDS = 120


@dataclass(frozen=True)
class Blueprint:
    layout: Layout
    limits: Limits
    cores: set[int]

    @property
    def processes(self) -> int:
        """The server counts too."""
        return self.limits.processes + 1

    def scratch_bytes(self, weights: Mapping[str, int]) -> dict[str, int]:
        """Shares out the memory limit among the scratch folders. A scratch workspace takes half."""
        shares = dict(weights) if self.layout.workspace else {**weights, WORKSPACE: sum(weights.values())}
        return {
            name: self.limits.memory_bytes * share // sum(shares.values()) for name, share in shares.items()
        }


@dataclass
class Running:
    control: socket.socket
    engine: "subprocess.Popen[bytes]"
    server_pid: int | None = None
    """As the host sees it, where the engine tells."""

    def wait_until_ready(self) -> None:
        self.control.settimeout(START_SECONDS)
        if self.control.recv(16) != b"ready":
            raise ConnectionError("the exec server did not start")
        self.control.settimeout(None)

    def stop(self) -> None:
        """Return once every process inside is dead: the kernel sees to that before process 1 is reaped."""
        if self.server_pid and self.engine.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.server_pid, signal.SIGKILL)
        # Closing alone would not end the server while another process has borrowed the socket.
        with self.control, suppress(OSError):
            self.control.shutdown(socket.SHUT_RDWR)
        try:
            self.engine.wait(START_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(self.engine.pid, signal.SIGKILL)
            self.engine.wait()


class Launcher(Protocol):
    """An engine. Each passes tests/sandbox/test_conformance.py."""

    @property
    def unenforced(self) -> Mapping[str, str]:
        """The limits that it cannot hold, each with what happens instead."""

    def version(self) -> str:
        """Raises IsolationError if the engine is missing."""

    def launch(self, blueprint: Blueprint) -> Running:
        """Returns once the server is ready, or raises IsolationError."""


def require_linux() -> None:
    if sys.platform != "linux" or platform.machine() not in MACHINES:
        raise IsolationError(
            f"The sandbox needs Linux on {' or '.join(sorted(MACHINES))}, and this is {sys.platform} on "
            f"{platform.machine()}. Use WSL 2 on Windows, or a Linux virtual machine."
        )


def host_is_root() -> bool:
    """Whether we are root with another user to become. The root of a rootless container may have none."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return False
    ranges = [map(int, line.split()) for line in Path("/proc/self/uid_map").read_text().splitlines()]
    return any(first <= NOBODY < first + count for first, _, count in ranges)


def server_command(
    blueprint: Blueprint,
    control: int | str,
    scratch: Sequence[str],
    *,
    become: int | None = None,
    pids_cgroup: bool = False,
    engine_threads: int = 0,
) -> list[str]:
    """`scratch` folders count as memory. With `pids_cgroup`, the engine already limits the processes.

    Up to `engine_threads` that the server cannot see may count against the kernel's limit on processes.
    """
    settings = {
        "control": control,
        "become": become,
        "cores": sorted(blueprint.cores),
        "filter": system_call_filter().hex(),
        "scratch": list(scratch),
        "memory": blueprint.limits.memory_bytes,
        "file_bytes": blueprint.limits.file_bytes,
        "processes": blueprint.processes,
        "pids_cgroup": pids_cgroup,
        "engine_threads": engine_threads,
    }
    return [str(INTERPRETER), "-I", "-S", "-X", "utf8", SERVER, json.dumps(settings)]


def start_detached(
    command: Sequence[str], env: Mapping[str, str], errors: IO[bytes], descriptors: Sequence[int] = ()
) -> "subprocess.Popen[bytes]":
    """Ctrl-C does not reach it. It ends when the control socket closes, as it does when testbeam dies."""
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        command,
        env=env,
        stdin=quiet,
        stdout=quiet,
        stderr=errors,
        pass_fds=descriptors,
        start_new_session=True,
    )
