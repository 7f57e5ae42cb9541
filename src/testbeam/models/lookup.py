"""Find a model by its name, among a user's files and ours, and read a point such as T5Wg_1750_1700."""

import re
from pathlib import Path

from testbeam.errors import UserError
from testbeam.formats.toml_file import read_toml, users_folders, validated
from testbeam.models.model import Model, Point

BUILT_IN = Path(__file__).parent / "library"
VARIABLE = "TESTBEAM_MODELS"

Folder = Path | str | None


def model_files(*folders: Folder) -> dict[str, Path]:
    """By name in lower case. A user's model hides one of ours with the same name."""
    in_order = [*users_folders(VARIABLE, *folders), BUILT_IN]
    return {path.stem.casefold(): path for folder in in_order[::-1] for path in sorted(folder.glob("*.toml"))}


def read_model(path: Path) -> Model:
    """The file's name is the model's."""
    if "_" in path.stem:
        raise UserError(f"{path}: a model's name cannot hold '_', which parts a point's masses. Rename it.")
    return validated(Model, read_toml(path) | {"name": path.stem}, path)


def models(*folders: Folder) -> dict[str, Model]:
    return {path.stem: read_model(path) for _, path in sorted(model_files(*folders).items())}


def model_file(name: str, *folders: Folder) -> Path:
    known = model_files(*folders)
    if name.casefold() not in known:
        names = ", ".join(sorted(path.stem for path in known.values()))
        raise UserError(f"There is no model '{name}'. The models are {names}. Add yours with --models DIR.")
    return known[name.casefold()]


def find_model(name: str, *folders: Folder) -> Model:
    """By its name, or the path of its file."""
    return read_model(Path(name) if name.endswith(".toml") else model_file(name, *folders))


def parse_point(text: str, *folders: Folder) -> Point:
    """Read MODEL_MASS[_MASS...], in GeV, and refuse a spectrum in which a decay cannot happen.

    >>> parse_point("T2bW_900_50").spectrum[1000024]
    475.0
    """
    return point_of(find_model(text.strip().partition("_")[0], *folders), text)


def point_of(model: Model, text: str) -> Point:
    numbers = text.strip().split("_")[1:]
    well_formed = all(re.fullmatch(r"[0-9]{1,5}(\.[0-9]*)?", number) for number in numbers)
    if len(numbers) != len(model.masses) or not well_formed:
        form = "_".join([model.name, *(mass.upper() for mass in model.masses)])
        raise UserError(f"'{text}' is not a point of {model.name}. Write {form}, with masses in GeV.")
    point = Point(model, tuple(map(float, numbers)))
    point.require_open_decays()
    return point
