"""One run and its audit, on a cluster's node."""

import json
import os
import signal
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import FrameType

from testbeam.bench.plan import Request, make_plans
from testbeam.bench.record import read_record, write_record
from testbeam.bench.runner import Run, complete_run
from testbeam.errors import UserError

# A model's arguments and address may hold keys, so they travel as the keys do, and never through a file.
MODEL_VARIABLE = "TESTBEAM_JOB_MODEL"


def model_variable(request: Request) -> str:
    return json.dumps([request.model.base_url, dict(request.model.arguments)] if request.model else None)


@dataclass(frozen=True)
class Job:
    """What is pickled for the node. It plans again there, since a job may wait for days."""

    request: Request
    identity: str | None
    epoch: int
    folder: Path
    audit: bool

    @classmethod
    def of(cls, run: Run) -> "Job":
        request = run.plan.request
        model = request.model and replace(request.model, base_url=None, arguments={})
        own = replace(
            request, tasks=[run.plan.task.id], protocol=run.plan.protocol, model=model, submits=False
        )
        return cls(own, run.plan.new_record(run.epoch).identity, run.epoch, run.folder.resolve(), run.audit)

    def __call__(self) -> None:
        for number in (signal.SIGTERM, signal.SIGUSR2):
            signal.signal(number, self._end_at_once)
        try:
            (plan,) = make_plans(self._with_model(), self.folder.parent)
            if plan.new_record(self.epoch).identity != self.identity:
                raise UserError("The run's files or programs have changed since it was submitted.")
        except UserError as error:
            _log(f"error: {error}")
            return
        # The submitter repeats a failure in a new job, which has the whole time again.
        complete_run(Run(plan, self.epoch, self.folder, "[job]", retries=0, audit=self.audit), _log)

    def _with_model(self) -> Request:
        if self.request.model is None:
            return self.request
        if MODEL_VARIABLE not in os.environ:
            raise UserError("The job did not get the submitter's environment. Unset SBATCH_EXPORT.")
        base_url, arguments = json.loads(os.environ[MODEL_VARIABLE])
        return replace(
            self.request, model=replace(self.request.model, base_url=base_url, arguments=arguments)
        )

    def _end_at_once(self, number: int, frame: FrameType | None) -> None:
        """SLURM signals the agent's processes too. Their death must not be scored or audited."""
        cause = "was cancelled or pre-empted" if number == signal.SIGTERM else "ran out of time"
        with suppress(UserError, OSError):
            record = read_record(self.folder)
            if record.status == "open":
                record.status, record.error = (
                    "error",
                    f"SLURM's job {os.environ.get('SLURM_JOB_ID')} {cause}.",
                )
                write_record(self.folder, record)
        os._exit(128 + number)


def _log(line: str) -> None:
    print(line, flush=True)
