"""A coding task: a prompt, and the cases that its oracle checks."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    StringConstraints,
    field_validator,
    model_validator,
)

from testbeam.errors import UserError
from testbeam.formats.jsonl import read_records

OracleKind = Literal["numeric_equal", "numeric_close", "json_equal"]
_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_GOLD = {"relevant_path_patterns", "relevant_pages"}
_UNSCORED = {"solution", "wrong_solution", *_GOLD}
_STEMS = {"tol": "tol", "held": "held_out_cases", "digits": "round_digits"}


class _Record(BaseModel):
    """Ignores unknown keys, but for those that look like a key of its own: that would change a score."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_misspelt_keys(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            absent = [name for name in cls.model_fields if name not in fields and name not in _UNSCORED]
            for key in sorted(fields.keys() - cls.model_fields.keys()):
                if key in Payload.model_fields:
                    raise ValueError(f"{key!r} belongs in oracle_payload")
                meant = [name for stem, name in _STEMS.items() if stem in key.lower() and name in absent]
                if meant := meant or get_close_matches(key.lower(), absent, cutoff=0.8):
                    raise ValueError(f"the key {key[:60]!r} is unknown. Did you mean {meant[0]!r}?")
        return fields


class Case(_Record):
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    expected: Any


class Payload(_Record):
    cases: list[Case] = Field(min_length=1)
    held_out_cases: list[Case] = []
    tol: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    round_digits: int | None = Field(default=None, ge=-300, le=300)

    @field_validator("tol", "round_digits", mode="before")
    @classmethod
    def _is_no_switch(cls, value: object) -> object:
        if isinstance(value, bool):
            raise ValueError("must be a number")
        return value


class CodeTask(_Record):
    id: _Name
    title: _Name = "untitled"
    prompt: str = Field(pattern=r"\S")
    entrypoint: _Name
    oracle_kind: OracleKind
    oracle_payload: Payload
    solution: str | None = None
    wrong_solution: str | None = None
    relevant_path_patterns: list[_Name] = []
    relevant_pages: list[PositiveInt] = []

    @property
    def content(self) -> str:
        """What a run's digest covers. A task without gold has the text that it had before there was any."""
        return self.model_dump_json(exclude=None if self.relevant_path_patterns else _GOLD)

    @field_validator(*_GOLD, mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return value if isinstance(value, list) else [] if value is None else [value]

    @field_validator("title", mode="before")
    @classmethod
    def _may_be_empty(cls, title: object) -> object:
        return "untitled" if title in (None, "") else title

    @field_validator("oracle_kind", mode="before")
    @classmethod
    def _any_letter_case(cls, kind: object) -> object:
        return kind.strip().lower() if isinstance(kind, str) else kind

    @field_validator("entrypoint")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        if not name.isidentifier():
            raise ValueError(f"{name[:60]!r} is not the name of a Python function")
        return name

    @model_validator(mode="after")
    def _pages_are_of_one_document(self) -> Self:
        if self.relevant_pages and len(self.relevant_path_patterns) != 1:
            raise ValueError("'relevant_pages' needs exactly one path pattern")
        return self

    @model_validator(mode="after")
    def _numeric_oracles_expect_no_text(self) -> Self:
        if self.oracle_kind != "json_equal":
            for case in (*self.oracle_payload.cases, *self.oracle_payload.held_out_cases):
                if _holds_text(case.expected):
                    raise ValueError(
                        f"{self.oracle_kind} compares numbers, but a case expects {case.expected!r:.60}. "
                        "Remove the quotes, or use json_equal"
                    )
        return self


def read_tasks(paths: Sequence[Path]) -> list[CodeTask]:
    """The tasks of these JSON Lines files, in order. No two may share an id.

    Args:
        paths: The files.

    Returns:
        The tasks.

    Examples:
        >>> import json
        >>> task = {"id": "twice", "prompt": "Write f(x), which doubles x.", "entrypoint": "f"}
        >>> cases = [{"args": [2], "expected": 4}]
        >>> task |= {"oracle_kind": "numeric_close", "oracle_payload": {"cases": cases}}
        >>> _ = Path("tasks.jsonl").write_text(json.dumps(task))
        >>> [each.id for each in read_tasks([Path("tasks.jsonl")])]
        ['twice']
    """
    tasks, places = [], dict[str, str]()
    for path in paths:
        records = list(read_records(path, CodeTask))
        if not records:
            raise UserError(f"{path}: holds no task. Write one JSON object on each line.")
        for line, task in records:
            place = f"{path}, line {line}"
            if task.id in places:
                raise UserError(f"{place}: the id {task.id!r} is taken by {places[task.id]}. Rename one.")
            places[task.id] = place
            tasks.append(task)
    return tasks


def _holds_text(value: object) -> bool:
    if isinstance(value, list | dict):
        return any(map(_holds_text, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str)
