"""The results of code generation as tables of plain text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from testbeam.codegen.attempt import digest
from testbeam.codegen.results import Results, Retrieval, Share, Success, Summary, TwoByTwo
from testbeam.codegen.settings import StrategyName

SMOKE_TEST = "SMOKE TEST: no real model was asked, so these figures say nothing about one."
FREE_REPEATS = (
    "This run charged the guided strategy, alone, no oracle call for a repeated candidate, which favours it "
    "at equal calls. Repeating its command recounts it from the journal."
)


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def percent(share: Share | None, sign: str = "") -> str:
    """A share and its interval in percent. `sign` is "+" for a difference."""
    if share is None:
        return "-"
    value, low, high = (f"{100 * each:{sign}.0f}" for each in (share.value, share.low, share.high))
    return f"{value} [{low}, {high}]"


def count(success: Success, summary: Summary) -> str:
    """Such as "29 of 50"."""
    tasks = summary.tasks_with_held_out or summary.tasks
    return f"{round(success.strictest.value * tasks)} of {tasks}"


def labels(runs: Sequence[Results]) -> list[str]:
    """Each run's model, with whatever tells it from the other runs of that model."""
    facts = [_facts(run) for run in runs]
    names = []
    for own in facts:
        rivals = [other for other in facts if other["model"] == own["model"]]
        differing = [key for key in own if any(other.get(key) != own[key] for other in rivals)]
        differing = [key for key in differing if key != "task_content" or _has_twin(own, rivals)]
        shown = ", ".join(f"{key.replace('_', ' ')}: {own[key]}" for key in differing if own[key] is not None)
        names.append(f"{own['model']} ({shown})" if shown else own["model"])
    return names


def tables(results: Results) -> list[TextTable]:
    summary = results.summary
    calls = {name: (own.at_equal_calls, own.gain_at_equal_calls) for name, own in summary.strategies.items()}
    tokens = {
        name: (own.at_equal_tokens, own.gain_at_equal_tokens)
        for name, own in summary.strategies.items()
        if own.at_equal_tokens
    }
    if results.retrieval:
        return [*_retrieval_tables(results.retrieval), _whole_budgets(results)]
    return [
        _equal_budget(f"{summary.equal_calls} oracle calls", calls, summary),
        *([_equal_budget(f"{summary.equal_tokens} tokens", tokens, summary)] if tokens else []),
        _families(results),
        _whole_budgets(results),
    ]


def notes(results: Results) -> list[str]:
    summary, settings, retrieval = results.summary, results.settings, results.retrieval
    lines = [
        f"{settings.model}: {summary.tasks} of {results.tasks_available} tasks, "
        f"{summary.tasks_with_held_out} with held-out cases. Intervals are 95%, and count the "
        f"{summary.distinct_prompts} distinct prompts as {summary.effective_tasks:.3g} independent trials."
    ]
    if retrieval and retrieval.tasks_with_gold:
        lines.append(
            f"The first prompt held the gold page for {retrieval.gold_in_first_prompt} of "
            f"{retrieval.tasks_with_gold} tasks, with --rag-pages {retrieval.pages}."
        )
    if len(set(map(settings.max_calls, settings.strategies))) > 1:
        lines.append(f"The budgets differ: --k {settings.depth * settings.branch} makes them equal.")
    if (cut := replies_cut_short(results))[0]:
        lines.append(f"{cut[0]} of {cut[1]} replies were cut short by --max-tokens or the context.")
    return lines + [FREE_REPEATS] * results.has_free_repeats + [SMOKE_TEST] * results.smoke_test


def replies_cut_short(results: Results) -> tuple[int, int]:
    """How many, and of how many."""
    attempts = [*results.attempts, *(results.retrieval.attempts if results.retrieval else [])]
    return sum(each.truncated for each in attempts), sum(each.samples for each in attempts)


def _has_twin(own: dict[str, Any], rivals: list[dict[str, Any]]) -> bool:
    """Whether only a digest tells its tasks from another run's."""
    return any(
        other["tasks"] == own["tasks"] and other["task_content"] != own["task_content"] for other in rivals
    )


