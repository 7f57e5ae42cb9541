"""What decides a run's outcome. It is stored with the results."""

from typing import Any, Literal

from pydantic import BaseModel, Field

StrategyName = Literal["linear_retry", "iterative_repair", "ogsr", "guided"]
GeneratorName = Literal["inspect", "openai", "dummy", "oracle", "noisy"]
ALIASES = {"ogts": "ogsr"}
SAMPLING = (
    "generator",
    "model",
    "temperature",
    "max_tokens",
    "seed",
    "base_url",
    "model_args",
    "system_prompt",
    "bug_rate",
)


class Design(BaseModel, frozen=True):
    """The model and the budgets: all that OGAS records of a run."""

    generator: str
    model: str
    strategies: list[StrategyName] = Field(min_length=1)
    k: int = Field(ge=1, le=1000)
    depth: int = Field(ge=1, le=100)
    branch: int = Field(ge=1, le=100)
    temperature: float

    def max_calls(self, strategy: StrategyName) -> int:
        return self.k if strategy in ("linear_retry", "iterative_repair") else self.depth * self.branch


class Settings(Design, frozen=True):
    """`base_url` and `model_args` hold no credentials."""

    generator: GeneratorName
    max_tokens: int
    seed: int
    timeout: float
    memory_mb: int
    shuffle: bool
    base_url: str | None = None
    model_args: dict[str, Any] = {}
    system_prompt: str | None = None
    partial_credit: bool = False
    bug_rate: float | None = None

    @property
    def asks_a_model(self) -> bool:
        return self.generator in ("inspect", "openai")

    def sampling(self) -> dict[str, object]:
        """The settings that a stored sample depends on."""
        return self.model_dump(include=set(SAMPLING))
