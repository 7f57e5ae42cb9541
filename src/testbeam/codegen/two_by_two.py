"""What retrieval and refinement each add, on the same tasks and at the same budgets."""

from collections import Counter

from testbeam.codegen.results import Attempt, Causes, Cells, TwoByTwo
from testbeam.codegen.settings import StrategyName
from testbeam.codegen.summary import BASELINE, Attempts, Cost, by_strategy, gain, success


def two_by_two(plain: Attempts, grounded: Attempts, cost: Cost, budget: int) -> TwoByTwo:
    """Both hold every strategy, retry among them, on every task."""
    without, with_ = by_strategy(plain), by_strategy(grounded)

    def cells(name: StrategyName) -> Cells:
        refines = name != BASELINE
        return Cells(
            without_retrieval=success(without[name], cost, budget),
            with_retrieval=success(with_[name], cost, budget),
            retrieval_gain=gain(with_[name], without[name], cost, budget),
            refinement_gain_without=gain(without[name], without[BASELINE], cost, budget) if refines else None,
            refinement_gain_with=gain(with_[name], with_[BASELINE], cost, budget) if refines else None,
            joint_gain=gain(with_[name], without[BASELINE], cost, budget) if refines else None,
        )

    return TwoByTwo(budget=budget, strategies={name: cells(name) for name in with_})


def causes(grounded: Attempts) -> dict[StrategyName, Causes]:
    """Each strategy's tasks with a known gold page, by outcome."""
    counts = {
        name: Counter(_cause(attempt) for attempt in own if attempt.gold_shown is not None)
        for name, own in by_strategy(grounded).items()
    }
    return {name: Causes(**count) for name, count in counts.items() if count}


def _cause(attempt: Attempt) -> str:
    if attempt.passed and attempt.held_out_passed is not False:
        return "solved"
    return "code" if attempt.gold_shown else "retrieval"