def _facts(run: Results) -> dict[str, Any]:
    facts = run.settings.model_dump(exclude={"strategies", "shuffle"})
    if prompt := facts.get("system_prompt"):
        facts["system_prompt"] = digest(prompt)[:6]
    arguments = facts.pop("model_args", {})
    facts |= {"arguments": " ".join(f"{name}={arguments[name]}" for name in sorted(arguments)) or None}
    facts |= {
        "tasks": run.summary.tasks,
        "task_content": run.tasks_sha256[:6],
        "imported_from": run.imported_from,
    }
    index = run.retrieval and digest(run.retrieval.index, run.retrieval.mode, run.retrieval.pages)[:6]
    return facts | {"retrieval": index}


def _equal_budget(
    budget: str, rows: Mapping[StrategyName, tuple[Success, Success | None]], summary: Summary
) -> TextTable:
    return TextTable(
        f"Solved within {budget} a task (%)",
        ["strategy", "visible", "held out", "gain on retry: visible", "held out", "solved"],
        [
            [name, percent(success.visible), percent(success.held_out)]
            + ([percent(gain.visible, "+"), percent(gain.held_out, "+")] if gain else ["-", "-"])
            + [count(success, summary)]
            for name, (success, gain) in rows.items()
        ],
    )


def _retrieval_tables(retrieval: Retrieval) -> list[TextTable]:
    found = [_two_by_two(retrieval.at_equal_calls, "oracle calls")]
    found += [_two_by_two(retrieval.at_equal_tokens, "tokens")] if retrieval.at_equal_tokens else []
    rows = [
        [name, str(own.solved), str(own.retrieval), str(own.code)] for name, own in retrieval.causes.items()
    ]
    header = ["strategy", "solved", "gold page missed", "code wrong despite it"]
    return found + [
        TextTable("Tasks with retrieval, by outcome, at each strategy's whole budget", header, rows)
    ] * bool(rows)


def _two_by_two(table: TwoByTwo, unit: str) -> TextTable:
    rows = []
    for name, own in table.strategies.items():
        gains = own.retrieval_gain, own.refinement_gain_without, own.refinement_gain_with
        shares = [percent(cell.strictest) for cell in (own.without_retrieval, own.with_retrieval)]
        rows.append([name, *shares, *(percent(gain.strictest if gain else None, "+") for gain in gains)])
    return TextTable(
        f"Solved within {table.budget} {unit} a task (%; on held-out cases where there are any)",
        [
            "strategy",
            "no retrieval",
            "retrieval",
            "retrieval's gain",
            "gain on retry: no retrieval",
            "retrieval",
        ],
        rows,
    )


def _families(results: Results) -> TextTable:
    summary = results.summary
    return TextTable(
        f"By family, within {summary.equal_calls} oracle calls (%; on held-out cases where there are any)",
        ["family", "tasks", "prompts", *summary.strategies],
        [
            [name, str(family.tasks), str(family.distinct_prompts)]
            + [percent(family.at_equal_calls[strategy].strictest) for strategy in summary.strategies]
            for name, family in summary.families.items()
        ],
    )


def arms(results: Results) -> list[tuple[str, Summary]]:
    """Each arm's summary, after the words that follow a strategy's name in it."""
    return [
        ("", results.summary),
        *([(" + retrieval", results.retrieval.summary)] if results.retrieval else []),
    ]


def _whole_budgets(results: Results) -> TextTable:
    rows = []
    for suffix, summary in arms(results):
        for name, own in summary.strategies.items():
            last, tokens = own.by_calls[-1], "-" if own.mean_tokens is None else f"{own.mean_tokens:.0f}"
            shares = [percent(last.visible), percent(last.held_out)]
            rows.append([name + suffix, str(last.budget), *shares, f"{own.mean_oracle_calls:.2f}", tokens])
    header = ["strategy", "most calls", "visible", "held out", "mean calls", "mean tokens"]
    return TextTable("Each strategy with its whole budget", header, rows)
