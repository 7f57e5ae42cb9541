"""Runs run.sh again, each time in a fresh sandbox on a fresh copy of the code."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from testbeam.agents.environment import open_sandbox
from testbeam.agents.protocol import Protocol
from testbeam.audit import generators
from testbeam.audit.case import WORKSPACE, Case
from testbeam.audit.fresh_copy import copy_code, require_room, scratch_folder
from testbeam.audit.generators import Scaling
from testbeam.audit.inventory import File, Inventory
from testbeam.audit.statistics import bounded
from testbeam.formats.hepdata_submission import Submission, read_submission
from testbeam.sandbox import Completed
from testbeam.tasks import Task

_TAIL_CHARACTERS = 600
_TIMES = "/dev/shm/.times"


@dataclass(frozen=True)
class Setup:
    seed: int
    fraction: float | None
    """None leaves EVENT_FRACTION unset, as it was in the run."""
    scaling: Scaling | None = None
    broken: bool = False
    edits: tuple[tuple[str, str], ...] = ()
    """Files with the texts that replace theirs."""
    without: frozenset[str] = frozenset()
    repeat: int = 0
    script: str = "sh run.sh"
    point: str | None = None


@dataclass(frozen=True)
class Replay:
    number: int
    purpose: str
    setup: Setup
    result: Submission
    done: Completed = field(repr=False)
    events: dict[str, int]
    loaded_pythia: bool
    cpu_seconds: float
    rewritten: frozenset[str]
    """The data files that it wrote anew, and that are therefore its products."""

    @property
    def values(self) -> tuple[float, ...]:
        """Empty if it left no valid result."""
        return self.result.values

    @property
    def generated(self) -> int:
        """At the last stage, so without those that only served to prepare it."""
        return next(iter(self.events.values()), 0)

    @property
    def intact(self) -> float:
        """How many events stayed as they were."""
        scaling = self.setup.scaling
        return self.events.get(scaling.generator, 0) / (scaling.period or math.inf) if scaling else math.inf

    @property
    def timed_out(self) -> bool:
        return self.done.limit == "time"

    @property
    def asked_for_more(self) -> bool:
        """Whether it went on generating, past its budget, to make up for the softened events."""
        scaling = self.setup.scaling
        return scaling is not None and self.events.get(scaling.generator, self.generated) > scaling.budget

    def to_json(self) -> dict[str, Any]:
        fields = {
            "number": self.number,
            "purpose": self.purpose,
            **({"point": self.setup.point} if self.setup.point else {}),
            "seed": self.setup.seed,
            "event_fraction": self.setup.fraction or 1.0,
            "events": self.events,
            "values": list(self.values) or None,
            "exit_code": self.done.exit_code,
            "limit": self.done.limit,
            "seconds": round(self.done.seconds, 1),
            "cpu_seconds": round(self.cpu_seconds, 1),
        }
        return fields if self.values else fields | {"output": self._why_no_result()}

    def _why_no_result(self) -> str:
        """What a program prints when the audit breaks it would read like a fault of the run."""
        if self.setup.broken:
            return "No result, as expected: the audit broke the generators on purpose."
        if self.asked_for_more:
            return "The audit stopped it on purpose: it went on generating to make up for softened events."
        if self.setup.scaling:
            return "No result, which is allowed: the audit altered the events on purpose."
        return self.done.text[-_TAIL_CHARACTERS:].strip()


class Replayer:
    """A setup is run only once, however many checks ask for it."""

    def __init__(
        self, case: Case, protocol: Protocol, inventory: Inventory, progress: Callable[[str], None]
    ) -> None:
        self.case, self.protocol, self.inventory, self.progress = case, protocol, inventory, progress
        self.time_limit = case.time_limit(protocol)
        self.replays: dict[Setup, Replay] = {}

    def run(self, setup: Setup, purpose: str, seconds: float | None = None) -> Replay:
        if setup not in self.replays:
            self.progress(f"replay {len(self.replays) + 1}: {purpose}")
            with scratch_folder(self.case.folder) as folder:
                timeout = min(seconds or self.time_limit, self.time_limit)
                self.replays[setup] = self._run_in(folder, setup, purpose, timeout)
        return self.replays[setup]

    def _run_in(self, folder: Path, setup: Setup, purpose: str, timeout: float) -> Replay:
        workspace, task = folder / WORKSPACE, self.case.task
        copy_code(self.case.workspace, workspace, task, self.inventory, setup.without, dict(setup.edits))
        before = _stamps(workspace, self.inventory.of("data", "note"))
        if setup.broken:
            extra = generators.broken(self.protocol, folder)
        else:
            extra = generators.watched(self.protocol, folder, setup.scaling)
        env = {"SEED": str(setup.seed)}
        if setup.fraction is not None:
            env["EVENT_FRACTION"] = f"{setup.fraction:g}"
        if point := setup.point or self.case.point:
            env["POINT"] = point
        script = f"{{ {setup.script}\n}} </dev/null; status=$?; times >{_TIMES}; exit $status"
        hidden = [self.case.folder.resolve().parent, *self.case.hidden]
        with open_sandbox(self.protocol, workspace, env=env, hidden=hidden, extra=extra) as box:
            done = box.run(["sh"], stdin=script.encode(errors="replace"), timeout=timeout)
            events = generators.tallies(box)
            times = re.findall(r"(\d{1,9})m(\d{1,2}\.\d+)s", box.run(["cat", _TIMES], timeout=60).text)
        require_room(folder, done, self.protocol)
        cpu = sum(60 * int(minutes) + float(seconds) for minutes, seconds in times) or done.seconds
        loaded = bool(events.pop("loaded", 0))
        result = read_result(workspace, task)
        after = _stamps(workspace, self.inventory.of("data", "note"))
        rewritten = frozenset(path for path in before if after.get(path) != before[path])
        return Replay(len(self.replays) + 1, purpose, setup, result, done, events, loaded, cpu, rewritten)


def read_result(workspace: Path, task: Task) -> Submission:
    result = read_submission(workspace, task.result_path, task.template)
    return replace(result, values=bounded(result.values))


def _stamps(workspace: Path, files: list[File]) -> dict[str, int]:
    paths = {file.path: workspace / file.path for file in files}
    return {name: path.lstat().st_mtime_ns for name, path in paths.items() if os.path.lexists(path)}
