"""Limits over a grid of masses. Each finished point is kept, so the same call resumes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from testbeam.errors import UserError
from testbeam.files import read_text, write_json
from testbeam.models.lookup import find_model
from testbeam.models.model import Model, Point
from testbeam.recast.counts import counts_of
from testbeam.recast.executors import Workers, open_workers
from testbeam.recast.goal import NothingPasses
from testbeam.recast.grid import grid_points
from testbeam.recast.limits import FORMAT_VERSION, limit
from testbeam.recast.loading import load_analysis
from testbeam.recast.options import Options, Progress
from testbeam.recast.result import point_normalisation
from testbeam.selection import Analysis

MAX_EVENTS = 100_000
_PACKAGE = Path(__file__).parents[1]
_PHYSICS = ("events", "models", "generation", "detectors", "programs", "selection", "recast")

Row = dict[str, Any]


def scan(
    analysis: str | Path,
    model: str,
    grid: Sequence[str],
    out: str | Path,
    options: Options | None = None,
    **keywords: Any,
) -> list[Row]:
    """`limit` at each point of a grid such as ["800:1200:100", "0,200,400"], as its JSON with `masses`.

    The list is also written to `out`/scan.json. Points with a closed decay or no cross section are left out.
    """
    chosen = Options.of(options, **keywords)
    say = chosen.progress or (lambda _: None)
    search = load_analysis(analysis, chosen)
    counts_of(search)
    chosen.goal(search)
    own_models = search.folder / "models" if search.folder and (search.folder / "models").is_dir() else None
    points = _possible_points(search, find_model(model, chosen.models, own_models), grid, say)
    # What is left are the options that a point's numbers depend on.
    names = ("events", "precision", "region", "engine", "weighted", "seed")
    settings = Options(
        **{name: getattr(chosen, name) for name in names}, max_events=chosen.max_events or MAX_EVENTS
    )
    folder = (
        Path(out)
        / "points"
        / _fingerprint(search.folder or Path(analysis), search, points[0].model, settings)
    )
    rows = {point.name: row for point in points if (row := _stored(folder / f"{point.name}.json"))}
    waiting = [point for point in points if point.name not in rows]
    say(f"{len(points)} points: {len(rows)} kept from before, {len(waiting)} to do")
    if waiting:
        folder.mkdir(parents=True, exist_ok=True)
        with open_workers(chosen.jobs, chosen.scheduler) as workers:
            for row in _as_finished(
                workers, partial(_limit_row, search, replace(settings, jobs=1, cache=chosen.cache)), waiting
            ):
                write_json(folder / f"{row['point']}.json", row)
                rows[row["point"]] = row
                say(f"[{len(rows)}/{len(points)}] {row['point']}: {_verdict(row)}")
    ordered = [rows[point.name] for point in points]
    write_json(Path(out) / "scan.json", ordered)
    return ordered


def _possible_points(analysis: Analysis, model: Model, grid: Sequence[str], say: Progress) -> list[Point]:
    candidates, left_out = grid_points(model, grid)
    points = []
    for point in candidates:
        try:
            point_normalisation(analysis, point)
            points.append(point)
        except UserError as error:
            left_out.insert(0, f"{point.name}: {error}")
    if not points:
        raise UserError(f"No point of the grid is possible. {left_out[0]}")
    if left_out:
        say(f"{len(left_out)} points are left out. For example, {left_out[0]}")
    return points


def _fingerprint(source: Path, analysis: Analysis, model: Model, settings: Options) -> str:
    """Points that were made with other settings, cuts or code stay on disk, but are not reused."""
    own = [*source.glob("*.py"), *source.glob("*.toml")] if source.is_dir() else [source]
    code = [
        path
        for part in _PHYSICS
        for path in (_PACKAGE / part).rglob("*.*")
        if "library" not in path.parts[-2:]
    ]
    regions = [region.name for region in analysis.regions]
    digest = hashlib.sha256(
        f"{settings} {model!r} {analysis.apparatus!r} {analysis.xsec_order} {regions}".encode()
    )
    for path in (*sorted(own), *sorted(path for path in code if path.suffix != ".pyc")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def _stored(path: Path) -> Row | None:
    try:
        row: Row = json.loads(read_text(path))
        version = row["format_version"]
    except (UserError, ValueError, KeyError, TypeError):
        return None  # missing or damaged, so it is computed again
    if version != FORMAT_VERSION:
        raise UserError(f"{path}: was written by a newer testbeam. Upgrade, or give another --out.")
    return row


def _as_finished(workers: Workers, job: Callable[[Point], Row], points: Sequence[Point]) -> Iterator[Row]:
    """Whole points go to the workers, since each starts a generator and fits a likelihood of its own."""
    if workers.executor is None:
        yield from map(job, points)
        return
    futures = [workers.executor.submit(job, point) for point in points]
    try:
        for future in as_completed(futures):
            yield future.result()
    finally:
        for future in futures:
            future.cancel()


def _limit_row(analysis: Analysis, options: Options, point: Point) -> Row:
    try:
        try:
            result = limit(analysis, point, options)
        except NothingPasses as nothing:
            # One event is enough for a row that has no limit.
            result = limit(analysis, point, options, events=1, precision=None)
            result = replace(result, warnings=(str(nothing),))
    except UserError as error:
        raise UserError(f"{point.name}: {error} The finished points are kept.") from None
    return result.to_json() | {"masses": point.named_masses}


def _verdict(row: Row) -> str:
    if row["observed_pb"] is None:
        return "no event passes"
    return f"limit {row['observed_pb']:.3g} pb, {'excluded' if row['excluded'] else 'allowed'}"
