"""The model of a run, and its prices."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from inspect_ai._util.dotenv import init_dotenv
from inspect_ai._util.error import PrerequisiteError
from inspect_ai.model import (
    GenerateConfig,
    Model,
    ModelCost,
    ModelInfo,
    get_model,
    get_model_info,
    set_model_info,
)
from inspect_ai.model._model import CACHE_WRITE_1H_MULTIPLIER
from inspect_ai.model._model_info import get_model_input_tokens
from pydantic import BaseModel, Field, ValidationError
from rich.text import Text

from testbeam.agents import long_runs
from testbeam.errors import UserError
from testbeam.files import MIB, read_text
from testbeam.formats.jsonl import describe_invalid
from testbeam.formats.yaml_text import load_documents

# Inspect would retry a dead server for ever.
_RETRIES_OF_A_CALL = 5
_CONTEXT_LENGTH = "context_length"
_SECRET_WORDS = ("key", "secret", "password", "auth", "header")
_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Prices(BaseModel, extra="forbid"):
    """Dollars for a million tokens, under the names of Inspect's --model-cost-config."""

    input: _Dollars
    output: _Dollars
    input_cache_read: _Dollars
    input_cache_write: _Dollars

    def of_cache_writes(self, tokens: int, for_one_hour: int) -> float:
        """In millionths of a dollar. `for_one_hour` of the `tokens` went into the dearer cache."""
        return (tokens + (CACHE_WRITE_1H_MULTIPLIER - 1) * for_one_hour) * self.input_cache_write


def read_prices(path: Path, model: str) -> Prices:
    documents = load_documents(read_text(path, MIB), path)
    table = documents[0] if len(documents) == 1 else None
    if not isinstance(table, dict) or model not in table:
        names = f" It names: {', '.join(map(str, table))}." if isinstance(table, dict) else ""
        raise UserError(f"{path}: has no entry for {model}.{names}")
    try:
        return Prices.model_validate(table[model])
    except ValidationError as error:
        raise UserError(f"{path}, {model}: {describe_invalid(error)}") from None


@dataclass(frozen=True)
class ModelChoice:
    name: str
    base_url: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """Generation settings, such as reasoning_effort, and the provider's own arguments."""
    prices: Prices | None = None

    def public_arguments(self) -> dict[str, Any]:
        names = [name for name in self.arguments if not any(word in name.lower() for word in _SECRET_WORDS)]
        return {name: self.arguments[name] for name in names}

    def connect_for_run(self, progress: Callable[[str], None]) -> Model:
        return long_runs.prepare_for_long_run(self.connect(long_runs.RETRIES_OF_A_CALL), progress)

    def connect(self, retries: int = _RETRIES_OF_A_CALL) -> Model:
        """Makes no call, but refuses an unknown provider or a missing key."""
        init_dotenv()
        settings = {key: value for key, value in self.arguments.items() if key in GenerateConfig.model_fields}
        others = {key: value for key, value in self.arguments.items() if key not in settings}
        window = others.pop(_CONTEXT_LENGTH, None)
        if window is not None and (type(window) is not int or window < 1000):
            raise UserError(f"--model-arg {_CONTEXT_LENGTH}={window}: give the tokens in full, as 128000.")
        try:
            config = GenerateConfig.model_validate({"max_retries": retries, **settings})
            model = get_model(self.name, config=config, base_url=self.base_url, memoize=False, **others)
        except PrerequisiteError as error:
            raise UserError(f"--model {self.name}: {Text.from_markup(str(error.message)).plain}") from None
        except (TypeError, ValueError) as error:
            raise UserError(f"--model {self.name}: {error}") from None
        cost = ModelCost(**self.prices.model_dump()) if self.prices else None
        known = get_model_info(model)
        if window:
            known = ModelInfo(**(known.model_dump() if known else {}) | {_CONTEXT_LENGTH: window})
        if known or cost:
            set_model_info(str(model), (known or ModelInfo()).model_copy(update={"cost": cost}))
        return model


def context_window() -> int | None:
    """The tokens that the running evaluation's model takes in, if Inspect knows it or the user gave it."""
    return get_model_input_tokens(get_model())
