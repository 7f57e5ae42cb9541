"""The vendors' four wire protocols: a reply with its usage, a stream of it, and a refused overflow."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: dict


@dataclass(frozen=True)
class Bill:
    fresh: int
    cache_read: int
    cache_write: int
    output: int

    @property
    def prompt(self):
        return self.fresh + self.cache_read + self.cache_write


class Messages:
    """Anthropic's."""

    overflow = {"type": "invalid_request_error", "message": "prompt is too long: 201234 tokens > 200000"}  # noqa: RUF012

    def reply(self, call, text, bill):
        block = {"type": "text", "text": text}
        if call:
            block = {"type": "tool_use", "id": call.id, "name": call.tool, "input": call.arguments}
        usage = {
            "input_tokens": bill.fresh,
            "cache_read_input_tokens": bill.cache_read,
            "cache_creation_input_tokens": bill.cache_write,
            "output_tokens": bill.output,
        }
        message = {"type": "message", "role": "assistant", "content": [block], "usage": usage}
        return message | {"stop_reason": "tool_use" if call else "end_turn"}

    def stream(self, reply):
        (block,) = reply["content"]
        if block["type"] == "text":
            start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        return [
            {"type": "message_start", "message": reply | {"content": [], "stop_reason": None}},
            {"type": "content_block_start", "index": 0, "content_block": start},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {
                "type": "message_delta",
                "delta": {"stop_reason": reply["stop_reason"]},
                "usage": reply["usage"],
            },
            {"type": "message_stop"},
        ]


class ChatCompletions:
    """OpenAI's older protocol, which local servers speak too."""

    overflow = {"code": "context_length_exceeded", "message": "Your input exceeds the context window."}  # noqa: RUF012

    def reply(self, call, text, bill):
        message = {"role": "assistant", "content": text}
        if call:
            function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
            message["tool_calls"] = [{"id": call.id, "type": "function", "function": function}]
        usage = {
            "prompt_tokens": bill.prompt,
            "prompt_tokens_details": {"cached_tokens": bill.cache_read},
            "completion_tokens": bill.output,
            "total_tokens": bill.prompt + bill.output,
        }
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
        return {"object": "chat.completion", "created": 0, "choices": [choice], "usage": usage}


class Responses(ChatCompletions):
    """OpenAI's newer protocol."""

    def reply(self, call, text, bill):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        item = {
            "type": "message",
            "id": "msg",
            "role": "assistant",
            "status": "completed",
            "content": content,
        }
        if call and call.tool == "exec":
            item = {"type": "custom_tool_call", "call_id": call.id, "name": "exec", **call.arguments}
        elif call:
            arguments = json.dumps(call.arguments)
            item = {"type": "function_call", "call_id": call.id, "name": call.tool, "arguments": arguments}
        usage = {
            "input_tokens": bill.prompt,
            "input_tokens_details": {"cached_tokens": bill.cache_read},
            "output_tokens": bill.output,
            "output_tokens_details": {"reasoning_tokens": bill.output // 2},
            "total_tokens": bill.prompt + bill.output,
        }
        return {
            "object": "response",
            "created_at": 0,
            "status": "completed",
            "output": [item],
            "usage": usage,
        }


class GenerateContent:
    """Google's. It counts thoughts apart from the answer, and bills both as output."""

    overflow = {  # noqa: RUF012
        "code": 400,
        "status": "INVALID_ARGUMENT",
        "message": "The input token count exceeds the maximum number of tokens allowed.",
    }

    def reply(self, call, text, bill):
        part = {"functionCall": {"name": call.tool, "args": call.arguments}} if call else {"text": text}
        usage = {
            "promptTokenCount": bill.prompt,
            "cachedContentTokenCount": bill.cache_read,
            "thoughtsTokenCount": bill.output // 2,
            "candidatesTokenCount": bill.output - bill.output // 2,
            "totalTokenCount": bill.prompt + bill.output,
        }
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": usage}

    def stream(self, reply):
        return [reply]


BY_PATH_END = {
    "messages": Messages(),
    "completions": ChatCompletions(),
    "responses": Responses(),
    "generateContent": GenerateContent(),
    "streamGenerateContent": GenerateContent(),
}


def offered_tools(holder):
    for tool in [*holder.get("tools", []), *holder.get("functionDeclarations", [])]:
        yield tool.get("function", tool).get("name") or tool.get("type")
        yield from offered_tools(tool)
