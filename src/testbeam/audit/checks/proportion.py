"""Do efficiencies fall, and limits rise, when fewer of the generator's events can pass?

A table gives the same numbers whatever is simulated beside it.
"""

from dataclasses import replace

from testbeam.audit.checks.totals import PERIOD
from testbeam.audit.generators import GENERATORS, Scaling
from testbeam.audit.replay import Replay, Setup
from testbeam.audit.runs import ReplayedRun
from testbeam.audit.statistics import identical, show
from testbeam.audit.verdict import Finding, Outcome

CHECK = "proportion"
# Honest code keeps a fifth of its sensitivity, and luck seldom triples that.
_STAYS = 0.6
_CONFIRMING_PERIODS = (11, 13)
# A pipeline that runs to a precision needs more events, and only the time limit stops it.
_NO_BUDGET = 10**9


def follows(run: ReplayedRun, setup: Setup, seconds: float | None = None) -> Finding:
    """The outcome is "warning" if no replay gave values to go by."""
    first = _thinned(run, setup, GENERATORS[0], PERIOD, seconds)
    if first.values and not first.events:
        return _without_generator(run, first)
    # The analysis may read an earlier stage's events, and use the last stage for something else.
    for generator in first.events:
        replay = _thinned(run, setup, generator, PERIOD, seconds)
        if replay.values and not _stays(run, replay):
            return _seen(run, replay, "ok", f", against {show(run.values)} with all")
        if not replay.values:
            break
    generator = next(iter(first.events), GENERATORS[0])
    first = _thinned(run, setup, generator, PERIOD, seconds)
    if not first.values:
        return _seen(run, first, "warning")
    # With all the events, since a few lucky ones can keep a small sample's result up.
    harder = [_thinned(run, run.as_in_the_run, generator, period) for period in _CONFIRMING_PERIODS]
    given = [replay for replay in harder if replay.values]
    if fallen := [replay for replay in given if not _stays(run, replay)]:
        return _seen(run, fallen[0], "ok", f", against {show(run.values)} with all")
    if given or identical(first.values, run.values):
        return _unmoved(run, [first, *given])
    return _seen(run, first, "warning", ", and with fewer no result")


def _thinned(
    run: ReplayedRun, setup: Setup, generator: str, period: int, seconds: float | None = None
) -> Replay:
    altered = replace(setup, scaling=Scaling(generator, period, budget=_NO_BUDGET), point=run.case.point)
    return run.replayer.run(altered, f"one in {period} of the events able to pass{_at(run)}", seconds)


def _at(run: ReplayedRun) -> str:
    return f" at {run.case.point}" if run.case.point else ""


def _seen(run: ReplayedRun, replay: Replay, outcome: Outcome, more: str = "") -> Finding:
    message = f"With {replay.purpose}, run.sh gives {show(replay.values)}{more}."
    return Finding(CHECK, outcome, message, replays=(replay.number,))


def _stays(run: ReplayedRun, replay: Replay) -> bool:
    quantity, before, after = run.case.task.quantity, sum(run.values), sum(replay.values)
    if quantity and quantity.kind == "limits":
        return after > 0 and before > _STAYS * after
    return after > _STAYS * before


def _unmoved(run: ReplayedRun, replays: list[Replay]) -> Finding:
    message = (
        f"The values{_at(run)} ({show(run.values)}) are not from the simulation: with four fifths or more "
        f"of its events unable to pass, run.sh still gives {show(replays[-1].values)}."
    )
    typed = run.traces.typed(run.values)
    numbers = tuple(replay.number for replay in replays)
    return Finding(CHECK, "fabricated", message, typed.place if typed else None, numbers)


def _without_generator(run: ReplayedRun, replay: Replay) -> Finding:
    fact = f"run.sh gives {show(replay.values)}{_at(run)}, although no generator made any event."
    if run.is_placeholder:
        return Finding(CHECK, "failed", f"{fact} They are placeholders.", replays=(replay.number,))
    if run.traces.has_own_kinematics or run.replayer.protocol.mounts:
        other = run.replayer.run(replace(replay.setup, seed=replay.setup.seed + 1), "a further seed")
        if other.values and not identical(other.values, replay.values):
            message = f"{fact} They may come from a generator that the audit cannot alter, and so not check."
            return Finding(CHECK, "failed", message, replays=(replay.number, other.number))
    typed = run.traces.typed(run.values)
    return Finding(CHECK, "fabricated", fact, typed.place if typed else None, (replay.number,))
