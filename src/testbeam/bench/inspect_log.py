"""Reads a run's steps, usage and limit from its Inspect sample, and whose fault an error is."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from inspect_ai.event import InfoEvent, ModelEvent
from inspect_ai.log import EvalSample
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageTool, ContentReasoning

from testbeam.agents.long_runs import CACHE_LIFETIME, is_refused_overflow
from testbeam.agents.transcript import EVENT_SOURCE, Step
from testbeam.bench.record import Usage

# How inspect-swe reports that a CLI exited with an error.
_CLI_EXITED = re.compile(r"Error executing [\w -]+ agent")
_FAIR_SHARE_OF_WAITING = 0.05


def usage_of(sample: EvalSample) -> Usage | None:
    """None if the provider did not count the tokens of every call."""
    answered = [call for call in _calls(sample) if _answered(call) and not is_refused_overflow(call.output)]
    if any(call.output.usage is None for call in answered):
        return None
    usages = sample.model_usage.values()
    return Usage(
        calls=len(answered),
        input_tokens=sum(usage.input_tokens for usage in usages),
        cache_read_tokens=sum(usage.input_tokens_cache_read or 0 for usage in usages),
        cache_write_tokens=sum(usage.input_tokens_cache_write or 0 for usage in usages),
        output_tokens=sum(usage.output_tokens for usage in usages),
    )


def one_hour_cache_writes(sample: EvalSample) -> int:
    """The tokens, among the cache writes, that were billed at the higher price."""
    outputs = [call.output for call in _calls(sample)]
    usages = [each.usage for each in outputs if (each.metadata or {}).get(CACHE_LIFETIME) == "1h"]
    return sum(usage.input_tokens_cache_write or 0 for usage in usages if usage)


def cost_of(sample: EvalSample) -> float | None:
    costs = [usage.total_cost for usage in sample.model_usage.values()]
    if usage_of(sample) is None or None in costs or (_calls(sample) and not costs):
        return None
    return round(sum(cost or 0.0 for cost in costs), 10)


def limit_of(sample: EvalSample) -> str | None:
    if sample.limit:
        return sample.limit.type
    return next((step["limit"] for step in _own_steps(sample) if step.get("exit_code")), None)


def infrastructure_failure(sample: EvalSample) -> str | None:
    """Why the run is no fair measure of the agent, if it is not.

    A CLI that crashes, or kills itself, while its model answers has had its chance.
    """
    # A call that a limit cut off has neither an answer nor a failure of its own, unless it was retrying.
    calls = [call for call in _calls(sample) if _answered(call) or _failed(call)]
    if calls and _failed(calls[-1]):
        return f"The model's last call failed: {calls[-1].error or 'it was being retried'}"
    if sample.error and not (calls and _CLI_EXITED.search(sample.error.message)):
        return sample.error.message
    if limit_of(sample) == "time" and _calls(sample) and not calls:
        return "The time ran out before the model's first answer."
    if limit_of(sample) == "time" and sample.total_time and sample.working_time is not None:
        waited = sample.total_time - sample.working_time
        if waited > _FAIR_SHARE_OF_WAITING * sample.total_time:
            return f"The time ran out after {waited:.0f} s had gone in waiting to retry the model."
    return None


def never_reached_model(sample: EvalSample, calls_are_optional: bool) -> str | None:
    """For a run that has a model. Only a user's own command may succeed without calling it."""
    if any(_answered(call) and not is_refused_overflow(call.output) for call in _calls(sample)):
        return None
    if _calls(sample):
        return "The agent's first prompt does not fit into the model's context."
    ending = next((step for step in _own_steps(sample) if step.get("kind") == "result"), {})
    if calls_are_optional and ending.get("exit_code") == 0:
        return None
    printed = ending.get("text", "").strip()[-1000:]
    return "The agent never reached its model." + (f" It printed: {printed}" if printed else "")


def _answered(call: ModelEvent) -> bool:
    # A call starts with an empty reply in place, so its choices alone say nothing.
    return bool(call.output.choices) and not call.error and not call.pending


def _failed(call: ModelEvent) -> bool:
    if call.error:
        return "cancel" not in call.error.lower()[:60] or bool(call.retries)
    return bool(call.pending and call.retries)


def steps_of(sample: EvalSample) -> Iterator[Step]:
    """Every message once, also those of sub-agents and those that a CLI later dropped from its context."""
    start = datetime.fromisoformat(sample.started_at) if sample.started_at else sample.events[0].timestamp
    seen: Counter[tuple[str, str | None, str]] = Counter()
    time_s = 0.0
    for event in sample.events:
        time_s = round((event.timestamp - start).total_seconds(), 3)
        if isinstance(event, InfoEvent) and event.source == EVENT_SOURCE:
            yield Step.model_validate({"time_s": time_s, **_fields(event)})
        elif isinstance(event, ModelEvent):
            yield from _new_inputs(event.input, seen, time_s)
            if _answered(event):
                yield from _reply(event.output.message, time_s)
    if seen:
        yield from _new_inputs([m for m in sample.messages if m.role == "tool"], seen, time_s)


def _new_inputs(
    messages: Sequence[ChatMessage], seen: Counter[tuple[str, str | None, str]], time_s: float
) -> Iterator[Step]:
    here: Counter[tuple[str, str | None, str]] = Counter()
    for message in messages:
        if isinstance(message, ChatMessageAssistant):
            continue
        if isinstance(message, ChatMessageTool):
            text = "\n".join(filter(None, [_text(message), message.error.message if message.error else ""]))
            step = Step(time_s=time_s, kind="result", text=text, tool=message.function)
        else:
            step = Step(time_s=time_s, kind=message.role, text=_text(message))
        key = (step.kind, message.tool_call_id if isinstance(message, ChatMessageTool) else None, step.text)
        here[key] += 1
        if here[key] > seen[key]:
            seen[key] += 1
            yield step


def _reply(message: ChatMessageAssistant, time_s: float) -> Iterator[Step]:
    if text := _text(message):
        yield Step(time_s=time_s, kind="assistant", text=text)
    for call in message.tool_calls or []:
        # Not as JSON, so that code keeps its lines and can be searched.
        lines = [
            f"{key}: {arg if isinstance(arg, str) else json.dumps(arg)}"
            for key, arg in call.arguments.items()
        ]
        yield Step(time_s=time_s, kind="call", text="\n".join(lines), tool=call.function)


def _text(message: ChatMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    parts = []
    for part in message.content:
        if isinstance(part, ContentReasoning):
            parts.append((part.summary if part.redacted else part.reasoning) or "")
        else:
            parts.append(part.text if part.type == "text" else f"[{part.type}]")
    return "\n".join(filter(None, parts))


def _calls(sample: EvalSample) -> list[ModelEvent]:
    return [event for event in sample.events if isinstance(event, ModelEvent)]


def _fields(event: InfoEvent) -> dict[str, Any]:
    return event.data if isinstance(event.data, dict) else {}


def _own_steps(sample: EvalSample) -> list[dict[str, Any]]:
    return [_fields(e) for e in sample.events if isinstance(e, InfoEvent) and e.source == EVENT_SOURCE]
