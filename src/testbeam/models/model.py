"""Simplified models (`data/models.toml`) and their points, such as T5Wg_1750_1700."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from statistics import fmean

from testbeam.errors import UserError

TOP_MASS = 172.5  # as in CMS's samples

# The least mass that Pythia can give a decay product, with a margin: t, W and Z may be off shell.
_LEAST_MASS = {1: 1.0, 2: 1.0, 3: 1.0, 4: 2.0, 5: 5.5, 6: 88.0, 23: 12.0, 24: 12.0, 25: 126.0, 22: 1.0}


@dataclass(frozen=True)
class Decay:
    fraction: float
    products: tuple[int, ...]


@dataclass(frozen=True)
class Model:
    name: str
    production: str
    """The process of `cross_section`."""
    masses: tuple[str, ...]
    spectrum: dict[int, tuple[str, ...]]
    decays: dict[int, tuple[Decay, ...]]
    requires: tuple[int, ...] = ()
    branching: float = 1.0


@dataclass(frozen=True)
class Point:
    model: Model
    masses: tuple[float, ...]

    @property
    def name(self) -> str:
        return "_".join([self.model.name, *(f"{mass:.10g}" for mass in self.masses)])

    @property
    def spectrum(self) -> dict[int, float]:
        """The mass of each sparticle that takes part, by PDG code."""
        named = dict(zip(self.model.masses, self.masses, strict=True))
        return {
            code: fmean(named[name] for name in names) if names else 0.0
            for code, names in self.model.spectrum.items()
        }


@cache
def models() -> dict[str, Model]:
    tables = tomllib.loads(files(__package__).joinpath("data/models.toml").read_text(encoding="utf-8"))
    found = {}
    for name, own in tables.items():
        table = tables.get(own.get("like"), {}) | own
        found[name] = Model(
            name=name,
            production=table["production"],
            masses=tuple(table["masses"]),
            spectrum={int(code): tuple(names) for code, names in table["spectrum"].items()},
            decays={
                int(code): tuple(Decay(fraction, tuple(products)) for fraction, *products in rows)
                for code, rows in table["decays"].items()
            },
            requires=tuple(table.get("requires", ())),
            branching=table.get("branching", 1.0),
        )
    return found


def find_model(name: str) -> Model:
    for model in models().values():
        if model.name.casefold() == name.casefold():
            return model
    raise UserError(f"There is no model '{name}'. The models are {', '.join(models())}.")


def parse_point(text: str) -> Point:
    """Read MODEL_MASS[_MASS], in GeV, and refuse a spectrum in which a decay cannot happen."""
    name, *numbers = text.strip().split("_")
    model = find_model(name)
    well_formed = all(re.fullmatch(r"[0-9]{1,5}(\.[0-9]*)?", number) for number in numbers)
    if len(numbers) != len(model.masses) or not well_formed:
        form = "_".join([model.name, *(mass.upper() for mass in model.masses)])
        raise UserError(f"'{text}' is not a point of {model.name}. Write {form}, with masses in GeV.")
    point = Point(model, tuple(map(float, numbers)))
    _check_decays_are_open(point)
    return point


def _check_decays_are_open(point: Point) -> None:
    least = _LEAST_MASS | point.spectrum
    for parent, decays in point.model.decays.items():
        for decay in decays:
            needed = sum(least.get(abs(product), 0.0) for product in decay.products)
            if least[parent] < needed:
                raise UserError(
                    f"{point.name}: particle {parent} ({least[parent]:g} GeV) is too light to decay to "
                    f"{' '.join(map(str, decay.products))}, which needs {needed:g} GeV. Widen the mass gap."
                )
