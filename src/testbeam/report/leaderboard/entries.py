"""A run as the leaderboard sees it: one flat entry."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from testbeam.bench.digests import digest_of
from testbeam.bench.earlier_runs import recovered_contents
from testbeam.bench.identity import Identity, identity_of
from testbeam.bench.record import RunRecord, TaskRecord, read_record
from testbeam.bench.scoring import describe_task
from testbeam.errors import UserError
from testbeam.tasks import Reference, Score, find_task
from testbeam.tasks.scoring import is_within
from testbeam.tasks.task import Mode

Verdict = Literal["PASSED", "FAILED", "FABRICATED", "UNAUDITED"]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_DETAILS = ("epoch", "seed", "started_at", "usage", "failed_attempts", "versions")


class Entry(BaseModel, allow_inf_nan=False):
    folder: Path
    task: str
    mode: Mode
    bins: list[str]
    labels: list[str] | None = None
    quantity: str | None = None
    units: str | None = None
    reference: Reference
    score: Score
    identity: Identity
    fingerprint: str
    """Equal for a run and its copies, and for no two runs."""
    started_at: str = ""
    verdict: Verdict = "UNAUDITED"
    audit: dict[str, Any] = {}
    limit: str | None = None
    paper_is_whole: bool | None = None
    cost_usd: Amount | None = None
    tokens: int | None = None
    wall_s: Amount | None = None
    details: dict[str, Any] = {}
    local_paths: list[str] = []

    @property
    def distance(self) -> float | None:
        """The distance if it counts: that of a failed or fabricated run says nothing about the agent."""
        return self.score.distance if self.verdict in ("PASSED", "UNAUDITED") else None

    def accepted(self, tau: float) -> bool:
        return is_within(self.distance, tau)

    @property
    def page(self) -> str:
        """The run's page, relative to the report."""
        return f"pages/run-{hashlib.sha256(bytes(self.folder.resolve())).hexdigest()[:16]}.html"


class LeftOut(BaseModel):
    """A folder that is in no statistic. An open, failed or copied run is not `unreadable`."""

    dir: str
    reason: str
    unreadable: bool


def own_entry(folder: Path) -> Entry | LeftOut:
    record = read_record(folder)
    if record.status != "finished":
        state = "is still open" if record.status == "open" else f"infrastructure failure: {record.error}"
        return LeftOut(dir=str(folder), reason=f"{folder}: {state}", unreadable=False)
    if record.score is None:
        raise UserError(f"{folder}: has no score. Run: testbeam score {folder}")
    fields = record.model_dump(mode="json")
    paths = [*record.protocol.mounts, record.agent_options.get("files"), record.tasks_dir, record.papers_dir]
    entry = Entry.model_validate(
        fields
        | _task_details(record).model_dump()
        | {
            "folder": folder,
            "identity": identity_of(record, record.contents or recovered_contents(folder, record)),
            "fingerprint": _fingerprint(folder, fields),
            "verdict": record.audit.get("verdict") if record.audit else "UNAUDITED",
            "audit": record.audit or {},
            "tokens": record.usage.total_tokens if record.usage else None,
            "details": {key: fields[key] for key in _DETAILS},
            "local_paths": [path for path in paths if path],
        }
    )
    pairs = [(each.values, each.reference) for each in entry.score.points if each.values]
    pairs = pairs or [(list(entry.score.values), list(entry.reference.values))] * entry.score.valid
    if any(not len(entry.bins) == len(ours) == len(theirs) for ours, theirs in pairs):
        raise UserError(f"{folder}: its score does not fit its task's bins. Run: testbeam score {folder}")
    return entry


def _task_details(record: RunRecord) -> TaskRecord:
    """An earlier release stored no labels. A built-in task with the same bins still has them."""
    details = record.task_details
    if details.labels is None and record.tasks_dir is None:
        with suppress(UserError):
            known = describe_task(find_task(record.task))
            if known.bins == details.bins:
                return known.model_copy(update={"reference": details.reference, "mode": details.mode})
    return details


def _fingerprint(folder: Path, fields: dict[str, Any]) -> str:
    """Scoring, auditing or pricing a copy again changes none of this."""
    keys = ("task", "agent", "agent_options", "model", "model_arguments", "protocol", "contents", "seed")
    when = [fields["started_at"] or folder.resolve().name, fields["wall_s"], fields["epoch"]]
    return digest_of([[fields[key] for key in keys], when, fields["score"].get("values")])
