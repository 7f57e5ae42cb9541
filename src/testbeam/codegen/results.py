"""The stored results of a run. docs/codegen.md describes each key."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from testbeam.codegen.settings import Design, Settings, StrategyName
from testbeam.oracles.code import Status

FORMAT_VERSION = 1


class Attempt(BaseModel):
    """One strategy on one task. `samples` and `tokens` stop at the first pass, as `oracle_calls` does;
    the `_drawn` ones include the rest of that stage, which was drawn at the same time."""

    task: str
    family: str
    prompt_id: str
    strategy: StrategyName
    passed: bool
    held_out_passed: bool | None
    score: float
    status: Status
    best_sample: str
    oracle_calls: int
    samples: int
    tokens: int | None
    samples_drawn: int
    tokens_drawn: int | None
    truncated: int
    retrieval: bool = False
    gold_shown: bool | None = None
    """Whether any prompt held the task's gold page. None without retrieval, or without gold."""


class Share(BaseModel):
    value: float
    low: float
    high: float


class Success(BaseModel):
    """Success within a budget for each task. `held_out` needs a pass on both sets of cases."""

    budget: int
    visible: Share
    held_out: Share | None
    solved: int | None = None
    """How many tasks `strictest` stands for. None for a gain."""

    @property
    def strictest(self) -> Share:
        return self.held_out or self.visible


class StrategySummary(BaseModel):
    at_equal_calls: Success
    at_equal_tokens: Success | None
    gain_at_equal_calls: Success | None
    gain_at_equal_tokens: Success | None
    by_calls: list[Success] = Field(min_length=1)
    by_tokens: list[Success]
    tokens_complete_up_to: int | None
    mean_oracle_calls: float
    mean_tokens: float | None
    mean_score: float
    samples: int
    truncated: int


class FamilySummary(BaseModel):
    tasks: int
    distinct_prompts: int
    at_equal_calls: dict[StrategyName, Success]


class Summary(BaseModel):
    tasks: int
    tasks_with_held_out: int
    distinct_prompts: int
    effective_tasks: float
    equal_calls: int
    equal_tokens: int | None
    strategies: dict[StrategyName, StrategySummary] = Field(min_length=1)
    families: dict[str, FamilySummary]


class Cells(BaseModel):
    """One strategy in both arms. Refinement's gain is on retry in the same arm, and the joint gain is on
    retry without retrieval. Retry itself has neither."""

    without_retrieval: Success
    with_retrieval: Success
    retrieval_gain: Success
    refinement_gain_without: Success | None
    refinement_gain_with: Success | None
    joint_gain: Success | None


class TwoByTwo(BaseModel):
    budget: int
    strategies: dict[StrategyName, Cells]


class Causes(BaseModel):
    """Tasks that were solved, that failed without their gold page, and that failed with it."""

    solved: int = 0
    retrieval: int = 0
    code: int = 0


class Retrieval(BaseModel):
    """The arm with retrieval. `continued` has the attempts of both arms that went on to equal tokens."""

    index: dict[str, Any]
    mode: str
    pages: int
    at_equal_calls: TwoByTwo
    at_equal_tokens: TwoByTwo | None
    tasks_with_gold: int
    gold_in_first_prompt: int
    causes: dict[StrategyName, Causes]
    summary: Summary
    attempts: list[Attempt]
    continued: list[Attempt]


class Results(BaseModel):
    """`summary` and `attempts` are without retrieval."""

    format_version: int = FORMAT_VERSION
    kind: Literal["codegen_run"] = "codegen_run"
    testbeam_version: str
    smoke_test: bool
    imported_from: str | None = None
    settings: Settings | Design = Field(union_mode="left_to_right")
    task_files: list[str]
    tasks_available: int
    tasks_sha256: str
    summary: Summary
    attempts: list[Attempt]
    retrieval: Retrieval | None = None

    @property
    def has_free_repeats(self) -> bool:
        """Release 0.1 charged `guided`, alone, no call for a repeated candidate."""
        return any(attempt.oracle_calls < attempt.samples for attempt in self.attempts)


def read_results(path: Path) -> Results:
    """A stored run, of testbeam or of OGAS."""
    from testbeam.codegen.result_files import read_any_results  # It builds on this module.

    return read_any_results(path)
