"""A search's likelihoods: from its paper's tables, its published workspaces, or a user's file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from testbeam.catalogue import read_search
from testbeam.catalogue.resources import find_resource
from testbeam.errors import UserError
from testbeam.formats.toml_file import read_toml, validated
from testbeam.recast.combinations import Likelihood
from testbeam.recast.counts import NoCounts, SearchCounts, counts_of
from testbeam.recast.counts_file import Combination, LikelihoodFile, total_uncertainty
from testbeam.recast.workspaces import WorkspaceLikelihood, load_workspace
from testbeam.selection import Analysis


def likelihoods_of(
    analysis: Analysis, region: str | None = None, file: Path | str | None = None
) -> list[Likelihood]:
    """Those to choose from: the user's `file`, one `region`, or all that the search has."""
    if file is not None:
        if region is not None:
            raise UserError("A likelihood names its own regions. Give either it or a region.")
        return [_users_likelihood(analysis, Path(file))]
    counts = counts_of(analysis)
    if region is not None:
        name = analysis.region(region).name
        if not counts.edges(name):
            raise UserError(f"{analysis.id}: region {name} has no observed and background counts.")
        return [_from_table(analysis, counts, Combination(regions=(name,)))]
    likelihoods, warnings = [], []
    for each in counts.combinations:
        try:
            path = _workspace_path(counts, each.workspace) if each.workspace else None
        except UserError as error:
            instead = (
                "the paper's table stands in for its likelihood"
                if each.regions
                else "a likelihood is left out"
            )
            warnings.append(f"{analysis.id}: {instead}. {error}")
            path = None
        if path:
            likelihoods.append(_from_workspace(analysis, counts, each, path))
        elif each.regions:
            likelihoods.append(_from_table(analysis, counts, each))
    if not likelihoods:
        raise NoCounts(" ".join([f"{analysis.id} has no likelihood to set this limit from.", *warnings]))
    return [replace(each, warnings=tuple(warnings)) for each in likelihoods]


def _workspace_path(counts: SearchCounts, name: str) -> Path:
    folder = counts.folder or Path()
    if (folder / name).is_file():
        return folder / name
    search = read_search(folder)
    if name not in search.resources:
        raise UserError(f"{name} is neither in {folder} nor among the resources of its search.toml.")
    return find_resource(search, name)


def _uncertainty(analysis: Analysis, counts: SearchCounts | None, combination: Combination) -> float:
    if combination.signal_uncertainty_percent is not None:
        return total_uncertainty(combination.signal_uncertainty_percent)
    return counts.counts.signal_uncertainty if counts else analysis.signal_uncertainty


def _name(combination: Combination, regions: Sequence[str]) -> str:
    return combination.name or (", ".join(regions) if len(regions) <= 3 else f"{regions[0]} to {regions[-1]}")


def _from_table(analysis: Analysis, counts: SearchCounts, combination: Combination) -> Likelihood:
    regions = combination.regions
    return Likelihood(
        name=_name(combination, regions),
        bins=[(name, index) for name in regions for index in range(len(counts.edges(name)))],
        source=counts.source,
        backgrounds=counts.select(regions),
        signal_uncertainty=_uncertainty(analysis, counts, combination),
        model=combination.model,
        mass_splitting=combination.mass_splitting,
        signal_share=1 - counts.signal_contamination,
    )


def _from_workspace(
    analysis: Analysis, counts: SearchCounts | None, combination: Combination, path: Path
) -> Likelihood:
    sizes = {region.name: region.size for region in analysis.regions}
    channels = combination.channels or _channels_by_name(path, sizes, combination.drop)
    workspace = WorkspaceLikelihood(path, channels, sizes, combination.drop)
    return Likelihood(
        name=_name(combination, list(dict.fromkeys(name for name, _ in workspace.bins))),
        bins=workspace.bins,
        source=f"the workspace {path.name}",
        backgrounds=workspace,
        signal_uncertainty=_uncertainty(analysis, counts, combination),
        model=combination.model,
        mass_splitting=combination.mass_splitting,
        signal_share=1 - counts.signal_contamination if counts else 1.0,
    )


def _channels_by_name(path: Path, sizes: dict[str, int], drop: Sequence[str]) -> dict[str, tuple[str]]:
    regions = {name.casefold(): name for name in sizes}
    names = [channel.name for channel in load_workspace(path).channels if channel.name not in drop]
    channels = {name: (regions[name.casefold()],) for name in names if name.casefold() in regions}
    if not channels:
        raise UserError(
            f"{path}: none of its channels ({', '.join(names)}) is named as a region ({', '.join(sizes)}). "
            f'Give a TOML file with workspace = "{path.name}" and channels = {{ CHANNEL = ["REGION"] }}.'
        )
    return channels


def _users_likelihood(analysis: Analysis, path: Path) -> Likelihood:
    """A bare workspace is mapped as the search's own with those channels is, or else by their names."""
    try:
        counts = counts_of(analysis)
    except NoCounts:
        counts = None
    if path.suffix.casefold() == ".toml":
        given = validated(LikelihoodFile, read_toml(path), path)
        if given.workspace is None:
            raise UserError(f"{path}: must name a `workspace`.")
        return _from_workspace(analysis, counts, given, path.parent / given.workspace)
    names = {channel.name for channel in load_workspace(path).channels}
    fitting = (
        [each for each in counts.combinations if each.channels and names >= set(each.channels)]
        if counts
        else []
    )
    fitting = [each for each in fitting if each.workspace == path.name] or fitting
    if len(fitting) > 1:
        raise UserError(
            f"{path}: fits several likelihoods of {analysis.id}. Map its channels in a TOML file."
        )
    chosen = fitting[0] if fitting else Combination(workspace=path.name)
    chosen = chosen.model_copy(update={"drop": tuple(name for name in chosen.drop if name in names)})
    found = _from_workspace(analysis, counts, chosen, path)
    regions = {region.name.casefold() for region in analysis.regions}
    if not fitting and (others := sorted(name for name in names if name.casefold() not in regions)):
        warning = (
            f"{path.name}: {', '.join(others)} are fitted without signal, since no region has their name."
        )
        return replace(found, warnings=(warning,))
    return found
