"""Limits over a grid of masses. Each finished point is kept, so the same call resumes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from testbeam.errors import UserError
from testbeam.files import read_text, write_json
from testbeam.generation.engine import simulation_digest
from testbeam.models.model import Point, find_model
from testbeam.recast.chunks import Goal, NothingPasses, Progress
from testbeam.recast.counts import counts_of
from testbeam.recast.executors import Workers, open_workers
from testbeam.recast.grid import grid_points
from testbeam.recast.limits import FORMAT_VERSION, limit
from testbeam.recast.loading import load_analysis
from testbeam.recast.result import point_normalisation
from testbeam.selection import Analysis

MAX_EVENTS = 100_000
_PACKAGE = Path(__file__).parents[1]
_SELECTION_AND_FIT = ("selection/*.*", "analyses/data/*.toml", "recast/*.py")

Row = dict[str, Any]


@dataclass(frozen=True)
class _Settings:
    """All that a point's numbers depend on, beside the analysis and the code."""

    events: int | None
    precision: float | None
    region: str | None
    engine: str
    seed: int
    max_events: int


def scan(
    analysis: str | Path,
    model: str,
    grid: Sequence[str],
    out: str | Path,
    *,
    events: int | None = None,
    precision: float | None = None,
    region: str | None = None,
    engine: str = "fast",
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    max_events: int = MAX_EVENTS,
    progress: Progress | None = None,
) -> list[Row]:
    """`limit` at each point of a grid such as ["800:1200:100", "0,200,400"], as its JSON with `masses`.

    The list is also written to `out`/scan.json. Points with a closed decay or no cross section are left out.
    """
    say = progress or (lambda _: None)
    search = load_analysis(analysis)
    counts_of(search)
    Goal.of(search, events, precision, region, max_events)
    settings = _Settings(events, precision, region, engine, seed, max_events)
    points = _possible_points(search, model, grid, say)
    folder = Path(out) / "points" / _fingerprint(analysis, settings)
    rows = {point.name: row for point in points if (row := _stored(folder / f"{point.name}.json"))}
    waiting = [point for point in points if point.name not in rows]
    say(f"{len(points)} points: {len(rows)} kept from before, {len(waiting)} to do")
    if waiting:
        folder.mkdir(parents=True, exist_ok=True)
        with open_workers(jobs, scheduler) as workers:
            for row in _as_finished(workers, partial(_limit_row, search, settings, cache), waiting):
                write_json(folder / f"{row['point']}.json", row)
                rows[row["point"]] = row
                say(f"[{len(rows)}/{len(points)}] {row['point']}: {_verdict(row)}")
    ordered = [rows[point.name] for point in points]
    write_json(Path(out) / "scan.json", ordered)
    return ordered


def _possible_points(analysis: Analysis, model: str, grid: Sequence[str], say: Progress) -> list[Point]:
    candidates, left_out = grid_points(find_model(model), grid)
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


def _fingerprint(analysis: str | Path, settings: _Settings) -> str:
    """Points that were made with other settings, cuts or code stay on disk, but are not reused."""
    from testbeam.analyses import source_path

    source = Path(analysis) if Path(analysis).suffix == ".py" else source_path(str(analysis))
    code = sorted(path for pattern in _SELECTION_AND_FIT for path in _PACKAGE.glob(pattern))
    digest = hashlib.sha256(f"{settings} {simulation_digest()}".encode())
    for path in (source, *code):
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


def _limit_row(analysis: Analysis, settings: _Settings, cache: bool, point: Point) -> Row:
    options: dict[str, Any] = asdict(settings) | {"jobs": 1, "cache": cache}
    try:
        try:
            result = limit(analysis, point.name, **options)
        except NothingPasses as nothing:
            # One event is enough for a row that has no limit.
            one_event: dict[str, Any] = options | {"events": 1, "precision": None}
            result = limit(analysis, point.name, **one_event)
            result = replace(result, warnings=(str(nothing),))
    except UserError as error:
        raise UserError(f"{point.name}: {error} The finished points are kept.") from None
    return result.to_json() | {"masses": dict(zip(point.model.masses, point.masses, strict=True))}


def _verdict(row: Row) -> str:
    if row["observed_pb"] is None:
        return "no event passes"
    return f"limit {row['observed_pb']:.3g} pb, {'excluded' if row['excluded'] else 'allowed'}"
