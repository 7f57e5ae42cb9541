"""Turns the flags of `codegen run` that name a model into what a run records of it."""

import json
import os
from typing import Any

import typer

_STRATEGIES = ("linear_retry", "iterative_repair", "ogsr", "guided")
_OWN_FLAGS = ("temperature", "max_tokens", "seed", "max_connections", "max_retries", "base_url")


def strategy_names(asked: list[str] | None, with_retrieval: bool) -> Any:
    from testbeam.codegen.settings import ALIASES

    words = [name for each in asked or _STRATEGIES for name in each.lower().replace(",", " ").split()]
    names = [ALIASES.get(name, name) for name in words]
    if not names or not set(names) <= set(_STRATEGIES):
        message = f"{' '.join(asked or ())!r}: choose from {', '.join(_STRATEGIES)} and ogts."
        raise typer.BadParameter(message, param_hint="--strategies")
    return list(dict.fromkeys(["linear_retry"] * with_retrieval + names))


def model_arguments(pairs: list[str] | None) -> dict[str, Any]:
    arguments = {}
    for pair in pairs or ():
        name, equals, text = pair.partition("=")
        if not equals or name.strip() in _OWN_FLAGS:
            problem = f"has its own flag, --{name.replace('_', '-')}" if equals else "is not NAME=VALUE"
            raise typer.BadParameter(f"{name!r} {problem}.", param_hint="--model-arg")
        try:
            arguments[name.strip()] = json.loads(
                text.lower() if text in ("True", "False") else text, parse_constant=str
            )
        except ValueError:
            arguments[name.strip()] = text
    return arguments


def recorded_model(
    model: str, generator: str, base_url: str | None, arguments: dict[str, Any]
) -> dict[str, Any]:
    """The server's address, also where the environment gives it, and the arguments, without credentials."""
    from testbeam.bench.identity import is_secret, public_url

    def public(values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        # A limit such as reasoning_tokens is a number, and no secret.
        return {n: public(v) for n, v in values.items() if not (is_secret(n) and isinstance(v, str))}

    provider = "openai" if generator == "openai" else model.removeprefix("openai-api/").partition("/")[0]
    variables = f"{provider.upper().replace('-', '_')}_BASE_URL", "INSPECT_EVAL_MODEL_BASE_URL"
    url = base_url or next(filter(None, map(os.environ.get, variables)), None)
    return {"base_url": url and public_url(url), "model_args": public(arguments)}
