"""The benchmark's tasks as Inspect sees them."""

import base64
import math
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
from inspect_ai import Task as InspectTask
from inspect_ai.agent import as_solver
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import SandboxEnvironmentSpec, sandbox

from testbeam.agents.kind import load_agent
from testbeam.agents.provider import BubblewrapEnvironment, SandboxConfig
from testbeam.bench.hidden_runs import Program
from testbeam.bench.plan import Plan
from testbeam.tasks import DEFAULT_TAU, Task, find_task, prompt_for, score_values, score_workspace
from testbeam.tasks.transfer_scoring import PointResult, score_points

_SUBMISSION = "testbeam:submission"


def acceptance_scorer(tasks_dir: Path | None, tau: float | None) -> Scorer:
    """The submitted values stay in the log, so `inspect score` needs no sandbox."""

    async def score(state: TaskState, target: Target) -> Score:
        task = find_task(str(state.sample_id), tasks_dir)
        if task.transfer:
            return await _score_program(task, state, DEFAULT_TAU if tau is None else tau)
        if _SUBMISSION not in state.store:
            environment = sandbox().as_type(BubblewrapEnvironment)
            environment.box.close()
            left = score_workspace(task, environment.workspace)
            state.store.set(_SUBMISSION, {"values": list(left.values), "problems": list(left.problems)})
        submission = state.store.get(_SUBMISSION)
        if submission["problems"]:
            return Score(value=0, explanation=" ".join(submission["problems"]))
        result = score_values(task, submission["values"], DEFAULT_TAU if tau is None else tau)
        return Score(
            value=int(result.accepted),
            answer=str(submission["values"]),
            explanation=f"{result.metric} = {result.distance}",
            metadata=result.to_json(),
        )

    return score


async def _score_program(task: Task, state: TaskState, tau: float) -> Score:
    """The epoch draws the hidden points, as it does in `testbeam run` with the default seed."""
    if _SUBMISSION not in state.store:
        environment = sandbox().as_type(BubblewrapEnvironment)
        environment.box.close()
        config = environment.config
        hidden = [*map(Path, config.hidden), *([task.search.folder] if task.search else [])]
        program = Program(task, environment.workspace, config.protocol, state.epoch, hidden)
        results = await anyio.to_thread.run_sync(program.results, None, lambda line: None)
        state.store.set(_SUBMISSION, [each.model_dump(mode="json") for each in results])
    result = score_points(task, list(map(PointResult.model_validate, state.store.get(_SUBMISSION))), tau)
    explanation = " ".join(result.problems) or f"median {result.metric} = {result.distance}"
    return Score(value=int(result.accepted), explanation=explanation, metadata=result.to_json())


def sample_for(plan: Plan, config: SandboxConfig) -> Sample:
    """Unless the sandbox has a workspace that is already filled, the sample carries the files."""
    return Sample(
        id=plan.task.id,
        input=prompt_for(plan.task, with_paper=plan.paper is not None),
        sandbox=SandboxEnvironmentSpec("bubblewrap", config),
        files=None if config.workspace else _workspace_files(plan),
        metadata={"paper": plan.task.paper, "mode": plan.task.mode, "difficulty": plan.task.difficulty},
    )


def _workspace_files(plan: Plan) -> dict[str, str]:
    with TemporaryDirectory() as folder:
        plan.fill(Path(folder))
        files = [path for path in Path(folder).rglob("*") if path.is_file() and not path.is_symlink()]
        encoded = {path.relative_to(folder): base64.b64encode(path.read_bytes()).decode() for path in files}
    return {str(name): f"data:application/octet-stream;base64,{text}" for name, text in encoded.items()}


def task_for(plans: Sequence[Plan], scorer: Scorer) -> InspectTask:
    """One sample for each plan, for `inspect eval`. It brings the model, and keeps no run folders."""
    by_id = {plan.task.id: plan for plan in plans}
    request = plans[0].request
    kind = load_agent(str(request.agent))

    @solver(name="assigned_agent")
    def assigned_agent() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            has_model = kind.model != "none" and state.model.api != "none"
            assignment = by_id[str(state.sample_id)].assignment(lambda line: None, has_model)
            return await as_solver(kind.build(assignment))(state, generate)

        return solve

    hidden = tuple(str(folder.resolve()) for folder in (request.tasks_dir, request.papers_dir) if folder)
    return InspectTask(
        [
            sample_for(p, SandboxConfig(protocol=p.protocol, agent=request.agent, hidden=hidden))
            for p in plans
        ],
        solver=assigned_agent(),
        scorer=scorer,
        time_limit=math.ceil(max(plan.protocol.wall_s for plan in plans)),
    )
