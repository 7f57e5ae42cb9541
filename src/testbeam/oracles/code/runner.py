"""The host's end of the fork server. Code and arguments go in; whatever comes out is untrusted."""

import json
import os
import re
import select
import signal
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from testbeam.files import MIB
from testbeam.formats.jsonl import parse_json
from testbeam.oracles.code.confinement import candidate_filter
from testbeam.oracles.code.task import Case
from testbeam.oracles.code.verdict import Outcome, Status
from testbeam.sandbox import IsolationError, Limits, Mount, Sandbox, python_environment

MAX_OUTPUT_BYTES = 16 * MIB
MAX_THREADS = 32  # The most that a ThreadPoolExecutor starts by itself.
# The limit is on CPU time, so that a busy machine changes no verdict. The clock only stops sleepers.
WALL_SECONDS_PER_CPU_SECOND, _WALL_GRACE_SECONDS = 3, 2
_SERVER_SILENCE_SECONDS = 120
_PREFIX, _SERVER = "/opt/env", "/opt/oracle/fork_server.py"
_LIBRARIES = ("numpy", "scipy")
_ENVIRONMENT = {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# Each thread's own heap would reserve 64 MiB of the candidate's address space.
_ENVIRONMENT["MALLOC_ARENA_MAX"] = "1"
_CASE_FAULTS = frozenset(Status) - {Status.PASSED, Status.WRONG_ANSWER}


class Runner:
    """One sandbox with a fork server in it. Calls from several threads take turns."""

    def __init__(self, cpu_seconds: float, memory_bytes: int) -> None:
        self._wall_seconds = WALL_SECONDS_PER_CPU_SECOND * cpu_seconds + _WALL_GRACE_SECONDS
        self._lock = threading.Lock()
        server = Mount(Path(__file__).with_name("fork_server.py"), _SERVER)
        mounts = [*python_environment(_PREFIX, _LIBRARIES), server]
        limits = Limits(memory_bytes=2 * memory_bytes, processes=2 * MAX_THREADS)
        with ExitStack() as stack:
            sandbox = stack.enter_context(Sandbox(mounts=mounts, env=_ENVIRONMENT, limits=limits))
            settings = {"cpu_seconds": cpu_seconds, "wall_seconds": self._wall_seconds}
            settings_text = json.dumps(
                settings
                | {"memory": memory_bytes, "threads": MAX_THREADS, "filter": candidate_filter().hex()}
            )
            self._server = sandbox.start([f"{_PREFIX}/bin/python", "-B", "-P", _SERVER, settings_text])
            stack.callback(self._stop)
            os.set_blocking(self._server.stdout.fileno(), False)
            self._collect()
            self._cleanup = stack.pop_all()

    def run(self, code: str, entrypoint: str, cases: Sequence[Case]) -> list[Outcome]:
        """Call the entrypoint on each case's arguments, all in one new process."""
        calls = [(case.args, case.kwargs) for case in cases]
        request = memoryview(json.dumps([code, entrypoint, calls]).encode() + b"\n")
        with self._lock:
            # If the server has died, `_collect` says so.
            with suppress(BrokenPipeError):
                while request:
                    request = request[self._server.stdin.write(request) :]
            output, ending = self._collect()
        if len(output) > MAX_OUTPUT_BYTES:
            excess = Outcome(fault=Status.OUTPUT_LIMIT, detail=f"returned over {MAX_OUTPUT_BYTES:,} bytes")
            return [excess] * len(cases)
        outcomes = list(map(_read_outcome, output.split(b"\n", len(cases))[:-1]))
        return outcomes + [_death(ending)] * (len(cases) - len(outcomes))

    def close(self) -> None:
        self._cleanup.close()

    def _stop(self) -> None:
        self._server.kill()
        # The kill ends a call that another thread may be waiting for; only then may the pipes close.
        with self._lock:
            self._server.wait(_SERVER_SILENCE_SECONDS)

    def _collect(self) -> tuple[bytes, str]:
        """The child's output, and the server's next line."""
        output, server = bytearray(), self._server
        poller = select.poll()
        poller.register(server.stdout, select.POLLIN)
        poller.register(server.stderr, select.POLLIN)
        while ready := dict(poller.poll(1000 * (self._wall_seconds + _SERVER_SILENCE_SECONDS))):
            while chunk := server.stdout.read(1 << 16):
                if len(output) <= MAX_OUTPUT_BYTES:
                    output += chunk
            if server.stderr.fileno() in ready:
                line = (server.stderr.read(4096) or b"").decode(errors="replace").strip()
                if re.fullmatch(r"ready|late|-?\d+", line):
                    return bytes(output), line
                raise IsolationError(f"The oracle's sandbox has stopped, so nothing was judged. {line}")
        raise IsolationError("The oracle's sandbox does not answer, so nothing was judged.")


def _read_outcome(line: bytes) -> Outcome:
    try:
        record = parse_json(line.decode())
    except ValueError as error:
        return Outcome(fault=Status.NOT_JSON, detail=f"returned a value that {error!s:.200}")
    match record:
        case {"value": value}:
            return Outcome(value)
        case {"fault": str(fault), "detail": str(detail)} if fault in _CASE_FAULTS:
            return Outcome(fault=Status(fault), detail=detail[:300])
    return Outcome(fault=Status.NOT_JSON, detail="wrote to the oracle's pipe")


def _death(ending: str) -> Outcome:
    if ending == "late" or int(ending) == -signal.SIGPROF:
        return Outcome(fault=Status.TIMEOUT, detail="ran out of time")
    if int(ending) == -signal.SIGSYS:
        return Outcome(fault=Status.PROCESS_LIMIT, detail="tried to start a process, or too many threads")
    if int(ending) < 0:
        return Outcome(fault=Status.CRASH, detail=f"was killed by signal {-int(ending)}")
    return Outcome(fault=Status.PROCESS_EXIT, detail=f"ended its process with code {ending}")
