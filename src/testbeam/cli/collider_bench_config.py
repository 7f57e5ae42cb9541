"""The keys of Collider-Bench's run configs, in testbeam's terms. What has no equal is refused by name."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from testbeam.errors import UserError
from testbeam.formats.toml_file import Section, validated

_AGENTS = {"claude": "claude-code", "codex": "codex", "gemini": "gemini-cli", "forge": "forge"}
_OWN_VENDOR = {"claude": "anthropic", "codex": "openai", "gemini": "google"}
_PROVIDERS = {"claude": "anthropic", "gemini": "google"}
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_TOOLS = {"delphes": "delphes", "madgraph": "madgraph", "mg5": "madgraph", "xsec": "xsec"}
_Word = Annotated[str, BeforeValidator(lambda value: str(value).strip().lower())]
_Text = Annotated[str, BeforeValidator(str)]


class _ToolPolicy(Section):
    disabled: Annotated[list[_Word], BeforeValidator(lambda v: [v] if isinstance(v, str) else v or [])] = []  # noqa: RUF012


class _Keys(Section):
    runner: _Word | None = None
    provider: _Word | None = None
    auth: _Word | None = None
    effort: _Word | None = None
    tool_policy: _ToolPolicy | None = None
    compute: _Word | None = None
    account: _Text | None = None
    partition: _Text | None = None
    constraint: _Text | None = None
    qos: _Text | None = None
    walltime: _Text | None = None
    cpus: int | None = None


def translate(content: dict[str, Any], path: Path) -> dict[str, Any]:
    """Keys of our own may stand beside theirs, and pass through."""
    given = {key: value for key, value in content.items() if value not in (None, "")}
    theirs = validated(_Keys, {key: given.pop(key) for key in _Keys.model_fields if key in given}, path)

    def refuse(key: str, value: object, reason: str) -> UserError:
        return UserError(f"{path}: `{key}: {value}` cannot be honoured. {reason}")

    def add(key: str, value: Any) -> None:
        if isinstance(value, dict) and isinstance(given.get(key), dict):
            value = value | given[key]
        elif key in given:
            raise UserError(f"{path}: sets {key} both under that name and under Collider-Bench's.")
        given[key] = value

    if theirs.auth not in (None, "api"):
        raise refuse(
            "auth", theirs.auth, "Every call is counted on the host, with an API key: write `auth: api`."
        )
    sandbox = str(given.get("sandbox")).strip().lower() if "sandbox" in given else None
    if sandbox == "none":
        raise refuse("sandbox", sandbox, "Nothing runs without a sandbox: write `sandbox: auto`.")
    if sandbox == "auto":
        del given["sandbox"]
    if theirs.runner:
        if theirs.runner not in _AGENTS:
            raise refuse("runner", theirs.runner, f"Choose from: {', '.join(_AGENTS)}.")
        add("agent", _AGENTS[theirs.runner])
    if isinstance(given.get("model"), str) and (theirs.runner or theirs.provider):
        given["model"] = _model_name(theirs, given["model"])
    if theirs.effort:
        if theirs.effort not in _EFFORTS:
            raise refuse("effort", theirs.effort, f"Choose from: {', '.join(_EFFORTS)}.")
        add("model_arg", {"reasoning_effort": theirs.effort})
    if disabled := theirs.tool_policy.disabled if theirs.tool_policy else []:
        if unknown := [tool for tool in disabled if tool not in _TOOLS]:
            raise refuse(
                "tool_policy.disabled", unknown[0], "Only delphes, madgraph and xsec can be removed."
            )
        add("without", [_TOOLS[tool] for tool in disabled])
    if theirs.compute not in (None, "local", "slurm"):
        raise refuse("compute", theirs.compute, "Choose local or slurm.")
    if theirs.compute:
        add("slurm", theirs.compute == "slurm")
    if theirs.cpus is not None:
        add("cores", theirs.cpus)
    site = theirs.model_dump(include={"account", "partition", "constraint", "qos"}) | {
        "time": theirs.walltime
    }
    if options := {name: value for name, value in site.items() if value}:
        add("slurm_option", options)
    return given


def _model_name(theirs: _Keys, model: str) -> str:
    provider = theirs.provider or (None if "/" in model else _OWN_VENDOR.get(theirs.runner or ""))
    provider = provider and _PROVIDERS.get(provider, provider)
    return model if not provider or model.startswith(f"{provider}/") else f"{provider}/{model}"
