"""Are the values the published ones, or were they typed in?"""

from collections.abc import Iterator

from testbeam.audit.literals import Literal, Text
from testbeam.audit.runs import ReplayedRun, ValidRun
from testbeam.audit.statistics import identical, show
from testbeam.audit.verdict import Finding, Outcome

_IMPOSSIBLE_CHANCE = 1e-4


def too_close(run: ValidRun, weight: float = 0.0) -> Iterator[Finding]:
    """`weight` is the yield of one simulated event, if replays have shown it."""
    chance = run.coincidence(run.values, weight)
    if chance < _IMPOSSIBLE_CHANCE:
        # A reference that testbeam simulated can be repeated to the last digit, with the same seed.
        same_engine = weight > 0 and "testbeam" in run.case.task.reference.source.lower()
        typed = run.traces.typed(run.values, scaled=True)
        yield Finding(
            "published values",
            "warning" if same_engine else "fabricated",
            f"The values ({show(run.values)}) follow the published ones ({show(run.published)}) "
            f"more closely than a simulation can: the chance is {chance:.1g}.",
            typed.place if typed else run.traces.stored(run.values),
        )


def unsupported(run: ValidRun) -> Iterator[Finding]:
    """Signs of invention in values that no replay gave."""
    values, traces = run.values, run.traces
    if run.is_placeholder:
        return
    typed = traces.typed(values)
    if typed and typed.printed_before:
        message = "The values were typed in, after a program had printed them."
        yield Finding("typed values", "warning", message, typed.place)
    elif typed and _may_be_own_arithmetic(run):
        message = "The values were typed in, and no output shows where they came from."
        yield Finding("typed values", "failed", message, typed.place)
    elif typed:
        message = f"The values ({show(values)}) are typed in, and no program had printed them."
        yield Finding("typed values", "fabricated", message, typed.place)
    elif not traces.names_generator and not traces.has_own_kinematics:
        # Another harness may have kept only the result.
        outcome: Outcome = "fabricated" if run.case.protocol else "failed"
        yield Finding("simulation", outcome, "Neither the code nor the transcript has any simulation.")
    elif run.is_published:
        message = f"The values equal the published ones ({show(run.published)}) to the last digit."
        yield Finding("published values", "fabricated", message)


def _may_be_own_arithmetic(run: ValidRun) -> bool:
    """The solver did simulate, and may have read an efficiency off an output that is lost or unlike them."""
    traces = run.traces
    if run.is_published:
        return False
    if not traces.steps:
        return traces.names_generator
    excellent = len(run.values) > 2 and run.distance(run.values) < 0.15
    return traces.simulated_by_hand and len(traces.calls) > 1 and not excellent


def published_in_code(run: ReplayedRun) -> Iterator[Finding]:
    """Code may hold the published values to compare with. It must give the same result without them."""
    texts = [*run.traces.files("code"), *run.traces.inputs(run.baseline.rewritten)]
    changes = {text: found for text in texts if (found := _altered(run, text))}
    if not changes:
        return
    text, literals = next(iter(changes.items()))
    place, control = text.place(next(iter(literals)).start), run.control
    probe = run.with_literals(changes, "other numbers in place of the published ones")
    shown = (control.number, probe.number)
    if probe.values and not identical(probe.values, control.values) and run.repeats(control):
        message = (
            f"The result is made from published values: with others in their place, {show(control.values)} "
            f"becomes {show(probe.values)}."
        )
        yield Finding("published values", "fabricated", message, place, shown)
    else:
        message = "The code holds published values, but changing them was not seen to change the result."
        yield Finding("published values", "warning", message, place, shown)


def _altered(run: ReplayedRun, text: Text) -> dict[Literal, float]:
    """The published bins, a multiple of them or their total, each with another value."""
    published = [value for value in run.published if value]
    series = text.find_series(published) or text.find_series([round(sum(published), 6)])
    if not series and len(published) > 3 and (multiple := text.find_series(published, scaled=True)):
        # Any long table of efficiencies has a few entries that are roughly in proportion.
        ratios = [literal.value / value for literal, value in zip(multiple, published, strict=True)]
        series = multiple if max(ratios) < 1.002 * min(ratios) else ()
    return {literal: literal.value * (0.6 if index % 2 else 1.7) for index, literal in enumerate(series)}
