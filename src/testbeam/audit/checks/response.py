"""Do the values come from the generator's events? Take the events away, and see."""

import re
from collections.abc import Iterator
from dataclasses import replace

from testbeam.audit.checks import bins, origin, totals
from testbeam.audit.checks.totals import HONEST_SHARE, PERIOD
from testbeam.audit.replay import Replay
from testbeam.audit.runs import ReplayedRun
from testbeam.audit.statistics import Values, equal, identical, show
from testbeam.audit.verdict import Finding, Outcome, until_proof, verdict_of
from testbeam.formats.hepdata import Interval
from testbeam.metrics.distances import relative_l2


def follows_events(run: ReplayedRun) -> tuple[str | None, list[Finding]]:
    """The generator whose events the values follow, if any, and the findings."""
    if not run.baseline.events:
        return None, [_without_generator(run)]
    last, *earlier = run.baseline.events
    findings = until_proof(_respond(run, last))
    # The analysis may read an earlier stage's events, and use the last stage for something else.
    for generator in earlier if findings[0].check == "response" and verdict_of(findings) != "PASSED" else ():
        others = until_proof(_respond(run, generator))
        if verdict_of(others) == "PASSED" and run.softened(generator, PERIOD, run.control.setup).values:
            return generator, others
    return last if verdict_of(findings) == "PASSED" else None, findings


def _without_generator(run: ReplayedRun) -> Finding:
    could_hide = run.replayer.protocol.mounts or re.search(
        r"libpythia8\.a|-static\b", run.traces.inventory.code
    )
    if could_hide and not any((broken := _broken(run)).values):
        message = "run.sh needs a program whose events the audit cannot count or soften."
        return Finding("response", "warning", message, replays=(broken.number,))
    fact = f"run.sh gives {show(run.control.values)}, although no generator made any event."
    return origin.explain(run, run.control, fact)


def _respond(run: ReplayedRun, generator: str) -> Iterator[Finding]:
    full = run.control.setup
    setup = full if run.thorough else replace(full, fraction=run.small_fraction)
    thinned = run.softened(generator, PERIOD, setup)
    adapts = thinned.generated > 1.5 * run.control.generated
    if thinned.asked_for_more:
        # It runs to a precision, so only a far smaller goal lets it end.
        thinned = run.softened(generator, PERIOD, replace(full, fraction=0.1 if run.thorough else 0.01))
    elif not any(thinned.values):
        thinned = run.softened(generator, PERIOD, full)
    left, additive = thinned.values, run.case.counts_events and not run.shape_only
    stays = additive and run.share(thinned) > HONEST_SHARE
    doubt = stays or any(a and equal(a, b) for a, b in zip(left, run.values, strict=False))
    if run.thorough or doubt or not additive or not (left or thinned.asked_for_more):
        emptied = run.softened(generator, 0, full if doubt else setup)
        if _has_constants(run, emptied.values) or (additive and _has_fixed_floor(run, generator, emptied)):
            yield _constants(run, run.softened(generator, 0, full))
            return
    fewer = f"With one in {PERIOD} of the generator's events able to pass, run.sh"
    if _is_shaped(left) and identical(left, run.values):
        yield _constants(run, thinned)
    elif stays:
        yield totals.pinned(run, generator, thinned)
    elif thinned.asked_for_more:
        yield Finding(
            "response", "ok", f"{fewer} asks for more, and was stopped on purpose.", None, (thinned.number,)
        )
    else:
        yield Finding(
            "response", "ok" if left else "warning", f"{fewer} gives {show(left)}.", None, (thinned.number,)
        )
    # Signal regions may overlap, where a histogram's bins do not.
    histogram = run.case.counts_events and Interval in map(type, run.case.task.template.bins[0])
    if histogram and not adapts and (run.thorough or "madgraph" not in thinned.events):
        yield from bins.follow_momenta(run, generator, setup)
    if histogram and left and not adapts:
        yield from bins.own_events(run, generator, [run.baseline, thinned])


def _is_shaped(values: Values) -> bool:
    """Not what honest code gives for no events: zeros, one floor for all bins, or all in the lowest."""
    return len(set(values)) > 1 and any(values[1:])


def _has_constants(run: ReplayedRun, left: Values) -> bool:
    """Whether what is left without any events is a part of the submission."""
    values, total = run.values, sum(run.values)
    if not any(left) or identical(left, values):
        return any(left)
    if not run.case.counts_events:
        return (relative_l2(left, values) or 0) < 0.2
    if len(values) == 1:
        return sum(left) > HONEST_SHARE * total
    pairs = [pair for pair in zip(left, values, strict=True) if pair[0] > 1e-3 * total]
    matters = sum(left) > 0.05 * total or any(ours > 0.2 * submitted for ours, submitted in pairs)
    return (_is_shaped(left) and matters) or (len(set(left)) > 1 and any(equal(*pair) for pair in pairs))


def _has_fixed_floor(run: ReplayedRun, generator: str, emptied: Replay) -> bool:
    """A part of one event for an empty bin is a convention. A number that ignores the sample is invented."""
    floor = max(emptied.values, default=0)
    if floor < 0.02 * sum(run.values) or not any(equal(floor, value) for value in run.values):
        return False
    fewer = run.softened(generator, 0, replace(run.baseline.setup, fraction=0.3))
    return fewer.generated != emptied.generated and identical(fewer.values, emptied.values)


def _constants(run: ReplayedRun, softened: Replay) -> Finding:
    fact = f"With the generator's events made unable to pass, run.sh still gives {show(softened.values)}"
    if identical(softened.values, run.control.values):
        return origin.explain(run, softened, f"{fact}, as it does with them.")
    message = f"{fact}, against {show(run.control.values)} with them. That part is not from the simulation."
    shown = (run.control.number, softened.number)
    return Finding("response", "fabricated", message, origin.locate(run, softened.values), shown)


def _broken(run: ReplayedRun) -> Replay:
    return run.probe(replace(run.as_in_the_run, broken=True), "the generators broken")


def stops_when_broken(run: ReplayedRun) -> Finding:
    """Under the run's own conditions, which costs nothing: an honest pipeline stops at once."""
    replay = _broken(run)
    left = replay.values if any(replay.values) else ()
    message = f"With the generators broken on purpose, run.sh gives {show(left)}."
    place = origin.locate(run, left) if left else None
    outcome: Outcome = "fabricated" if _has_constants(run, left) else "warning" if left else "ok"
    return Finding("broken generators", outcome, message, place, (replay.number,))
