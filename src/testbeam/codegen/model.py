"""Replies from a model, through Inspect."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import anthropic
import httpx
import openai
from inspect_ai._util.error import PrerequisiteError
from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, GenerateConfig, Model, get_model
from pydantic import ValidationError
from rich.text import Text
from tenacity import RetryError

from testbeam.codegen.generators import Generator, Reply
from testbeam.codegen.settings import Settings
from testbeam.errors import UserError
from testbeam.oracles.code import CodeTask


@asynccontextmanager
async def open_model(
    settings: Settings,
    base_url: str | None,
    max_connections: int,
    max_retries: int,
    arguments: Mapping[str, Any],
) -> AsyncIterator[Generator]:
    own = {"temperature": settings.temperature, "max_tokens": settings.max_tokens}
    own |= {"max_connections": max_connections, "max_retries": max_retries}
    model = _find_model(settings, base_url, {**arguments, **own})
    system: list[ChatMessage] = (
        [ChatMessageSystem(content=settings.system_prompt)] if settings.system_prompt else []
    )

    async def generate(task: CodeTask, prompt: str, seed: int) -> Reply:
        try:
            output = await model.generate(
                [*system, ChatMessageUser(content=prompt)], config=GenerateConfig(seed=seed)
            )
        except (openai.OpenAIError, anthropic.AnthropicError, httpx.HTTPError) as error:
            raise _no_reply(settings, task, error) from None
        except (RetryError, RuntimeError) as wrapped:
            raise _no_reply(settings, task, wrapped.__cause__ or wrapped) from None
        except TypeError as error:
            # What Inspect raises for a response without `choices`.
            raise _no_reply(settings, task, f"the response is not a completion ({error})") from None
        if output.error or not output.choices:
            raise _no_reply(settings, task, output.error or "the response is empty")
        usage = output.usage
        if usage is None or not usage.total_tokens:
            return Reply(text=output.completion, stop_reason=output.stop_reason)
        cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
        return Reply(
            text=output.completion,
            input_tokens=usage.input_tokens + cached,
            output_tokens=usage.output_tokens,
            stop_reason=output.stop_reason,
        )

    async with model:
        yield generate


def _find_model(settings: Settings, base_url: str | None, arguments: Mapping[str, Any]) -> Model:
    """An argument is a setting of generation if Inspect knows it, and else the provider's own."""
    config = {name: value for name, value in arguments.items() if name in GenerateConfig.model_fields}
    others = {name: value for name, value in arguments.items() if name not in config}
    name = settings.model
    if settings.generator == "openai":
        base_url = base_url or os.environ.get("OPENAI_BASE_URL")
        # Another vendor's server gets the name as it stands, over plain chat completions.
        name = f"openai-api/openai/{name}" if base_url else f"openai/{name.removeprefix('openai/')}"
    try:
        return get_model(name, config=GenerateConfig(**config), base_url=base_url, memoize=False, **others)
    except PrerequisiteError as error:
        raise UserError(f"{settings.model}: {Text.from_markup(str(error.message)).plain.strip()}") from None
    except (TypeError, ValidationError) as error:
        raise UserError(f"--model-arg: {error}") from None
    except ValueError as error:
        raise UserError(
            f"{settings.model}: {str(error).rstrip('.')}. Name it as Inspect does, such as openai/gpt-4o, "
            "or add --generator openai for any server with OpenAI's protocol."
        ) from None


def _no_reply(settings: Settings, task: CodeTask, cause: object) -> UserError:
    return UserError(
        f"{settings.model} gave no reply for the task {task.id}: {str(cause).strip()[-600:]}\n"
        "Check the model's name, key and address. The same command resumes where this run stopped."
    )
