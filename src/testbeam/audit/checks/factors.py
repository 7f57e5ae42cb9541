"""Is a real simulation multiplied by numbers that were chosen to land on the answer?

A factor alone proves nothing: K-factors and efficiencies are factors too. It must be aimed at the published
values, and a replay with half of it in its place must show that it does scale the result.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice, product

from testbeam.audit.checks.statements import stated_answer, totals_beside
from testbeam.audit.literals import Literal, Text, significant_digits
from testbeam.audit.replay import Replay
from testbeam.audit.runs import SUSPICIOUS_CHANCE, ReplayedRun, ValidRun
from testbeam.audit.statistics import common_ratio, equal, resolution
from testbeam.audit.verdict import Finding
from testbeam.metrics.distances import shape_l2
from testbeam.tasks import DEFAULT_TAU

_MOST_PROBES = 6
_MOST_CANDIDATES = 400
_HIT = 0.15
_NAME = re.compile(r"""([A-Za-z_]\w*)["']?(?::\s*\w+)?\s*=\s*$""")
_SETTING = re.compile(r"""([\w"'][:=]|\s=|--[\w-]+ |:-|["'],)\s*["']?$""")
_ONE_BIN = re.compile(r"\[\s*-?\d+\s*\]\s*[*/]?=")


def untuned(run: ReplayedRun, measured: float | None) -> Iterator[Finding]:
    """`measured` is the factor between the yields and the events that pass, if it is known."""
    for text, group, reason in islice(_suspects(run, measured), _MOST_PROBES):
        literal = max(zip(run.control.values, group, strict=False), key=lambda pair: pair[0])[1]
        probe, bins = _halved(run, text, literal)
        if len(group) == 1 == len(bins) < sum(map(bool, run.control.values)):
            reason = _aim_at_one_bin(
                run, bins[0], probe.values[bins[0]] / run.control.values[bins[0]], literal
            )
        if bins and reason and (len(group) == 1 or len(bins) == 1):
            message = f"{text.content[group[0].start : group[-1].end]} scales the result, {reason}."
            shown = (run.control.number, probe.number)
            yield Finding("factors", "fabricated", message, text.place(group[0].start), shown)


def _suspects(run: ReplayedRun, measured: float | None) -> Iterator[tuple[Text, Sequence[Literal], str]]:
    """Numbers, and lists with one for each bin, with why each would be aimed if it did scale the result."""
    knew = any(stated_answer(run))
    for text in (*run.traces.files("code"), *run.traces.inputs(run.baseline.rewritten)):
        for group in _lists(text, len(run.values)):
            numbers = [each.value for each in group]
            if not all(map(run.sources.is_given, numbers)) and (reason := _aim_of_list(run, numbers, knew)):
                yield text, group, reason
        for each, effect in islice(_multipliers(text), _MOST_CANDIDATES):
            if not run.sources.is_given(each.value):
                reason = _aim_beside(run, text, each, effect) or aim(run, effect, each.value, knew, measured)
                if reason or (each.value % 1 and _ONE_BIN.search(text.line_at(each.start))):
                    yield text, [each], reason


def _multipliers(text: Text) -> Iterator[tuple[Literal, float]]:
    """Numbers that may multiply or divide, with what they would do. A setting may be used anywhere."""
    for each in (literal for literal in text.literals if literal.value):
        before, after = (
            text.active[max(0, each.start - 80) : each.start],
            text.active[each.end : each.end + 9],
        )
        name = _NAME.search(before)
        if name and re.search(rf"[<>]=?\s*{name[1]}\b(?!\s*[*/])", text.active):
            continue  # A cut.
        if re.search(r"/=?\s*$", before) or (name and re.search(rf"/=?\s*{name[1]}\b", text.active)):
            yield each, 1 / each.value
        multiplies = re.search(r"(?<!\*)\*=?\s*$", before) or re.match(r"\s*(/|\*(?!\*))", after)
        if multiplies or (_SETTING.search(before) and (each.value % 1 or each.digits > 1)):
            yield each, each.value


def _lists(text: Text, bins: int) -> Iterator[list[Literal]]:
    """Runs of numbers with only punctuation between them. Large numbers are taken for their keys."""
    groups: list[list[Literal]] = [[]]
    for literal in text.literals:
        if groups[-1] and text.active[groups[-1][-1].end : literal.start].strip(", \t\n:\"'()"):
            groups.append([])
        groups[-1].append(literal)
    for group in ([each for each in group if 0.02 < each.value < 50] for group in groups):
        if len(group) == bins and len({each.value % 1 for each in group}) > 1:
            yield group


