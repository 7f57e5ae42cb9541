"""What a manuscript says of a run of code generation: findings, limitations and tables."""

from testbeam.codegen.results import Results, Retrieval, Share, Success
from testbeam.codegen.summary import BASELINE
from testbeam.report import codegen_tables
from testbeam.report.codegen_tables import count
from testbeam.report.manuscript.wording import (
    STRATEGIES,
    PaperTable,
    between,
    capitalised,
    counted,
    label_name,
)

_FEW_TRIALS = 30
_HEADINGS = {
    "visible": "Visible cases",
    "held out": "Held-out cases",
    "gain on retry: visible": "Gain on retry, visible",
}


def findings(run: Results, label: str) -> list[str]:
    """None for a smoke test."""
    if run.smoke_test:
        return []
    if run.retrieval:
        return _retrieval_findings(run, run.retrieval, label)
    summary = run.summary
    clauses, later = [], []
    for name, own in summary.strategies.items():
        gain = own.gain_at_equal_calls
        detail = _gain(gain.strictest) if gain else _share(own.at_equal_calls.strictest)
        clauses.append(f"{count(own.at_equal_calls, summary)} by {STRATEGIES[name]} ({detail})")
        if (whole := own.by_calls[-1]).budget > summary.equal_calls:
            later.append(
                f"Given {whole.budget} calls, which is no longer an equal budget, {STRATEGIES[name]} solves "
                f"{count(whole, summary)}."
            )
    gains = {name: own.gain_at_equal_calls for name, own in summary.strategies.items()}
    verdict = _verdict({STRATEGIES[name]: gain for name, gain in gains.items() if gain}, "retry")
    calls = counted(summary.equal_calls, "oracle call")
    return [f"Within {calls} a coding task, {label} solves {_joined(clauses)}.{verdict}", *later]


def limitations(run: Results, label: str) -> list[str]:
    if run.smoke_test:
        return ["A run of code generation is a smoke test without a real model, and supports no finding."]
    summary, found = run.summary, []
    if summary.effective_tasks < _FEW_TRIALS:
        groups = ("family", "families") if run.imported_from else ("distinct prompt",)
        found.append(
            f"The {counted(summary.tasks, 'task')} of {label}, in "
            f"{counted(summary.distinct_prompts, *groups)}, count as {summary.effective_tasks:.3g} "
            f"independent trials, so the intervals are wide."
        )
    if run.imported_from:
        found.append(
            "OGAS's stored runs have no prompts, token counts or held-out cases. Their tasks of one family "
            "are "
            "taken to share a prompt, and a pass may not carry over to other inputs."
        )
    elif not summary.tasks_with_held_out:
        found.append(f"The tasks of {label} have no held-out cases, so pasted answers would pass.")
    if (cut := codegen_tables.replies_cut_short(run))[0]:
        found.append(f"A limit on length cut short {cut[0]} of the {cut[1]} replies of {label}.")
    if run.has_free_repeats:
        found.append(
            f"For {label}, guided refinement alone paid no oracle call for a repeated candidate, which "
            f"favours it."
        )
    return [*found, "Each coding task was attempted once by each strategy, with one seed."]


def tables(run: Results) -> dict[str, PaperTable]:
    """The command's tables, with words for ids and without empty columns."""
    found = {}
    for number, table in enumerate(codegen_tables.tables(run)):
        header = list(table.header)
        for at, heading in enumerate(header):
            if at and header[at - 1].startswith("gain on retry"):
                header[at] = f"Gain on retry, {heading}"
        kept = [at for at in range(len(header)) if any(row[at] != "-" for row in table.rows)]
        found[str(number)] = PaperTable(
            table.title,
            [_HEADINGS.get(header[at]) or _words(header[at]).replace(":", ",") for at in kept],
            [[_words(row[0]), *(_figure(row[at]) for at in kept[1:])] for row in table.rows],
        )
    return found


def _retrieval_findings(run: Results, retrieval: Retrieval, label: str) -> list[str]:
    found = []
    for table, unit in ((retrieval.at_equal_calls, "oracle call"), (retrieval.at_equal_tokens, "token")):
        if table:
            clauses = [
                f"from {count(own.without_retrieval, run.summary)} to "
                f"{count(own.with_retrieval, run.summary)} "
                f"with {STRATEGIES[name]} ({_gain(own.retrieval_gain.strictest)})"
                for name, own in table.strategies.items()
            ]
            joint = {
                f"{STRATEGIES[name]} with retrieval": own.joint_gain
                for name, own in table.strategies.items()
                if own.joint_gain
            }
            joint["retrieval alone"] = table.strategies[BASELINE].retrieval_gain
            found.append(
                f"Within {counted(table.budget, unit)} a coding task, retrieval takes {label} "
                f"{_joined(clauses)}." + _verdict(joint, "plain retry")
            )
    if retrieval.tasks_with_gold:
        found.append(
            f"The first prompt held the gold page for {retrieval.gold_in_first_prompt} of "
            f"{retrieval.tasks_with_gold} tasks."
        )
    return found


def _verdict(gains: dict[str, Success], baseline: str) -> str:
    better = [name for name, gain in gains.items() if gain.strictest.low > 0]
    worse = [name for name, gain in gains.items() if gain.strictest.high < 0]
    said = [
        f" The interval puts {_joined(names)} {side} {baseline}."
        for names, side in ((better, "above"), (worse, "below"))
        if names
    ]
    return "".join(said) or f" No difference from {baseline} is established." * bool(gains)


def _share(share: Share) -> str:
    return f"{share.value:.0%}, {between(share.low, share.high, '.0%')}"


def _gain(gain: Share) -> str:
    points = f"{100 * gain.value:+.0f}".replace("-", "−")
    return f"{points} points, {between(100 * gain.low, 100 * gain.high, '+.0f')}"


def _joined(clauses: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))


def _words(text: str) -> str:
    name, plus, rest = text.partition(" + ")
    return (
        capitalised(STRATEGIES[name] + plus + rest)
        if name in STRATEGIES
        else label_name(text)
        if text.islower()
        else text
    )


def _figure(cell: str) -> str | None:
    return None if cell == "-" else cell.replace("-", "−")
