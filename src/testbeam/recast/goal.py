"""When a recast has enough events."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from testbeam.errors import UserError
from testbeam.events.schema import Floats
from testbeam.recast.tally import Tally
from testbeam.selection import Analysis, Region

DEFAULT_PRECISION = 0.03
MAX_EVENTS = 500_000
_FINEST_PRECISION = 0.0001
_GIVE_UP_EVENTS = 20_000
_LEAST_PASSING = 20  # with fewer, the estimate of the error is itself too rough to stop on


class NothingPasses(UserError):
    """No event reached the asked regions, so no precision can be reached."""


@dataclass(frozen=True)
class Goal:
    """A number of events, or a precision in some regions with a cap on the events."""

    regions: tuple[str, ...]
    events: int
    precision: float | None

    @classmethod
    def of(
        cls,
        analysis: Analysis,
        events: int | None = None,
        precision: float | None = None,
        region: str | None = None,
        max_events: int = MAX_EVENTS,
    ) -> "Goal":
        if events is not None and precision is not None:
            raise UserError("Ask for a number of events or for a precision, not both.")
        if (events is not None and events < 1) or max_events < 1:
            raise UserError("The number of events must be at least 1.")
        if precision is not None and not _FINEST_PRECISION <= precision < 1:
            raise UserError(
                f"A precision of {precision} is not between {_FINEST_PRECISION} and 1. For 5%, write 0.05."
            )
        names = tuple(each.name for each in ([analysis.region(region)] if region else analysis.regions))
        if events is not None:
            return cls(names, events, None)
        return cls(names, max_events, precision or DEFAULT_PRECISION)

    def importance(self, region: Region) -> Floats:
        """How much an event in each bin matters to the precision."""
        return np.ones(region.size)

    def achieved(self, tally: Tally) -> float:
        return tally.precision(self.regions)

    def reached(self, tally: Tally) -> bool:
        if self.precision is None:
            return tally.events >= self.events
        return tally.passing(self.regions) >= _LEAST_PASSING and self.achieved(tally) <= self.precision

    def missing(self, tally: Tally) -> float:
        """About how many more events it takes."""
        if self.precision is None:
            return self.events - tally.events
        if not (passing := tally.passing(self.regions)):
            return math.inf
        growth = max((self.achieved(tally) / self.precision) ** 2, _LEAST_PASSING / passing)
        return tally.events * (growth - 1)

    def is_hopeless(self, tally: Tally) -> bool:
        tried_enough = tally.events >= min(_GIVE_UP_EVENTS, self.events)
        return self.precision is not None and tried_enough and not tally.passing(self.regions)

    def give_up_if_hopeless(self, analysis: Analysis, tally: Tally) -> None:
        if self.is_hopeless(tally):
            raise NothingPasses(
                f"None of {tally.events:,} events passed {', '.join(self.regions)} of {analysis.id}, so no "
                "precision can be reached. Use --events N to see in the cut flow where they are lost."
            )

    def warnings(self, tally: Tally) -> tuple[str, ...]:
        if not tally.passing(self.regions):
            return (f"None of {tally.events:,} events passed: the yields are small, but not known to be 0.",)
        if self.precision is None or self.reached(tally):
            return ()
        return (
            f"Stopped at the cap of {self.events:,} events with a precision of "
            f"{self.achieved(tally):.3f}, not the {self.precision:g} asked for.",
        )


class Target(NamedTuple):
    analysis: Analysis
    goal: Goal
