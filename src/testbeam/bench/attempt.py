"""One attempt at one run: an Inspect evaluation of one sample, in the run's folder."""

import asyncio
import math
import sys
from contextlib import redirect_stdout, suppress
from itertools import count
from pathlib import Path

import inspect_ai
from inspect_ai.agent import as_solver
from inspect_ai.log import EvalLog, read_eval_log
from inspect_ai.solver import Generate, Solver, TaskState, solver

from testbeam.agents.kind import load_agent
from testbeam.agents.provider import SandboxConfig
from testbeam.agents.transcript import append_steps
from testbeam.bench import inspect_log
from testbeam.bench.disk import DiskWatch
from testbeam.bench.inspect_registry import accepted
from testbeam.bench.inspect_task import sample_for
from testbeam.bench.plan import Plan, Progress
from testbeam.bench.record import LOGS, WORKSPACE, RunRecord, hidden_folders, write_record

_HEARTBEAT_SECONDS = 60
_MAX_ERROR_LENGTH = 2000


def attempt(plan: Plan, run_dir: Path, record: RunRecord, progress: Progress) -> None:
    """Let the agent work in the filled workspace, and put the outcome into `record`."""
    disk, output = DiskWatch(run_dir), ""
    try:
        with disk:
            log = _evaluate(plan, run_dir, record, progress)
        output = _read_outcome(log, run_dir, record)
    except Exception:
        # Without room for its log, Inspect fails in many ways.
        if not disk.filled():
            raise
    if disk.filled(output):
        record.status, record.error = "error", "The disk filled up during the run."


def _read_outcome(log: EvalLog, run_dir: Path, record: RunRecord) -> str:
    """Fill in the record and the transcript, and return what the agent's programs printed."""
    samples = read_eval_log(log.location, resolve_attachments="core").samples
    if not samples:
        record.status, record.error = "error", log.error.message if log.error else "Inspect ran nothing."
        return ""
    sample = samples[0]
    steps = list(inspect_log.steps_of(sample))
    append_steps(run_dir, steps)
    failure = inspect_log.infrastructure_failure(sample)
    if record.model and not failure:
        failure = inspect_log.never_reached_model(sample, load_agent(record.agent).model == "optional")
    record.status = "error" if failure else "finished"
    record.error = (failure or (sample.error.message if sample.error else ""))[:_MAX_ERROR_LENGTH] or None
    record.limit = inspect_log.limit_of(sample)
    record.wall_s = sample.total_time
    record.usage = inspect_log.usage_of(sample)
    record.one_hour_cache_write_tokens = inspect_log.one_hour_cache_writes(sample)
    record.cost_usd = inspect_log.cost_of(sample)
    return "\n".join(step.text for step in steps if step.kind == "result")


def _store_spending(run_dir: Path, record: RunRecord) -> None:
    # A full disk is reported by its own watch.
    with suppress(OSError):
        write_record(run_dir, record)


def _evaluate(plan: Plan, run_dir: Path, record: RunRecord, progress: Progress) -> EvalLog:
    config = SandboxConfig(
        protocol=plan.protocol,
        agent=record.agent,
        seed=record.seed,
        workspace=str(run_dir.resolve() / WORKSPACE),
        hidden=tuple(map(str, hidden_folders(run_dir, record))),
    )
    agent = as_solver(load_agent(record.agent).build(plan.assignment(progress)))
    task = inspect_ai.Task(
        [sample_for(plan, config)],
        name=plan.task.id,
        solver=_watched(agent, run_dir, record, progress) if plan.request.model else agent,
        # Inspect would count the hidden points' time as the agent's, so the runner scores those afterwards.
        scorer=None if plan.task.transfer else accepted(record.tasks_dir),
        time_limit=math.ceil(plan.protocol.wall_s),
        token_limit=plan.protocol.token_limit,
        cost_limit=plan.protocol.cost_limit_usd,
        fail_on_error=False,
        metadata={"agent": record.agent, "protocol": plan.protocol.model_dump(mode="json")},
    )
    # Inspect's warnings would spoil --json.
    with redirect_stdout(sys.stderr):
        logs = inspect_ai.eval(
            task,
            model=plan.request.model.connect_for_run(progress) if plan.request.model else None,
            log_dir=str(run_dir.resolve() / LOGS),
            log_format="eval",
            display="none",
            ctl_server=False,
        )
    if not logs or logs[0].status == "cancelled":
        raise KeyboardInterrupt
    return logs[0]


def _watched(agent: Solver, run_dir: Path, record: RunRecord, progress: Progress) -> Solver:
    """Shows that the run is alive, and keeps its cost so far in the record, where a kill cannot lose it."""

    def note_spending(state: TaskState) -> None:
        if record.prices and (cost := round(state.cost_usage, 10)) != record.cost_usd:
            record.cost_usd = cost
            _store_spending(run_dir, record)

    async def watch(state: TaskState) -> None:
        for second in count(1):
            await asyncio.sleep(1)
            note_spending(state)
            if second % _HEARTBEAT_SECONDS == 0:
                progress(f"  {second / 60:.0f} min, {state.token_usage:,} tokens")

    @solver(name="agent")
    def build() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            watching = asyncio.create_task(watch(state))
            try:
                return await agent(state, generate)
            finally:
                watching.cancel()
                note_spending(state)

        return solve

    return build()
