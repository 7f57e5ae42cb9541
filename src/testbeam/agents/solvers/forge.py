"""ForgeCode, from the user's own installation, through Inspect's bridge."""

import shlex
import shutil
from pathlib import Path

from inspect_ai.agent import Agent
from inspect_ai.util import sandbox

from testbeam.agents.adapted import whole_run_seconds
from testbeam.agents.commands import POINTER, command_agent
from testbeam.agents.kind import AgentKind, Assignment
from testbeam.agents.models import context_window
from testbeam.agents.provision import Provision
from testbeam.errors import UserError
from testbeam.sandbox import Mount
from testbeam.sandbox.box import any_sandbox
from testbeam.sandbox.spec import HOME

_PLACE = "/opt/agent/forge"
_ASSUMED_WINDOW = 200_000
_COMPACTS_AT = 100_000
_NO_LIMIT = 1_000_000


def _provide() -> Provision:
    program = shutil.which("forge")
    if program is None:
        raise UserError("--agent forge needs ForgeCode's `forge` on PATH. See https://forgecode.dev/docs/")
    mounts = [Mount(Path(program), _PLACE)]
    with any_sandbox(mounts) as box:
        version = box.run([_PLACE, "--version"], timeout=60)
    if not version.ok:
        raise UserError(f"{program}: does not run alone. Put the native binary on PATH.\n{version.text}")
    return Provision(mounts, versions={"forge": version.text.strip()})


def settings_text(port: int, seconds: int, window: int | None) -> str:
    """Its .forge.toml. The model is listed because the bridge has no /models, which it would ask first."""
    window = window or _ASSUMED_WINDOW
    return f"""\
tool_timeout_secs = {seconds}
max_requests_per_turn = {_NO_LIMIT}
max_tool_failure_per_turn = {_NO_LIMIT}

[http]
read_timeout_secs = {seconds}

[compact]
token_threshold = {min(_COMPACTS_AT, window // 2)}

[updates]
auto_update = false

[[providers]]
id = "openai_compatible"
url = "http://127.0.0.1:{port}/v1/chat/completions"
api_key_var = "OPENAI_API_KEY"
response_type = "OpenAI"

[[providers.models]]
id = "inspect"
name = "inspect"
context_length = {window}
tools_supported = true
supports_parallel_tool_calls = true
input_modalities = ["text", "image"]
"""


def _build(assignment: Assignment) -> Agent:
    async def configure(port: int) -> None:
        text = settings_text(port, whole_run_seconds(assignment), context_window())
        await sandbox().write_file(f"{HOME}/.forge/.forge.toml", text)

    session = (
        'OPENAI_URL="$OPENAI_BASE_URL" FORGE_SESSION__PROVIDER_ID=openai_compatible '
        "FORGE_SESSION__MODEL_ID=inspect"
    )
    # With an Anthropic key in sight it would set that provider up too.
    command = f"env -u ANTHROPIC_API_KEY {session} {_PLACE} -p {shlex.quote(POINTER)}"
    return command_agent(assignment, command, configure)


AGENT = AgentKind(_build, provide=_provide)
