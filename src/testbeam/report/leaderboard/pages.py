"""The report's HTML: the overview, and a page for each row and run. No page loads anything."""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from testbeam import __version__
from testbeam.agents.transcript import read_transcript
from testbeam.bench.record import WORKSPACE
from testbeam.errors import UserError
from testbeam.files import read_text
from testbeam.formats.workspace_files import read_workspace_text
from testbeam.report.leaderboard import charts
from testbeam.report.leaderboard.board_charts import board_charts
from testbeam.report.leaderboard.entries import Entry, LeftOut
from testbeam.report.leaderboard.markdown import render_markdown
from testbeam.report.leaderboard.naming import BASELINE_AGENT
from testbeam.report.leaderboard.pooling import OTHER_TASKS, grouped
from testbeam.report.leaderboard.ranking import Board
from testbeam.report.leaderboard.rows import Standing
from testbeam.report.leaderboard.run_charts import run_charts
from testbeam.report.manuscript.scrub import scrub
from testbeam.tasks.catalogue import suites
from testbeam.tasks.scoring import is_within

MAX_STEP_CHARACTERS = 20_000
_SCRIPT = Path(__file__).parent / "templates" / "tables.js"
_MODE_TITLES = {"shape_norm": "", "shape": "shape only", "yield": "total yield only"}


def overview_page(boards: Sequence[Board], left_out: Sequence[LeftOut], tau: float) -> str:
    labels = dict.fromkeys(standing.row.label for board in boards for standing in board.measured)
    styles = {label: charts.style_of(index) for index, label in enumerate(labels)}
    sections = [
        {
            "board": board,
            "suite_size": len(suites().get(board.suite, ())),
            "tasks": sorted({task for standing in board.measured for task in standing.row.by_task}),
            "runs": [grouped(standing.entries, lambda entry: entry.task) for standing in board.standings],
            "charts": board_charts(board, styles, tau),
        }
        for board in boards
    ]
    script = read_text(_SCRIPT)
    return _render(
        "overview.html",
        sections=sections,
        styles=styles,
        has_baseline=any(each.row.agent == BASELINE_AGENT for board in boards for each in board.measured),
        left_out=[scrub(item.reason) for item in left_out],
        tau=tau,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def row_page(standing: Standing, tau: float) -> str:
    runs = grouped(standing.entries, lambda entry: entry.task)
    return _render("row.html", row=standing.row, runs=dict(sorted(runs.items())), tau=tau)


def run_page(entry: Entry, standing: Standing, tau: float) -> str:
    """A report or transcript that cannot be read is replaced by the reason."""
    report = report_problem = transcript_problem = None
    steps = []
    try:
        report = render_markdown(read_workspace_text(entry.folder, f"{WORKSPACE}/report.md"))
    except UserError as error:
        report_problem = str(error)
    try:
        steps = read_transcript(entry.folder)
    except UserError as error:
        transcript_problem = str(error)
    page = _render(
        "run.html",
        entry=entry,
        standing=standing,
        setup=scrub({key: value for key, value in entry.identity.setup.items() if key != "programs"}),
        tau=tau,
        charts=run_charts(entry, tau),
        report=report,
        report_problem=report_problem,
        steps=steps,
        transcript_problem=transcript_problem,
    )
    return _without_paths(page, [*entry.local_paths, str(entry.folder.absolute())])


def _without_paths(page: str, paths: Iterable[str]) -> str:
    """A transcript may quote folders of the host, such as a mount or the toolchain's."""
    shown = {path: f".../{Path(path).name}" for path in paths if len(Path(path).parts) > 2}
    shown |= {f"{Path.home()}/": "~/"} if Path.home().name else {}
    for path in sorted(shown, key=len, reverse=True):
        if (text := str(escape(path))) in page:
            replacement = str(escape(shown[path])).replace("\\", r"\\")
            page = re.sub(rf"(?<![\w.<-]){re.escape(text)}", replacement, page)
    return page


def _render(name: str, **context: Any) -> str:
    return _environment().get_template(name).render(context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = [_number, _brief, _percent, _duration, _clipped, _signed, _count, _breakable, _anchor]
    environment.filters.update({each.__name__[1:]: each for each in filters})
    environment.globals.update(version=__version__, geometry=charts, is_within=is_within, title_of=_title_of)
    return environment


def _title_of(suite: str, mode: str) -> str:
    name = "Tasks outside the suites" if suite == OTHER_TASKS else f"Suite {suite}"
    return ", ".join(filter(None, [name, _MODE_TITLES.get(mode, "" if mode == suite else mode)]))


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e10 else f"{value:.3g}"


def _brief(value: float | None) -> str:
    return f"{_number(value / 1e6)} M" if value and value >= 1e6 else _number(value)


def _signed(value: float, scale: float = 1) -> str:
    size = abs(value * scale)
    text = f"{size:.0f}" if scale > 1 else f"{size:.3f}" if size < 1 else _number(size)
    return f"{'' if not text.strip('0.') else '−' if value < 0 else '+'}{text}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    return f"{_number(seconds)} s" if seconds < 120 else f"{_number(seconds / 60)} min"


def _breakable(name: str) -> Markup:
    """A long id may wrap after its underscores."""
    return Markup("_<wbr>").join(name.split("_"))


def _anchor(name: str) -> str:
    return f"at-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def _clipped(text: str) -> str:
    hidden, half = len(text) - MAX_STEP_CHARACTERS, MAX_STEP_CHARACTERS // 2
    if hidden <= 0:
        return text
    return f"{text[:half]}\n[{hidden:,} more characters are in transcript.jsonl]\n{text[-half:]}"
