"""`testbeam start`, `exec`, `shell` and `finish`."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from testbeam.cli import run_options as shared
from testbeam.cli.commands.tasks import TaskId, TasksDir
from testbeam.cli.output import JsonFlag, print_json, progress

app = typer.Typer()

RunDir = Annotated[Path, typer.Argument(metavar="RUN", help="The folder that `testbeam start` printed.")]


@app.command()
def start(
    task_id: TaskId,
    out: shared.Out,
    name: Annotated[str, typer.Option(help="Who drives the run, for the leaderboard.")] = "supervised",
    tasks_dir: TasksDir = None,
    papers: shared.Papers = None,
    full_paper: shared.FullPaper = False,
    network: shared.Network = False,
    mount: shared.Mounts = None,
    without: shared.Without = None,
    aids: shared.Aids = None,
    time_limit: shared.TimeLimit = None,
    cores: shared.Cores = None,
    memory_gb: shared.MemoryGb = 8,
    sandbox: shared.SandboxEngine = None,
    seed: shared.Seed = 1,
    as_json: JsonFlag = False,
) -> None:
    """Open a run that you, or your own agent, drive with exec and shell. Prints its folder."""
    from testbeam.bench.plan import Request
    from testbeam.bench.supervised import start_run

    protocol = shared.make_protocol(
        mount, network=network, full_paper=full_paper, without=without, aids=aids, cores=cores,
        memory_gb=memory_gb, sandbox=sandbox,
    )  # fmt: skip
    request = Request(
        [task_id], None, protocol, time_limit, tasks_dir=tasks_dir, papers_dir=papers, seed=seed
    )
    run_dir = start_run(request, out, name)
    if as_json:
        print_json({"dir": str(run_dir)})
        return
    print(run_dir, flush=True)
    quoted = shlex.quote(str(run_dir))
    progress(f"The clock is running. Read the task: testbeam exec {quoted} -- cat TASK.md MANUAL.md")
    if "check" in protocol.aids:
        progress(f"Look for faults in your result: testbeam exec {quoted} -- check")
    else:
        progress(
            "To use `testbeam check` before you finish, start with --with check, so that the run records it."
        )
    progress(f"When you are done: testbeam finish {quoted}")


@app.command("exec")
def execute(
    run_dir: RunDir,
    command: Annotated[list[str], typer.Argument(metavar="CMD", help="Put -- before it.")],
    as_json: JsonFlag = False,
) -> None:
    """Run a command in an open run's workspace, and record it: testbeam exec RUN -- CMD

    A single quoted word is a line of bash. Standard input is passed on, and the exit code is the command's.
    """
    from testbeam.bench import supervised

    def show(stream: str, chunk: bytes) -> None:
        if not as_json:
            getattr(sys, stream).buffer.write(chunk)
            getattr(sys, stream).flush()

    done = supervised.execute(run_dir, command, None if os.isatty(0) else 0, show)
    if as_json:
        streams = {name: getattr(done, name).decode(errors="replace") for name in ("stdout", "stderr")}
        print_json({"exit_code": done.exit_code, **streams, "limit": done.limit, "truncated": done.truncated})
    elif done.limit and not done.ok:
        progress(f"The sandbox's limit on {done.limit} was reached.")
    raise typer.Exit(done.exit_code)


@app.command()
def shell(run_dir: RunDir) -> None:
    """Open a recorded, interactive shell in an open run's workspace."""
    from testbeam.bench.terminal import open_shell

    raise typer.Exit(open_shell(run_dir))


@app.command()
def finish(run_dir: RunDir, audit: shared.Audit = True, as_json: JsonFlag = False) -> None:
    """Close an open run, then score and audit it."""
    from testbeam.bench.auditing import audit_run
    from testbeam.bench.supervised import finish_run

    finish_run(run_dir, progress)
    if audit:
        audit_run(run_dir, progress)
    summary = shared.summary(run_dir)
    if as_json:
        print_json({"runs": [summary], **summary})
    else:
        shared.print_summaries([summary])
