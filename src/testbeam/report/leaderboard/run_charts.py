"""A run's histogram over its reference, and their ratio, in the bins that are scored."""

import math
from collections.abc import Sequence

from testbeam.metrics.distances import unit_sum
from testbeam.report.leaderboard.charts import Axis, Band, Chart, Dot, Line, Style, linear_axis
from testbeam.report.leaderboard.entries import Entry
from testbeam.report.leaderboard.plane_chart import plane_charts
from testbeam.tasks import DEFAULT_TAU

_SUBMISSION, _REFERENCE = Style("var(--text)"), Style("var(--link)")
_CHARACTERS_ALONG_THE_AXIS = 46
_HIGHEST_RATIO = 5


def run_charts(entry: Entry, tau: float = DEFAULT_TAU) -> list[Chart]:
    if entry.mode == "transfer":
        return plane_charts(entry.score, tau)
    scored = [
        n for n, answer in enumerate(entry.reference.values[: len(entry.score.values)]) if answer is not None
    ]
    if not scored:
        return []
    names = [(entry.labels or entry.bins)[n] for n in scored]
    ours = _drawn(entry, scored, entry.score.values, entry.score.errors)
    theirs = _drawn(entry, scored, entry.reference.values, entry.reference.errors)
    bins = Axis(entry.quantity or "bin", 0, len(names), _ticks(names))
    label = "share of the total" if entry.mode == "shape" else entry.units or "Events"
    highest = max(value + min(error, value) for value, error in [*ours, *theirs])
    lacking = [
        name for name, own in (("submission", ours), ("reference", theirs)) if not any(e for _, e in own)
    ]
    note = "".join(f"The {name} gives no errors. " for name in lacking)
    top = Chart("Submission (dots) and reference (line)", bins, linear_axis(label, 1.05 * highest), note)
    top.lines.append(Line([(n + side, y) for n, (y, _) in enumerate(theirs) for side in (0, 1)], _REFERENCE))
    ratio = Chart("Submission over reference", bins, linear_axis("ratio", 2))
    ratio.lines.append(Line([(0, 1), (len(names), 1)], _REFERENCE))
    for place, (name, (value, error), (answer, band)) in enumerate(zip(names, ours, theirs, strict=True)):
        for chart, unit in (top, 1.0), (ratio, answer):
            if unit:
                span = ((value - error) / unit, (value + error) / unit) if error else None
                title = f"{name}: {value / unit:.4g}"
                chart.dots.append(Dot(place + 0.5, value / unit, _SUBMISSION, title, span=span))
            if unit and band:
                chart.bands.append(Band(place, place + 1, (answer - band) / unit, (answer + band) / unit))
    ratio.y = linear_axis("ratio", min(max([2, *(1.1 * dot.y for dot in ratio.dots)]), _HIGHEST_RATIO))
    if empty := len(names) - len(ratio.dots):
        ratio.note = f"Not shown: {empty} of {len(names)} bins (the reference is zero). "
    if any(dot.y > ratio.y.high for dot in ratio.dots):
        ratio.note += f"A ratio above {ratio.y.high:g} is drawn at the top."
    return [top, ratio]


def _drawn(
    entry: Entry, scored: Sequence[int], values: Sequence[float | None], errors: Sequence[float | None] | None
) -> list[tuple[float, float]]:
    """Each scored bin's height and error."""
    heights = [min(values[n] or 0.0, 1e100) for n in scored]
    sizes = [min(errors[n] or 0.0, 1e100) if errors and n < len(errors) else 0.0 for n in scored]
    if entry.mode == "shape" and any(heights):
        total = math.fsum(heights)
        heights, sizes = unit_sum(heights), [min(size / total, 1e100) for size in sizes]
    return list(zip(heights, sizes, strict=True))


def _ticks(names: Sequence[str]) -> list[tuple[float, str]]:
    """As many names as fit, counted from the last, since that one may be open."""
    names = [name if len(name) <= 20 else f"{name[:19]}…" for name in names]
    every = math.ceil(len(names) * (max(map(len, names)) + 1) / _CHARACTERS_ALONG_THE_AXIS)
    return [(place + 0.5, name) for place, name in enumerate(names)][::-every][::-1]
