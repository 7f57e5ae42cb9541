"""Anthropic's Claude Code."""

from functools import partial

from inspect_ai.agent import Agent
from inspect_swe import claude_code

from testbeam.agents.adapted import CliSetup, adapted_cli, whole_run_seconds
from testbeam.agents.kind import AgentKind, Assignment
from testbeam.agents.models import context_window
from testbeam.agents.npm import npm_package, npm_platform
from testbeam.agents.provision import Provision
from testbeam.sandbox import Mount

VERSION = "2.1.358"
_TIMEOUTS = (
    "BASH_DEFAULT_TIMEOUT_MS",
    "BASH_MAX_TIMEOUT_MS",
    "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS",
    "API_TIMEOUT_MS",
    "CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS",
    "CLAUDE_STREAM_IDLE_TIMEOUT_MS",
)


def _provide() -> Provision:
    package = npm_package(f"@anthropic-ai/claude-code-{npm_platform()}", VERSION)
    return Provision([Mount(package, "/opt/agent")], ["/opt/agent"], versions={"claude-code": VERSION})


def _setup(assignment: Assignment) -> CliSetup:
    cli = partial(
        claude_code,
        version="sandbox",
        # Its web tools run at the model's provider, so the closed network does not stop them.
        disallowed_tools=None if assignment.protocol.network else ["WebSearch", "WebFetch"],
    )
    env = dict.fromkeys(_TIMEOUTS, str(1000 * whole_run_seconds(assignment)))
    env["API_FORCE_IDLE_TIMEOUT"] = "0"
    if window := context_window():
        env["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(window)
    return CliSetup(cli, env)


def _build(assignment: Assignment) -> Agent:
    return adapted_cli("claude_code_model_port", partial(_setup, assignment))


AGENT = AgentKind(_build, provide=_provide)
