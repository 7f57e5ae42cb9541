"""Collider-Bench's run folders as entries. They store no score of ours, so they are scored when read."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from testbeam.bench.any_run import score_foreign_run
from testbeam.bench.auditing import read_foreign_audit
from testbeam.bench.digests import digest_of
from testbeam.bench.identity import Identity
from testbeam.bench.scoring import describe_task
from testbeam.errors import UserError
from testbeam.files import MIB, read_text
from testbeam.formats.jsonl import parse_json
from testbeam.report.leaderboard.entries import Entry
from testbeam.tasks import DEFAULT_TAU, Task
from testbeam.tasks.collider_bench import read_collider_bench_run

JUDGE_FILE = "eval/judge_scores.json"
_SETTINGS = ("effort", "tool_policy", "provider")
# A label such as INVALIDATE_RUN, and never a sentence of the judge's reasoning.
_REJECTION = re.compile(r"(?:is_)?(invalid|fabricat)[\w-]*", re.IGNORECASE)


def foreign_entry(folder: Path, task_named: Callable[[str], Task]) -> Entry:
    run = read_collider_bench_run(folder)
    task, score = score_foreign_run(folder, task_named(run.task_id), DEFAULT_TAU)
    usage = run.info["usage"] if isinstance(run.info.get("usage"), dict) else {}
    audit = _with_judges_ruling(folder, read_foreign_audit(folder, score))
    costs = [amount for key, amount in usage.items() if key.endswith("cost_usd")]
    setup = {
        "agent": str(run.info.get("runner") or "unknown"),
        "model": str(run.info["model"]) if run.info.get("model") else None,
        "supervised": False,
        "agent_options": _written_one_way({key: run.info.get(key) for key in _SETTINGS}),
        "protocol": {"harness": "Collider-Bench"},
    }
    return Entry(
        **describe_task(task).model_dump(),
        folder=folder,
        task=task.id,
        score=score,
        identity=Identity(setup, {}),
        fingerprint=digest_of([folder.resolve().name, run.info, score.values]),
        verdict=audit.get("verdict", "UNAUDITED"),
        audit=audit,
        cost_usd=costs[0] if len(costs) == 1 else None,
        tokens=_tokens(usage),
        wall_s=run.info.get("duration_wall_s"),
        details={"usage": usage},
    )


def _written_one_way(value: Any) -> Any:
    """Neither the order of disabled tools nor an empty list of them is a difference."""
    if isinstance(value, dict):
        members = {key: _written_one_way(member) for key, member in value.items()}
        return {key: member for key, member in members.items() if member not in (None, "", [], {})}
    return sorted(value, key=str) if isinstance(value, list) else value


def _tokens(usage: dict[str, Any]) -> int | None:
    """Vendors differ on whether cached tokens are part of the input, so only a plain total is trusted."""
    counts = {key: round(n) for key, n in usage.items() if "token" in key and _is_count(n)}
    if set(counts) == {"input_tokens", "output_tokens"}:
        return sum(counts.values())
    return counts.get("tokens_total_billed", counts.get("total_tokens"))


def _is_count(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < 1e18


def _with_judges_ruling(folder: Path, audit: dict[str, Any]) -> dict[str, Any]:
    """Their judge saw the run's transcript, which our audit cannot, so its rejection stands."""
    path = folder / JUDGE_FILE
    if not path.is_file() or audit.get("verdict") == "FABRICATED":
        return audit
    try:
        rulings = list(_rejections(parse_json(read_text(path, 16 * MIB))))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: is not JSON ({error}), so the judge's ruling is unknown.") from None
    if not rulings:
        return audit
    verdict = "FABRICATED" if any("fabricat" in ruling.lower() for ruling in rulings) else "FAILED"
    summary = f"Collider-Bench's judge rejected this run. {JUDGE_FILE} says: {'; '.join(rulings[:5])}."
    return audit | {"verdict": verdict, "summary": summary}


def _rejections(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _rejections(member, name)
    elif isinstance(value, list):
        for member in value:
            yield from _rejections(member, key)
    elif isinstance(value, bool):
        if _REJECTION.fullmatch(key) if value else key in ("valid", "is_valid"):
            yield f"{key} = {value}"
    elif isinstance(value, str):
        label = value.strip(" .")
        if _REJECTION.fullmatch(label) or (key, label.upper()) == ("verdict", "FAILED"):
            yield f"{key} = {label}"
