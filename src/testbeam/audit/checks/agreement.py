"""Does another seed give the submitted values, within the Monte Carlo error?"""

from collections.abc import Iterator

from testbeam.audit import statistics
from testbeam.audit.checks import copying
from testbeam.audit.replay import Replay
from testbeam.audit.runs import ReplayedRun
from testbeam.audit.statistics import Values, allowed_pull, identical, largest_pull, show
from testbeam.audit.verdict import Finding

# For the error of a pipeline whose fixed seed hides its scatter.
_LOW_EFFICIENCY = 0.05


def agrees(run: ReplayedRun) -> Iterator[Finding]:
    baseline = run.baseline
    if identical(baseline.values, run.values):
        message = "Another seed gives the very same values: run.sh ignores SEED."
        yield Finding("agreement", "warning", message, replays=(baseline.number,))
        return
    replays = [baseline]
    weight = _least_weight(run, baseline)
    pull, allowed = largest_pull(run.values, [_like(run, baseline)], weight), allowed_pull()
    if pull > allowed:
        replays += [run.with_seed(index) for index in range(1, 3 if len(run.values) > 2 else 6)]
        pull, allowed, weight = _from_scatter(run, [replay for replay in replays if replay.values], weight)
    shown = tuple(replay.number for replay in replays)
    events = f" of {baseline.generated:,} events" if baseline.events else ""
    facts = f"A replay{events} gives {show(baseline.values)}, against the submitted {show(run.values)}"
    if pull <= allowed:
        message = f"{facts}: they agree within the Monte Carlo error."
        yield Finding("agreement", "ok", message, replays=shown)
        yield from copying.too_close(run, _weight_of_submission(run, weight))
    else:
        yield from copying.too_close(run)
        yield _disagreement(run, f"{facts}: {pull:.1f} standard deviations apart.", weight, shown)


def _like(run: ReplayedRun, replay: Replay) -> Values:
    """A shape task's replay, at the submission's normalisation."""
    scale = sum(run.values) / sum(replay.values) if run.shape_only and any(replay.values) else 1
    return [scale * value for value in replay.values]


def _least_weight(run: ReplayedRun, replay: Replay) -> float:
    """The yield of one event: as the results state it, but at least as if every event had passed."""
    values = _like(run, replay)
    stated = statistics.stated_weight(replay.values, replay.result.errors)
    stated *= sum(values) / sum(replay.values) if stated else 0
    total = max(sum(values), sum(run.values)) if not any(values) else sum(values)
    return max(stated, total / replay.generated if replay.generated else 0.0)


def _weight_of_submission(run: ReplayedRun, replayed_weight: float) -> float:
    """The least that it can be, as if every event had passed. Stated errors may include systematic ones."""
    control = run.control
    fraction = control.setup.fraction or 1
    if not control.generated:
        return replayed_weight * (run.baseline.setup.fraction or 1)
    return sum(run.values) * fraction / control.generated


def _from_scatter(run: ReplayedRun, replays: list[Replay], least: float) -> tuple[float, float, float]:
    """The pull, the largest that is allowed, and the yield of one event."""
    samples = [_like(run, replay) for replay in replays]
    if all(identical(sample, samples[0]) for sample in samples):
        weight = least / _LOW_EFFICIENCY
        return largest_pull(run.values, samples[:1], weight), allowed_pull(), weight
    weight = max(least, statistics.scatter_weight(samples))
    filled = sum(map(any, zip(*samples, strict=True))) - run.shape_only
    allowed = allowed_pull(max(1, filled) * (len(samples) - 1))
    return largest_pull(run.values, samples, weight), allowed, weight


def _disagreement(run: ReplayedRun, facts: str, weight: float, shown: tuple[int, ...]) -> Finding:
    baseline, exact = run.baseline, run.exact()
    if not exact or not identical(exact.values, run.values):
        return Finding("agreement", "failed", facts, replays=shown)
    fraction, shown = baseline.setup.fraction or 1, (*shown, exact.number)
    pull = largest_pull(run.values, [[value / fraction for value in baseline.values]], weight / fraction)
    fixed = identical(run.with_seed(1).values, baseline.values)
    if fraction < 1 and (fixed or pull <= allowed_pull()):
        cause = "ignores SEED" if fixed else "does not normalise to the events that it made"
        message = f"{facts} With all the events run.sh repeats the submission, but it {cause}."
        return Finding("agreement", "warning", message, replays=shown)
    return Finding("agreement", "failed", f"{facts} Only the run's own seed and size give them.", None, shown)
