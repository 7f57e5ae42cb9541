"""Inspect imports this entry point whenever it starts, so the work waits until a name is used."""

from collections.abc import Sequence
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.scorer import Scorer, mean, scorer, stderr
from inspect_ai.util import SandboxEnvironment, sandboxenv


@sandboxenv(name="bubblewrap")
def bubblewrap() -> type[SandboxEnvironment]:
    from testbeam.agents.provider import BubblewrapEnvironment

    return BubblewrapEnvironment


@scorer(metrics=[mean(), stderr()])
def accepted(tasks_dir: str | None = None, tau: float | None = None) -> Scorer:
    """1 if the submission is within τ of the reference."""
    from testbeam.bench.inspect_task import acceptance_scorer

    return acceptance_scorer(Path(tasks_dir) if tasks_dir else None, tau)


@task
def recast(
    tasks: str | Sequence[str] = "cms",
    agent: str = "react",
    tasks_dir: str | None = None,
    papers: str | None = None,
    full_paper: bool = False,
    network: bool = False,
    without: str | Sequence[str] = (),
    aids: str | Sequence[str] = (),
    options: dict[str, str] | None = None,
    sandbox: str | None = None,
) -> Task:
    """The LHC recasts. The arguments mean what the flags of `testbeam run` mean."""
    from testbeam.agents.protocol import Protocol
    from testbeam.bench.inspect_task import task_for
    from testbeam.bench.plan import Request, make_plans
    from testbeam.sandbox.engines import choose_engine

    request = Request(
        _listed(tasks),
        agent,
        Protocol(
            network=network,
            full_paper=full_paper,
            without=_listed(without),
            aids=_listed(aids),
            sandbox=choose_engine(sandbox),
        ),
        options={name: str(value) for name, value in (options or {}).items()},
        tasks_dir=Path(tasks_dir).resolve() if tasks_dir else None,
        papers_dir=Path(papers).resolve() if papers else None,
    )
    return task_for(make_plans(request), accepted(str(request.tasks_dir) if tasks_dir else None))


def _listed(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
