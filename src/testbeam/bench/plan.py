"""Turns a request into runs. Everything that can be refused is refused here, before any money is spent."""

import logging
import os
import platform
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from testbeam import __version__
from testbeam.agents.environment import fill_workspace, open_sandbox, provide
from testbeam.agents.kind import AgentKind, Assignment, load_agent
from testbeam.agents.protocol import Protocol
from testbeam.bench.contents import shared_contents, with_task
from testbeam.bench.digests import digest_of
from testbeam.bench.identity import identity_of
from testbeam.bench.record import Contents, RunRecord
from testbeam.bench.scoring import describe_task
from testbeam.errors import UserError
from testbeam.files import cache_dir
from testbeam.papers import Paper, paper_for
from testbeam.sandbox.engines import launcher_for
from testbeam.sandbox.layout import PACKAGE
from testbeam.tasks import Task, select_tasks

if TYPE_CHECKING:
    from testbeam.agents.models import ModelChoice

Progress = Callable[[str], None]
DEFAULT_CORES = 8

_WHOLE_PAPER = (
    "warning: no redactions are known for %s, so solvers get it whole, with any answer that it prints. "
    "Their runs record that. List what to remove in the search's search.toml."
)


@dataclass(frozen=True)
class Request:
    tasks: Sequence[str]
    agent: str | None
    """None for a supervised run."""
    protocol: Protocol = field(default_factory=Protocol)
    wall_s: float | None = None
    """None leaves each task its own limit."""
    options: Mapping[str, str] = field(default_factory=dict)
    model: "ModelChoice | None" = None
    tasks_dir: Path | None = None
    papers_dir: Path | None = None
    seed: int = 1
    submits: bool = False
    """The runs go to a cluster, so this machine needs neither their cores nor their sandbox."""


@dataclass(frozen=True)
class Plan:
    """One task of a request, with every default filled in."""

    request: Request
    task: Task
    protocol: Protocol
    options: Mapping[str, str]
    paper: Paper | None
    versions: Mapping[str, str]
    contents: Contents = field(default_factory=Contents)

    def assignment(self, progress: Progress, has_model: bool | None = None) -> Assignment:
        has_model = self.request.model is not None if has_model is None else has_model
        return Assignment(self.task, self.protocol, self.options, has_model, progress)

    def fill(self, workspace: Path) -> None:
        fill_workspace(workspace, self.task, self.protocol, self.paper.path if self.paper else None)
        if self.request.agent and (prepare := load_agent(self.request.agent).prepare):
            prepare(self.assignment(print), workspace)

    def new_record(self, epoch: int, agent: str | None = None) -> RunRecord:
        request, model = self.request, self.request.model
        record = RunRecord(
            task=self.task.id,
            # Whoever drives a run can read its folder, so the reference comes with the score.
            task_details=describe_task(self.task).model_copy(update={"reference": {}}),
            tasks_dir=str(request.tasks_dir.resolve()) if request.tasks_dir else None,
            papers_dir=str(request.papers_dir.resolve()) if request.papers_dir else None,
            agent=agent or request.agent or "supervised",
            agent_options=dict(self.options),
            model=model.name if model else None,
            model_arguments=model.public_arguments() if model else {},
            supervised=request.agent is None,
            epoch=epoch,
            seed=request.seed + epoch - 1,
            protocol=self.protocol,
            unenforced_limits=dict(launcher_for(self.protocol.sandbox).unenforced),
            paper_sha256=self.paper.sha256 if self.paper else None,
            paper_is_whole=self.paper.is_whole if self.paper else None,
            prices=model.prices.model_dump() if model and model.prices else None,
            started_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
            versions=dict(self.versions),
            contents=self.contents,
        )
        record.identity = self._identity(record)
        return record

    def folder_stem(self, agent: str | None = None) -> str:
        """A run's folder is named by its identity, which is how a command resumes, and then its epoch."""
        record = self.new_record(1, agent)
        words = [record.task[:100], record.agent, (record.model or "").rpartition("/")[2][:40]]
        return re.sub(r"[^\w.-]", "-", "_".join([*filter(None, words), str(record.identity)[:8]]), flags=re.A)

    def _identity(self, record: RunRecord) -> str:
        identity, task = identity_of(record, self.contents), self.task
        materials = {name: digest for name, digest in identity.materials.items() if digest}
        answers = task.transfer.answers if task.transfer else task.reference.values
        return digest_of([identity.setup_digest, materials, task.id, answers, self.request.seed])


