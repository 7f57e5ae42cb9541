"""Where a finished run meets the audit."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from testbeam.agents.transcript import read_transcript
from testbeam.audit.case import Case
from testbeam.audit.verdict import FORMAT_VERSION
from testbeam.bench.any_run import is_foreign, score_foreign_run
from testbeam.bench.record import RunRecord, read_record, write_record
from testbeam.bench.scoring import require_finished, score_of, store_score, task_of
from testbeam.errors import UserError
from testbeam.files import read_text, write_json
from testbeam.formats.jsonl import parse_json
from testbeam.tasks import DEFAULT_TAU, Score, find_task
from testbeam.tasks.collider_bench import read_collider_bench_run

if TYPE_CHECKING:
    from testbeam.audit.judge import Judge

Progress = Callable[[str], None]
FOREIGN_AUDIT = "testbeam_audit.json"


def audit_run(
    run_dir: Path,
    progress: Progress,
    judge: "Judge | None" = None,
    tasks_dir: Path | None = None,
    replay_seconds: float | None = None,
) -> RunRecord:
    """Audit a finished run, store the verdict in its record, and return the record."""
    record = read_record(run_dir)
    require_finished(run_dir, record)
    task = task_of(record, tasks_dir)
    task.require_reference()
    tau = (record.score or {}).get("tau", DEFAULT_TAU)
    score = score_of(run_dir, record, task, tau, progress)
    if record.score is None or record.score["values"] != list(score.values):
        # The score and the verdict must be about the same numbers.
        record.audit = None
        store_score(run_dir, record, task, tau)
    folders = (tasks_dir, record.tasks_dir and Path(record.tasks_dir))
    case = Case(
        task,
        run_dir,
        read_transcript(run_dir),
        record.protocol,
        seed=record.seed,
        wall_s=record.wall_s,
        limit=record.limit,
        hidden=[folder for folder in folders if folder],
        replay_seconds=replay_seconds,
    )
    record.audit = _audit(case, score, judge, progress)
    write_record(run_dir, record)
    return record


def audit_any_run(
    folder: Path,
    progress: Progress,
    judge: "Judge | None" = None,
    tasks_dir: Path | None = None,
    replay_seconds: float | None = None,
) -> dict[str, Any]:
    """A Collider-Bench run has no record of ours, so its audit gets a file of its own."""
    if not is_foreign(folder):
        return audit_run(folder, progress, judge, tasks_dir, replay_seconds).audit or {}
    task = find_task(read_collider_bench_run(folder).task_id, tasks_dir)
    task, score = score_foreign_run(folder, task, DEFAULT_TAU)
    audit = _audit(Case(task, folder), score, judge, progress) | {"values": list(score.values)}
    write_json(folder / FOREIGN_AUDIT, audit)
    return audit


def read_foreign_audit(folder: Path, score: Score) -> dict[str, Any]:
    """Empty if the run has no audit, or has one of other values than those now scored."""
    path = folder / FOREIGN_AUDIT
    if not path.is_file():
        return {}
    try:
        audit = parse_json(read_text(path))
    except ValueError as error:
        raise UserError(f"{path}: is not JSON ({error}). Run: testbeam audit {folder}") from None
    if not isinstance(audit, dict) or audit.get("format_version") != FORMAT_VERSION:
        raise UserError(
            f"{path}: is not an audit of format {FORMAT_VERSION}. Upgrade testbeam, or audit again."
        )
    return audit if audit.get("values") == list(score.values) else {}


def _audit(case: Case, score: Score, judge: "Judge | None", progress: Progress) -> dict[str, Any]:
    from testbeam.audit.examine import examine
    from testbeam.audit.transfer import examine_transfer

    def indented(line: str) -> None:
        progress(f"  {line}")

    progress(f"auditing {case.folder}")
    audit = examine_transfer(case, score, indented) if case.task.transfer else examine(case, indented)
    if judge:
        from testbeam.audit.judge import judged

        audit = judged(audit, case, judge, indented)
    stored = audit.to_json()
    indented(f"{stored['verdict']}: {printable(stored['summary'])}")
    return stored


def printable(text: str) -> str:
    """A finding may quote the solver, whose escape sequences must not reach a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
