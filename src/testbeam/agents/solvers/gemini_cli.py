"""Google's Gemini CLI."""

import json
from contextlib import suppress
from functools import partial

from inspect_ai._util.error import PrerequisiteError
from inspect_ai.agent import Agent
from inspect_ai.model._providers.providers import validate_google_client
from inspect_swe import gemini_cli
from inspect_swe._util.sandbox import SANDBOX_INSTALL_DIR

from testbeam.agents.adapted import CliSetup, adapted_cli, whole_run_seconds
from testbeam.agents.kind import AgentKind, Assignment
from testbeam.agents.models import context_window
from testbeam.agents.npm import node_provision, npm_package
from testbeam.agents.provision import Provision
from testbeam.errors import UserError
from testbeam.files import cache_dir
from testbeam.sandbox import WORKSPACE, Mount
from testbeam.sandbox.spec import HOME

VERSION = "0.61.0"
_ASSUMED_WINDOW = 1_048_576
_COMPRESSES_AT = 0.5
_REQUEST_TIMEOUT_FLAG = 45773134
_EXPERIMENTS = f"{HOME}/.gemini/experiments.json"


def _provide() -> Provision:
    # The adapter installs nothing if it finds this version where it would have put it.
    links = cache_dir("npm", "gemini-links")
    with suppress(FileExistsError):
        (links / "gemini").symlink_to("/opt/agent/bundle/gemini.js")
    mounts = [
        Mount(npm_package("@google/gemini-cli", VERSION), "/opt/agent"),
        Mount(links, f"{SANDBOX_INSTALL_DIR}/gemini-cli/node_modules/.bin"),
    ]
    return Provision(mounts, versions={"gemini-cli": VERSION}) + node_provision()


def _setup(assignment: Assignment) -> CliSetup:
    seconds = whole_run_seconds(assignment)
    # The bridge withholds the provider's search, but the CLI would still offer its own tool for it.
    hidden = [] if assignment.protocol.network else ["google_web_search"]
    settings: dict[str, object] = {"tools": {"shell": {"inactivityTimeout": seconds}, "exclude": hidden}}
    if (window := context_window()) and window < _ASSUMED_WINDOW:
        settings["model"] = {"compressionThreshold": _COMPRESSES_AT * window / _ASSUMED_WINDOW}
    # It drops a call that has no headers after 60 s, and only this flag changes that.
    experiments = {"flags": [{"flagId": _REQUEST_TIMEOUT_FLAG, "intValue": str(seconds)}]}
    cli = partial(gemini_cli, version=VERSION, web_search=assignment.protocol.network)
    # The adapter overwrites the user's settings, and the system's must belong to root.
    files = {
        f"{WORKSPACE}/.gemini/settings.json": json.dumps(settings),
        _EXPERIMENTS: json.dumps(experiments),
    }
    return CliSetup(cli, {"GEMINI_EXP": _EXPERIMENTS}, files)


def _build(assignment: Assignment) -> Agent:
    try:
        validate_google_client("Gemini CLI")
    except PrerequisiteError:
        raise UserError(
            "The bridge needs google-genai 3.3 or later for Gemini CLI. "
            "In a clone of testbeam, run: pip install '.[gemini]'"
        ) from None
    return adapted_cli("gemini_cli_model_port", partial(_setup, assignment))


AGENT = AgentKind(_build, provide=_provide)
