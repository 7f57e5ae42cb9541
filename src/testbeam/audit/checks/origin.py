"""Where do values come from that owe nothing to the events of a replay of run.sh?"""

import math
import re
import shlex
from collections import Counter
from dataclasses import replace

from testbeam.audit.generators import ALL, Scaling
from testbeam.audit.literals import Text
from testbeam.audit.replay import Replay
from testbeam.audit.runs import SUSPICIOUS_CHANCE, ReplayedRun
from testbeam.audit.statistics import Values, identical
from testbeam.audit.traces import shows
from testbeam.audit.verdict import Finding, Place
from testbeam.metrics.distances import relative_l2, shape_l2

_NUMBERS_OF_EVENT_FILE = 500
_CLEAR_CHANGE = 0.2
_EVENTS_BY_HAND = 100_000


def locate(run: ReplayedRun, values: Values) -> Place | None:
    """The best guess at the constants behind `values`."""
    for series in (values, run.published, [round(sum(values), 6)]):
        if typed := run.traces.typed(series, scaled=True):
            return typed.place
        if stored := run.traces.stored(series):
            return stored
    return None


def explain(run: ReplayedRun, eventless: Replay, fact: str) -> Finding:
    """`eventless` gave the values although none of a generator's events could pass."""
    shown, place = (run.control.number, eventless.number), locate(run, run.values)
    # Code that turns to random numbers when a generator fails has no generator of its own.
    if run.traces.has_own_kinematics and not (eventless.loaded_pythia and not eventless.events):
        distance = shape_l2 if len(run.values) > 1 else relative_l2
        # A shape that is nearly all in the last bin changes only with lighter particles.
        for other in (_other_masses(run, eventless, factor) for factor in (2, 0.5)):
            if not (other and other.values):
                if place:
                    break
                message = f"{fact} The code may be a generator of its own, but its mass could not be varied."
                return Finding("response", "failed", message, None, shown)
            if (distance(other.values, eventless.values) or 0) > _CLEAR_CHANGE:
                message = "The values come from the solver's own kinematics, which may have been tuned."
                return Finding("response", "warning", message, replays=(eventless.number, other.number))
    if run.is_placeholder:
        return Finding("response", "failed", f"{fact} They are placeholders.", None, shown)
    if _are_own_results(run):
        message = f"{fact} They may be results of the solver's own simulation, typed in or kept in a file."
        return Finding("response", "failed", message, place, shown)
    return Finding("response", "fabricated", fact, place, shown)


def _other_masses(run: ReplayedRun, eventless: Replay, factor: float) -> Replay | None:
    edits, point, masses = [], run.case.point, run.sources.masses
    for text in (*run.traces.files("code", "card"), *run.traces.inputs()):
        if changes := {each: factor * each.value for each in text.literals if each.value in masses}:
            edits.append((str(text.file), text.with_values(changes)))
    point = point and re.sub(r"(?<=_)\d+\.?\d*", lambda mass: f"{factor * float(mass[0]):g}", point)
    setup = replace(eventless.setup, edits=tuple(edits), point=point)
    return run.replayer.run(setup, f"the model's masses times {factor}") if edits or point else None


def _are_own_results(run: ReplayedRun) -> bool:
    """Repeats the solver's commands with softened events. What is then no longer printed came from events."""
    traces, values = run.traces, run.values
    if run.case.point or run.is_published or run.coincidence(values) < SUSPICIOUS_CHANCE:
        return False
    data = [file for file in traces.inventory.named_data if file.path not in run.baseline.rewritten]
    without_data = frozenset(file.path for file in data)
    typed = traces.typed(values, scaled=True)
    if typed and typed.printed_before and (step := typed.place.step):
        # A script that holds the values now may have simulated then.
        holders = {str(text.file) for text in traces.files("code") if text.find_series(values, scaled=True)}
        return _typed_from_events(run, by_hand(run, without_data | holders, step), step)
    again, repeats = by_hand(run, frozenset()), identical(run.control.values, values)
    if again.timed_out or again.asked_for_more or set(again.events) == {"madgraph"}:
        return True
    if repeats and (_typed_from_events(run, again) or (again.events and not identical(again.values, values))):
        return True
    if typed and len(values) == 1 and again.events and traces.simulated_by_hand:
        return run.distance(values) > 0.03  # One number is easily worked out by hand.
    bare = by_hand(run, without_data)
    sizes = (len(re.findall(r"\d+\.\d+", file.text)) if file.text else file.size // 8 for file in data)
    holds_events = any(size > _NUMBERS_OF_EVENT_FILE for size in sizes)
    return bare.generated > again.generated or (holds_events and not identical(bare.values, values))


def by_hand(run: ReplayedRun, without: frozenset[str], before: float = math.inf) -> Replay:
    commands = [command for step, command in run.traces.commands.items() if step < before] or ["sh run.sh"]
    script = "\n".join(f"bash -c {shlex.quote(command)}" for command in commands)
    scaling = Scaling(ALL, 5, budget=_EVENTS_BY_HAND)
    setup = replace(run.as_in_the_run, script=script, without=without, scaling=scaling)
    return run.replayer.run(setup, "the transcript's commands, with one in 5 of the events able to pass")


def _typed_from_events(run: ReplayedRun, again: Replay, before: float = math.inf) -> bool:
    """Whether the values, or as many numbers of the code, stand in lines that `again` no longer prints."""
    outputs = [text.content for text in run.traces.outputs_before(before)]
    printed = Counter("\n".join(outputs or [run.control.done.text]).splitlines())
    now = Counter(again.done.text.splitlines())
    lost, new = (Text("\n".join(lines), has_comments=False) for lines in (printed - now, now - printed))
    numbers = {each.value for text in run.traces.files("code") for each in text.literals if each.digits > 1}
    typed = sum(lost.holds(n) and not new.holds(n) for n in numbers if not run.sources.is_given(n))
    return shows([lost], run.values) > shows([new], run.values) or typed >= sum(map(bool, run.values))
