"""A long-lived sandbox: its commands share files, processes and a loopback until it closes."""

import os
import socket
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath
from typing import Self

from testbeam.sandbox.engines import LAUNCHERS, launcher_for
from testbeam.sandbox.launch import NOBODY, Blueprint, host_is_root, require_linux
from testbeam.sandbox.layout import SYSTEM_PATH, plan_layout
from testbeam.sandbox.process import Completed, OutputListener, Process
from testbeam.sandbox.spec import HOME, WORKSPACE, Engine, IsolationError, Limits, Mount

_sandboxes_on_core: Counter[int] = Counter()


class Connection:
    """Runs commands through a sandbox's control socket, which may have come from another process."""

    def __init__(self, control: socket.socket, env: Mapping[str, str], limits: Limits) -> None:
        self.control, self.env, self.limits = control, dict(env), limits

    def start(
        self,
        command: Sequence[str] | str,
        *,
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        terminal: int | None = None,
    ) -> Process:
        """Start a command; a string goes to `sh -c`. `terminal`, a pty's slave end, replaces the pipes."""
        arguments = ["/bin/sh", "-c", command] if isinstance(command, str) else command
        folder = str(PurePosixPath(WORKSPACE, cwd))
        variables = {**self.env, **(env or {})}
        return Process(self.control, arguments, folder, variables, self.limits.output_bytes, terminal)

    def run(
        self,
        command: Sequence[str] | str,
        *,
        stdin: bytes = b"",
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        on_output: OutputListener | None = None,
    ) -> Completed:
        """Run a command to its end, or kill it after `timeout` (by default `Limits.seconds`).

        `on_output(stream, chunk)` is called as "stdout" and "stderr" arrive.
        """
        seconds = self.limits.seconds if timeout is None else timeout
        return self.start(command, cwd=cwd, env=env).wait(seconds, stdin, on_output)


class Sandbox(Connection):
    """Starts at once; use it in a `with` block, or call `close`. Any thread may run commands.

    `workspace` is the one writable folder of the host, seen at /workspace; without it, that is scratch
    space. `path` goes in front of PATH. `hidden` folders stay empty even where a mount holds them.
    `engine` is by default the one that TESTBEAM_SANDBOX names, or else bubblewrap.
    """

    def __init__(
        self,
        workspace: Path | None = None,
        *,
        mounts: Sequence[Mount] = (),
        path: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        limits: Limits | None = None,
        network: bool = False,
        hidden: Sequence[Path] = (),
        engine: Engine | None = None,
    ) -> None:
        require_linux()
        launcher = launcher_for(engine)
        self.workspace = workspace.resolve() if workspace else None
        limits = limits or Limits()
        variables = {"PATH": ":".join([*path, *SYSTEM_PATH]), "HOME": HOME, "LANG": "C.UTF-8"}
        layout = plan_layout(self.workspace, mounts, hidden, network)
        with ExitStack() as stack:
            cores = _least_used_cores(limits.cores)
            _sandboxes_on_core.update(cores)
            stack.callback(_sandboxes_on_core.subtract, cores)
            if self.workspace and host_is_root():
                owner = self.workspace.stat()
                stack.callback(_give, self.workspace, owner.st_uid, owner.st_gid)
                _give(self.workspace, NOBODY, NOBODY)
            running = launcher.launch(Blueprint(layout, limits, cores))
            stack.callback(running.stop)
            self._cleanup = stack.pop_all()
        super().__init__(running.control, variables | dict(env or {}), limits)

    def close(self) -> None:
        """Kill everything inside, and return once it is dead."""
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def any_sandbox(mounts: Sequence[Mount]) -> Sandbox:
    """For a probe whose result does not depend on the engine: the first that starts here."""
    try:
        return Sandbox(mounts=mounts)
    except IsolationError:
        for engine in LAUNCHERS:
            with suppress(IsolationError):
                return Sandbox(mounts=mounts, engine=engine)
        raise


def _least_used_cores(count: int | None) -> set[int]:
    cores = sorted(os.sched_getaffinity(0))
    # Separate testbeam processes start from different cores.
    first = os.getpid() * (count or 0) % len(cores)
    return set(sorted(cores[first:] + cores[:first], key=_sandboxes_on_core.__getitem__)[:count])


def _give(folder: Path, user: int, group: int) -> None:
    """chown follows no link, and copes with any depth. It fails only if the folder has been removed."""
    subprocess.run(["chown", "-RPh", f"{user}:{group}", "--", folder], check=False, capture_output=True)
