"""Run a user's Python, and report a slip in it by its line."""

import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from testbeam.errors import UserError

# What a slip in a few lines of array code raises.
_SLIPS = (
    ArithmeticError,
    AttributeError,
    ImportError,
    LookupError,
    NameError,
    SyntaxError,
    TypeError,
    ValueError,
)


def run_file(path: Path) -> dict[str, Any]:
    """The names that a file defines. It may import the files beside it."""
    folder, before = path.absolute().parent, set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        with slips_located(str(path)):
            return runpy.run_path(str(path), run_name="testbeam_analysis_file")
    finally:
        sys.path.remove(str(folder))
        # Once forgotten, they are sent to workers by value, and cannot stand in for another search's.
        for name in set(sys.modules) - before:
            top = folder / name.partition(".")[0]
            file = Path(vars(sys.modules[name]).get("__file__") or "")
            if file == top.with_suffix(".py") or file.is_relative_to(top):
                del sys.modules[name]


@contextmanager
def slips_located(filename: str) -> Iterator[None]:
    try:
        yield
    except _SLIPS as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename
        ]
        place = f"{filename}, line {lines[-1]}" if lines else filename
        raise UserError(f"{place}: {type(error).__name__}: {error}") from error
