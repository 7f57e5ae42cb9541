"""Limits over many points. Each finished point is kept, so the same call resumes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from testbeam.errors import UserError
from testbeam.files import read_text, write_json
from testbeam.models.lookup import find_model
from testbeam.models.model import Point
from testbeam.recast.all_searches import Survey, searches_named
from testbeam.recast.executors import Workers, open_workers
from testbeam.recast.goal import NothingPasses
from testbeam.recast.limit_result import FORMAT_VERSION
from testbeam.recast.options import Options
from testbeam.recast.prepared import PreparedSearch
from testbeam.recast.result import point_normalisation
from testbeam.recast.scan_points import LeftOut, ScanPoint, folder_points, model_points, template_points
from testbeam.recast.signals import Signal
from testbeam.recast.tables import Tabular

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_EVENTS = 100_000
_PACKAGE = Path(__file__).parents[1]
_PHYSICS = ("events", "models", "generation", "detectors", "programs", "selection", "recast")
_SETTINGS = ("events", "precision", "region", "engine", "weighted", "seed", "order")
_COLUMNS = ("analysis", "region", "observed_pb", "expected_pb", "theory_pb", "r", "mc_uncertainty", "verdict")

Row = dict[str, Any]


class Scan(list[Row], Tabular):
    """`limit`'s JSON for each point, with its `masses`."""

    def rows(self) -> list[Row]:
        return [
            {"point": row["point"], **row["masses"], **{key: row[key] for key in _COLUMNS}} for row in self
        ]

    def caption(self) -> list[str]:
        return [f"{sum(row['excluded'] for row in self)} of {len(self)} points are excluded"]

    def plot(self, path: Path | str | None = None) -> "Figure":
        """The exclusion plot. With a `path`, it is also saved there."""
        from testbeam.recast.exclusion_plot import exclusion_figure

        return exclusion_figure(self, path)


def scan(
    analysis: str | Path,
    model: str | Path,
    grid: Sequence[str],
    out: str | Path,
    options: Options | None = None,
    *,
    likelihood: Path | str | None = None,
    axes: Sequence[int] = (),
    pairs: Sequence[tuple[int, int]] = (),
    invisible: Sequence[int] = (),
    **keywords: Any,
) -> Scan:
    """Set a limit at each point of a grid, or for each spectrum in a folder.

    Args:
        analysis: One search, "all", or several ids as "A,B".
        model: A model's name or TOML file, an SLHA template, or a folder of SLHA files.
        grid: One axis for each mass, such as ["800:1200:100", "0,200,400"]. For a folder, none.
        out: The folder for scan.json and the finished points.
        options: As for `limit`, for each point.
        likelihood: As for `limit`.
        axes: For a folder, the PDG codes of the one or two masses that place its points.
        pairs: For spectra, as for `recast_file`.
        invisible: For spectra, as for `recast_file`.

    Returns:
        A list of `limit`'s JSON with `masses`. Points that cannot be simulated are left out, and are listed
        in `out`/left_out.json.

    Examples:
        >>> rows = scan("CMS-SUS-16-046", "TChiWg", ["500,1200"], "scan", events=200)
        >>> [row["excluded"] for row in rows]
        [True, False]
    """
    chosen = Options.of(options, **keywords)
    say = chosen.progress or (lambda _: None)
    are_several, among = searches_named(analysis)
    if are_several and likelihood:
        raise UserError("A likelihood goes with one search, not with several.")
    tester = Survey.load(among, chosen) if are_several else PreparedSearch.load(analysis, chosen, likelihood)
    searches = tester.searches if isinstance(tester, Survey) else [tester]
    chosen.goal(searches[0].analysis)
    points, left_out = _points(tester, model, grid, axes, chosen)
    file_options = {name: value for name, value in {"pairs": pairs, "invisible": invisible}.items() if value}
    if file_options and points and isinstance(points[0].content, Point):
        raise UserError("--pair and --invisible go with spectra, not with a model.")
    settings = Options(
        **{name: getattr(chosen, name) for name in _SETTINGS}, max_events=chosen.max_events or MAX_EVENTS
    )
    source = [Path(analysis)] if Path(analysis).is_file() else []
    first = points[0].content if points else None
    identity = (settings, file_options, are_several, isinstance(first, Point) and first.model)
    folder = Path(out) / "points" / _fingerprint(searches, source, identity)

    rows = {point.name: kept for point in points if (kept := _stored(folder / f"{point.key}.json"))}
    waiting = [point for point in points if point.name not in rows]
    say(f"{len(points)} points: {len(rows)} kept from before, {len(waiting)} to do")
    job = partial(_limit_row, tester, replace(settings, jobs=1, cache=chosen.cache), file_options)
    with open_workers(chosen.jobs if waiting else 1, chosen.scheduler if waiting else None) as workers:
        for point, row in _as_finished(workers, job, waiting):
            if isinstance(row, str):
                left_out.append(row)
                continue
            write_json(folder / f"{point.key}.json", row)
            rows[point.name] = row
            say(f"[{len(rows)}/{len(points)}] {point.name}: r = {row['r']:.3g}, {row['verdict']}")
    if not rows:
        raise UserError(f"No point of the scan is possible. {left_out[0]}")
    write_json(Path(out) / "left_out.json", sorted(left_out))
    if left_out:
        say(f"{len(left_out)} points are left out (see left_out.json). For example, {left_out[-1]}")
    ordered = Scan(rows[point.name] | {"masses": point.masses} for point in points if point.name in rows)
    write_json(Path(out) / "scan.json", ordered)
    return ordered


