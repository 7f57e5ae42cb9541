"""One real call from an agent in its sandbox to its model: a wrong key or name shows before a run starts."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anyio
import inspect_ai
from inspect_ai.agent import Agent, as_solver
from inspect_ai.dataset import Sample
from inspect_ai.model import Model, ModelOutput
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import SandboxEnvironmentSpec

from testbeam.agents.environment import open_sandbox
from testbeam.agents.kind import Assignment, load_agent
from testbeam.agents.long_runs import is_refused_overflow
from testbeam.agents.models import ModelChoice
from testbeam.agents.protocol import Protocol
from testbeam.agents.provider import SandboxConfig
from testbeam.agents.transcript import printable_line
from testbeam.errors import UserError
from testbeam.files import cache_dir, write_text
from testbeam.sandbox.spec import Engine
from testbeam.tasks import select_tasks

_PROMPT = "This is a test of the connection. Reply with the word OK."
_SECONDS = 300


def make_first_call(agent: str, choice: ModelChoice, engine: Engine) -> str:
    """Start the agent, and stop it at its model's first reply.

    Args:
        agent: As for `--agent`.
        choice: The model, with its server and arguments.
        engine: The sandbox's engine.

    Returns:
        What the call used. A refusal, or an agent that makes no call, raises `UserError`.
    """
    kind = load_agent(agent)
    if kind.model != "required":
        raise UserError(f"--agent {agent} makes no call of its own. Check the model with --agent react.")
    protocol = Protocol(without=("paper", "toolchain"), wall_s=_SECONDS, sandbox=engine)
    assignment = Assignment(select_tasks(["cms"])[0], protocol, kind.complete_options({}), True, print)
    built, model = kind.build(assignment), choice.connect(retries=0)
    open_sandbox(protocol, None, extra=kind.provide()).close()
    replies: list[ModelOutput | Exception] = []
    with TemporaryDirectory(dir=cache_dir("workspaces")) as folder, redirect_stdout(sys.stderr):
        for name in ("TASK.md", "MANUAL.md"):
            write_text(Path(folder, "workspace", name), _PROMPT)
        config = SandboxConfig(protocol=protocol, agent=agent, workspace=str(Path(folder, "workspace")))
        sample = Sample(_PROMPT, sandbox=SandboxEnvironmentSpec("bubblewrap", config))
        task = inspect_ai.Task([sample], solver=_until_a_reply(built, model, replies), time_limit=_SECONDS)
        logs = inspect_ai.eval(
            task, model, log_dir=folder, display="none", log_level="error", ctl_server=False
        )
    if not replies:
        cause = logs[0].error.message if logs and logs[0].error else f"It had up to {_SECONDS} s."
        raise UserError(f"{agent} never reached its model. {printable_line(cause)}")
    return _describe(choice.name, replies[0])


def _describe(name: str, reply: ModelOutput | Exception) -> str:
    if isinstance(reply, Exception):
        raise UserError(f"{name} refused the call: {printable_line(str(reply))}")
    if is_refused_overflow(reply):
        raise UserError(f"The agent's first prompt does not fit into the context of {name}.")
    if reply.usage is None:
        return f"{name} answered, but counted no tokens: a run's cost will be unknown"
    return f"{name} answered one call of {reply.usage.total_tokens:,} tokens"


def _until_a_reply(agent: Agent, model: Model, replies: list[ModelOutput | Exception]) -> Solver:
    """Left alone, a CLI would retry a wrong key for minutes."""
    call_model = model.api.generate

    @solver(name="first_call")
    def build() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            async def watched(*arguments: Any, **named: Any) -> Any:
                try:
                    result = await call_model(*arguments, **named)
                    replies.append(result[0] if isinstance(result, tuple) else result)
                except Exception as error:  # noqa: BLE001 (each provider has its own errors)
                    replies.append(error)
                scope.cancel()
                await anyio.sleep_forever()

            vars(model.api).update(generate=watched)
            with anyio.CancelScope() as scope:
                await as_solver(agent)(state, generate)
            return state

        return solve

    return build()
