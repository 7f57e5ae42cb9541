"""The charts under a ranking. Each says what it leaves out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from testbeam.report.leaderboard.charts import Axis, Chart, Dot, Line, Style, linear_axis, log_axis
from testbeam.report.leaderboard.entries import Entry
from testbeam.report.leaderboard.ranking import Board

_MOST_CURVES = 8
_GUIDE = Style("var(--faint)", dashes="4 4")
_ACCEPTED = Axis("accepted", 0, 1, [(step / 5, f"{step / 5:.0%}") for step in range(6)])


@dataclass(frozen=True)
class _Quantity:
    label: str
    of: Callable[[Entry], float | None]
    lacking: str
    floor: float = 1e-3
    ceiling: float = 1e100


_NO_DISTANCE = "invalid, failed or fabricated"
_COST = _Quantity("US dollars", lambda entry: entry.cost_usd or None, "free or of unknown cost", 1e-4)
_TOKENS = _Quantity("tokens", lambda entry: entry.tokens or None, "without a count of tokens", 1)
_TIME = _Quantity("wall time (s)", lambda entry: entry.wall_s, "without a time", 0.1)
_NORM = _Quantity("norm_error", lambda entry: entry.score.norm_error, "invalid", ceiling=1e3)
_SHAPE = _Quantity(
    "shape_l2",
    lambda entry: None if entry.distance is None else entry.score.shape_l2,
    "invalid, empty, failed or fabricated",
    ceiling=1e3,
)


def board_charts(board: Board, styles: Mapping[str, Style], tau: float) -> list[Chart]:
    """`styles` is by the rows' labels. A chart with nothing to show has only its note."""
    distance = _Quantity(
        board.measured[0].row.metric, lambda entry: entry.distance, _NO_DISTANCE, ceiling=1e3
    )
    pairs = {"Distance against cost": (_COST, distance), "Distance against tokens": (_TOKENS, distance)}
    pairs["Distance against time"] = (_TIME, distance)
    if board.mode == "shape_norm":
        pairs["Shape against normalisation"] = (_NORM, _SHAPE)
    scatters = [_scatter(board, styles, title, x, y) for title, (x, y) in pairs.items()]
    return [_accepted_for_cost(board, styles), _accuracy_curves(board, styles, tau), *scatters]


def _accepted_for_cost(board: Board, styles: Mapping[str, Style]) -> Chart:
    dots = [
        Dot(
            row.mean_cost_usd,
            row.task_accuracy or 0,
            styles[row.label],
            f"{row.label}: ${row.mean_cost_usd:.3g}, {row.task_accuracy:.0%}",
            standing.page,
            (row.task_accuracy_low or 0, row.task_accuracy_high or 0),
        )
        for standing in board.measured
        if (row := standing.row).rank and row.mean_cost_usd
    ]
    rows = [standing.row for standing in board.measured]
    reasons = {
        "without a rank": sum(not row.rank for row in rows),
        "free or of unknown cost": sum(bool(row.rank) and not row.mean_cost_usd for row in rows),
    }
    x = log_axis("US dollars a run", [dot.x for dot in dots] or [1], 1e-4)
    return Chart("Accepted against cost", x, _ACCEPTED, _left_out(reasons, len(rows), "rows"), dots)


def _accuracy_curves(board: Board, styles: Mapping[str, Style], tau: float) -> Chart:
    rows = [standing.row for standing in board.measured]
    ranked = [row for row in rows if row.rank]
    reasons = {"without a rank": len(rows) - len(ranked)}
    reasons[f"not among the first {_MOST_CURVES}"] = len(ranked[_MOST_CURVES:])
    note = _left_out(reasons, len(rows), "rows")
    chart = Chart("Accepted runs against the tolerance", linear_axis("τ", 1), _ACCEPTED, note)
    if tau <= 1:
        chart.lines.append(Line([(tau, 0), (tau, 1)], _GUIDE, f"τ = {tau}"))
    chart.lines += [Line(row.accuracy_curve, styles[row.label], row.label) for row in ranked[:_MOST_CURVES]]
    return chart


def _scatter(board: Board, styles: Mapping[str, Style], title: str, x: _Quantity, y: _Quantity) -> Chart:
    dots, reasons = [], {y.lacking: 0, x.lacking: 0}
    for standing in board.measured:
        label = standing.row.label
        for entry in standing.entries:
            across, up = x.of(entry), y.of(entry)
            if across is None or up is None:
                reasons[y.lacking if up is None else x.lacking] += 1
            else:
                dots.append(Dot(across, up, styles[label], f"{label}, {entry.task}", entry.page))
    x_axis = log_axis(x.label, [dot.x for dot in dots] or [1], x.floor, x.ceiling)
    y_axis = log_axis(y.label, [dot.y for dot in dots] or [1], y.floor, y.ceiling)
    return Chart(title, x_axis, y_axis, _left_out(reasons, len(dots) + sum(reasons.values()), "runs"), dots)


def _left_out(reasons: Mapping[str, int], total: int, things: str) -> str:
    counts = "; ".join(f"{count} {reason}" for reason, count in reasons.items() if count)
    return f"Not shown: {sum(reasons.values())} of {total} {things} ({counts})." if counts else ""
