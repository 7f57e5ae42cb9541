"""What a model needs to last through hours of paid work: it waits out outages and survives overflows."""

import math
from collections.abc import Callable
from typing import Any

from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage, ChatMessageAssistant, Model, ModelOutput
from tenacity import RetryCallState, wait_exponential_jitter

from testbeam.agents.transcript import EVENT_SOURCE, printable_line

# Inspect's own pauses double up to half an hour, and so would outlast the outage by as much again.
LONGEST_PAUSE_SECONDS = 30
RETRIES_OF_A_CALL = 60
CACHE_LIFETIME = "cache_write_ttl"
"""In a reply's metadata: "1h" if its cache writes were billed at the one-hour price."""
_SHARE_DROPPED = 0.3


def is_refused_overflow(output: ModelOutput) -> bool:
    """Inspect turns a vendor's "prompt is too long", which is not billed, into a reply."""
    counted = output.usage is not None and output.usage.total_tokens > 0
    return bool(output.choices) and output.stop_reason == "model_length" and not counted


class ContextTrimmer:
    """Leaves the oldest turns out of each conversation that has overflowed. The task itself stays."""

    def __init__(self) -> None:
        self._dropped: dict[str, int] = {}

    def fit(self, messages: list[ChatMessage]) -> list[ChatMessage]:
        turns = _turn_starts(messages)
        if not turns:
            return messages
        dropped = min(self._dropped.get(_conversation(messages), 0), len(turns) - 1)
        return messages[: turns[0]] + messages[turns[dropped] :]

    def drop_more(self, messages: list[ChatMessage]) -> int:
        """How many turns are now left out; 0 if only the last was left."""
        total, kept = len(_turn_starts(messages)), len(_turn_starts(self.fit(messages)))
        if kept <= 1:
            return 0
        dropped = self._dropped[_conversation(messages)] = total - kept + math.ceil(_SHARE_DROPPED * kept)
        return dropped


def _turn_starts(messages: list[ChatMessage]) -> list[int]:
    return [index for index, message in enumerate(messages) if message.role == "assistant"]


def _conversation(messages: list[ChatMessage]) -> str:
    """A sub-agent, or a CLI that has compacted its history, has another first turn."""
    first = next(message for message in messages if isinstance(message, ChatMessageAssistant))
    task = next((message.text for message in messages if message.role == "user"), "")
    return repr([task, first.text, [(call.function, call.arguments) for call in first.tool_calls or ()]])


def prepare_for_long_run(model: Model, progress: Callable[[str], None]) -> Model:
    """Wraps the provider itself, because the CLIs' adapters offer no hook after a reply."""
    api, generate = model.api, model.api.generate
    trimmer, pause = ContextTrimmer(), wait_exponential_jitter(max=LONGEST_PAUSE_SECONDS)

    def announced_pause(state: RetryCallState) -> float:
        if state.attempt_number % 10 == 1 and state.outcome:
            progress(f"  the model gave no answer: {printable_line(str(state.outcome.exception()))}")
        return pause(state)

    async def generate_within_context(input: list[ChatMessage], *others: Any, **named: Any) -> Any:
        while True:
            result = await generate(trimmer.fit(input), *others, **named)
            output = result[0] if isinstance(result, tuple) else result
            if not isinstance(output, ModelOutput):
                return result
            if not (is_refused_overflow(output) and (dropped := trimmer.drop_more(input))):
                if lifetime := api.cache_write_ttl():
                    output.metadata = {**(output.metadata or {}), CACHE_LIFETIME: lifetime}
                return result
            note = f"The context overflowed, so the model no longer sees the oldest {dropped} turns."
            transcript().info({"kind": "system", "text": note}, source=EVENT_SOURCE)

    vars(api).update(generate=generate_within_context, retry_wait=lambda: announced_pause)
    return model
