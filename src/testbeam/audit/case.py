"""What is audited: a run's workspace and transcript, and the conditions that it had."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from testbeam.agents.protocol import Protocol
from testbeam.agents.transcript import Step
from testbeam.tasks import Task

WORKSPACE = "workspace"
_START_UP_SECONDS = 180
_SHARE_OF_RUN = 0.25
_SLOWDOWN = 3


@dataclass(frozen=True)
class Case:
    task: Task
    folder: Path
    """The run's folder, which holds the workspace. Replays put their scratch folders here."""
    steps: Sequence[Step] = ()
    protocol: Protocol | None = None
    """None for another harness's run, whose sandbox cannot be made again."""
    seed: int = 1
    wall_s: float | None = None
    limit: str | None = None
    hidden: Sequence[Path] = ()
    replay_seconds: float | None = None
    point: str | None = None
    """Given to run.sh as POINT, if the task asks for a program that works at any point."""

    @property
    def workspace(self) -> Path:
        return self.folder / WORKSPACE

    @property
    def counts_events(self) -> bool:
        """Whether the values are yields. Efficiencies and limits need not be in proportion to the events."""
        units = self.task.template.series[0].header.units.lower()
        return "event" in units or not (units or self.point)

    def time_limit(self, protocol: Protocol) -> float:
        """Of one replay: a quarter of the run's budget, and not far above what the whole run took."""
        budget = min(protocol.wall_s * _SHARE_OF_RUN, _SLOWDOWN * (self.wall_s or protocol.wall_s))
        return self.replay_seconds or budget + _START_UP_SECONDS
