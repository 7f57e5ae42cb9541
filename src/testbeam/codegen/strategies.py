"""The four strategies: each is a shape for the refinement loop, and a rule for the next prompt."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

from testbeam.codegen.generators import Reply
from testbeam.codegen.settings import Settings, StrategyName
from testbeam.oracles.code import Status, Verdict
from testbeam.oracles.refinement import Refinement, Trial, refine

_MOST_CALLS = 1000
_ASK_AGAIN = "Reply with the corrected code."


@dataclass(frozen=True)
class Candidate:
    sample_id: str
    reply: Reply
    code: str


Step = Trial[Candidate, Verdict]
Search = Refinement[Candidate, Verdict]


class Session(Protocol):
    """All that a strategy can reach of a task: its prompt, the model, and verdicts on the visible cases."""

    token_budget: int | None
    """If set, it ends the search, in place of the strategy's depth."""

    def prompt(self, failure: Verdict | None = None) -> str:
        """The task's prompt. With retrieval it follows excerpts, and more of them after a failure."""

    def has_spent_its_tokens(self) -> bool: ...

    async def sample(self, prompt: str) -> Candidate: ...

    async def judge(self, candidate: Candidate) -> Verdict: ...


async def linear_retry(session: Session, settings: Settings) -> Search:
    return await _search(session, None, settings.k, 1)


async def iterative_repair(session: Session, settings: Settings) -> Search:
    def feedback(step: Step) -> str:
        failures = "".join(f"- {failure}\n" for failure in step.verdict.failures)
        return f"{_show_code(step)}It fails these cases:\n{failures}{_ASK_AGAIN}"

    return await _search(session, feedback, settings.k, 1)


async def ogsr(session: Session, settings: Settings) -> Search:
    def feedback(step: Step) -> str:
        return f"The previous attempt failed with status: {step.verdict.status}. {_ASK_AGAIN}"

    return await _search(session, feedback, settings.depth, settings.branch)


async def guided(session: Session, settings: Settings) -> Search:
    def feedback(step: Step) -> str:
        is_wrong = step.verdict.status == Status.WRONG_ANSWER
        example = f" For example, {step.verdict.failures[0]}." if is_wrong else ""
        return f"{_show_code(step)}Diagnosis: {step.verdict.diagnosis}{example}\n{_ASK_AGAIN}"

    return await _search(
        session,
        feedback,
        settings.depth,
        settings.branch,
        keep_best=True,
        # At an equal score, code that runs is nearer to right than code that does not.
        rank=lambda verdict: (verdict.score, verdict.status == Status.WRONG_ANSWER),
    )


STRATEGIES: dict[StrategyName, Callable[[Session, Settings], Awaitable[Search]]] = {
    "linear_retry": linear_retry,
    "iterative_repair": iterative_repair,
    "ogsr": ogsr,
    "guided": guided,
}


async def _search(
    session: Session, feedback: Callable[[Step], str] | None, depth: int, branch: int, **options: Any
) -> Search:
    """Every candidate costs an oracle call, even a repeated one, whatever the strategy."""

    async def propose(parent: Step | None) -> Candidate:
        if parent and feedback:
            return await session.sample(f"{session.prompt(parent.verdict)}\n\n{feedback(parent)}")
        return await session.sample(session.prompt())

    depth = max(depth, _MOST_CALLS // branch) if session.token_budget else depth
    return await refine(
        propose, session.judge, depth=depth, branch=branch, give_up=session.has_spent_its_tokens, **options
    )


def _show_code(step: Step) -> str:
    return f"This attempt is wrong:\n```python\n{step.candidate.code.rstrip()}\n```\n"
