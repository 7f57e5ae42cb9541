"""Runs inside the sandbox, on the standard library alone: forks a fresh process for each candidate.

A fork inherits its parent's memory, so the server reads no request and no answer. The child takes its
request from standard input and writes one line a case to standard output. The server only waits for it,
and writes how it ended to standard error.
"""

import _thread
import ctypes
import json
import math  # noqa: F401 (nearly every candidate imports it)
import os
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

FILE_NAME = "<candidate>"
PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PR_SET_NO_NEW_PRIVS = 22, 2, 38
prctl = ctypes.CDLL(None, use_errno=True).prctl
prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
encode_line = json.JSONEncoder().encode


class Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def from_numpy(value: Any) -> Any:
    if type(value).__module__.startswith("numpy") and type(plain := value.tolist()) is not type(value):
        return plain
    raise TypeError(f"a value of type {type(value).__name__} is not JSON")


encode_value = json.JSONEncoder(allow_nan=False, default=from_numpy).encode


def fault(status: str, detail: str) -> str:
    return encode_line({"fault": status, "detail": detail[:300].encode(errors="replace").decode()})


def fault_of(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return fault("out_of_memory", "ran out of memory")
    if isinstance(error, SystemExit):
        return fault("sys_exit", "called sys.exit")
    if isinstance(error, SyntaxError) and error.filename == FILE_NAME:
        return fault("syntax_error", f"has a syntax error on line {error.lineno}: {error.msg}")
    place, trace = "", error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == FILE_NAME:
            place = f" on line {trace.tb_lineno}"
        trace = trace.tb_next
    return fault("exception", f"raised {type(error).__name__}{place}: {error}")


def answer(function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> str:
    try:
        value = function(*args, **kwargs)
        try:
            return '{"value": ' + encode_value(value) + "}"
        except (TypeError, ValueError, RecursionError) as error:
            return fault("not_json", f"returned {value!r:.80}, which is not plain JSON ({error})")
    except BaseException as error:  # noqa: BLE001 (whatever a candidate raises is its verdict)
        return fault_of(error)


def answers(code: str, entrypoint: str, calls: list[Any]) -> Iterator[str]:
    # Dataclasses look their module up by name.
    module = sys.modules["candidate"] = ModuleType("candidate")
    try:
        exec(compile(code, FILE_NAME, "exec", dont_inherit=True), vars(module))
    except BaseException as error:  # noqa: BLE001 (as above)
        return iter([fault_of(error)] * len(calls))
    if not callable(function := vars(module).get(entrypoint)):
        return iter([fault("no_entrypoint", f"defines no function named {entrypoint}")] * len(calls))
    return (answer(function, args, kwargs) for args, kwargs in calls)


def limit_threads(most: int) -> None:
    """End a candidate that starts too many, as one that forks is ended. The sandbox's own limit is higher."""
    names = [name for name in ("start_new_thread", "start_joinable_thread") if hasattr(_thread, name)]

    def limited(start: Callable[..., Any]) -> Callable[..., Any]:
        def start_if_allowed(*args: Any, **kwargs: Any) -> Any:
            if len(os.listdir("/proc/self/task")) > most:  # noqa: PTH208
                os.fork()  # The system-call filter makes this fatal, with the right status.
            return start(*args, **kwargs)

        return start_if_allowed

    for name in names:
        setattr(_thread, name, limited(getattr(_thread, name)))


def run_candidate(settings: dict[str, Any], system_calls: Filter, null: int, started: int) -> None:
    results = os.fdopen(os.dup(1), "wb")
    if not (request := sys.stdin.buffer.readline()):
        return
    code, entrypoint, calls = json.loads(request)
    resource.setrlimit(resource.RLIMIT_AS, (settings["memory"], settings["memory"]))
    signal.setitimer(signal.ITIMER_PROF, settings["cpu_seconds"])
    for stream in (0, 1, 2):
        os.dup2(null, stream)
    if prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(system_calls), 0, 0):
        return
    os.write(started, b"1")
    os.close(started)
    for line in answers(code, entrypoint, calls):
        results.write(line.encode() + b"\n")
        results.flush()


def wait_for(child: int, seconds: float) -> bytes:
    """How the child ended: its exit code, minus a signal's number, or `late`."""
    while signal.sigtimedwait([signal.SIGCHLD], seconds):
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return b"%d" % os.waitstatus_to_exitcode(status)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return b"late"


def serve(settings: dict[str, Any]) -> None:
    instructions = bytes.fromhex(settings["filter"])
    system_calls = Filter(len(instructions) // 8, instructions)
    null = os.open(os.devnull, os.O_RDWR)
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    limit_threads(settings["threads"])
    # The first use of the compiler builds its tables: let every child inherit them.
    compile("pass", FILE_NAME, "exec")
    os.write(2, b"ready\n")
    while True:
        has_started, started = os.pipe()
        if not (child := os.fork()):
            try:
                os.close(has_started)
                run_candidate(settings, system_calls, null, started)
            finally:
                os._exit(0)
        os.close(started)
        if not os.read(has_started, 1):
            sys.exit("A candidate's process could not be confined.")
        os.close(has_started)
        os.write(2, wait_for(child, settings["wall_seconds"]) + b"\n")


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]))
