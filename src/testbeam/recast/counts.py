"""A search's observed and background counts, and which of its regions may be combined."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat

from testbeam.catalogue import known_search, read_search
from testbeam.errors import UserError
from testbeam.formats.toml_file import File, Section, Text, read_toml, validated
from testbeam.recast.likelihood import Counts, Floats
from testbeam.recast.loading import load_analysis
from testbeam.selection import Analysis

COUNTS_FILE = "counts.toml"
# Covariances are printed to two or three digits, which can leave a slightly negative eigenvalue.
_ROUNDING = 0.02


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, int | float) else value


PerBin = Annotated[tuple[NonNegativeFloat, ...], BeforeValidator(_as_list)]
"""A region with one bin may give a bare number."""


class RegionCounts(Section):
    observed: PerBin
    background: PerBin
    background_error: PerBin
    """Upward, where `background_error_down` is given."""
    background_error_down: PerBin | None = None


class Combination(Section):
    """Regions that share no event. With a model, the paper uses them only for these mass splittings."""

    regions: tuple[Text, ...]
    model: Text | None = None
    mass_splitting: tuple[float, float] = (0, math.inf)


class CountsFile(File):
    source: Text
    regions: Annotated[dict[str, RegionCounts], Field(min_length=1)]
    combinations: tuple[Combination, ...] = ()
    """Without any, each region stands alone."""
    covariance: tuple[tuple[float, ...], ...] | None = None
    correlated_errors: dict[str, dict[str, tuple[float, ...]]] = Field(default={})
    signal_uncertainty_percent: dict[str, PerBin] = Field(default={})
    signal_contamination_percent: PerBin = (0,)
    too_strong_up_to: dict[str, float] = Field(default={})


@dataclass(frozen=True)
class SearchCounts:
    source: str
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
        return ("At mass splittings this small, our limits can be 45% stronger than the collaboration's.",)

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
    published = _published_for(analysis)
    if published is None or not (published / COUNTS_FILE).is_file():
        raise UserError(
            f"{analysis.id} has no counts to set a limit from. Give a Region its `observed`, `background` "
            f"and `background_error`, or its folder a {COUNTS_FILE}."
        )
    path = published / COUNTS_FILE
    return search_counts(analysis, validated(CountsFile, read_toml(path), path))


def _published_for(analysis: Analysis) -> Path | None:
    """A changed copy of a search keeps its counts, for as long as they fit."""
    search = read_search(analysis.folder) if analysis.folder else known_search(analysis.id)
    if search is None or search.id.casefold() != analysis.id.casefold():
        return None
    theirs = {region.name: region.lower_edges for region in load_analysis(search.folder).regions}
    ours = {region.name: region.lower_edges for region in analysis.regions if region.name in theirs}
    if ours != theirs or analysis.luminosity_fb != search.luminosity_fb:
        raise UserError(
            f"The bins or the luminosity differ from those of {analysis.id}, so its published counts do not "
            "apply. Give each Region its own `observed`, `background` and `background_error`."
        )
    return search.folder


def _own_counts(analysis: Analysis, regions: dict[str, dict[str, Any]]) -> SearchCounts:
    """Regions may overlap, so they are combined only where a covariance says how."""
    content: dict[str, Any] = {"source": analysis.id, "regions": {}}
    for name, region in regions.items():
        given = {key: region.get(key) for key in RegionCounts.model_fields}
        if analysis.covariance is not None:
            given["background_error"] = [0] * analysis.region(name).size
        content["regions"][name] = {key: list(each) for key, each in given.items() if each is not None}
    if analysis.covariance is not None:
        content["covariance"] = [list(row) for row in analysis.covariance]
        content["combinations"] = [{"regions": list(regions)}]
    return search_counts(analysis, validated(CountsFile, content, analysis.id))


def search_counts(analysis: Analysis, file: CountsFile) -> SearchCounts:
    """The counts of those regions that the analysis has. One that lacks a resource has fewer."""
    present = {region.name: region for region in analysis.regions}
    named = {*file.regions, *(name for each in file.combinations for name in each.regions)}
    if unknown := named - (
        file.regions.keys() if analysis.warnings else present.keys() & file.regions.keys()
    ):
        raise UserError(f"{analysis.id}: {min(unknown)} must be a region, and have counts.")
    bins = []
    for name, region in file.regions.items():
        edges = present[name].lower_edges if name in present else range(len(region.observed))
        bins += [(name, float(edge)) for edge in edges]
        for key, values in vars(region).items():
            if values is not None and len(values) != len(edges):
                raise UserError(
                    f"{analysis.id}, region {name}: `{key}` needs one number for each of its bins."
                )
    observed, background, errors = (
        np.concatenate([getattr(region, key) for region in file.regions.values()], dtype=float)
        for key in ("observed", "background", "background_error")
    )
    if not (background + errors).all():
        raise UserError(f"{analysis.id}: a background is 0, with no error. Give the paper's estimate.")
    if file.covariance is not None:
        covariance = _checked_covariance(file.source, file.covariance, len(observed))
    else:
        covariance = _covariance_from_parts(file.regions, file.correlated_errors, errors)
    signal = math.hypot(*map(fmean, file.signal_uncertainty_percent.values())) / 100
    combinations = file.combinations or [Combination(regions=(name,)) for name in file.regions]
    return SearchCounts(
        source=file.source,
        bins=bins,
        counts=Counts(observed, background, covariance, signal),
        combinations=[each for each in combinations if present.keys() >= set(each.regions)],
        signal_contamination=fmean(file.signal_contamination_percent) / 100,
        too_strong_up_to=file.too_strong_up_to,
    )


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
    regions: Mapping[str, RegionCounts],
    correlated: Mapping[str, Mapping[str, Sequence[float]]],
    errors: Floats,
) -> Floats:
    """Fully correlated sources fill the matrix, and the rest of each total error is independent."""
    covariance = np.zeros((len(errors), len(errors)))
    for shifts in correlated.values():
        shift = np.concatenate([shifts.get(name, np.zeros(len(regions[name].observed))) for name in regions])
        covariance += np.outer(shift, shift)
    np.fill_diagonal(covariance, np.maximum(errors**2, np.diag(covariance)))
    return covariance
