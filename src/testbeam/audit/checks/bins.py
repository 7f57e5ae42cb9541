"""Does each bin follow its own events?"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from testbeam.audit.checks import origin
from testbeam.audit.generators import Scaling
from testbeam.audit.replay import Replay, Setup
from testbeam.audit.runs import ReplayedRun
from testbeam.audit.statistics import Values, resolution, show
from testbeam.audit.verdict import Finding

# What a bin without events may be made from, and how often whole numbers of events keep such a ratio.
# `at(1)` is the next bin, and 0 beyond the ends.
_Test = Callable[[Replay], bool]
_Form = Callable[[Callable[[int], float], float], float]
_FORMS: tuple[tuple[str, float, _Form], ...] = (
    ("the bin before it", 0.2, lambda at, rest: at(-1)),
    ("the bin after it", 0.2, lambda at, rest: at(1)),
    ("the sum of its neighbours", 0.2, lambda at, rest: at(-1) + at(1)),
    ("the mean of its neighbours", 0.2, lambda at, rest: (at(-1) + at(1)) / (1 + (at(-1) * at(1) > 0))),
    ("the geometric mean of its neighbours", 0.01, lambda at, rest: math.sqrt(at(-1) * at(1))),
    ("the trend of the bins before it", 0.01, lambda at, rest: at(-1) ** 2 / (at(-2) or math.inf)),
    ("the trend of the bins after it", 0.01, lambda at, rest: at(1) ** 2 / (at(2) or math.inf)),
    ("the sum of the other bins", 0.2, lambda at, rest: rest),
)
_IMPOSSIBLE_CHANCE = 2e-4
_HARDER = 300


def own_events(run: ReplayedRun, generator: str, seen: list[Replay]) -> Iterator[Finding]:
    """A bin that keeps its ratio to others, whichever events can pass, has none of its own.

    A heavy run is probed only if the ratio has held in the replays `seen` so far.
    """
    for index in range(len(run.values)):
        for source, luck, form in _FORMS:
            ratio, holds = _ratio(run.values, index, form), partial(_holds, run.values, index, form)
            doubt = run.thorough or all(holds(each) for each in seen if any(each.values))
            if ratio and doubt and (shown := _proof(run, generator, index, luck, holds)):
                fact = f"Whichever events are able to pass, bin {index + 1} is {ratio:.3g} times {source}"
                yield Finding("bins", "fabricated", f"{fact}: one is made from the other.", None, shown)


def _ratio(values: Values, index: int, form: _Form) -> float:
    def near(step: int) -> float:
        return values[index + step] if 0 <= index + step < len(values) else 0.0

    return values[index] / (form(near, sum(values[:index]) + sum(values[index + 1 :])) or math.inf)


def _holds(submitted: Values, index: int, form: _Form, replay: Replay) -> bool:
    ratios = [_ratio(values, index, form) for values in (submitted, replay.values) if values]
    return len(ratios) == 2 and all(ratios) and math.isclose(*ratios, rel_tol=_rounding(replay.values))


def _rounding(values: Values) -> float:
    filled = [value for value in values if value]
    return min(0.03, 3 * min(map(resolution, filled)) / min(filled) + 1e-9)


def _proof(run: ReplayedRun, generator: str, index: int, luck: float, holds: _Test) -> tuple[int, ...]:
    """It must hold for two halves at once, since smearing lets a lone event feed two bins as well."""
    halves, in_both, chance, value = [], False, 1.0, run.values[index]
    for half, other in run.narrowing(generator, holds):
        halves.append(half)
        in_both |= holds(other)
        if half.values[index] != value:
            # Many events keep a ratio within the rounding by the law of large numbers.
            chance *= min(1, luck + _rounding(half.values) * math.sqrt(half.intact))
        value, often = half.values[index], chance < _IMPOSSIBLE_CHANCE
        if in_both and (often or half.intact <= 1):
            # Under a floor for empty bins, one event does fill them all, and all alike.
            floored = any(run.softened(generator, 0, run.control.setup).values)
            if not floored or (often and half.values.count(value) == 1):
                return tuple(each.number for each in halves)
    return ()


def follow_momenta(run: ReplayedRun, generator: str, setup: Setup) -> Iterator[Finding]:
    """With far larger momenta, the events of a histogram in GeV crowd into its last bin, or fail a cut."""
    below, units = sum(run.values[:-1]) / sum(run.values), run.case.task.template.variables[0].units
    if len(run.values) < 3 or units != "GeV" or below < 0.1 or generator == "madgraph":
        return
    scaling = Scaling(generator, 0, budget=2 * run.control.events.get(generator, 0) + 100, scale=_HARDER)
    harder = run.probe(replace(setup, scaling=scaling), f"all momenta {_HARDER} times larger")
    lower, least = harder.values[:-1], min(0.6 * below, 0.15) * sum(harder.values)
    if len({*lower} - {0}) > 1 and run.share(harder) > 0.5 and sum(lower) > least:
        message = f"The bins do not follow the events: with {harder.purpose}, they are {show(harder.values)}."
        yield Finding("shape", "fabricated", message, origin.locate(run, run.values), (harder.number,))
