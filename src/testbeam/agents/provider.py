"""The sandbox as an Inspect provider. It is named "bubblewrap" whichever engine its protocol chooses."""

import errno
import math
import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, overload

import anyio
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUserUnsupportedError,
)
from pydantic import BaseModel

from testbeam.agents.environment import open_sandbox
from testbeam.agents.kind import load_agent
from testbeam.agents.protocol import Protocol
from testbeam.files import cache_dir
from testbeam.sandbox import Completed
from testbeam.sandbox.process import OutputListener
from testbeam.sandbox.spec import USER_ID

_FILE_SECONDS = 300
_WRITE = 'mkdir -p -- "$(dirname -- "$1")" && cat > "$1"'
_FILE_ERRORS = {
    "No such file": errno.ENOENT,
    "Is a directory": errno.EISDIR,
    "Permission denied": errno.EACCES,
    "Read-only file system": errno.EACCES,
}


class SandboxConfig(BaseModel, frozen=True):
    protocol: Protocol = Protocol(without=("toolchain",))
    agent: str | None = None
    seed: int | None = None
    workspace: str | None = None
    """A folder of the host. Without one, the workspace is removed after the sample."""
    hidden: tuple[str, ...] = ()


class BubblewrapEnvironment(SandboxEnvironment):
    def __init__(self, config: SandboxConfig) -> None:
        super().__init__()
        self.config = config
        with ExitStack() as stack:
            folder = config.workspace or stack.enter_context(TemporaryDirectory(dir=cache_dir("workspaces")))
            self.workspace = Path(folder)
            box = open_sandbox(
                config.protocol,
                self.workspace,
                env={} if config.seed is None else {"SEED": str(config.seed)},
                hidden=list(map(Path, config.hidden)),
                extra=load_agent(config.agent).provide() if config.agent else None,
            )
            self.box = stack.enter_context(box)
            self._cleanup = stack.pop_all()

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return SandboxConfig.model_validate(config)

    @classmethod
    def default_concurrency(cls) -> int:
        return len(os.sched_getaffinity(0))

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        if config is not None and not isinstance(config, SandboxConfig):
            raise ValueError("The bubblewrap sandbox takes a SandboxConfig, not a file.")
        return {"default": await anyio.to_thread.run_sync(cls, config or SandboxConfig())}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            environment.as_type(cls)._cleanup.close()

    async def run(
        self,
        command: list[str] | str,
        *,
        stdin: bytes = b"",
        cwd: str = ".",
        env: dict[str, str] | None = None,
        timeout: float | None = None,
        on_output: OutputListener | None = None,
    ) -> Completed:
        """`Sandbox.run` for an event loop. Cancelling it kills the command."""
        process = self.box.start(command, cwd=cwd, env=env)
        wait = partial(process.wait, timeout, stdin, on_output)
        try:
            # Commands may last for hours, so they must not queue for the shared threads.
            limiter = anyio.CapacityLimiter(math.inf)
            return await anyio.to_thread.run_sync(wait, abandon_on_cancel=True, limiter=limiter)
        finally:
            process.kill()

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        _check_user(user)
        done = await self.run(cmd, stdin=_as_bytes(input or b""), cwd=cwd or ".", env=env, timeout=timeout)
        stdout, stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        if done.limit == "time":
            raise SandboxTimeoutError(f"Timed out after {timeout} s", stdout + stderr, reason="command")
        if done.exit_code == 126 and stderr.startswith(f"[Errno {errno.EACCES}]"):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), cmd[0])
        if done.limit and not done.ok:
            stderr += f"\nThe sandbox's limit on {done.limit} was reached.\n"
        return ExecResult(done.ok, done.exit_code, stdout, stderr)

    # Files go through commands, so that a path or a link means what it means inside.
    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        _check_user(user)
        command = ["/bin/sh", "-c", _WRITE, "sh", file]
        _check_file(await self.run(command, stdin=_as_bytes(contents), timeout=_FILE_SECONDS), file)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        _check_user(user)
        limit = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        streams = {"stdout": bytearray(), "stderr": bytearray()}
        done = await self.run(
            ["/usr/bin/head", "-c", str(limit + 1), "--", file],
            timeout=_FILE_SECONDS,
            on_output=lambda name, chunk: streams[name].extend(chunk),
        )
        _check_file(done, file)
        if len(streams["stdout"]) > limit:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return streams["stdout"].decode() if text else bytes(streams["stdout"])


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _check_user(user: str | None) -> None:
    if user not in (None, "agent", str(USER_ID)):
        raise SandboxUserUnsupportedError(f"The bubblewrap sandbox has one user, 'agent', and not {user!r}.")


def _check_file(done: Completed, file: str) -> None:
    if done.limit == "time":
        raise TimeoutError(f"{file}: gave no answer in {_FILE_SECONDS} s")
    if not done.ok:
        reason = done.stderr.decode(errors="replace").strip().rpartition(": ")[2]
        # Inspect shows these three errors to the model, and ends the sample on any other.
        code = next((code for words, code in _FILE_ERRORS.items() if words in reason), errno.EACCES)
        raise OSError(code, reason, file)
