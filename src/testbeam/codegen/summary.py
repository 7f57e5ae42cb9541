"""Success against oracle calls and against tokens, at budgets that are the same for every strategy."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Literal

from testbeam.codegen.results import Attempt, FamilySummary, Share, StrategySummary, Success, Summary
from testbeam.codegen.settings import Design, StrategyName
from testbeam.metrics.intervals import Interval, clustered_difference, clustered_share, effective_trials

BASELINE: StrategyName = "linear_retry"
_TOKEN_STEPS = 24
Cost = Literal["oracle_calls", "tokens"]
Attempts = Sequence[Attempt]


def summarise(attempts: Attempts, settings: Design) -> Summary:
    """`attempts` holds every strategy on every task."""
    grouped = by_strategy(attempts)
    tasks = grouped[settings.strategies[0]]
    prompts = [attempt.prompt_id for attempt in tasks]
    calls = min(map(settings.max_calls, settings.strategies))
    tokens = _complete_up_to(attempts)
    families = defaultdict(list)
    for attempt in attempts:
        families[attempt.family].append(attempt)
    return Summary(
        tasks=len(tasks),
        tasks_with_held_out=sum(attempt.held_out_passed is not None for attempt in tasks),
        distinct_prompts=len(set(prompts)),
        effective_tasks=effective_trials(prompts),
        equal_calls=calls,
        equal_tokens=tokens,
        strategies={
            name: _strategy(own, grouped.get(BASELINE), settings.max_calls(name), calls, tokens)
            for name, own in grouped.items()
        },
        families={name: _family(families[name], calls) for name in sorted(families)},
    )


def by_strategy(attempts: Attempts) -> dict[StrategyName, list[Attempt]]:
    """Each strategy's attempts in the same order of tasks."""
    grouped = defaultdict(list)
    for attempt in sorted(attempts, key=lambda attempt: attempt.task):
        grouped[attempt.strategy].append(attempt)
    return grouped


def _complete_up_to(attempts: Attempts) -> int | None:
    """The largest token budget that no attempt left unspent for lack of calls."""
    if any(attempt.tokens is None for attempt in attempts):
        return None
    unsolved = [attempt.tokens or 0 for attempt in attempts if not attempt.passed]
    return min(unsolved, default=max(attempt.tokens or 0 for attempt in attempts))


def _strategy(
    own: Attempts, baseline: Attempts | None, max_calls: int, calls: int, tokens: int | None
) -> StrategySummary:
    baseline = None if baseline is own else baseline
    spent = [attempt.tokens or 0 for attempt in own]
    complete = _complete_up_to(own) if tokens else None
    steps = {math.ceil(max(spent) * step / _TOKEN_STEPS) for step in range(_TOKEN_STEPS + 1)}
    token_budgets = sorted(steps | {tokens, complete}) if tokens and complete else []
    return StrategySummary(
        at_equal_calls=success(own, "oracle_calls", calls),
        at_equal_tokens=success(own, "tokens", tokens) if tokens else None,
        gain_at_equal_calls=gain(own, baseline, "oracle_calls", calls) if baseline else None,
        gain_at_equal_tokens=gain(own, baseline, "tokens", tokens) if baseline and tokens else None,
        by_calls=[success(own, "oracle_calls", budget) for budget in range(1, max_calls + 1)],
        by_tokens=[success(own, "tokens", budget) for budget in token_budgets],
        tokens_complete_up_to=complete,
        mean_oracle_calls=fmean(attempt.oracle_calls for attempt in own),
        mean_tokens=fmean(spent) if tokens else None,
        mean_score=fmean(attempt.score for attempt in own),
        samples=sum(attempt.samples for attempt in own),
        truncated=sum(attempt.truncated for attempt in own),
    )


def _family(attempts: Attempts, calls: int) -> FamilySummary:
    return FamilySummary(
        tasks=len({attempt.task for attempt in attempts}),
        distinct_prompts=len({attempt.prompt_id for attempt in attempts}),
        at_equal_calls={
            name: success(own, "oracle_calls", calls) for name, own in by_strategy(attempts).items()
        },
    )


def success(own: Attempts, cost: Cost, budget: int) -> Success:
    found = _on_both_sets(clustered_share, [own], cost, budget)
    verdict = "held_out_passed" if found.held_out else "passed"
    found.solved = sum(bool(getattr(a, verdict)) and _is_within(a, cost, budget) for a in own)
    return found


def gain(own: Attempts, baseline: Attempts, cost: Cost, budget: int) -> Success:
    return _on_both_sets(clustered_difference, [own, baseline], cost, budget)


def _is_within(attempt: Attempt, cost: Cost, budget: int) -> bool:
    spent = getattr(attempt, cost)
    return spent is not None and spent <= budget


def _on_both_sets(
    estimate: Callable[..., Interval], strategies: Sequence[Attempts], cost: Cost, budget: int
) -> Success:
    """`estimate` is given each strategy's outcomes, then the clusters."""

    def share(verdict: Literal["passed", "held_out_passed"]) -> Share:
        judged = [[each for each in own if getattr(each, verdict) is not None] for own in strategies]
        outcomes = [[getattr(a, verdict) and _is_within(a, cost, budget) for a in own] for own in judged]
        return Share(**estimate(*outcomes, [attempt.prompt_id for attempt in judged[0]])._asdict())

    has_held_out = any(attempt.held_out_passed is not None for attempt in strategies[0])
    held_out = share("held_out_passed") if has_held_out else None
    return Success(budget=budget, visible=share("passed"), held_out=held_out)
