"""A search's observed and background counts, from its folder or from its own regions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from testbeam.catalogue import known_search, read_search
from testbeam.catalogue.search import ANALYSIS_FILE
from testbeam.errors import UserError
from testbeam.formats.toml_file import read_toml, validated
from testbeam.recast.counts_file import (
    COUNTS_FILE,
    Combination,
    CountsFile,
    Matrix,
    RegionCounts,
    total_uncertainty,
)
from testbeam.recast.likelihood import Counts, Floats
from testbeam.recast.slips import run_file
from testbeam.selection import Analysis

# Covariances are printed to two or three digits, which can leave a slightly negative eigenvalue.
_ROUNDING = 0.02


class NoCounts(UserError):
    """The search has no counts that fit it."""


@dataclass(frozen=True)
class SearchCounts:
    source: str
    bins: Sequence[tuple[str, float]]
    """Each bin's region and lower edge."""
    counts: Counts
    combinations: Sequence[Combination]
    signal_contamination: float
    """The share of the signal that the background estimate absorbs."""
    folder: Path | None = None
    """Where they were published."""

    def edges(self, region: str) -> list[float]:
        return [edge for name, edge in self.bins if name == region]

    def select(self, regions: Sequence[str]) -> Counts:
        keep, whole = _places(self.bins, regions), self.counts
        down = None if whole.background_error_down is None else whole.background_error_down[keep]
        covariance = whole.covariance[np.ix_(keep, keep)]
        return Counts(
            whole.observed[keep], whole.background[keep], covariance, whole.signal_uncertainty, down
        )


def _places(bins: Sequence[tuple[str, float]], regions: Sequence[str]) -> list[int]:
    return [index for region in regions for index, (name, _) in enumerate(bins) if name == region]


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
        raise NoCounts(
            f"{analysis.id} has no counts to set a limit from. Give a Region its `observed`, `background` "
            f"and `background_error`, or its folder a {COUNTS_FILE}."
        )
    path = published / COUNTS_FILE
    return search_counts(analysis, validated(CountsFile, read_toml(path), path), published)


def _published_for(analysis: Analysis) -> Path | None:
    """A changed copy of a search keeps its counts, for as long as they fit."""
    search = read_search(analysis.folder) if analysis.folder else known_search(analysis.id)
    if search is None or search.id.casefold() != analysis.id.casefold():
        return None
    theirs = {each.name: each.lower_edges for each in run_file(search.folder / ANALYSIS_FILE)["REGIONS"]}
    ours = {region.name: region.lower_edges for region in analysis.regions if region.name in theirs}
    # A search that lacks a resource has fewer regions, and a warning that says so.
    fits = all(theirs[name] == edges for name, edges in ours.items())
    if (
        not (fits and (analysis.warnings or len(ours) == len(theirs)))
        or analysis.luminosity_fb != search.luminosity_fb
    ):
        raise NoCounts(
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


def search_counts(analysis: Analysis, file: CountsFile, folder: Path | None = None) -> SearchCounts:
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
        np.array([value for region in file.regions.values() for value in getattr(region, key)], dtype=float)
        for key in ("observed", "background", "background_error")
    )
    if file.covariance is not None:
        covariance = _checked(f"{file.source}: the covariance", file.covariance, len(observed))
    else:
        covariance = _covariance_from_parts(file.regions, file.correlated_errors, errors)
    errors = np.sqrt(covariance.diagonal())
    if not (background + errors).all():
        raise UserError(f"{analysis.id}: a background is 0, with no error. Give the paper's estimate.")
    for each in file.combinations:
        if each.correlation is not None:
            keep = _places(bins, each.regions)
            correlation = _correlation(f"{file.source}: the correlation", each.correlation, len(keep))
            covariance[np.ix_(keep, keep)] = correlation * np.outer(errors[keep], errors[keep])
    down = errors.copy()
    for name, region in file.regions.items():
        if region.background_error_down is not None:
            down[_places(bins, [name])] = region.background_error_down
    signal = analysis.signal_uncertainty or total_uncertainty(file.signal_uncertainty_percent)
    combinations = file.combinations or [Combination(regions=(name,)) for name in file.regions]
    return SearchCounts(
        source=file.source,
        bins=bins,
        counts=Counts(observed, background, covariance, signal, down),
        combinations=[each for each in combinations if present.keys() >= set(each.regions)],
        signal_contamination=fmean(file.signal_contamination_percent) / 100,
        folder=folder,
    )


def _correlation(what: str, rows: Matrix, size: int) -> Floats:
    if [len(row) for row in rows] == list(range(1, size + 1)):
        rows = tuple(tuple(rows[max(i, j)][min(i, j)] for j in range(size)) for i in range(size))
    matrix = _checked(what, rows, size)
    if set(matrix.diagonal()) not in ({1}, {100}):
        raise UserError(f"{what} must have 1, or else 100, all along its diagonal.")
    return matrix / float(matrix[0, 0])


def _checked(what: str, rows: Matrix, size: int) -> Floats:
    if len(rows) != size or any(len(row) != size for row in rows):
        raise UserError(f"{what} must be {size} by {size}, one row for each bin with counts.")
    matrix = np.array(rows, dtype=float)
    if not (np.allclose(matrix, matrix.T) and np.all(np.diag(matrix) > 0)):
        raise UserError(f"{what} must be symmetric, with a positive diagonal. Fill both halves.")
    errors = np.sqrt(np.diag(matrix))
    if np.linalg.eigvalsh(matrix / np.outer(errors, errors))[0] < -_ROUNDING:
        raise UserError(f"{what} is not positive definite. Check its entries.")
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
