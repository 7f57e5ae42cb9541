"""What a limit is set on: a point of a model, or a user's files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from testbeam.errors import UserError
from testbeam.models.model import Point
from testbeam.recast.goal import Goal, Target
from testbeam.recast.limit_result import LimitResult
from testbeam.recast.options import Options
from testbeam.recast.points import recast_to_goals
from testbeam.recast.prepared import PreparedSearch

_EVENT_FILES = ("lhe", "hepmc", "delphes")


@dataclass(frozen=True)
class Signal:
    point: Point | None = None
    files: Mapping[str, Any] = field(default_factory=dict)
    """The keywords of `recast_file`."""

    def __post_init__(self) -> None:
        if (self.point is None) == (not self.files):
            raise UserError("Give either a point or your own files.")

    @property
    def is_simulated(self) -> bool:
        """Whether more events can be made."""
        return not any(self.files.get(kind) for kind in _EVENT_FILES)

    def limits(self, searches: Sequence[PreparedSearch], options: Options) -> list[LimitResult]:
        """From one set of showered events."""
        targets = [search.target(options, self.point) for search in searches]
        if self.point is not None:
            results = recast_to_goals(targets, self.point, options)
        else:
            from testbeam.recast.user_files import recast_file_to_goals

            if not self.is_simulated:
                targets = [
                    Target(analysis, Goal(goal.regions, goal.events, None)) for analysis, goal in targets
                ]
            results = recast_file_to_goals(targets, options, **self.files)
        return [search.limit(result, self.point) for search, result in zip(searches, results, strict=True)]
