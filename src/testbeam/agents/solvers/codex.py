"""OpenAI's Codex CLI."""

from functools import partial

from inspect_ai.agent import Agent
from inspect_swe import codex_cli

from testbeam.agents.adapted import CliSetup, adapted_cli, whole_run_seconds
from testbeam.agents.kind import AgentKind, Assignment
from testbeam.agents.models import context_window
from testbeam.agents.npm import npm_package, npm_platform
from testbeam.agents.provision import Provision
from testbeam.sandbox import Mount

VERSION = "0.177.3"
_ASSUMED_WINDOW = 272_000


def _provide() -> Provision:
    (programs,) = (npm_package("@openai/codex", f"{VERSION}-{npm_platform()}") / "vendor").iterdir()
    return Provision([Mount(programs, "/opt/agent")], ["/opt/agent/bin"], versions={"codex": VERSION})


def _setup(assignment: Assignment) -> CliSetup:
    settings = {"model_providers.openai-proxy.stream_idle_timeout_ms": 1000 * whole_run_seconds(assignment)}
    if (window := context_window()) and window < _ASSUMED_WINDOW:
        settings["model_context_window"] = window
    cli = partial(
        codex_cli,
        version="sandbox",
        # Its search runs at the model's provider, so the closed network does not stop it.
        web_search="live" if assignment.protocol.network else "disabled",
        home_dir="~/.codex",
        config_overrides={name: str(value) for name, value in settings.items()},
    )
    return CliSetup(cli)


def _build(assignment: Assignment) -> Agent:
    return adapted_cli("codex_cli_model_port", partial(_setup, assignment))


AGENT = AgentKind(_build, provide=_provide)
