"""A search's observed and background counts, and which of its regions may be combined."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from statistics import fmean
from typing import Any

import numpy as np

from testbeam.errors import UserError
from testbeam.recast.likelihood import Counts, Floats
from testbeam.selection import Analysis

# Covariances are printed to two or three digits, which can leave a slightly negative eigenvalue.
_ROUNDING = 0.02


@dataclass(frozen=True)
class Combination:
    """Regions that share no event. With a model, the paper uses them only for these mass splittings."""

    regions: Sequence[str]
    model: str | None = None
    mass_splitting: Sequence[float] = (0, math.inf)


@dataclass(frozen=True)
class SearchCounts:
    source: str
    luminosity_fb: float
    bins: Sequence[tuple[str, float]]
    """Each bin's region and lower edge."""
    counts: Counts
    combinations: Sequence[Combination]
    signal_contamination: float
    """The share of the signal that the background estimate absorbs."""
    too_strong_up_to: Mapping[str, float]
    """By model, the mass splitting up to which the validation finds our limits too strong."""

    def cautions(self, model: str, masses: Sequence[float]) -> tuple[str, ...]:
        if masses[0] - masses[-1] > self.too_strong_up_to.get(model, -math.inf):
            return ()
        return ("At mass splittings this small, our limits can be 45% stronger than CMS's.",)

    def edges(self, region: str) -> list[float]:
        return [edge for name, edge in self.bins if name == region]

    def select(self, regions: Sequence[str]) -> Counts:
        keep = [index for region in regions for index, (name, _) in enumerate(self.bins) if name == region]
        whole = self.counts
        covariance = whole.covariance[np.ix_(keep, keep)]
        return Counts(whole.observed[keep], whole.background[keep], covariance, whole.signal_uncertainty)

    def candidates(self, model: str | None, masses: Sequence[float]) -> list[Sequence[str]]:
        """The sets of regions to try: the paper's choice for a simplified model, and otherwise all."""
        if model is None:
            return [combination.regions for combination in self.combinations]
        for special in self.combinations:
            low, high = special.mass_splitting
            if special.model == model and low <= masses[0] - masses[-1] <= high:
                return [special.regions]
        return [combination.regions for combination in self.combinations if combination.model is None]


def counts_of(analysis: Analysis) -> SearchCounts:
    """The counts in the analysis's own regions, or else those that its paper published."""
    own = {
        region.name: vars(region)
        for region in analysis.regions
        if region.observed is not None or region.background is not None
    }
    if own:
        return _own_counts(analysis, own)
    published = published_counts(analysis.id)
    if published is None:
        raise UserError(
            f"{analysis.id} has no counts to set a limit from. Give a Region its `observed`, `background` "
            "and `background_error`."
        )
    bins = {(region.name, edge) for region in analysis.regions for edge in region.edges}
    names = {name for name, _ in published.bins}
    if {each for each in bins if each[0] in names} != set(published.bins) or (
        analysis.luminosity_fb != published.luminosity_fb
    ):
        raise UserError(
            f"The bins or the luminosity differ from those of {analysis.id}, so its published counts do not "
            "apply. Give each Region its own `observed`, `background` and `background_error`."
        )
    return published


def _own_counts(analysis: Analysis, regions: dict[str, dict[str, Any]]) -> SearchCounts:
    """Regions may overlap, so they are combined only where a covariance says how."""
    groups = [[name] for name in regions] if analysis.covariance is None else [list(regions)]
    if analysis.covariance is not None:
        regions = {
            name: region | {"background_error": [0] * len(region["edges"])}
            for name, region in regions.items()
        }
    return search_counts(
        {
            "source": analysis.id,
            "luminosity_fb": analysis.luminosity_fb,
            "regions": regions,
            "covariance": analysis.covariance,
            "combinations": [{"regions": group} for group in groups],
        }
    )


def published_counts(analysis_id: str) -> SearchCounts | None:
    folder = files("testbeam.analyses") / "data"
    name = f"{analysis_id.lower().replace('-', '_')}.toml"
    if name not in {entry.name for entry in folder.iterdir()}:
        return None
    return search_counts(tomllib.loads((folder / name).read_text(encoding="utf-8")))


def search_counts(data: Mapping[str, Any]) -> SearchCounts:
    """Check and gather counts that are laid out as in `analyses/data/`."""
    source, regions = data["source"], data["regions"]
    for name, region in regions.items():
        _check_region(f"{source}, region {name}", region)
    observed, background, errors = (
        np.concatenate([region[key] for region in regions.values()], dtype=float)
        for key in ("observed", "background", "background_error")
    )
    if data.get("covariance") is not None:
        covariance = _checked_covariance(source, data["covariance"], len(observed))
    else:
        covariance = _covariance_from_parts(regions, data.get("correlated_errors", {}), errors)
    signal = math.hypot(*map(fmean, data.get("signal_uncertainty_percent", {}).values())) / 100
    return SearchCounts(
        source=source,
        luminosity_fb=data["luminosity_fb"],
        bins=[(name, edge) for name, region in regions.items() for edge in region["edges"]],
        counts=Counts(observed, background, covariance, signal),
        combinations=[Combination(**combination) for combination in data["combinations"]],
        signal_contamination=fmean(data.get("signal_contamination_percent", [0])) / 100,
        too_strong_up_to=data.get("too_strong_up_to", {}),
    )


def _check_region(place: str, region: Mapping[str, Any]) -> None:
    for key in ("observed", "background", "background_error"):
        values = np.asarray(() if region[key] is None else region[key], dtype=float)
        if values.shape != (len(region["edges"]),):
            raise UserError(f"{place}: `{key}` needs one number for each of the {len(region['edges'])} bins.")
        if not np.all(np.isfinite(values) & (values >= 0)):
            raise UserError(f"{place}: `{key}` must be finite and not negative.")
    if min(region["background"]) == 0:
        raise UserError(f"{place}: a background is 0. Give the paper's estimate or a small positive number.")


def _checked_covariance(source: str, rows: Sequence[Sequence[float]], size: int) -> Floats:
    if len(rows) != size or any(len(row) != size for row in rows):
        raise UserError(
            f"{source}: the covariance must be {size} by {size}, one row for each bin with counts."
        )
    matrix = np.array(rows, dtype=float)
    if not (np.isfinite(matrix).all() and np.allclose(matrix, matrix.T) and np.all(np.diag(matrix) > 0)):
        raise UserError(
            f"{source}: the covariance must be symmetric, with a positive diagonal. Fill both halves."
        )
    errors = np.sqrt(np.diag(matrix))
    if np.linalg.eigvalsh(matrix / np.outer(errors, errors))[0] < -_ROUNDING:
        raise UserError(f"{source}: the covariance is not positive definite. Check its entries.")
    return matrix


def _covariance_from_parts(
    regions: Mapping[str, Any], correlated: Mapping[str, Mapping[str, list[float]]], errors: Floats
) -> Floats:
    """Fully correlated sources fill the matrix, and the rest of each total error is independent."""
    covariance = np.zeros((len(errors), len(errors)))
    for shifts in correlated.values():
        shift = np.concatenate([shifts.get(name, np.zeros(len(regions[name]["edges"]))) for name in regions])
        covariance += np.outer(shift, shift)
    np.fill_diagonal(covariance, np.maximum(errors**2, np.diag(covariance)))
    return covariance
