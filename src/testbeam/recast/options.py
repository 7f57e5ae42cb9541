"""The options that `recast`, `limit` and `scan` share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from testbeam.errors import UserError
from testbeam.recast.goal import MAX_EVENTS, Goal
from testbeam.selection import Analysis

ENGINES = ("fast", "delphes", "madgraph")

Progress = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each is also a keyword of those functions, and a flag of their commands.

    >>> Options.of(Options(seed=7), events=500).events
    500
    """

    events: int | None = None
    """Simulate this many."""
    precision: float | None = None
    """Or go on until the Monte Carlo error is this."""
    region: str | None = None
    """The one whose precision matters."""
    max_events: int | None = None
    """Stop here if the precision is not yet reached."""
    engine: str = "fast"
    weighted: bool = True
    """Shower mostly the events that may pass."""
    seed: int = 1
    order: str | None = None
    """Of the cross section, "nlo_nll" or "nnlo_nnll", in place of the paper's."""
    detector: Path | str | None = None
    """A name or a file, in place of the search's own."""
    searches: Path | str | None = None
    """A folder of your own searches."""
    models: Path | str | None = None
    """A folder of your own models."""
    jobs: int | None = None
    """Worker processes; by default one for each core."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers are used instead."""
    cache: bool = True
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise UserError(f"There is no engine '{self.engine}'. The engines are {', '.join(ENGINES)}.")

    @classmethod
    def of(cls, options: "Options | None", **changes: Any) -> "Options":
        return replace(options or cls(), **changes)

    def goal(self, analysis: Analysis) -> Goal:
        cap = MAX_EVENTS if self.max_events is None else self.max_events
        return Goal.of(analysis, self.events, self.precision, self.region, cap)
