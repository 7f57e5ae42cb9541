"""The keys of a task's TOML file."""

import re
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    StringConstraints,
    model_validator,
)

from testbeam.formats.toml_file import File, Name, Section, Text
from testbeam.tasks.task import DEFAULT_TIME_LIMIT_S, HistogramMode

_DURATION = re.compile(r"(?:(\d+(?:\.\d+)?)h)?(?:(\d+)m(?:in)?)?(?:(\d+)s)?")


def _seconds(text: Any) -> float:
    """From text such as `2h30m` or `02:30:00`."""
    written = str(text).replace(" ", "").lower()
    match = _DURATION.fullmatch(written) or re.fullmatch(r"(\d+):(\d\d):(\d\d)", written)
    hours, minutes, seconds = map(float, match.groups("0")) if match else (0, 0, 0)
    if not hours + minutes + seconds:
        raise ValueError(f'must be a time such as "2h30m", not {written!r}')
    return 3600 * hours + 60 * minutes + seconds


def _rising(edges: tuple[float, ...]) -> tuple[float, ...]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("must rise")
    return edges


Duration = Annotated[float, BeforeValidator(_seconds)]
AnyCaseMode = Annotated[HistogramMode, BeforeValidator(lambda text: str(text).strip().lower())]
Words = Annotated[str, StringConstraints(strip_whitespace=True)]
"""Text that may be empty."""


class Answer(Section):
    values: tuple[NonNegativeFloat, ...]
    errors: tuple[NonNegativeFloat, ...] | None = None
    source: Text
    faults: tuple[str, ...] = ()


class TaskFile(File):
    id: Name
    paper: Name
    point: Text
    simulate: Words = ""
    """The point that matches the reference's conventions, where that is another."""
    region: Text
    observable: Text
    units: Words = "GeV"
    edges: Annotated[tuple[float, ...], AfterValidator(_rising), Field(min_length=1)]
    upper: float | None = None
    """Where the last bin ends. Without it, that bin is open."""
    variable: Text | None = None
    """The analysis's name for the observable, where the task shows the region in other bins than its own."""
    without: tuple[Text, ...] = ()
    """The variables whose cuts are left out."""
    mode: AnyCaseMode = "shape_norm"
    twins: bool = False
    difficulty: Words = "unrated"
    walltime: Duration = DEFAULT_TIME_LIMIT_S
    energy_gev: PositiveFloat | None = None
    luminosity_fb: PositiveFloat | None = None
    signal: Words = ""
    selection: Words = ""
    convention: Words = ""
    inputs: tuple[str, ...] = ()
    paper_file: Words = ""
    reference: Answer | None = None
    """Left out while a search is written blind. The task can then be solved, but not scored."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.twins and ("_sim-" not in self.id or self.mode != "shape_norm"):
            raise ValueError("twins needs the mode shape_norm, and an id that has _sim- in it")
        if self.upper is not None and self.upper <= self.edges[-1]:
            raise ValueError("upper must lie above the last of the edges")
        if self.without and not self.variable:
            raise ValueError("without needs `variable`, the analysis's name for the observable")
        for key in ("values", "errors") if self.reference else ():
            numbers = getattr(self.reference, key)
            if numbers is not None and len(numbers) != len(self.edges):
                counts = f"{len(numbers)} numbers for {len(self.edges)} bins"
                raise ValueError(f"reference.{key} has {counts}. Give lower edges only")
        if self.reference and not any(self.reference.values):
            raise ValueError("reference.values needs a bin above zero")
        return self
