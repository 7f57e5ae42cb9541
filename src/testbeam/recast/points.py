"""Recast one point of a simplified model."""

from collections.abc import Sequence
from typing import Any

from testbeam.errors import UserError
from testbeam.generation.source import Source
from testbeam.models.lookup import parse_point
from testbeam.models.model import Point
from testbeam.recast.chunks import simulate_together
from testbeam.recast.engine import Engine
from testbeam.recast.executors import open_workers
from testbeam.recast.fast_engine import FastEngine
from testbeam.recast.goal import Target
from testbeam.recast.loading import AnalysisLike, load_analysis
from testbeam.recast.options import Options
from testbeam.recast.result import RecastResult, make_result, point_normalisation
from testbeam.selection import Analysis

_WORTH_WORKERS = 1000  # events; fewer are done before a worker has started


def recast(
    analysis: AnalysisLike, point: Point | str, options: Options | None = None, **keywords: Any
) -> RecastResult:
    """Predict the yields of every region of a search for a model point.

    Args:
        analysis: A search's id, the path of your own folder or .py file, or an `Analysis`.
        point: A model with its masses in GeV, such as "T6gg_1750_1650".
        options: See `Options`, whose fields may also be given as keywords. Without `events` it goes on until
            `region` (by default all bins together) reaches `precision` (by default 0.03).

    Returns:
        Each region's yields with their Monte Carlo errors, the cut flows, and the ledger.

    >>> result = recast("CMS-SUS-16-046", "TChiWg_700", events=200)
    >>> result.regions["SR"].edges
    [600.0, 800.0, 1000.0, 1300.0]
    """
    return recast_together([analysis], point, options, **keywords)[0]


def recast_together(
    analyses: Sequence[AnalysisLike], point: Point | str, options: Options | None = None, **keywords: Any
) -> list[RecastResult]:
    """As `recast`, for several searches that share one set of showered events.

    Args:
        analyses: As `recast` takes one.
        point: The model and its masses.
        options: As for `recast`.
        **keywords: Fields of `Options`.

    Returns:
        A result for each analysis, in their order.

    Examples:
        >>> results = recast_together(["CMS-SUS-16-046", "CMS-SUS-16-047"], "TChiWg_700", events=100)
        >>> [each.analysis for each in results]
        ['CMS-SUS-16-046', 'CMS-SUS-16-047']
    """
    chosen = Options.of(options, **keywords)
    searches = [load_analysis(analysis, chosen) for analysis in analyses]
    targets = [Target(search, chosen.goal(search)) for search in searches]
    return recast_to_goals(targets, find_point(point, searches, chosen), chosen)


def find_point(point: Point | str, analyses: Sequence[Analysis], options: Options) -> Point:
    """Its model may be the user's, one that comes with a search, or ours."""
    if isinstance(point, Point):
        return point
    own = [each.folder / "models" for each in analyses if each.folder and (each.folder / "models").is_dir()]
    return parse_point(point, options.models, *own)


def recast_to_goals(targets: Sequence[Target], point: Point, options: Options) -> list[RecastResult]:
    if len({analysis.energy_tev for analysis, _ in targets}) != 1:
        raise UserError("Searches share their events only if they have one collision energy.")
    normalisations = [point_normalisation(analysis, point) for analysis, _ in targets]
    engine = make_engine(targets[0].analysis, point, options)
    is_small = max(goal.events for _, goal in targets) <= _WORTH_WORKERS
    with open_workers(1 if is_small and options.jobs is None else options.jobs, options.scheduler) as workers:
        tallies = simulate_together(
            targets,
            engine,
            seed=options.seed,
            workers=workers,
            cache=options.cache,
            progress=options.progress,
        )
    return [
        make_result(
            analysis,
            tally,
            normalisation,
            point=point.name,
            engine=options.engine,
            seed=options.seed,
            warnings=goal.warnings(tally),
            masses_gev=point.spectrum,
        )
        for (analysis, goal), tally, normalisation in zip(targets, tallies, normalisations, strict=True)
    ]


def make_engine(analysis: Analysis, point: Point, options: Options) -> Engine:
    if options.engine == "fast":
        return FastEngine(Source.of_point(point, analysis.energy_tev), options.weighted)
    from testbeam.recast.external_engines import external_engine

    return external_engine(options.engine, point, analysis, options.progress)
