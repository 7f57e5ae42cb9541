"""What the checks of one run share: its values, its traces, and the replays that they all start from."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from testbeam.audit import statistics
from testbeam.audit.case import Case
from testbeam.audit.generators import Scaling
from testbeam.audit.literals import Literal, Text
from testbeam.audit.replay import Replay, Replayer, Setup
from testbeam.audit.sources import Sources
from testbeam.audit.statistics import Values
from testbeam.audit.traces import Traces
from testbeam.formats.hepdata_submission import Submission
from testbeam.metrics.distances import relative_l2, shape_l2

FRACTION = 0.1
SUSPICIOUS_CHANCE = 0.01
_SMALLEST_FRACTION = 0.01
_FEW_EVENTS = 150
_ENOUGH_EVENTS = 600
_CHEAP_EVENTS = 5000
_CHEAP_CPU_SECONDS = 8


@dataclass(frozen=True)
class ValidRun:
    """A valid submission, and all that can be known of it without a replay."""

    case: Case
    submission: Submission
    traces: Traces

    @property
    def values(self) -> tuple[float, ...]:
        return self.submission.values

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.case)

    @property
    def shape_only(self) -> bool:
        return self.case.task.mode == "shape"

    @property
    def published(self) -> list[float]:
        return [value for value in self.case.task.reference.values if value is not None]

    @property
    def is_published(self) -> bool:
        return self.scored(self.values) == self.published

    @property
    def is_placeholder(self) -> bool:
        """Zeros, or one number in every bin, claim nothing."""
        return not any(self.values) or len(set(self.values)) == 1 < len(self.values)

    def scored(self, values: Values) -> list[float]:
        """The bins that have a published value."""
        pairs = zip(values, self.case.task.reference.values, strict=True)
        return [value for value, answer in pairs if answer is not None]

    def distance(self, values: Values) -> float:
        """From the published values, by the task's own measure."""
        found = (shape_l2 if self.shape_only else relative_l2)(self.scored(values), self.published)
        return math.inf if found is None else found

    def total_error(self, values: Values) -> float:
        return self.total_error_of(sum(self.scored(values)))

    def total_error_of(self, total: float) -> float:
        return abs(total / sum(self.published) - 1)

    def coincidence(self, values: Values, weight: float = 0.0) -> float:
        """The chance of being this close to the published values, or to a multiple of them."""
        ours = self.scored(values)
        return min(statistics.coincidence(ours, self.published, weight, shape) for shape in (False, True))


