"""OpenCode."""

import json
from functools import partial

from inspect_ai.agent import Agent
from inspect_ai.model import ChatMessage, GenerateConfig, GenerateInput, Model
from inspect_ai.tool import ToolChoice, ToolInfo
from inspect_swe import opencode

from testbeam.agents.adapted import CliSetup, adapted_cli, whole_run_seconds
from testbeam.agents.kind import AgentKind, Assignment
from testbeam.agents.models import context_window
from testbeam.agents.npm import node_provision, npm_package, npm_platform
from testbeam.agents.provision import Provision
from testbeam.sandbox import Mount

VERSION = "1.18.33"
# Chooses only the protocol and the prompts: the run's model answers.
_PRESENTED = "claude-sonnet-4-5"


def _provide() -> Provision:
    programs = Mount(npm_package(f"opencode-{npm_platform()}", VERSION) / "bin", "/opt/agent")
    return Provision([programs], ["/opt/agent"], versions={"opencode": VERSION}) + node_provision()


async def _without_web_search(
    model: Model,
    messages: list[ChatMessage],
    tools: list[ToolInfo],
    choice: ToolChoice | None,
    config: GenerateConfig,
) -> GenerateInput:
    """This adapter always lets a client ask for the provider's search."""
    return GenerateInput(messages, [tool for tool in tools if tool.name != "web_search"], choice, config)


def _setup(assignment: Assignment) -> CliSetup:
    search_filter = None if assignment.protocol.network else _without_web_search
    cli = partial(opencode, version="sandbox", opencode_model=f"anthropic/{_PRESENTED}", filter=search_filter)
    provider: dict[str, object] = {
        "options": {"timeout": False, "headerTimeout": False, "chunkTimeout": False}
    }
    if window := context_window():
        limit = {"context": window, "output": min(32_000, window // 4)}
        provider["models"] = {_PRESENTED: {"limit": limit}}
    env = {
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS": str(1000 * whole_run_seconds(assignment)),
        "OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"anthropic": provider}}),
    }
    return CliSetup(cli, env)


def _build(assignment: Assignment) -> Agent:
    return adapted_cli("opencode_model_port", partial(_setup, assignment))


AGENT = AgentKind(_build, provide=_provide)
