"""A vendor on loopback that is slow, goes down, refuses a long prompt, caches, and keeps its own books."""

import json
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from protocols import BY_PATH_END, Bill, Call, Messages, offered_tools

KEY = "key-of-the-rehearsal"
MODEL = "rehearsal"
PRICES = {"input": 3, "output": 15, "input_cache_read": 0.3, "input_cache_write": 3.75}
ONE_HOUR_WRITE_PRICE = 2 * PRICES["input"]
SUMMARY = "Summary of the work so far: the analysis is written."
# Codex takes its commands as JavaScript, and hands back one that is still running.
_CODEX_SCRIPT = """// @exec: {"yield_time_ms": 900000}
let result = await tools.exec_command({cmd: COMMAND});
text(result.output);
while (result.session_id) text((result = await tools.write_stdin({session_id: result.session_id})).output);
"""
# How Claude Code and Codex, which keep their tools in such a request, ask for a summary.
_ASKS_FOR_SUMMARY = re.compile(r"create a detailed summary|CONTEXT CHECKPOINT COMPACTION")


@dataclass(frozen=True)
class Turn:
    """One command of the scripted model, and what befalls the request that it answers."""

    command: str
    thinks_s: float = 0
    outage_s: float = 0
    overflows: bool = False
    """The request is refused until it is shorter."""
    prompt_tokens: int = 5000


class Vendor(ThreadingHTTPServer):
    def __init__(self, turns):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turns, self.played = turns, 0
        self.usage, self.dollars = Counter(), 0.0
        self.events = Counter()
        self.requests = []
        self._lock = threading.Lock()
        self._outage_ends, self._refused_length, self._thinking = {}, {}, False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def tool_names(self):
        return {name for request in self.requests for name in offered_tools(request) if name}

    def answer(self, protocol, request):
        """An HTTP status and its body."""
        self.requests.append(request)
        history = request.get("messages") or request.get("input") or request["contents"]
        tools = set(offered_tools(request))
        if not tools or _ASKS_FOR_SUMMARY.search(json.dumps(history[-2:])):
            self.events["side calls"] += 1
            return 200, protocol.reply(None, SUMMARY, self._bill(protocol, request, 2000))
        if self._thinking:
            self.events["repeated calls"] += 1
            return 200, protocol.reply(None, "Asked twice.", self._bill(protocol, request, 2000))
        number = self.played
        turn = self.turns[number] if number < len(self.turns) else Turn("")
        if time.monotonic() < self._outage_ends.setdefault(number, time.monotonic() + turn.outage_s) - 0.01:
            self.events["refused in the outage"] += 1
            return 503, {"error": {"code": 503, "type": "overloaded_error", "message": "Overloaded"}}
        if turn.overflows and len(history) >= self._refused_length.setdefault(number, len(history)):
            self.events["overflows"] += 1
            return 400, {"error": protocol.overflow}
        self._thinking = True
        time.sleep(turn.thinks_s)
        self._thinking = False
        self.played += 1
        call = _call(f"call_{number}", turn.command, tools)
        bill = self._bill(protocol, request, turn.prompt_tokens)
        return 200, protocol.reply(call, "Working." if call else "Done.", bill)

    def _bill(self, protocol, request, prompt):
        with self._lock:
            read = 1000 + 7 * self.usage["calls"] if self.usage["calls"] else 0
            written = 500 if isinstance(protocol, Messages) else 0
            bill = Bill(prompt - read - written, read, written, 50 + self.usage["calls"])
            one_hour = '"ttl": "1h"' in json.dumps(request)
            self.events["one-hour cache writes"] += one_hour
            self.usage.update(
                calls=1,
                input_tokens=bill.fresh,
                cache_read_tokens=read,
                cache_write_tokens=written,
                output_tokens=bill.output,
            )
            self.dollars += 1e-6 * (
                bill.fresh * PRICES["input"]
                + read * PRICES["input_cache_read"]
                + written * (ONE_HOUR_WRITE_PRICE if one_hour else PRICES["input_cache_write"])
                + bill.output * PRICES["output"]
            )
            return bill


def _call(name, command, tools):
    """Like a real model, it names no timeout for its command."""
    if not command:
        return Call(name, "submit", {"answer": "done"}) if "submit" in tools else None
    if "exec" in tools:
        return Call(name, "exec", {"input": _CODEX_SCRIPT.replace("COMMAND", json.dumps(command))})
    (shell,) = tools & {"bash", "Bash", "run_shell_command"}
    return Call(name, shell, {"command": command})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        protocol = BY_PATH_END.get(re.split("[/:]", path)[-1])
        if KEY not in str(self.headers):
            status, reply = 401, {"error": {"type": "authentication_error", "message": "invalid API key"}}
        elif not protocol or (request.get("model") != MODEL and f"/{MODEL}:" not in path):
            status, reply = 404, {"error": {"type": "not_found_error", "message": "no such model"}}
        else:
            status, reply = self.server.answer(protocol, request)
        if status == 200 and "candidates" not in reply:
            reply |= {"id": "reply", "model": MODEL}
        kind, body = "application/json", json.dumps(reply)
        if status == 200 and (request.get("stream") or "stream" in path):
            events = protocol.stream(reply)
            names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
            lines = [
                f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True)
            ]
            kind, body = "text/event-stream", "".join(lines)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass
