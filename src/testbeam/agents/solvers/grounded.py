"""`react` with search and the reference-free checks, which refines each submission on their findings."""

import json
from dataclasses import dataclass
from typing import IO

import anyio
from inspect_ai.agent import Agent, AgentPrompt, AgentState, AgentSubmit, agent, react
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage, ChatMessageUser
from inspect_ai.tool import Tool, ToolDef
from inspect_ai.util import sandbox

from testbeam.agents.grounding.commands import command_path
from testbeam.agents.grounding.snapshots import Snapshots
from testbeam.agents.grounding.target import target_of
from testbeam.agents.kind import AgentKind, Assignment
from testbeam.agents.provider import BubblewrapEnvironment
from testbeam.agents.solvers.react import workspace_tools
from testbeam.agents.transcript import EVENT_SOURCE
from testbeam.errors import UserError
from testbeam.oracles.refinement import Trial, refine
from testbeam.oracles.submission import Finding, Report, Target

_MOST = 20
_TOOL_SECONDS = 300
_INSTRUCTIONS = (
    "Use `search` to look up the paper's definitions and the tools' manual, and `check` to find faults in "
    "the workspace. Each submission is checked too, and comes back to you if a fault is found."
)
_FEEDBACK = (
    "The checks of your submission, which know no reference, report:\n\n{report}\n\n"
    "Mend the causes in your code and cards, write the results again, and submit."
)


@dataclass
class _Submission:
    messages: list[ChatMessage]
    files: IO[bytes] | None = None


_Trial = Trial[_Submission, Report]


async def _check(target: Target) -> Report:
    """The target comes from the host, since the solver can change the workspace's copy."""
    command = [command_path("check"), "--json", "--target", "/dev/stdin"]
    environment = sandbox().as_type(BubblewrapEnvironment)
    done = await environment.run(command, stdin=target.to_text().encode(), timeout=_TOOL_SECONDS)
    try:
        return Report.from_json(json.loads(done.stdout))
    except (ValueError, LookupError, TypeError):
        cause = f"It reached the limit on {done.limit}." if done.limit else done.text[-300:]
        return Report([Finding("files", "unreadable", "the workspace", f"The check did not finish. {cause}")])


def _tools(target: Target) -> list[Tool | ToolDef]:
    async def search(query: str) -> str:
        """Find the passages of the paper and of the tools' manual that best match a query.

        Args:
            query: A question, or a few words.
        """
        command = [command_path("search"), "--", query.replace("\0", " ")[:2000]]
        return (await sandbox().as_type(BubblewrapEnvironment).run(command, timeout=_TOOL_SECONDS)).text

    async def check() -> str:
        """Check the workspace's results, ledger, cards and event files, without a reference."""
        return (await _check(target)).to_text()

    return [*workspace_tools(), ToolDef(search, name="search"), ToolDef(check, name="check")]


class _Refiner:
    """One run. Its branches take turns in the one workspace."""

    def __init__(self, state: AgentState, target: Target, snapshots: Snapshots) -> None:
        self._state, self._target, self._snapshots = state, target, snapshots
        self._best: _Trial | None = None
        self._in_workspace: _Submission | None = None

    async def run(self, depth: int, branch: int) -> None:
        first = await self._work(AgentPrompt(_INSTRUCTIONS))
        if depth == 1:
            return
        start = Trial(first, await self._assess(first), 0)
        if start.verdict.passed:
            return
        try:
            await refine(
                # A submission that did worse than the first has no copy, and is no parent.
                lambda parent: self._revise(parent if parent and parent.candidate.files else start),
                self._assess,
                depth=depth - 1,
                branch=branch,
                concurrent=False,
                keep_best=True,
            )
        finally:
            # Also after a limit, so that a revision which was cut off does not cost the run its result.
            with anyio.CancelScope(shield=True):
                await self._leave_the_best()

    async def _work(self, prompt: AgentPrompt | None) -> _Submission:
        self._in_workspace = None
        submit = AgentSubmit(keep_in_messages=True)
        loop = react(prompt=prompt, tools=_tools(self._target), submit=submit, truncation="auto")
        ended = await loop(self._state)
        self._state.messages, self._state.output = list(ended.messages), ended.output
        self._in_workspace = _Submission(list(ended.messages))
        return self._in_workspace

    async def _revise(self, parent: _Trial) -> _Submission:
        await self._go_back_to(parent.candidate)
        feedback = ChatMessageUser(content=_FEEDBACK.format(report=parent.verdict.to_text()))
        self._state.messages = [*parent.candidate.messages, feedback]
        return await self._work(None)

    async def _assess(self, submission: _Submission) -> Report:
        report = await _check(self._target)
        _note("check", report.to_text())
        if report.passed or not self._best or report.score >= self._best.verdict.score:
            self._best = Trial(submission, report, 0)
            if not report.passed:
                submission.files = await anyio.to_thread.run_sync(self._snapshots.take)
        return report

    async def _leave_the_best(self) -> None:
        assert self._best
        if self._in_workspace is None:
            unfinished = await _check(self._target)
            if unfinished.passed or unfinished.score >= self._best.verdict.score:
                return
        await self._go_back_to(self._best.candidate)

    async def _go_back_to(self, submission: _Submission) -> None:
        if submission is not self._in_workspace and submission.files:
            await anyio.to_thread.run_sync(self._snapshots.restore, submission.files)
            self._in_workspace = submission
            _note("restore", "The workspace is put back to an earlier submission, the best at this point.")


def _note(tool: str, text: str) -> None:
    transcript().info({"kind": "result", "tool": tool, "text": text}, source=EVENT_SOURCE)


def _count(assignment: Assignment, name: str) -> int:
    text = assignment.options[name]
    if not (text.isdecimal() and len(text) < 3 and 1 <= int(text) <= _MOST):
        raise UserError(f"--option {name}={text}: must be a whole number from 1 to {_MOST}.")
    return int(text)


def _build(assignment: Assignment) -> Agent:
    depth, branch, target = (
        _count(assignment, "depth"),
        _count(assignment, "branch"),
        target_of(assignment.task),
    )

    @agent(name="grounded")
    def build() -> Agent:
        async def execute(state: AgentState) -> AgentState:
            with Snapshots(sandbox().as_type(BubblewrapEnvironment).box) as snapshots:
                await _Refiner(state, target, snapshots).run(depth, branch)
            return state

        return execute

    return build()


AGENT = AgentKind(_build, options={"depth": "3", "branch": "1"}, aids=("check", "search"))