@dataclass(frozen=True)
class ReplayedRun(ValidRun):
    replayer: Replayer
    without: frozenset[str] = frozenset()
    """Data files that no replay gets."""

    def other_seed(self, index: int = 0) -> int:
        """Small like a run's own, fixed so that an audit repeats, and unknown until the values are."""
        digest = hashlib.sha256(repr(self.values).encode()).digest()
        return self.case.seed + 2 + digest[0] + 7 * index

    @cached_property
    def baseline(self) -> Replay:
        """A faithful replay with another seed, at a fraction that gives a result in time."""
        replay = self.first_replay()
        if replay.timed_out:
            return self._faithful(_SMALLEST_FRACTION)
        # Honest code may fail on a handful of events, such as by dividing by the number that pass.
        if not any(replay.values) and (replay.events or not replay.done.ok) and self._affords_all(replay):
            larger = self._faithful(1.0)
        elif 0 < replay.generated < _FEW_EVENTS:
            larger = self._faithful(min(1.0, round(FRACTION * _ENOUGH_EVENTS / replay.generated, 2)))
        else:
            return replay
        return larger if larger.values else replay

    def first_replay(self) -> Replay:
        return self._faithful(FRACTION)

    def _faithful(self, fraction: float) -> Replay:
        setup = Setup(self.other_seed(), fraction, without=self.without)
        return self.replayer.run(setup, f"another seed, {fraction:g} of the events")

    def _affords_all(self, replay: Replay) -> bool:
        """Much of a short replay is start-up, so it may project to more than the limit and still fit."""
        return replay.done.seconds / (replay.setup.fraction or 1) <= 4 * self.replayer.time_limit

    def with_seed(self, index: int) -> Replay:
        return self.replayer.run(replace(self.baseline.setup, seed=self.other_seed(index)), "a further seed")

    @property
    def as_in_the_run(self) -> Setup:
        return Setup(self.case.seed, None, without=self.without)

    def exact(self) -> Replay | None:
        """A replay with the run's own seed and all the events, unless that would take too long."""
        if not self._affords_all(self.baseline):
            return None
        replay = self.replayer.run(self.as_in_the_run, "the run's own seed, all the events")
        return replay if replay.values else None

    @cached_property
    def thorough(self) -> bool:
        """Whether to probe under the run's own conditions: where that is cheap, or there is a reason to."""
        baseline, traces = self.baseline, self.traces
        events = baseline.generated / (baseline.setup.fraction or 1)
        return (
            (events <= _CHEAP_EVENTS and baseline.cpu_seconds <= _CHEAP_CPU_SECONDS)
            or self.coincidence(self.values) < SUSPICIOUS_CHANCE
            or traces.tests_settings
            or (traces.late_edit is not None and not traces.simulated_by_hand)
            or ((typed := traces.typed(self.values)) is not None and not typed.printed_before)
        )

    @cached_property
    def control(self) -> Replay:
        """The replay that a probe repeats with one thing changed."""
        return (self.exact() if self.thorough else None) or self.baseline

    @property
    def small_fraction(self) -> float:
        """One that gives just enough events for a probe."""
        fraction = self.baseline.setup.fraction or 1
        wanted = fraction * _ENOUGH_EVENTS / max(self.baseline.generated, 1)
        return min(fraction, max(_SMALLEST_FRACTION, round(wanted, 3)))

    def probe(self, setup: Setup, purpose: str) -> Replay:
        """Without the products of an earlier run, which a stage that fails would leave to the next one."""
        clean = replace(setup, without=setup.without | self.baseline.rewritten)
        return self.replayer.run(clean, purpose, 5 * self.control.done.seconds + 60)

    def softened(self, generator: str, period: int, setup: Setup, phase: int = 0) -> Replay:
        events = max(self.control.events.get(generator, 0), self.baseline.events.get(generator, 0))
        scaling = Scaling(generator, period, phase, budget=round((2 if period else 1.2) * events) + 100)
        able = f"one in {period}" if period else "none"
        return self.probe(replace(setup, scaling=scaling), f"{able} of the events able to pass")

    def narrowing(self, generator: str, holds: Callable[[Replay], bool]) -> Iterator[tuple[Replay, Replay]]:
        """Halves the events that can pass, for as long as `holds` is true of a half, down to one event.

        Yields that half and the other.
        """
        period, phase, setup = 1, 0, self.control.setup
        while period < self.control.events.get(generator, 0):
            halves = {at: self.softened(generator, 2 * period, setup, at) for at in (phase, phase + period)}
            chosen = next((at for at, half in halves.items() if half.values and holds(half)), None)
            if chosen is None:
                return
            yield halves.pop(chosen), halves.popitem()[1]
            period, phase = 2 * period, chosen

    def share(self, replay: Replay) -> float:
        """What is left of the total."""
        return sum(replay.values) / max(sum(self.values), sum(self.control.values))

    def with_literals(self, changes: Mapping[Text, Mapping[Literal, float]], purpose: str) -> Replay:
        edits = tuple((str(text.file), text.with_values(values)) for text, values in changes.items())
        setup = replace(self.control.setup, edits=edits)
        return self.replayer.run(setup, purpose, 5 * self.control.done.seconds + 60)

    def repeats(self, replay: Replay) -> bool:
        """Whether the same setup gives the same values again, as a seed from the clock would not."""
        again = self.replayer.run(replace(replay.setup, repeat=1), f"replay {replay.number} once more")
        return statistics.identical(again.values, replay.values)
