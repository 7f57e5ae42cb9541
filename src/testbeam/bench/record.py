"""The record of a run, and its folder. Reading it imports neither Inspect nor the physics."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from testbeam.agents.protocol import Protocol
from testbeam.errors import UserError
from testbeam.files import read_text, write_json
from testbeam.formats.jsonl import describe_invalid

FORMAT_VERSION = 1
RECORD = "run.json"
PLOT = "plot.png"
WORKSPACE = "workspace"
LOGS = "inspect"


class DamagedRecord(UserError):
    """A run.json that no release can read, as a crash of the machine may leave one."""


class Usage(BaseModel):
    """The four counts do not overlap. `output_tokens` includes the reasoning tokens."""

    calls: int = 0
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens + self.output_tokens


class TaskRecord(BaseModel):
    """The task as it was scored, so that a report needs no task folder."""

    paper: str
    mode: str
    difficulty: str
    result_path: str
    bins: list[str]
    reference: dict[str, Any]
    quantity: str | None = None
    """What the bins divide, with its unit."""
    units: str | None = None
    """Of the values."""
    labels: list[str] | None = None
    """The bins as a reader should see them."""


class Contents(BaseModel):
    """What a run was given and its other keys do not say. All but `server` are digests of content."""

    server: str | None = None
    headers: str | None = None
    files: str | None = None
    mounts: list[str] = []
    manual: str | None = None
    code: str | None = None
    """testbeam's own code that helped to solve the task."""
    prompt: str | None = None
    template: str | None = None
    inputs: str | None = None
    starting_files: str | None = None
    """What the agent put into the workspace before it began."""


class FailedAttempt(BaseModel):
    error: str
    cost_usd: float | None = None


class RunRecord(BaseModel):
    """run.json. docs/runs.md describes each key."""

    model_config = ConfigDict(allow_inf_nan=False)

    format_version: int = FORMAT_VERSION
    task: str
    task_details: TaskRecord
    tasks_dir: str | None = None
    papers_dir: str | None = None
    agent: str
    agent_options: dict[str, Any] = {}
    model: str | None = None
    model_arguments: dict[str, Any] = {}
    supervised: bool = False
    epoch: int = 1
    seed: int = 1
    protocol: Protocol = Protocol()
    unenforced_limits: dict[str, str] = {}
    """The limits that the sandbox's engine could not hold, and what happened instead."""
    paper_sha256: str | None = None
    paper_is_whole: bool | None = None
    """Whether the solver's paper may have held the answers."""
    contents: Contents | None = None
    identity: str | None = None
    """A digest of all that could change the result. The epochs of one run share it."""
    status: Literal["open", "finished", "error"] = "open"
    """Only a finished run counts. "error" is a failure of the infrastructure, never of the agent."""
    limit: str | None = None
    error: str | None = None
    failed_attempts: list[FailedAttempt] = []
    started_at: str = ""
    wall_s: float | None = None
    usage: Usage | None = None
    one_hour_cache_write_tokens: int | None = None
    """The part of the cache writes that cost 1.6 times the listed price. Older runs do not say."""
    cost_usd: float | None = None
    prices: dict[str, float] | None = None
    score: dict[str, Any] | None = None
    audit: dict[str, Any] | None = None
    versions: dict[str, str] = {}

    @property
    def verdict(self) -> str | None:
        return self.audit["verdict"] if self.audit else None


def hidden_folders(run_dir: Path, record: RunRecord) -> list[Path]:
    """What holds answers, and so must not show through a user's mount: runs, tasks and whole papers."""
    return [run_dir.resolve().parent, *(Path(name) for name in (record.tasks_dir, record.papers_dir) if name)]


def is_run(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def read_record(run_dir: Path) -> RunRecord:
    """Read a run's `run.json`.

    Args:
        run_dir: The run's folder.

    Returns:
        The record, whichever release stored it. One of a newer format raises `UserError`.

    Examples:
        >>> read_record(next(find_runs(Path("my-runs")))).seed
        1
    """
    path = run_dir / RECORD
    if not is_run(run_dir):
        inside = next(find_runs(run_dir), None) if run_dir.is_dir() else None
        hint = f" Name the runs in it, such as {inside}." if inside else ""
        raise UserError(f"{run_dir}: is not a run folder, as it has no {RECORD}.{hint}")
    try:
        fields = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise DamagedRecord(f"{path}: is not JSON ({error}).") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if not isinstance(version, int):
        raise DamagedRecord(f"{path}: is not a run's record, as it has no format_version.")
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path}: has format {version}, and this testbeam reads up to {FORMAT_VERSION}. Upgrade testbeam."
        )
    try:
        return RunRecord.model_validate(fields)
    except ValidationError as error:
        raise UserError(f"{path}: {describe_invalid(error)}") from None


def write_record(run_dir: Path, record: RunRecord) -> None:
    write_json(run_dir / RECORD, record.model_dump(mode="json"))


def find_runs(folder: Path) -> Iterator[Path]:
    """The run folders at or below `folder`, in order.

    It enters no workspace, where an agent could plant a record, and no dot folder of failed attempts.

    Args:
        folder: Where to look.

    Yields:
        Each folder that holds a `run.json`.

    Examples:
        >>> Path("runs/a").mkdir(parents=True)
        >>> Path("runs/a/run.json").touch()
        >>> [str(folder) for folder in find_runs(Path("runs"))]
        ['runs/a']
    """
    for parent, children, files in os.walk(folder):
        if RECORD in files:
            yield Path(parent)
            children.clear()
        children[:] = sorted(name for name in children if name != WORKSPACE and not name.startswith("."))
