"""What the CLIs that inspect-swe adapts have in common."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from inspect_ai.agent import Agent, AgentState, agent
from inspect_ai.model import ChatMessageUser
from inspect_ai.util import sandbox, store

from testbeam.agents.commands import POINTER, free_port
from testbeam.agents.kind import Assignment
from testbeam.agents.provider import BubblewrapEnvironment


@dataclass(frozen=True)
class CliSetup:
    adapter: Callable[..., Agent]
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """Settings by their path in the sandbox."""


def whole_run_seconds(assignment: Assignment) -> int:
    """For a CLI's own timeouts: only the run's wall time may end a command, or a wait for the model."""
    # JavaScript fires a timer of 2³¹ ms or more at once.
    return min(math.ceil(assignment.protocol.wall_s) + 60, 2_000_000)


def adapted_cli(port_key: str, setup: Callable[[], CliSetup]) -> Agent:
    """`setup` is called once the model is known. The adapter's bridge takes the port after `port_key`'s."""

    @agent(name="cli")
    def build() -> Agent:
        async def execute(state: AgentState) -> AgentState:
            cli = setup()
            for name, text in cli.files.items():
                await sandbox().write_file(name, text)
            store().set(port_key, free_port() - 1)
            state.messages = [ChatMessageUser(content=POINTER)]
            # Some adapters would set a PATH without the toolchain.
            path = sandbox().as_type(BubblewrapEnvironment).box.env["PATH"]
            return await cli.adapter(env={"PATH": path, **cli.env})(state)

        return execute

    return build()
