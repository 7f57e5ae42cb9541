"""The depth-and-branch loop that code generation and the grounded recast agent share."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar


class Judged(Protocol):
    """What an oracle says of a candidate. A higher score is better."""

    @property
    def passed(self) -> bool: ...

    @property
    def score(self) -> float: ...


CandidateT = TypeVar("CandidateT")
VerdictT = TypeVar("VerdictT", bound=Judged)
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Trial(Generic[CandidateT, VerdictT]):
    candidate: CandidateT
    verdict: VerdictT
    stage: int


@dataclass(frozen=True)
class Refinement(Generic[CandidateT, VerdictT]):
    """Every trial in order, and the best: the one that passed, or else the first with the highest rank."""

    trials: list[Trial[CandidateT, VerdictT]]
    best: Trial[CandidateT, VerdictT]


Proposer = Callable[[Trial[CandidateT, VerdictT] | None], Coroutine[Any, Any, CandidateT]]


async def refine(
    propose: Proposer[CandidateT, VerdictT],
    assess: Callable[[CandidateT], Awaitable[VerdictT]],
    *,
    depth: int,
    branch: int,
    concurrent: bool = True,
    keep_best: bool = False,
    rank: Callable[[VerdictT], Any] = lambda verdict: verdict.score,
    give_up: Callable[[], bool] = lambda: False,
) -> Refinement[CandidateT, VerdictT]:
    """At each of `depth` stages, propose `branch` candidates and assess them in order, until one passes.

    `propose` is given the parent: None at first, then the last stage's best failure. With `keep_best`,
    a parent stays until a stage does at least as well. A stage's candidates are proposed together, or,
    without `concurrent`, each only when the one before has been assessed and has failed. `give_up` is
    asked after each stage.
    """
    if depth < 1 or branch < 1:
        raise ValueError("depth and branch must be at least 1")
    trials: list[Trial[CandidateT, VerdictT]] = []
    parent = None
    for stage in range(depth):
        proposed = await together(propose(parent) for _ in range(branch)) if concurrent else []
        for place in range(branch):
            candidate = proposed[place] if concurrent else await propose(parent)
            trials.append(Trial(candidate, await assess(candidate), stage))
            if trials[-1].verdict.passed:
                return Refinement(trials, trials[-1])
        rivals = trials[-branch:] + ([parent] if keep_best and parent else [])
        parent = max(rivals, key=lambda trial: rank(trial.verdict))
        if give_up():
            break
    return Refinement(trials, max(trials, key=lambda trial: rank(trial.verdict)))


async def together(coroutines: Iterable[Coroutine[Any, Any, _Result]]) -> list[_Result]:
    """Results in order. The first error cancels the rest, and is raised as itself rather than in a group."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