def _points(
    tester: Survey | PreparedSearch,
    model: str | Path,
    grid: Sequence[str],
    axes: Sequence[int],
    options: Options,
) -> tuple[list[ScanPoint], LeftOut]:
    path = Path(model)
    if path.is_dir() and not grid:
        return folder_points(path, axes)
    if axes:
        raise UserError("--axes goes with a folder of spectra, and --grid with a model or a template.")
    if path.suffix != ".toml" and (path.suffix or path.is_file()):
        return template_points(path, grid)
    searches = tester.searches if isinstance(tester, Survey) else [tester]
    own = [folder / "models" for each in searches if (folder := each.analysis.folder)]
    candidates, left_out = model_points(
        find_model(str(model), options.models, *filter(Path.is_dir, own)), grid
    )
    points = []
    for point in candidates:
        assert isinstance(point.content, Point)
        search = (
            tester.for_signal(Signal(point.content), options)[0] if isinstance(tester, Survey) else tester
        )
        try:
            point_normalisation(search.analysis, point.content)
            points.append(point)
        except UserError as error:
            left_out.append(f"{point.name}: {error}")
    return points, left_out


def _fingerprint(searches: Sequence[PreparedSearch], files: Sequence[Path], identity: object) -> str:
    """Points that were made with other settings, cuts, counts or code stay on disk, but are not reused."""
    digest = hashlib.sha256(repr(identity).encode())
    paths = [
        path for part in _PHYSICS for path in (_PACKAGE / part).rglob("*.*") if path.parent.name != "library"
    ]
    for search in searches:
        analysis = search.analysis
        likelihoods = [(each.bins, each.signal_uncertainty, each.digest) for each in search.likelihoods]
        digest.update(
            f"{analysis.apparatus!r} {analysis.xsec_order} {likelihoods} {search.coverage}".encode()
        )
        paths += analysis.folder.glob("*.*") if analysis.folder else ()
    for path in (*files, *sorted(path for path in paths if path.is_file() and path.suffix != ".pyc")):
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


def _as_finished(
    workers: Workers, job: Callable[[ScanPoint], Row | str], points: Sequence[ScanPoint]
) -> Iterator[tuple[ScanPoint, Row | str]]:
    """Whole points go to the workers, since each starts a generator and fits a likelihood of its own."""
    if workers.executor is None:
        yield from zip(points, map(job, points), strict=True)
        return
    futures = {workers.executor.submit(job, point): point for point in points}
    try:
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        for future in futures:
            future.cancel()


def _limit_row(
    tester: Survey | PreparedSearch, options: Options, file_options: Mapping[str, Any], point: ScanPoint
) -> Row | str:
    """The point's result or, for a spectrum that is refused, the reason: it must not stop the others."""
    try:
        with point.signal(file_options) as signal:
            if isinstance(tester, Survey):
                return tester.rank(signal, options).to_json() | {"masses": point.masses}
            try:
                (result,) = signal.limits([tester], options)
            except NothingPasses as nothing:
                # One event is enough for a row that has no limit.
                (result,) = signal.limits(
                    [tester], replace(options, events=1, precision=None, weighted=False)
                )
                result = replace(result, warnings=(str(nothing),))
            return result.to_json() | {"masses": point.masses}
    except UserError as error:
        message = str(error) if str(error).startswith(point.name) else f"{point.name}: {error}"
        if isinstance(point.content, Point):
            raise UserError(f"{message} The finished points are kept.") from None
        return message
