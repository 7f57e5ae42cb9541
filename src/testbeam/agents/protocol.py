"""The conditions of a run: all that decides what its sandbox holds and what it may spend."""

from pydantic import BaseModel, ConfigDict, Field, field_validator

from testbeam.sandbox.spec import Engine
from testbeam.tasks.task import DEFAULT_TIME_LIMIT_S

DEFAULT_MEMORY_GB = 8.0


class Protocol(BaseModel):
    """Runs under different protocols are not comparable."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    network: bool = False
    full_paper: bool = False
    without: tuple[str, ...] = ()
    """What was removed: a tool, the whole "toolchain", or the "paper"."""
    aids: tuple[str, ...] = ()
    mounts: tuple[str, ...] = ()
    """The user's own folders, each seen read-only at its path on the host."""
    sandbox: Engine = "bubblewrap"
    wall_s: float = Field(default=DEFAULT_TIME_LIMIT_S, gt=0)
    cores: int | None = Field(default=None, gt=0)
    memory_gb: float = Field(default=DEFAULT_MEMORY_GB, gt=0)
    token_limit: int | None = Field(default=None, gt=0)
    cost_limit_usd: float | None = Field(default=None, gt=0)

    @field_validator("without", "aids")
    @classmethod
    def _as_set(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted({name.lower() for name in names}))
