"""Runs a transfer task's run.sh at its hidden points, each in a fresh sandbox on a fresh copy of the code."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from testbeam.agents.environment import open_sandbox
from testbeam.agents.protocol import Protocol
from testbeam.audit.fresh_copy import COPIED, copy_code, require_room, scratch_folder
from testbeam.audit.inventory import Inventory, take_inventory
from testbeam.audit.replay import read_result
from testbeam.bench.digests import digest_of
from testbeam.bench.record import WORKSPACE, RunRecord, hidden_folders
from testbeam.errors import UserError
from testbeam.files import read_text, write_json
from testbeam.formats.workspace_files import read_workspace_bytes
from testbeam.tasks import Task
from testbeam.tasks.transfer_scoring import PointResult

POINTS_FILE = "points.json"
FORMAT_VERSION = 1
_TAIL_CHARACTERS = 300


class _Stored(BaseModel):
    format_version: int = FORMAT_VERSION
    program: str = ""
    """A digest of all that decides the results."""
    points: list[PointResult] = []


@dataclass(frozen=True)
class Program:
    """What a solver left, and the conditions under which it runs."""

    task: Task
    workspace: Path
    protocol: Protocol
    seed: int
    hidden: Sequence[Path]

    def results(self, store: Path | None, progress: Callable[[str], None]) -> list[PointResult]:
        """At the seed's points. Those that `store` has for the same code are not run again."""
        assert self.task.transfer
        points = self.task.transfer.draw(self.seed)
        try:
            inventory = take_inventory(self.workspace, self.task)
            if inventory.find("run.sh") is None:
                raise UserError("The solver left no run.sh.")
            conditions = [self.seed, self.task.template_text, self.task.transfer.point_limit_s]
            program = digest_of([conditions, list(self._contents(inventory))])
        except UserError as error:
            return [PointResult(point=point, problem=str(error)) for point in points]
        stored = _read(store) if store else _Stored()
        done = {each.point: each for each in stored.points if stored.program == program}
        for number, point in enumerate(points, start=1):
            if point not in done:
                progress(f"hidden point {number} of {len(points)}: {point}")
                done[point] = self._run(inventory, point)
                if store:
                    write_json(
                        store, _Stored(program=program, points=[*done.values()]).model_dump(mode="json")
                    )
        return [done[point] for point in points]

    def _contents(self, inventory: Inventory) -> Iterator[tuple[str, str]]:
        for file in inventory.of(*COPIED):
            content = read_workspace_bytes(self.workspace, file.path, file.size)
            yield file.path, hashlib.sha256(content).hexdigest()
        for file in inventory.of("link"):
            yield file.path, str((self.workspace / file.path).readlink())

    def _run(self, inventory: Inventory, point: str) -> PointResult:
        assert self.task.transfer
        limit_s, env = self.task.transfer.point_limit_s, {"POINT": point, "SEED": str(self.seed)}
        with scratch_folder(self.workspace.parent) as folder:
            copy_code(self.workspace, folder / WORKSPACE, self.task, inventory)
            with open_sandbox(self.protocol, folder / WORKSPACE, env=env, hidden=self.hidden) as box:
                done = box.run("sh run.sh </dev/null", timeout=limit_s)
            require_room(folder, done, self.protocol)
            result = read_result(folder / WORKSPACE, self.task)
        seconds = round(done.seconds, 1)
        if done.limit == "time":
            problem = f"run.sh did not end within {limit_s:g} s."
        elif done.exit_code:
            printed = "".join(c if c.isprintable() else " " for c in done.text[-_TAIL_CHARACTERS:]).strip()
            limit = f" at the {done.limit} limit" if done.limit else ""
            problem = f"run.sh ended with status {done.exit_code}{limit}. {printed}".strip()
        elif not result.valid:
            problem = result.problems[0]
        else:
            return PointResult(point=point, values=result.values, seconds=seconds)
        return PointResult(point=point, problem=problem, seconds=seconds)


def results_of_run(
    run_dir: Path, record: RunRecord, task: Task, progress: Callable[[str], None]
) -> list[PointResult]:
    hidden = [*hidden_folders(run_dir, record), *([task.search.folder] if task.search else [])]
    program = Program(task, run_dir / WORKSPACE, record.protocol, record.seed, hidden)
    return program.results(run_dir / POINTS_FILE, progress)


def _read(path: Path) -> _Stored:
    """A damaged file costs only the time to run the points again."""
    stored = _Stored()
    with suppress(ValidationError):
        stored = _Stored.model_validate_json(read_text(path)) if path.is_file() else stored
    if stored.format_version > FORMAT_VERSION:
        raise UserError(f"{path}: has format {stored.format_version}, which is too new. Upgrade testbeam.")
    return stored
