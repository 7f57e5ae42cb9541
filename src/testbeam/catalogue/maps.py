"""The collaboration's numbers in a search's folder: its maps, and the signal yields that its paper prints."""

import csv
import hashlib
import math
import re
from collections import Counter
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, NonNegativeFloat

from testbeam.catalogue.search import OfficialMap, Search
from testbeam.errors import UserError
from testbeam.files import read_text
from testbeam.formats.toml_file import File, Section, Text, read_toml, validated

LIMIT_COLUMN = "observed_fb"
PRINTED_FILE = "yields.toml"
_KNOWN_NAMES = {"point": "point", "observedfb": LIMIT_COLUMN}
_POINT = re.compile(r"[^_\s]+(_[\d.]+)+")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")

MapRows = dict[str, dict[str, float | None]]


def _unless_sealed(value: Any) -> Any:
    """`nan` stands for a number that has not been looked at yet."""
    return None if value != value else value


class PrintedYields(Section):
    point: Text
    source: Text
    yields: dict[str, Annotated[NonNegativeFloat | None, BeforeValidator(_unless_sealed)]]
    """By region, or by `REGION/BIN` for a named bin or the number of a histogram's, counted from 1."""


class _PrintedFile(File):
    signals: tuple[PrintedYields, ...]


def map_path(search: Search, official: OfficialMap) -> Path:
    return search.folder / "maps" / f"{official.name}.csv"


def read_map(search: Search, official: OfficialMap) -> MapRows:
    """By point, each column's value, or None where it is unknown or still sealed.

    One column is `point`. The others are `observed_fb`, the limit on the cross section, or for each region
    its acceptance times efficiency. Lines above the header, and those that start with #, are comments.
    """
    path, is_limits = map_path(search, official), official.kind == "limits"
    separator, header, rows = _table(path)
    columns = [name for name in header if name and name != "point"]
    if not columns or is_limits != (LIMIT_COLUMN in columns):
        wanted = f"the column {LIMIT_COLUMN}" if is_limits else f"regions for columns, and no {LIMIT_COLUMN}"
        raise UserError(
            f"{path}: a map of {official.kind} needs {wanted}. Its header is {', '.join(header)}."
        )
    if twice := [name for name, times in Counter(header).items() if name and times > 1]:
        raise UserError(f"{path}: two columns are named {twice[0]}. Remove one.")
    points: MapRows = {}
    for line, row in rows:
        cells, place = dict(zip(header, row, strict=False)), f"{path}, line {line}"
        point = cells.get("point", "")
        if not _POINT.fullmatch(point):
            raise UserError(
                f"{place}: {point!r} is not a point such as T1_1500_100. Mend or remove the line."
            )
        if point in points:
            raise UserError(f"{place}: {point} stands twice.")
        if any(cell and not name for name, cell in zip_longest(header, row)):
            raise UserError(f"{place}: has a value under no name of the header. Is a comma a decimal one?")
        points[point] = {
            name: _number(place, cells.get(name, ""), separator)
            for name in ([LIMIT_COLUMN] if is_limits else columns)
        }
    if not points:
        raise UserError(f"{path}: has a header but no points.")
    return points


def _table(path: Path) -> tuple[str, list[str], list[tuple[int, list[str]]]]:
    """The separator, the header, and the rows below it with their line numbers."""

    def cells(line: str, separator: str) -> list[str]:
        try:
            return [
                cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
        except csv.Error as error:
            raise UserError(f"{path}: is not a CSV file ({error}).") from None

    numbered = enumerate(read_text(path).splitlines(), 1)
    lines = ((at, line) for at, line in numbered if line.strip(',;\t "') and line.lstrip('" ')[0] != "#")
    for _, line in lines:
        for separator in ",;\t":
            names = cells(line, separator)
            header = [_KNOWN_NAMES.get(re.sub(r"[\W_]", "", name.lower()), name) for name in names]
            if "point" in header and len(header) > 1:
                return separator, header, [(at, cells(row, separator)) for at, row in lines]
    raise UserError(
        f"{path}: has no header such as point,{LIMIT_COLUMN}, parted by commas, semicolons or tabs."
    )


def _number(place: str, cell: str, separator: str) -> float | None:
    if cell.lower() in ("", "nan"):
        return None
    has_decimal_comma = separator != "," and not _MAYBE_THOUSANDS.fullmatch(cell)
    with suppress(ValueError):
        if 0 <= (value := float(cell.replace(",", ".") if has_decimal_comma else cell)) < math.inf:
            return value
    raise UserError(
        f"{place}: has {cell!r}. Give a number that is not negative, with a decimal point and no thousands "
        "separator, or leave the cell empty."
    )


def scrambled(points: list[str], salt: object = "") -> list[str]:
    """In an order that nobody chose, and that no version of Python changes."""
    return sorted(points, key=lambda point: hashlib.sha256(f"{salt}{point}".encode()).digest())


def printed_yields(search: Search) -> tuple[PrintedYields, ...]:
    path = search.folder / PRINTED_FILE
    return validated(_PrintedFile, read_toml(path), path).signals if path.is_file() else ()
