"""What a search's `counts.toml` may hold."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, model_validator

from testbeam.formats.toml_file import File, Section, Text

COUNTS_FILE = "counts.toml"


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, int | float | str) else value


PerBin = Annotated[tuple[NonNegativeFloat, ...], BeforeValidator(_as_list), Field(min_length=1)]
"""A region with one bin may give a bare number."""
Names = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]
Matrix = tuple[tuple[float, ...], ...]


def total_uncertainty(percents: Mapping[str, Sequence[float]]) -> float:
    """The sources in quadrature, each at the middle of its range."""
    return math.hypot(*map(fmean, percents.values())) / 100


class RegionCounts(Section):
    observed: PerBin
    background: PerBin
    background_error: PerBin
    """Upward, where `background_error_down` is given."""
    background_error_down: PerBin | None = None


class Combination(Section):
    """Regions that share no event. With a model, the paper uses them only for these mass splittings."""

    name: Text | None = None
    regions: Names = ()
    model: Text | None = None
    mass_splitting: tuple[float, float] = (0, math.inf)
    correlation: Matrix | None = None
    """Of the backgrounds of these regions' bins: whole or its lower triangle, in percent or not."""
    signal_uncertainty_percent: dict[str, PerBin] | None = None
    """In place of the search's."""
    workspace: Text | None = None
    """A HistFactory file, in the folder or among its resources. Without it, `regions` are fitted."""
    channels: dict[str, Names] = Field(default={})
    """The regions, or their bins as `SR[0]`, that fill each of the workspace's channels."""
    drop: Names = ()
    """The workspace's channels that take no part in the fit."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.regions or self.workspace):
            raise ValueError("needs `regions` or a `workspace`")
        if len(set(self.regions)) < len(self.regions):
            raise ValueError("names a region twice")
        if (self.channels or self.drop) and not self.workspace:
            raise ValueError("needs a `workspace` for its `channels`")
        return self


class LikelihoodFile(File, Combination):
    """What `--likelihood` takes: one combination, whose workspace lies beside the file."""


class CountsFile(File):
    source: Text
    regions: dict[str, RegionCounts] = Field(default={})
    combinations: tuple[Combination, ...] = ()
    """Without any, each region stands alone."""
    covariance: Matrix | None = None
    correlated_errors: dict[str, dict[str, Annotated[tuple[float, ...], BeforeValidator(_as_list)]]] = Field(
        default={}
    )
    signal_uncertainty_percent: dict[str, PerBin] = Field(default={})
    signal_contamination_percent: PerBin = (0,)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.regions or self.combinations):
            raise ValueError("needs `regions`, or a workspace among its `combinations`")
        if max(self.signal_contamination_percent) >= 100:
            raise ValueError("signal_contamination_percent must be below 100")
        for source, shifts in self.correlated_errors.items():
            for name, shift in shifts.items():
                if name not in self.regions or len(shift) != len(self.regions[name].observed):
                    raise ValueError(
                        f"correlated_errors.{source}.{name} needs a number for each bin of a region"
                    )
        return self
