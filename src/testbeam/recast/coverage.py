"""What a search's validation says about a signal: whether it covers it, and how far to trust a limit."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from testbeam.catalogue import read_search
from testbeam.catalogue.validation import AGREEMENT, read_validation
from testbeam.formats.toml_file import read_toml
from testbeam.pdg import is_coloured
from testbeam.recast.limit_result import Doubt

# A point counts as covered this far, in GeV and as a share, beyond the masses and gaps that were compared.
_MARGIN_GEV, _MARGIN = 25, 0.1
# Up to these gaps in GeV our limits have been too strong by up to these factors (docs/limits.md).
_SMALL_COLOURED_GAP, _SMALL_ELECTROWEAK_GAP = (225, 1.8), (150, 1.25)
_DECOUPLED_GEV = 3000
_NEIGHBOURS = 3


@dataclass(frozen=True)
class Coverage:
    status: str = "unvalidated"
    points: Mapping[str, list[tuple[float, ...]]] = field(default_factory=dict)
    """By model, the masses at which a number of ours was compared with the collaboration's."""
    limit_ratios: Mapping[str, float] = field(default_factory=dict)
    """By point, our limit over the collaboration's."""

    @classmethod
    def of(cls, folder: Path | None) -> "Coverage":
        if folder is None:
            return cls()
        validation = read_validation(read_search(folder))
        points: dict[str, list[tuple[float, ...]]] = {}
        ratios: dict[str, float] = {}
        for each in validation.comparisons:
            task = folder / "tasks" / f"{each.name}.toml"
            name = (
                str(read_toml(task).get("point", ""))
                if each.kind == "tasks" and task.is_file()
                else each.name
            )
            if any(each.reference) and (parsed := _model_and_masses(name)):
                points.setdefault(parsed[0], []).append(parsed[1])
                if each.kind == "limits":
                    ratios[name] = median(each.ratios(each.final))
        return cls(validation.status, points, ratios)

    def outside(self, point: str | None) -> str | None:
        """Why the validation does not cover this point, or a user's file (None); None if it does."""
        if not self.points:
            return "nothing was compared"
        parsed = _model_and_masses(point or "")
        if parsed is None or parsed[0] not in self.points:
            return f"only {', '.join(self.points)} compared"
        model, masses = parsed
        compared = [(*each, each[0] - each[-1]) for each in self.points[model] if len(each) == len(masses)]
        for value, *others in zip((*masses, masses[0] - masses[-1]), *compared, strict=True):
            low, high = min(others, default=0), max(others, default=0)
            if not low * (1 - _MARGIN) - _MARGIN_GEV <= value <= high * (1 + _MARGIN) + _MARGIN_GEV:
                return f"{model} compared at other masses"
        return None

    def doubts(self, point: str | None, masses_gev: Mapping[str, float]) -> list[Doubt]:
        """The largest of the known biases, since they are measures of the same thing."""
        found = list(_small_gaps({abs(int(code)): abs(mass) for code, mass in masses_gev.items()}))
        for where, ratios in self._comparisons(point, has_small_gap=bool(found)):
            if ratios and 0 < (ratio := median(ratios)) < 1 - AGREEMENT:
                found.append(
                    Doubt(1 / ratio, f"Our limits {where} are typically {ratio:.2f} of the published ones.")
                )
        return sorted(found, key=lambda doubt: doubt.factor)[-1:]

    def _comparisons(self, point: str | None, has_small_gap: bool) -> Iterator[tuple[str, list[float]]]:
        """The sets of compared limits that bear on this signal. Their medians pass over a map's artefacts."""
        known = [
            (*parsed, ratio)
            for name, ratio in self.limit_ratios.items()
            if (parsed := _model_and_masses(name))
        ]
        if has_small_gap:
            largest = _SMALL_COLOURED_GAP[0]
            yield (
                "at small mass gaps",
                [ratio for _, each, ratio in known if 0 < each[0] - each[-1] <= largest],
            )
        model, masses = _model_and_masses(point or "") or ("", ())
        own = [(each, ratio) for name, each, ratio in known if name == model and len(each) == len(masses)]
        if not own:
            yield "from this search", list(self.limit_ratios.values())
            return
        own.sort(key=lambda each: math.dist(each[0], masses))
        yield f"on {model}", [ratio for _, ratio in own]
        yield "near this point", [ratio for _, ratio in own[:_NEIGHBOURS]]


def _small_gaps(masses: Mapping[int, float]) -> Iterator[Doubt]:
    """Such a signal passes only if it recoils against hard radiation, which is the least certain part."""
    lightest = min(masses, key=masses.__getitem__, default=0)
    others = {code: mass for code, mass in masses.items() if code != lightest and mass < _DECOUPLED_GEV}
    coloured = [mass for code, mass in others.items() if is_coloured(code)]
    if others and not is_coloured(lightest):
        gap = min(coloured or others.values()) - masses[lightest]
        largest, factor = _SMALL_COLOURED_GAP if coloured else _SMALL_ELECTROWEAK_GAP
        if gap <= largest:
            yield Doubt(
                factor, f"At a mass gap of {gap:.0f} GeV the true limit may be {factor:g} times ours."
            )


def _model_and_masses(point: str) -> tuple[str, tuple[float, ...]] | None:
    model, *numbers = point.split("_")
    try:
        return (model, tuple(map(float, numbers))) if numbers else None
    except ValueError:
        return None
