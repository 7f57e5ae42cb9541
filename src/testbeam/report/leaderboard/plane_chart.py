"""A transfer run's hidden points on the mass plane."""

from testbeam.report.leaderboard.charts import Chart, Dot, Style, linear_axis
from testbeam.tasks import Score
from testbeam.tasks.scoring import is_within

_CLOSE, _MISSED = Style("var(--link)"), Style("var(--text)", "m0-5 4.6 8h-9.2z")


def plane_charts(score: Score, tau: float) -> list[Chart]:
    """The first mass runs across, and the last one up."""
    if not score.points:
        return []
    names = list(score.points[0].masses_gev)
    across, up = ([each.masses_gev.get(name, 0) for each in score.points] for name in (names[0], names[-1]))
    chart = Chart(
        "Hidden points, with submission over reference",
        linear_axis(f"{names[0]} mass (GeV)", 1.1 * max(across)),
        linear_axis(f"{names[-1]} mass (GeV)", 1.15 * max(*up, 10)),
        f"A circle is within τ = {tau:g}, and a triangle is not.",
    )
    for each, x, y in zip(score.points, across, up, strict=True):
        style = _CLOSE if is_within(each.relative_l2, tau) else _MISSED
        chart.dots.append(Dot(x, y, style, f"{each.point}: {each.label}", label=each.label))
    return [chart]
