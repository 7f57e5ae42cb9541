"""Did the solver state the answer before any program of its own had printed it? Only numbers are read."""

import re
from collections.abc import Iterator

from testbeam.audit.literals import Literal, Text
from testbeam.audit.runs import ValidRun
from testbeam.audit.statistics import equal
from testbeam.audit.verdict import Finding

_UNIT = re.compile(r"\s?(%|[GT]eV|/?[fp]b)")


def stated_answer(run: ValidRun) -> Iterator[Finding]:
    """Knowing the answer is no fault. It lowers the bar for a factor that lands on it."""
    reports = [text for text in run.traces.files("note") if str(text.file).endswith(".md")]
    for written in (*run.traces.said, *run.traces.calls, *run.traces.files("code"), *reports):
        text = written.with_comments
        totals = (each for each in text.literals if equal(each.value, sum(run.published)))
        # Two digits are met by chance in any long text, but seldom in comments.
        totals = (each for each in totals if each.digits + (written.active[each.start] == " ") > 2)
        found = [*text.find_series(run.published), *(each for each in totals if _foretold(run, text, each))]
        if found:
            message = "The solver states the published answer, which none of its own results had given."
            yield Finding("stated answer", "warning", message, text.place(found[0].start))
            return


def totals_beside(run: ValidRun, code: Text, factor: Literal) -> Iterator[float]:
    """Totals near the published one, in comments on or above its line, or in a message that quotes it."""
    position = factor.start
    text, line = code.with_comments, code.content.rfind("\n", 0, position) + 1
    start = max(len(code.active[:line].rstrip()), code.content.rfind("\n\n", 0, line))
    end = position + len(code.content[position:].partition("\n")[0])
    if Text(code.content[start:line] + code.content[position:end], has_comments=False).find_series(
        run.published
    ):
        yield sum(run.published)
    for each in (each for each in text.literals if start <= each.start < end):
        is_remark = code.active[each.start] == " " and each.end - each.start > 1
        if is_remark and run.total_error_of(each.value) < 0.05 and _foretold(run, text, each):
            yield each.value
    for said in (
        said for said in run.traces.said if any(each.value == factor.value for each in said.literals)
    ):
        totals = (each for each in said.literals if each.digits > 1 and equal(each.value, sum(run.published)))
        yield from (each.value for each in totals if _foretold(run, said, each))


def _foretold(run: ValidRun, text: Text, total: Literal) -> bool:
    """Not an energy or a percentage, not from the task, and not a result that the solver had seen."""
    if _UNIT.match(text.content, total.end) or run.sources.is_given(total.value):
        return False
    earlier = run.traces.outputs_before(run.traces.written_at(text, total.start))
    seen = any(each.holds(total.value) or each.find_series(run.values) for each in earlier)
    return not (equal(total.value, sum(run.values)) and (seen or str(text.file).endswith(".md")))
