"""Recast one point of a simplified model."""

from dataclasses import replace

from testbeam.errors import UserError
from testbeam.generation.engine import Engine, FastEngine
from testbeam.models.model import Point, parse_point
from testbeam.recast.chunks import MAX_EVENTS, Goal, Progress, simulate
from testbeam.recast.executors import open_workers
from testbeam.recast.loading import AnalysisLike, load_analysis
from testbeam.recast.result import RecastResult, make_result, point_normalisation
from testbeam.selection import Analysis

ENGINES = ("fast", "delphes", "madgraph")
_FIRST_CHUNK = 250  # a common region reaches 5% within 500 to 2,000 events
_DRAWS = 4


def recast(
    analysis: AnalysisLike,
    point: str,
    *,
    events: int | None = None,
    precision: float | None = None,
    region: str | None = None,
    engine: str = "fast",
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    weighted: bool = True,
    max_events: int = MAX_EVENTS,
    progress: Progress | None = None,
) -> RecastResult:
    """Predict the yields of every region of `analysis` for a point such as "T6gg_1750_1650".

    It showers `events` events, or goes on until `region` (by default all bins together) reaches `precision`
    (by default 0.03). `weighted=False` showers every hard process, whatever the analysis's focus.
    """
    search = load_analysis(analysis)
    return recast_to_goal(
        search,
        parse_point(point),
        Goal.of(search, events, precision, region, max_events),
        engine=engine,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        cache=cache,
        weighted=weighted,
        progress=progress,
    )


def recast_to_goal(
    analysis: Analysis,
    point: Point,
    goal: Goal,
    *,
    engine: str,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    cache: bool,
    weighted: bool,
    progress: Progress | None,
) -> RecastResult:
    normalisation = point_normalisation(analysis, point)
    source = make_engine(engine, analysis, point, weighted, progress)
    if_rare = first_chunk = None
    if weighted and isinstance(source, FastEngine):
        if_rare, first_chunk = rare_engine(source, analysis, goal), _FIRST_CHUNK
        source = replace(source, draws=_DRAWS)
    if goal.events <= source.chunk_events and jobs is None:
        jobs = 1
    with open_workers(jobs, scheduler) as workers:
        tally = simulate(
            analysis,
            source,
            goal,
            seed=seed,
            workers=workers,
            cache=cache,
            progress=progress,
            if_rare=if_rare,
            first_chunk=first_chunk,
        )
    return make_result(
        analysis,
        tally,
        normalisation,
        point=point.name,
        engine=engine,
        seed=seed,
        warnings=goal.warnings(tally),
    )


def make_engine(
    name: str, analysis: Analysis, point: Point, weighted: bool = True, progress: Progress | None = None
) -> Engine:
    if name not in ENGINES:
        raise UserError(f"There is no engine '{name}'. The engines are {', '.join(ENGINES)}.")
    if name == "fast":
        return FastEngine.for_point(point, analysis.energy_tev, analysis.focus if weighted else None)
    from testbeam.recast.external_engines import external_engine

    return external_engine(name, point, analysis.energy_tev, progress)


def rare_engine(engine: Engine, analysis: Analysis, goal: Goal) -> Engine | None:
    """What takes over when the goal proves far off: more draws and, for a single region, its own focus."""
    if not isinstance(engine, FastEngine):
        return None
    return engine.for_rare_events(analysis.region(goal.regions[0]).focus if len(goal.regions) == 1 else None)
