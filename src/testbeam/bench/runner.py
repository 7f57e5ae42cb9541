"""Carries out a request: each run once, in parallel, with retries, resuming where an earlier one stopped."""

import os
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock

from testbeam.agents.kind import load_agent
from testbeam.bench.attempt import attempt
from testbeam.bench.auditing import audit_run
from testbeam.bench.disk import require_room
from testbeam.bench.parallel import run_in_processes
from testbeam.bench.plan import Plan, Progress, Request, make_plans
from testbeam.bench.record import (
    PLOT,
    WORKSPACE,
    DamagedRecord,
    FailedAttempt,
    RunRecord,
    is_run,
    read_record,
    write_record,
)
from testbeam.bench.resuming import StoredRuns
from testbeam.bench.scoring import store_score
from testbeam.errors import UserError
from testbeam.tasks import DEFAULT_TAU

ATTEMPTS = ".attempts"
DEFAULT_RETRIES = 2
RETRY_PAUSE_SECONDS = 5.0


@dataclass(frozen=True)
class Run:
    plan: Plan
    epoch: int
    folder: Path
    label: str
    retries: int
    audit: bool


def run_request(
    request: Request,
    out: Path,
    *,
    epochs: int = 1,
    jobs: int | None = None,
    retries: int = DEFAULT_RETRIES,
    audit: bool = True,
    progress: Progress,
    dispatch: Callable[[Sequence[Run], Progress], None] | None = None,
) -> list[Path]:
    """The folders of the request's runs. With several jobs, `progress` must be a module's function."""
    _check_model(request)
    plans = make_plans(request, out)
    (out / ATTEMPTS).mkdir(parents=True, exist_ok=True)
    stored = StoredRuns(out)
    for plan in plans:
        if not stored.folder_for(plan, 1).exists() and (changed := stored.surprises(plan)):
            progress(f"note: {plan.task.id} is run anew. Changed since its stored run: {', '.join(changed)}.")
    # Epoch by epoch, so that an evaluation that is cut short covers the tasks evenly.
    wanted = [(plan, epoch) for epoch in range(1, epochs + 1) for plan in plans]
    runs = [
        Run(plan, epoch, stored.folder_for(plan, epoch), f"[{number}/{len(wanted)}]", retries, audit)
        for number, (plan, epoch) in enumerate(wanted, start=1)
    ]
    if dispatch:
        dispatch(runs, progress)
        return [run.folder for run in runs]
    cores, available = plans[0].protocol.cores or 1, len(os.sched_getaffinity(0))
    jobs = min(jobs or available // cores, len(runs))
    if jobs * cores > available:
        progress(
            f"warning: {jobs} runs of {cores} cores share {available}, and so get less than they record."
        )
    if jobs == 1:
        for run in runs:
            complete_run(run, progress)
    else:
        run_in_processes([partial(complete_run, run, progress) for run in runs], jobs, cores)
    return [run.folder for run in runs]


def _check_model(request: Request) -> None:
    need, model = load_agent(str(request.agent)).model, request.model
    if need == "required" and model is None:
        raise UserError(f"--agent {request.agent} needs --model, such as anthropic/NAME or openai/NAME.")
    if need == "none" and model is not None:
        raise UserError(f"--agent {request.agent} calls no model. Leave out --model.")
    if request.protocol.cost_limit_usd and not (model and model.prices):
        raise UserError("--cost-limit cannot be enforced without a model's prices. Give them with --prices.")
    if model:
        model.connect()  # a missing key is reported before anything is downloaded


def complete_run(run: Run, show: Progress) -> None:
    """One run's trouble does not stop the others. What it leaves undone, the same command does later."""

    def progress(line: str) -> None:
        show(f"{run.label} {line}")

    try:
        _run_score_and_audit(run, progress)
    except (UserError, OSError) as error:
        progress(f"error: {error}")


def _run_score_and_audit(run: Run, progress: Progress) -> None:
    # The same command in another terminal waits here, and then finds the run finished.
    with FileLock(run.folder.with_name(ATTEMPTS) / f"{run.folder.name}.lock"):
        record = _stored_record(run, progress)
        if record and record.status == "finished":
            progress(f"{record.task} is already finished")
            _add_price(run, record, progress)
        else:
            record = _attempt_with_retries(run, record, progress)
        if record.status != "finished":
            return
        if record.score is None or (record.score["valid"] and not (run.folder / PLOT).exists()):
            tau = (record.score or {}).get("tau", DEFAULT_TAU)
            store_score(run.folder, record, run.plan.task, tau, progress=progress)
        if run.audit and record.audit is None:
            audit_run(run.folder, progress)


def _stored_record(run: Run, progress: Progress) -> RunRecord | None:
    try:
        return read_record(run.folder) if is_run(run.folder) else None
    except DamagedRecord as error:
        progress(f"{error} It is set aside in {ATTEMPTS}, and run again.")
        return run.plan.new_record(run.epoch).model_copy(update={"error": "Its record was damaged."})


def _attempt_with_retries(run: Run, earlier: RunRecord | None, progress: Progress) -> RunRecord:
    retry = 0
    while True:
        require_room(run.folder.parent)
        record = run.plan.new_record(run.epoch)
        if earlier:
            failure = FailedAttempt(error=earlier.error or "Interrupted.", cost_usd=earlier.cost_usd)
            record.failed_attempts = [*earlier.failed_attempts, failure]
        if run.folder.exists():
            run.folder.rename(run.folder.with_name(ATTEMPTS) / f"{run.folder.name}.{uuid.uuid4().hex[:6]}")
        progress(f"{record.task}: {record.agent} starts in {run.folder}")
        write_record(run.folder, record)
        run.plan.fill(run.folder / WORKSPACE)
        attempt(run.plan, run.folder, record, progress)
        write_record(run.folder, record)
        if record.status == "finished":
            ending = f"reached its {record.limit} limit" if record.limit else "ended"
            progress(f"the agent {ending} after {record.wall_s or 0:.0f} s")
            return record
        progress(f"failed through no fault of the agent: {record.error!r}")
        if retry == run.retries:
            return record
        time.sleep(RETRY_PAUSE_SECONDS * 2 ** min(retry, 6))
        earlier, retry = record, retry + 1


def _add_price(run: Run, record: RunRecord, progress: Progress) -> None:
    """Prices that come after a run still give its cost."""
    model, usage = run.plan.request.model, record.usage
    if model and model.prices and usage and record.prices != model.prices.model_dump():
        prices, one_hour = model.prices, record.one_hour_cache_write_tokens
        if one_hour is None and usage.cache_write_tokens:
            progress("warning: this run does not say which cache writes were dearer, so its cost may be low.")
        cached = usage.cache_read_tokens * prices.input_cache_read
        cached += prices.of_cache_writes(usage.cache_write_tokens, one_hour or 0)
        fresh = usage.input_tokens * prices.input + usage.output_tokens * prices.output
        record.cost_usd, record.prices = round((fresh + cached) / 1e6, 10), prices.model_dump()
        write_record(run.folder, record)