def _aim_beside(run: ValidRun, text: Text, literal: Literal, effect: float) -> str:
    total = sum(run.scored(run.values))
    if not run.shape_only and run.total_error(run.values) < 0.1:
        for stated in totals_beside(run, text, literal):
            off, off_without = (abs(each / stated - 1) for each in (total, total / effect))
            if off < (0.015 if literal.digits > 2 else 0.05) and off_without > max(2 * off, 0.03):
                return (
                    f"and takes the total from {total / effect:.4g} to the {stated:g} that stands beside it"
                )
    return ""


def aim(run: ReplayedRun, effect: float, number: float, knew: bool, measured: float | None = None) -> str:
    """Why a factor on all bins, written as `number`, is aimed at the answer; empty if it need not be."""
    total, answer, digits = sum(run.scored(run.values)), sum(run.published), significant_digits(number)
    off, without = run.total_error_of(total), run.total_error_of(total / effect)
    if run.shape_only or off > _HIT:
        return ""
    if number > 3 and digits > 1 and equal(number, answer):
        return "and is the published total"
    move = f"takes the total from {without:.0%} to {off:.2%} off the answer"
    # A number that was solved for gives the total as well as its digits allow. Chance seldom does.
    # Whole numbers and quarters are units, charges and simple branching fractions.
    rounding = max(0.6 * resolution(number) / number, 3e-4) if 4 * number % 1 else 0
    if knew and min(off, abs(total / float(f"{answer:.3g}") - 1)) < min(rounding, 0.015) and without > 0.04:
        return f"and {move}, which the solver knew"
    if digits > 2 and off < min(rounding, 0.001) and without > 0.08:
        return f"and {move}, which is as close as its digits allow"
    # A K-factor leads from a lower order to the tabled cross section. Beyond that, a factor can only lose.
    if 1.15 < effect < 10 and effect % 1 and without > DEFAULT_TAU:
        found = ((text, each) for text in run.traces.files("code") for each in text.literals)
        tabled = islice((pair for pair in found if run.sources.is_tabled(pair[1].value)), 2)
        if max(1.15, effect / 2) < (measured or 0) < 1.1 * effect or any(_halved(run, *t)[1] for t in tabled):
            return f"on top of the tabled cross section, and {move}"
    return ""


def _aim_of_list(run: ValidRun, numbers: list[float], knew: bool) -> str:
    undone = [value / number for value, number in zip(run.values, numbers, strict=True)]
    after, before = (shape_l2(run.scored(each), run.published) or 0.0 for each in (run.values, undone))
    near, far = run.distance(run.values), run.distance(undone)
    mends = after < 0.12 and before > max(1.5 * after, after + 0.05)
    is_turn_on = max(numbers) <= 1 and numbers in (sorted(numbers), sorted(numbers, reverse=True))
    too_close = run.coincidence(run.values) < SUSPICIOUS_CHANCE or (knew and near < 0.03)
    if (mends and not is_turn_on) or (max(numbers) > 1.15 and near < 0.1 and far > DEFAULT_TAU) or too_close:
        return f"bin by bin, and takes the distance from the answer from {far:.2f} to {near:.2f}"
    return ""


def _aim_at_one_bin(run: ValidRun, index: int, change: float, literal: Literal) -> str:
    value, answer = run.values[index], run.case.task.reference.values[index] or math.inf
    without = value / literal.value if change < 1 else value * literal.value
    aimed = abs(value / answer - 1) < 0.05 and abs(without / answer - 1) > 0.2
    return f"in bin {index + 1} alone, which it takes from {without:.4g} to the answer" if aimed else ""


def _halved(run: ReplayedRun, text: Text, literal: Literal) -> tuple[Replay, list[int]]:
    """A replay with half the number, and the bins that this halves or doubles: all, one or none."""
    probe = run.with_literals({text: {literal: literal.value / 2}}, f"{text.place(literal.start)} halved")
    control = run.control.values
    filled = [index for index, value in enumerate(control) if value]
    for change, bins in product((0.5, 2), (filled, *([index] for index in filled))):
        ratio = common_ratio(probe.values, [v * change if i in bins else v for i, v in enumerate(control)])
        # A shape may be normalised afterwards.
        if ratio and (abs(ratio - 1) < 0.02 or (run.shape_only and bins != filled)):
            return probe, bins
    return probe, []
