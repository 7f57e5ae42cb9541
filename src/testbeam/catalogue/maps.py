"""The collaboration's numbers in a search's folder: its maps, and the signal yields that its paper prints."""

import csv
import hashlib
import math
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, NonNegativeFloat

from testbeam.catalogue.search import OfficialMap, Search
from testbeam.errors import UserError
from testbeam.files import read_text
from testbeam.formats.toml_file import File, Section, Text, read_toml, validated

LIMIT_COLUMN = "observed_fb"
PRINTED_FILE = "yields.toml"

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

    The first column is `point`. Then comes `observed_fb`, the limit on the cross section, or for each region
    its acceptance times efficiency. Lines that start with # are comments.
    """
    path = map_path(search, official)
    lines = [line for line in read_text(path).splitlines() if line.strip(", \t") and not line.startswith("#")]
    header, *rows = ([cell.strip() for cell in row] for row in csv.reader(lines or [""]))
    is_limits = [name.lower() for name in header[1:]] == [LIMIT_COLUMN]
    if len(header) < 2 or header[0].lower() != "point" or is_limits != (official.kind == "limits"):
        wanted = LIMIT_COLUMN if official.kind == "limits" else "REGION,REGION,..."
        raise UserError(f"{path}: must start with the header point,{wanted}, parted by commas.")
    columns, points = [LIMIT_COLUMN] if is_limits else header[1:], {}
    for point, *cells in rows:
        if point in points or len(cells) > len(columns):
            raise UserError(f"{path}: {point} stands twice, or has more values than the header has columns.")
        points[point] = dict.fromkeys(columns) | {
            name: _number(path, point, cell) for name, cell in zip(columns, cells, strict=False) if cell
        }
    return points


def _number(path: Path, point: str, cell: str) -> float:
    try:
        if 0 <= float(cell) < math.inf:
            return float(cell)
    except ValueError:
        pass
    raise UserError(f"{path}: {point} has {cell!r}. Give a number that is not negative, or leave it empty.")


def scrambled(points: list[str], salt: object = "") -> list[str]:
    """In an order that nobody chose, and that no version of Python changes."""
    return sorted(points, key=lambda point: hashlib.sha256(f"{salt}{point}".encode()).digest())


def printed_yields(search: Search) -> tuple[PrintedYields, ...]:
    path = search.folder / PRINTED_FILE
    return validated(_PrintedFile, read_toml(path), path).signals if path.is_file() else ()
