"""HistFactory workspaces in pyhf's JSON format, as ATLAS publishes them on HEPData."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from testbeam.errors import UserError
from testbeam.files import MIB, read_text

MAX_BYTES = 64 * MIB


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class _Named(_Part):
    name: str


class _Shapes(_Part):
    hi_data: list[float]
    lo_data: list[float]


class _Scales(_Part):
    hi: PositiveFloat
    lo: PositiveFloat


class ShapeVariation(_Named):
    type: Literal["histosys"]
    data: _Shapes


class RateVariation(_Named):
    type: Literal["normsys"]
    data: _Scales


class BinErrors(_Named):
    type: Literal["staterror", "shapesys"]
    data: list[float]


class Factor(_Named):
    type: Literal["normfactor", "shapefactor", "lumi"]


Modifier = Annotated[ShapeVariation | RateVariation | BinErrors | Factor, Field(discriminator="type")]


class Sample(_Named):
    data: list[float] = Field(min_length=1)
    modifiers: list[Modifier]

    @model_validator(mode="after")
    def _modifiers_fit(self) -> Self:
        for modifier in self.modifiers:
            lists = [modifier.data] if isinstance(modifier, BinErrors) else []
            if isinstance(modifier, ShapeVariation):
                lists = [modifier.data.hi_data, modifier.data.lo_data]
            if any(len(each) != len(self.data) for each in lists):
                raise ValueError(f"{modifier.name} needs one number for each bin of {self.name}")
        if len({(each.type, each.name) for each in self.modifiers}) < len(self.modifiers):
            raise ValueError(f"{self.name} has a modifier twice")
        return self


class Channel(_Named):
    samples: list[Sample] = Field(min_length=1)

    @property
    def size(self) -> int:
        return len(self.samples[0].data)


class ParameterSettings(_Named):
    inits: list[float] | None = None
    bounds: list[tuple[float, float]] | None = None
    auxdata: list[float] | None = None
    sigmas: list[PositiveFloat] | None = None
    factors: list[PositiveFloat] | None = None
    fixed: bool = False


class _Config(_Part):
    poi: str
    parameters: list[ParameterSettings]


class Measurement(_Named):
    config: _Config


class Observation(_Named):
    data: list[NonNegativeFloat]


class Workspace(_Part):
    channels: list[Channel] = Field(min_length=1)
    observations: list[Observation]
    measurements: list[Measurement] = Field(min_length=1)

    @property
    def observed(self) -> dict[str, list[float]]:
        return {each.name: each.data for each in self.observations}

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        observed = self.observed
        if len({channel.name for channel in self.channels}) < len(self.channels):
            raise ValueError("two channels have the same name")
        for channel in self.channels:
            sizes = {len(sample.data) for sample in channel.samples}
            if sizes != {len(observed.get(channel.name, ()))}:
                raise ValueError(f"the samples and the observation of {channel.name} need the same bins")
        return self


def read_workspace(path: Path) -> Workspace:
    """The workspace in a JSON file of at most 64 MiB."""
    try:
        return Workspace.model_validate_json(read_text(path, MAX_BYTES))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise UserError(
            f"{path}: is not a HistFactory workspace ({place + ': ' if place else ''}{first['msg']}). "
            "Give the background-only JSON file, not a patch."
        ) from None
