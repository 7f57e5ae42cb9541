"""A run that a person, or an agent outside testbeam, drives command by command."""

import os
import shlex
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from testbeam.agents.transcript import KeptOutput, Step, append_steps
from testbeam.bench import background_sandbox
from testbeam.bench.disk import require_room
from testbeam.bench.record import WORKSPACE, RunRecord, read_record, write_record
from testbeam.errors import UserError
from testbeam.sandbox import Completed, Process, SandboxClosed
from testbeam.sandbox.process import OutputListener

if TYPE_CHECKING:
    from testbeam.bench.plan import Request


def start_run(request: "Request", out: Path, name: str) -> Path:
    """Make a run's folder and open its sandbox. The clock starts now."""
    from testbeam.bench.plan import make_plans

    plan, *others = make_plans(request, out)
    if others:
        raise UserError(f"{request.tasks[0]} names {len(others) + 1} tasks. Start one at a time.")
    out.mkdir(parents=True, exist_ok=True)
    stem = plan.folder_stem(name)
    for epoch in count(1):
        with suppress(FileExistsError):
            (run_dir := out / f"{stem}-{epoch}").mkdir()
            break
    plan.fill(run_dir / WORKSPACE)
    write_record(run_dir, plan.new_record(epoch, name))
    with background_sandbox.connect(run_dir):
        return run_dir


def open_record(run_dir: Path, *, needs_time: bool = True) -> RunRecord:
    record = read_record(run_dir)
    if not record.supervised:
        raise UserError(f"{run_dir}: was not made by `testbeam start`.")
    if record.status != "open":
        raise UserError(f"{run_dir}: is finished, and cannot be changed. Start a new run.")
    if needs_time and background_sandbox.seconds_left(record) <= 0:
        raise UserError(f"{run_dir}: its time is up. Score it with: testbeam finish {run_dir}")
    return record


def note(
    run_dir: Path,
    record: RunRecord,
    kind: Literal["call", "result"],
    text: str,
    tool: str = "shell",
    exit_code: int | None = None,
) -> None:
    time_s = round(record.protocol.wall_s - background_sandbox.seconds_left(record), 3)
    append_steps(run_dir, [Step(time_s=time_s, kind=kind, text=text, tool=tool, exit_code=exit_code)])


def execute(run_dir: Path, command: Sequence[str], stdin: int | None, on_output: OutputListener) -> Completed:
    """Run and record a command. One word is a shell's line; `stdin` is a descriptor to pass on."""
    record = open_record(run_dir)
    line = command[0] if len(command) == 1 else shlex.join(command)
    typed, output = KeptOutput(), KeptOutput()

    def listen(stream: str, chunk: bytes) -> None:
        output.add(stream, chunk)
        on_output(stream, chunk)

    with background_sandbox.connect(run_dir) as box:
        note(run_dir, record, "call", line)
        done = None
        try:
            process = box.start(["/bin/bash", "-c", line])
            if stdin is not None:
                pipe = os.dup(process.stdin.fileno())
                threading.Thread(target=_pass_on, args=(stdin, pipe, typed), daemon=True).start()
            done = wait_for(run_dir, process, listen)
        finally:
            if text := typed.text():
                note(run_dir, record, "call", text, tool="stdin")
            note(run_dir, record, "result", output.text(), exit_code=done.exit_code if done else None)
    return done


def wait_for(run_dir: Path, process: Process, on_output: OutputListener | None = None) -> Completed:
    try:
        return process.wait(on_output=on_output)
    except SandboxClosed:
        raise UserError(f"{run_dir}: its time ran out, or it was finished, while the command ran.") from None


def _pass_on(source: int, pipe: int, typed: KeptOutput) -> None:
    with suppress(OSError), os.fdopen(pipe, "wb") as stream:
        while chunk := os.read(source, 1 << 16):
            typed.add("stdin", chunk)
            stream.write(chunk)
            stream.flush()


def finish_run(run_dir: Path, progress: Callable[[str], None] = lambda line: None) -> None:
    """Kill what still runs, stop the clock and score the workspace."""
    from testbeam.bench.scoring import store_score, task_of
    from testbeam.tasks import DEFAULT_TAU

    record = open_record(run_dir, needs_time=False)
    task = task_of(record)
    require_room(run_dir)
    left = background_sandbox.seconds_left(record)
    background_sandbox.stop(run_dir)
    record.status, record.limit = "finished", "time" if left <= 0 else None
    record.wall_s = round(record.protocol.wall_s - max(left, 0), 3)
    # A transfer run's hidden points take minutes. If they are interrupted, `testbeam score` goes on.
    write_record(run_dir, record)
    store_score(run_dir, record, task, DEFAULT_TAU, progress=progress)
