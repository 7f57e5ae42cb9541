"""Read an analysis from a search's folder, or from a single file."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from testbeam.catalogue import Search, find_search
from testbeam.catalogue.resources import find_resource
from testbeam.catalogue.search import ANALYSIS_FILE, CARD
from testbeam.detectors.lookup import find_detector
from testbeam.errors import UserError
from testbeam.recast.options import Options
from testbeam.recast.slips import run_file
from testbeam.selection import Analysis

AnalysisLike = Analysis | Path | str

_UNSTATED_SQUARK_STATES = 10  # as in the working group's table


def load_analysis(analysis: AnalysisLike, options: Options | None = None) -> Analysis:
    """By a search's id or folder, or by a file that defines ANALYSIS. Its Python runs with your rights.

    `options` may name a folder of searches, another detector and another order of the cross section.

    Args:
        analysis: The id, folder or file. An `Analysis` is returned as it is.
        options: As for `recast`.

    Returns:
        The analysis.

    Examples:
        >>> [region.name for region in load_analysis("CMS-SUS-16-047").regions]
        ['lowHT', 'highHT']
    """
    options = options or Options()
    if isinstance(analysis, Analysis):
        found = analysis
    elif Path(analysis).suffix == ".py":
        found = _from_file(Path(analysis))
    else:
        found = _from_folder(find_search(analysis, options.searches))
    if options.detector is not None:
        found = replace(found, detector=find_detector(options.detector))
    return found if options.order is None else replace(found, xsec_order=options.order)


def _from_file(path: Path) -> Analysis:
    if not path.is_file():
        raise UserError(f"{path}: there is no such analysis file.")
    if path.name == ANALYSIS_FILE and path.with_name(CARD).is_file():
        return _from_folder(find_search(path.parent))
    found = run_file(path).get("ANALYSIS")
    if not isinstance(found, Analysis):
        raise UserError(f"{path}: must define ANALYSIS = Analysis(...), from testbeam.selection.")
    return replace(found, detector=find_detector(found.detector, path.parent))


def _from_folder(search: Search) -> Analysis:
    path = search.folder / ANALYSIS_FILE
    names = run_file(path) if path.is_file() else {}
    if not (callable(names.get("select")) and isinstance(names.get("REGIONS"), list | tuple)):
        raise UserError(f"{path}: must define `select` and REGIONS, a list of Region.")
    files: dict[str, Path] = {}
    warnings, left_out = [], set()
    for name, resource in search.resources.items():
        try:
            files |= {name: find_resource(search, name)} if resource.regions else {}
        except UserError as error:
            warnings.append(f"{search.id}: {', '.join(resource.regions)} are left out. {error}")
            left_out |= set(resource.regions)
    takes_files = any(resource.regions for resource in search.resources.values())
    return Analysis(
        id=search.id,
        luminosity_fb=search.luminosity_fb,
        energy_tev=search.energy_tev,
        detector=find_detector(search.detector, search.folder),
        squark_states=search.squark_states or _UNSTATED_SQUARK_STATES,
        xsec_order=search.xsec_order,
        regions=[each for each in names["REGIONS"] if not left_out & {each.name, each.view_of}],
        select=partial(names["select"], resources=files) if takes_files else names["select"],
        reweight=names.get("REWEIGHT"),
        jets=names.get("JETS", {}),
        focus=names.get("FOCUS"),
        folder=search.folder,
        warnings=tuple(warnings),
    )
