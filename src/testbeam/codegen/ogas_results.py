"""The code-generation results that OGAS stores, as a run of ours."""

from collections import Counter
from typing import Any

from pydantic import BaseModel, Field

from testbeam import __version__
from testbeam.codegen.attempt import digest
from testbeam.codegen.results import Attempt, Results
from testbeam.codegen.settings import ALIASES, Design
from testbeam.codegen.summary import summarise
from testbeam.oracles.code import Status


class _Row(BaseModel, coerce_numbers_to_str=True):
    task_id: str
    task_title: str = "untitled"
    strategy: str
    passed: bool
    best_score: float
    best_status: str = ""
    oracle_calls: int = Field(ge=1)


class _Stored(BaseModel):
    config: dict[str, Any]
    per_task: list[_Row] = Field(min_length=1)


def is_ogas_run(stored: Any) -> bool:
    return isinstance(stored, dict) and "kind" not in stored and {"config", "per_task"} <= stored.keys()


def from_ogas(stored: Any) -> Results:
    """Raises ValueError unless every strategy ran once on every task, within its budget."""
    run = _Stored.model_validate(stored)
    strategies = list(dict.fromkeys(ALIASES.get(row.strategy, row.strategy) for row in run.per_task))
    model = run.config.get("model") if run.config.get("generator") == "openai" else None
    design = Design.model_validate(
        run.config | {"strategies": strategies, "model": model or run.config.get("generator")}
    )
    attempts = list(map(_attempt, run.per_task))
    tasks = list(dict.fromkeys(attempt.task for attempt in attempts))
    done = Counter((attempt.task, attempt.strategy) for attempt in attempts)
    for task in tasks:
        for strategy in design.strategies:
            if done[task, strategy] != 1:
                raise ValueError(
                    f"{strategy} ran {done[task, strategy]} times on {task}, so nothing is paired."
                )
    for attempt in attempts:
        if attempt.oracle_calls > design.max_calls(attempt.strategy):
            raise ValueError(f"{attempt.strategy} made more calls on {attempt.task} than 'config' allows.")
    files = run.config.get("tasks_files") or [run.config.get("tasks_file", "unknown")]
    return Results(
        testbeam_version=__version__,
        imported_from="OGAS",
        smoke_test=design.generator != "openai",
        settings=design,
        task_files=[str(file).replace("\\", "/").rpartition("/")[2] for file in files],
        tasks_available=len(tasks),
        tasks_sha256=digest(sorted(tasks)),
        summary=summarise(attempts, design),
        attempts=attempts,
    )


def _attempt(row: _Row) -> Attempt:
    failed = Status.WRONG_ANSWER if "mismatch" in row.best_status else Status.EXCEPTION
    return Attempt.model_validate(
        {
            "task": row.task_id,
            "family": row.task_title,
            # The file has no prompts. The tasks of a family share theirs, and differ in their cases.
            "prompt_id": digest(row.task_title),
            "strategy": ALIASES.get(row.strategy, row.strategy),
            "passed": row.passed,
            "score": row.best_score,
            "status": Status.PASSED if row.passed else failed,
            "best_sample": "",
            "truncated": 0,
            **dict.fromkeys(("oracle_calls", "samples", "samples_drawn"), row.oracle_calls),
            **dict.fromkeys(("held_out_passed", "tokens", "tokens_drawn")),
        }
    )