def make_plans(request: Request, out: Path | None = None) -> list[Plan]:
    tasks = select_tasks(request.tasks, request.tasks_dir)
    kind = load_agent(request.agent) if request.agent else None
    protocol = _with_cores(
        kind.complete_protocol(request.protocol) if kind else request.protocol, request.submits
    )
    options = kind.complete_options(request.options) if kind else {}
    _check_folders(request, protocol, options.get("files"), out)
    papers = {}
    for task in tasks:
        task.require_simulation()
        task.require_reference()
        if task.transfer:
            task.transfer.draw(request.seed)
        if kind:
            kind.build(Assignment(task, protocol, options, request.model is not None, print))
        if "paper" not in protocol.without:
            papers[task.id] = paper_for(
                task.paper,
                request.papers_dir,
                full=protocol.full_paper,
                own_file=task.paper_file,
                search=task.search,
                purpose="transfer" if task.quantity else None,
            )
    whole = {task.paper for task in tasks if task.id in papers and papers[task.id].is_whole}
    for paper in () if protocol.full_paper else sorted(whole):
        logging.getLogger(__name__).warning(_WHOLE_PAPER, paper)
    hidden = [folder for folder in (out, request.tasks_dir, request.papers_dir, cache_dir()) if folder]
    shared = shared_contents(kind, protocol, options, request.model, hidden)
    versions = _install(protocol, kind, request.submits)
    plans = []
    for task in tasks:
        own = protocol.model_copy(update={"wall_s": request.wall_s or task.time_limit_s})
        contents = with_task(shared, kind, Assignment(task, own, options, request.model is not None, print))
        plans.append(Plan(request, task, own, options, papers.get(task.id), versions, contents))
    return plans


def _with_cores(protocol: Protocol, elsewhere: bool) -> Protocol:
    available = len(os.sched_getaffinity(0))
    if protocol.cores and protocol.cores > available and not elsewhere:
        raise UserError(f"--cores {protocol.cores}: only {available} are available here.")
    return protocol.model_copy(update={"cores": protocol.cores or min(available, DEFAULT_CORES)})


def _check_folders(request: Request, protocol: Protocol, files: str | None, out: Path | None) -> None:
    if files and not Path(files).is_dir():
        raise UserError(f"--files {files}: is not a folder.")
    secrets = {"testbeam's own files": PACKAGE, "the tasks": request.tasks_dir, "the runs": out}
    for name, secret in ((name, path.resolve()) for name, path in secrets.items() if path):
        if files and secret.is_relative_to(Path(files).resolve()):
            raise UserError(f"--files {files}: holds {name} ({secret}). Give the agent a folder of its own.")
        for mount in protocol.mounts:
            if Path(mount).resolve().is_relative_to(secret):
                raise UserError(f"--mount {mount}: lies among {name}, which an agent must not see.")


def _install(protocol: Protocol, kind: AgentKind | None, elsewhere: bool) -> dict[str, str]:
    """Install what the runs need, prove that their sandbox opens, and return the versions."""
    engine = {}
    if not elsewhere:
        open_sandbox(Protocol(without=("toolchain",), sandbox=protocol.sandbox), None).close()
    own = kind.provide() if kind else None
    if not elsewhere:
        open_sandbox(protocol, None, extra=own).close()
    # Asking for it installs bubblewrap, which a node without a network could not do.
    if not elsewhere or protocol.sandbox == "bubblewrap":
        engine[str(protocol.sandbox)] = launcher_for(protocol.sandbox).version()
    return {
        "testbeam": __version__,
        "host_python": platform.python_version(),
        "system": platform.platform(),
        **engine,
        **{name: metadata.version(name) for name in ("inspect-ai", "inspect-swe")},
        **provide(protocol).versions,
        **(own.versions if own else {}),
    }
