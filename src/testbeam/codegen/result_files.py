"""Open a stored run: one of ours, or one of OGAS's."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from testbeam.codegen.ogas_results import from_ogas, is_ogas_run
from testbeam.codegen.results import FORMAT_VERSION, Results
from testbeam.errors import UserError
from testbeam.files import MIB, read_text
from testbeam.formats.jsonl import describe_invalid, parse_json

_MEND = "Give a file that `testbeam codegen run --output` or OGAS's harness wrote."


class NoCodegenResults(UserError):
    """Valid JSON of another kind."""


def read_any_results(path: Path) -> Results:
    try:
        stored = parse_json(read_text(path, 256 * MIB))
    except ValueError as error:
        raise UserError(f"{path}: is not JSON ({error}). {_MEND}") from None
    return parse_results(stored, path)


def parse_results(stored: Any, path: Path) -> Results:
    try:
        if is_ogas_run(stored):
            return from_ogas(stored)
        if not isinstance(stored, dict) or stored.get("kind") != "codegen_run":
            raise NoCodegenResults(f"{path}: holds no results of code generation. {_MEND}")
        if isinstance(version := stored.get("format_version"), int) and version > FORMAT_VERSION:
            raise UserError(f"{path}: has format {version}, which needs a newer testbeam.")
        return Results.model_validate(stored)
    except ValidationError as error:
        raise UserError(f"{path}: {describe_invalid(error)} {_MEND}") from None
    except ValueError as error:
        raise UserError(f"{path}: {error} {_MEND}") from None
