"""Agents that are one command in the sandbox, with or without Inspect's bridge to the model."""

import socket
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from typing import Any

from inspect_ai.agent import Agent, AgentState, agent, sandbox_agent_bridge
from inspect_ai.log import transcript
from inspect_ai.util import sandbox

from testbeam.agents.kind import Assignment
from testbeam.agents.provider import BubblewrapEnvironment
from testbeam.agents.transcript import EVENT_SOURCE, KeptOutput, printable_line

Configure = Callable[[int], Awaitable[None]]
# An agent's `pkill -f run.sh` would kill a CLI that had the whole task in its arguments.
POINTER = "Read TASK.md and MANUAL.md in the current folder, then do that task to its end. Nobody will reply."
_LINES_A_SECOND = 10
_WAIT_FOR_PORT = "until (: </dev/tcp/127.0.0.1/$0) 2>/dev/null; do sleep 0.1; done"


def free_port() -> int:
    """With --network all sandboxes share the host's loopback, so each bridge needs a port of its own."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def bridge_variables(port: int) -> dict[str, str]:
    """The real key stays on the host, and any model name reaches the run's model."""
    return {
        "OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1",
        "OPENAI_API_KEY": "placeholder",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}",
        "ANTHROPIC_API_KEY": "placeholder",
    }


def command_agent(assignment: Assignment, command: str, configure: Configure | None = None) -> Agent:
    """`configure` is given the bridge's port before the command starts."""

    @agent(name="command")
    def build() -> Agent:
        async def execute(state: AgentState) -> AgentState:
            async with AsyncExitStack() as stack:
                variables = {}
                if assignment.has_model:
                    port, search = free_port(), assignment.protocol.network
                    bridge = sandbox_agent_bridge(state, model="inspect", port=port, web_search=search)
                    await stack.enter_async_context(bridge)
                    await sandbox().exec(["bash", "-c", _WAIT_FOR_PORT, str(port)], timeout=120)
                    variables = bridge_variables(port)
                    if configure:
                        await configure(port)
                await _run_recorded(command, variables, assignment.progress)
            return state

        return execute

    return build()


async def _run_recorded(command: str, env: Mapping[str, str], progress: Callable[[str], None]) -> None:
    """What the command printed reaches the transcript even if a limit cuts it off."""
    transcript().info({"kind": "call", "tool": "shell", "text": command}, source=EVENT_SOURCE)
    output = _LiveOutput(progress)
    ending: dict[str, Any] = {}
    try:
        environment = sandbox().as_type(BubblewrapEnvironment)
        done = await environment.run(command, env=dict(env), on_output=output.add)
        ending = {"exit_code": done.exit_code, "limit": done.limit}
    finally:
        result = {"kind": "result", "tool": "shell", "text": output.text(), **ending}
        transcript().info(result, source=EVENT_SOURCE)


class _LiveOutput(KeptOutput):
    """Also shows lines as they come: without escape sequences, and not so many as to flood a terminal."""

    def __init__(self, progress: Callable[[str], None]) -> None:
        super().__init__()
        self._progress = progress
        self._unfinished = b""
        self._second = self._shown = 0

    def add(self, stream: str, chunk: bytes) -> None:
        super().add(stream, chunk)
        *lines, self._unfinished = (self._unfinished[:500] + chunk).split(b"\n")
        if (second := int(time.monotonic())) != self._second:
            self._second, self._shown = second, 0
        for line in lines[: _LINES_A_SECOND - self._shown]:
            self._shown += 1
            self._progress("  " + printable_line(line[:500].decode(errors="replace")))
