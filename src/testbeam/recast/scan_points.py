"""What a scan runs over: a model's grid, an SLHA template's grid, or a folder of spectra."""

import hashlib
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from testbeam.errors import UserError
from testbeam.files import read_text
from testbeam.formats.slha import parse_slha
from testbeam.models.model import Model, Point
from testbeam.pdg import is_coloured, is_new
from testbeam.recast.grid import MAX_POINTS, grid_points, grid_values
from testbeam.recast.signals import Signal

# A comment matches too, without a name, so that what stands in it is left alone.
_PLACEHOLDER = re.compile(r"#.*|%(\w+)%|\$?\{(\w+)\}|@(\w+)@|\$([A-Za-z]\w*)")

LeftOut = list[str]


@dataclass(frozen=True)
class ScanPoint:
    name: str
    masses: dict[str, float]
    """Its place in the plot."""
    content: Point | str
    """A model's point, or the text of a spectrum, since a worker may not see our disk."""

    @property
    def key(self) -> str:
        """A name for its stored result, which changes with its physics."""
        if isinstance(self.content, Point):
            return self.name
        return f"{self.name[:100]}-{hashlib.sha256(self.content.encode()).hexdigest()[:12]}"

    @contextmanager
    def signal(self, file_options: Mapping[str, Any]) -> Iterator[Signal]:
        if isinstance(self.content, Point):
            yield Signal(self.content)
            return
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, self.name)
            path.write_text(self.content, encoding="utf-8")
            try:
                yield Signal(files={"slha": path, **file_options})
            except UserError as error:
                raise type(error)(str(error).replace(str(path), self.name)) from None


def model_points(model: Model, grid: Sequence[str]) -> tuple[list[ScanPoint], LeftOut]:
    points, left_out = grid_points(model, grid)
    return [ScanPoint(point.name, point.named_masses, point) for point in points], left_out


def template_points(path: Path, grid: Sequence[str]) -> tuple[list[ScanPoint], LeftOut]:
    """The template names its masses as %NAME%, {NAME}, @NAME@ or $NAME. Comments are not read."""
    text = read_text(path)
    names = list({name.casefold(): name for name in map(_name, _PLACEHOLDER.finditer(text)) if name}.values())
    if not names:
        raise UserError(f"{path}: names no mass to scan. Write one as %NAME%, or give a folder of spectra.")
    points, left_out = [], []
    for values in grid_values(path.name, names, grid):
        name = "_".join([path.stem, *(f"{value:.10g}" for value in values)])
        filled = _filled(text, {key.casefold(): value for key, value in zip(names, values, strict=True)})
        try:
            parse_slha(filled, name, strict=False)
            points.append(ScanPoint(name, dict(zip(names, values, strict=True)), filled))
        except UserError as error:
            left_out.append(str(error))
    return points, left_out


def _name(match: re.Match[str]) -> str:
    return next(filter(None, match.groups()), "")


def _filled(template: str, masses: Mapping[str, float]) -> str:
    def fill(match: re.Match[str]) -> str:
        return f"{masses[name.casefold()]:.8E}" if (name := _name(match)) else match[0]

    return _PLACEHOLDER.sub(fill, template)


def folder_points(folder: Path, axes: Sequence[int]) -> tuple[list[ScanPoint], LeftOut]:
    """Every file is tried. `axes` are the PDG codes of the masses to plot against."""
    paths = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    if len(paths) > MAX_POINTS:
        raise UserError(f"{folder}: has more than {MAX_POINTS:,} files, the limit.")
    points, spectra, left_out = [], [], []
    for path in paths:
        try:
            text = read_text(path)
            masses = parse_slha(text, path.name, strict=False).masses
            if not any(map(is_new, masses)):
                raise UserError(f"{path.name}: has no new particle in a MASS block.")
        except UserError as error:
            left_out.append(str(error))
            continue
        points.append(ScanPoint(path.name, {}, text))
        spectra.append({abs(code): abs(mass) for code, mass in masses.items() if is_new(code)})
    if not points:
        return [], left_out or [f"{folder}: holds no file."]
    codes = _axes(folder, spectra, axes)
    placed = [
        replace(point, masses={str(code): masses[code] for code in codes})
        for point, masses in zip(points, spectra, strict=True)
    ]
    return placed, left_out


def _axes(folder: Path, spectra: Sequence[Mapping[int, float]], asked: Sequence[int]) -> list[int]:
    """By default two masses that vary: the lightest, and the lightest coloured or else the next."""
    common = set(spectra[0]).intersection(*spectra)
    if not common or not common.issuperset(asked):
        raise UserError(
            f"{folder}: to plot against a mass, every spectrum needs it. They share {sorted(common)}."
        )
    by_mass = sorted(common, key=lambda code: (sum(masses[code] for masses in spectra), code))
    varying = [code for code in by_mass if len({masses[code] for masses in spectra}) > 1] or by_mass
    heavier = [*filter(is_coloured, varying[1:]), *varying[1:]]
    return list(asked) or [*heavier[:1], varying[0]]
