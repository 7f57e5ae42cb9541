"""Submits each run as a job, and follows it. SLURM's queue and the run folders are the only state."""

import hashlib
import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from testbeam.bench.plan import Progress
from testbeam.bench.record import RunRecord, is_run, read_record
from testbeam.bench.runner import Run, complete_run
from testbeam.bench.slurm_job import MODEL_VARIABLE, Job, model_variable
from testbeam.bench.slurm_options import checked_options, resources
from testbeam.errors import UserError, require_extra

JOBS = ".slurm"
LONGEST_PAUSE_SECONDS = 30.0
_UNANSWERED_LOOKS = 30


@dataclass
class _Followed:
    run: Run
    name: str
    jobs: int = 0
    """How many of its jobs this command has seen or submitted."""
    state: str = ""

    @property
    def logs(self) -> Path:
        return self.run.folder.resolve().with_name(JOBS) / self.run.folder.name


class Slurm:
    """`run_request(..., dispatch=Slurm(options))` runs on the cluster.

    Args:
        options: The site's options, by sbatch's long names.
        at_once: The most jobs to have in the queue. By default, all.
    """

    def __init__(self, options: Mapping[str, str] | None = None, at_once: int | None = None) -> None:
        require_extra("cluster", "submitit")
        self.options, self.at_once = checked_options(options or {}), at_once
        if missing := [name for name in ("sbatch", "squeue", "srun") if not shutil.which(name)]:
            raise UserError(
                f"--slurm: there is no `{missing[0]}` on PATH. Run this on the cluster's login node."
            )

    def __call__(self, runs: Sequence[Run], progress: Progress) -> None:
        for run in runs:
            resources(run.plan.protocol, self.options)
        waiting = [_Followed(run, _job_name(run.folder)) for run in runs]
        lock, pause = FileLock(waiting[0].logs.with_name("submitting.lock")), 1.0
        try:
            while True:
                # Another submitter must not find a run missing from the queue while we submit it.
                with lock:
                    waiting = self._look(waiting, progress)
                if not waiting:
                    return
                time.sleep(pause := min(1.2 * pause, LONGEST_PAUSE_SECONDS))
        except KeyboardInterrupt:
            progress("The jobs go on, and the same command follows them again. `scancel` ends them.")
            raise

    def _look(self, waiting: list[_Followed], progress: Progress) -> list[_Followed]:
        """Submits what needs it, and returns the runs that are not over."""
        # The queue first: a job that is missing from it has written all that it will.
        queue = _queue(progress)
        room = (self.at_once or len(waiting)) - sum(each.name in queue for each in waiting)
        still = []
        for each in waiting:
            run = each.run
            if each.name in queue:
                each.jobs = each.jobs or 1
                if each.state != queue[each.name]:
                    each.state = queue[each.name]
                    progress(f"{run.label} {run.plan.task.id}: job {each.state}")
            elif _is_complete(run):
                # All that can be left is a new price.
                complete_run(replace(run, audit=False), progress)
                continue
            else:
                if each.state:
                    each.state = ""
                    progress(
                        f"{run.label} its job ended too soon: {_cause(each)} Its logs are in {each.logs}"
                    )
                if each.jobs > run.retries:
                    continue
                if room > 0:
                    each.jobs, each.state, room = each.jobs + 1, f"{self._submit(each)} submitted", room - 1
                    progress(f"{run.label} {run.plan.task.id}: job {each.state}")
            still.append(each)
        return still

    def _submit(self, followed: _Followed) -> str:
        import submitit
        from submitit.core.utils import FailedJobError

        run = followed.run
        # Were two jobs of one run ever queued, `singleton` would make the second wait, and find it done.
        ours = {"dependency": "singleton", "export": "ALL"}
        executor = submitit.SlurmExecutor(followed.logs)
        executor.update_parameters(
            job_name=followed.name,
            wckey=None,
            use_srun=False,
            stderr_to_stdout=True,
            signal_delay_s=10,
            additional_parameters=resources(run.plan.protocol, self.options) | ours,
        )
        os.environ[MODEL_VARIABLE] = model_variable(run.plan.request)
        try:
            return str(executor.submit(Job.of(run)).job_id)
        except FailedJobError as error:
            raise UserError(f"sbatch refused the job for {run.plan.task.id}: {str(error).strip()}") from None
        finally:
            del os.environ[MODEL_VARIABLE]


def _job_name(folder: Path) -> str:
    return f"testbeam-{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:12]}"


def _queue(progress: Progress) -> dict[str, str]:
    """The id and state of each of our live jobs, by name. submitit would ask sacct, which a site may lack."""
    command = ["squeue", "--noheader", "--all", f"--user={os.getuid()}", "--format=%j|%i %T"]
    # A user's own defaults could hide a job, and it would be taken for lost.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    for _ in range(_UNANSWERED_LOOKS):
        done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            rows = (line.rpartition("|") for line in done.stdout.splitlines())
            return {name: state.lower() for name, _, state in rows}
        progress(f"squeue gave no answer: {done.stderr.strip()}")
        time.sleep(LONGEST_PAUSE_SECONDS)
    raise UserError("SLURM does not answer. Its jobs may go on, and the same command follows them again.")


def _record(run: Run) -> RunRecord | None:
    try:
        return read_record(run.folder) if is_run(run.folder) else None
    except UserError:
        return None


def _is_complete(run: Run) -> bool:
    record = _record(run)
    return bool(record and record.status == "finished" and record.score and (record.audit or not run.audit))


def _cause(followed: _Followed) -> str:
    logs = sorted(followed.logs.glob("*_log.out"), key=lambda path: path.stat().st_mtime)
    lines = logs[-1].read_text(errors="replace").splitlines() if logs else []
    errors = [line.partition("error: ")[2] for line in lines if line.startswith(("error: ", "[job] error: "))]
    record = _record(followed.run)
    return next(iter(errors), None) or (record and record.error) or "It was lost."
