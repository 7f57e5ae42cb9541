"""TOML files that people write, checked by pydantic, with errors that name the file and the key."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError
from pydantic_core import ErrorDetails

from testbeam.errors import UserError
from testbeam.files import MIB, read_text

FORMAT_VERSION = 1

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w.+-]{0,119}$")]
"""Text that is safe as the name of a file."""

_PROBLEMS = {
    "missing": "is missing",
    "string_too_short": "is empty",
    "string_pattern_mismatch": "may hold only letters, digits and . _ + -",
    "finite_number": "must be a finite number",
}


def _readable(version: int) -> int:
    if version > FORMAT_VERSION:
        raise ValueError("is newer than this testbeam reads. Upgrade testbeam")
    return version


class Section(BaseModel):
    """A part of a file. A key that it does not know is a slip of the pen, and is refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class File(Section):
    format_version: Annotated[int, AfterValidator(_readable)] = FORMAT_VERSION


Form = TypeVar("Form", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MIB))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: is not valid TOML ({error}).") from None


def validated(form: type[Form], content: Mapping[str, Any], place: object) -> Form:
    try:
        return form.model_validate(content)
    except ValidationError as error:
        # A newer version explains every other fault, and a misspelt key explains a missing one.
        first = min(
            error.errors(),
            key=lambda each: (each["loc"] != ("format_version",), each["type"] != "extra_forbidden"),
        )
        key = ".".join(str(part) for part in first["loc"] if isinstance(part, str) and "[" not in part)
        raise UserError(f"{place}: {f'{key} {_problem(form, first)}'.strip()}.") from None


def _problem(form: type[BaseModel], error: ErrorDetails) -> str:
    if error["type"] == "extra_forbidden":
        schema = form.model_json_schema()
        keys = [
            key for each in (schema, *schema.get("$defs", {}).values()) for key in each.get("properties", ())
        ]
        nearest = get_close_matches(str(error["loc"][-1]).lower(), keys, n=1)
        return "is not a known key" + "".join(f". Use {key}" for key in nearest)
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    return _PROBLEMS.get(error["type"]) or error["msg"].replace("Input should", "must", 1)


def users_folders(variable: str, *given: Path | str | None) -> Iterator[Path]:
    """The folders of a user's own files: those given, then those in an environment variable."""
    for name in filter(None, (*given, *os.environ.get(variable, "").split(os.pathsep))):
        if not Path(name).is_dir():
            raise UserError(f"{name}: is not a folder.")
        yield Path(name).absolute()
