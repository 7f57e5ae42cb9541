"""Read runs, and write the report's files."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from testbeam.errors import UserError
from testbeam.files import write_json, write_text
from testbeam.report.leaderboard.entries import LeftOut
from testbeam.report.leaderboard.pages import overview_page, row_page, run_page
from testbeam.report.leaderboard.ranking import Board, make_boards
from testbeam.report.leaderboard.reading import read_entries
from testbeam.report.leaderboard.rows import Standing, measured_standings, published_standings
from testbeam.report.leaderboard.tables import rows_csv, run_summaries, tasks_csv, to_csv
from testbeam.tasks import DEFAULT_TAU

FORMAT_VERSION = 1


def read_leaderboard(
    folders: Sequence[Path], tau: float = DEFAULT_TAU, tasks_dir: Path | None = None
) -> dict[str, Any]:
    """Rank stored runs, and write nothing.

    Args:
        folders: Runs, or folders that hold runs.
        tau: The largest distance that is accepted.
        tasks_dir: The tasks of Collider-Bench's runs, if they are not built in.

    Returns:
        The content of `leaderboard.json`.

    Examples:
        >>> runs = read_leaderboard([Path("my-runs")])["runs"]
        >>> "PASSED" in [run["verdict"] for run in runs]
        True
    """
    return _content(*_read(folders, tau, tasks_dir), tau)


def write_leaderboard(
    folders: Sequence[Path], out: Path, tau: float = DEFAULT_TAU, tasks_dir: Path | None = None
) -> dict[str, Any]:
    """Write `index.html`, a page for each row and run, and the CSV and JSON files.

    Args:
        folders: Runs, or folders that hold runs.
        out: The report's folder.
        tau: The largest distance that is accepted.
        tasks_dir: The tasks of Collider-Bench's runs, if they are not built in.

    Returns:
        The content of `leaderboard.json`.

    Examples:
        >>> _ = write_leaderboard([Path("my-runs")], Path("report"))
        >>> Path("report/index.html").is_file()
        True
    """
    out = Path(out)
    boards, left_out = _read(folders, tau, tasks_dir)
    content, current = _content(boards, left_out, tau), set()
    for standing in (standing for board in boards for standing in board.measured):
        current.add(_write(out / standing.page, row_page(standing, tau)))
        current |= {_write(out / entry.page, run_page(entry, standing, tau)) for entry in standing.entries}
    rows = [standing.row for standing in _in_order(boards)]
    _write(out / "leaderboard.csv", rows_csv(rows))
    _write(out / "tasks.csv", tasks_csv(rows))
    _write(out / "runs.csv", to_csv(content["runs"]))
    write_json(out / "leaderboard.json", content)
    _write(out / "index.html", overview_page(boards, left_out, tau))
    # A run that was withdrawn must not be published with the next report.
    for kind in ("pages/run", "rows/row"):
        for stale in set(out.glob(f"{kind}-{'[0-9a-f]' * 16}.html")) - current:
            stale.unlink()
    return content


def _read(folders: Sequence[Path], tau: float, tasks_dir: Path | None) -> tuple[list[Board], list[LeftOut]]:
    entries, left_out = read_entries(folders, tasks_dir)
    if not entries:
        reasons = "".join(f"\n  {item.reason}" for item in left_out[:10])
        raise UserError(f"There is no finished run in {', '.join(map(str, folders))}.{reasons}")
    return make_boards(measured_standings(entries, tau), published_standings()), left_out


def _in_order(boards: Sequence[Board]) -> list[Standing]:
    """The measured rows of each board, best first, and then every published one."""
    shown = {each.row.name: each for board in boards for each in board.standings if each.row.outside}
    published = [shown.get(standing.row.name, standing) for standing in published_standings()]
    return [standing for board in boards for standing in board.measured] + published


def _content(boards: Sequence[Board], left_out: Sequence[LeftOut], tau: float) -> dict[str, Any]:
    standings = _in_order(boards)
    places = {id(standing): place for place, standing in enumerate(standings)}
    return {
        "format_version": FORMAT_VERSION,
        "kind": "leaderboard",
        "tau": tau,
        "rows": [asdict(standing.row) for standing in standings],
        "boards": [
            {
                "suite": board.suite,
                "mode": board.mode,
                "tasks": list(board.tasks),
                "rows": [places[id(standing)] for standing in board.standings],
                "mean_distances": [board.distance_of(standing.row) for standing in board.standings],
            }
            for board in boards
        ],
        "runs": run_summaries(standings, tau),
        "left_out": [item.model_dump() for item in left_out],
    }


def _write(path: Path, text: str) -> Path:
    """JSON and file names can hold lone surrogates, which UTF-8 cannot."""
    write_text(path, text.encode(errors="replace").decode())
    return path
