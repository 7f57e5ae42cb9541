"""Several searches' limits on one signal, ranked by their expected sensitivity."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from testbeam.recast.limit_result import FORMAT_VERSION, LimitResult, Verdict
from testbeam.recast.tables import Tabular

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Ranking(Tabular):
    """The verdict is that of the best expected search: to take the best observed would exclude too much."""

    limits: tuple[LimitResult, ...]
    """The most sensitive first."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The searches that could not be tried, each with the reason."""

    @property
    def best(self) -> LimitResult:
        return self.limits[0]

    @property
    def excluded(self) -> bool:
        return self.best.excluded

    @property
    def verdict(self) -> Verdict:
        return self.best.verdict

    @property
    def conclusion(self) -> str:
        """The verdict in words."""
        best, text = self.best, self.best.conclusion
        if best.verdict == "insensitive":
            text = f"None of the {len(self.limits)} searches is sensitive to this signal, so it is untested. "
            nearest = f"The nearest is {best.recast.analysis}, with an expected r of {best.r_expected:.2g}."
            text += nearest if best.observed_pb else "No simulated event reached their regions."
        others = [each.recast.analysis for each in self.limits[1:] if each.excluded]
        if others and not best.excluded:
            text += f" Alone, {', '.join(others)} would exclude it, but the best expected one decides."
        return text

    @property
    def warnings(self) -> tuple[str, ...]:
        """Those of the best search, and what any search had to do without."""
        others = (warning for each in self.limits[1:] for warning in each.warnings)
        named = [each for each in others if each.partition(":")[0] in self._ids]
        left_out = [f"{name} is left out. {reason}" for name, reason in self.left_out.items()]
        return (*self.best.warnings, *named, *left_out)

    @property
    def _ids(self) -> list[str]:
        return [each.recast.analysis for each in self.limits]

    def rows(self) -> list[dict[str, Any]]:
        """One for each search."""
        return [
            {
                "id": each.recast.analysis,
                "region": each.likelihood or None,
                "observed_pb": each.observed_pb,
                "expected_pb": each.expected_pb,
                "theory_pb": each.theory_pb,
                "r": each.r,
                "r_expected": each.r_expected,
                "cls": each.cls,
                "mc_uncertainty": each.mc_uncertainty,
                "events": each.recast.events,
                "verdict": each.verdict,
                "status": each.status,
                "outside_validation": each.outside_validation,
            }
            for each in self.limits
        ]

    def caption(self) -> Iterator[str]:
        yield f"{self.best.recast.point}: {self.conclusion}"
        yield from self.warnings

    def plot(self, path: Path | str | None = None) -> "Figure":
        """Each search's r. For the bins of the most sensitive, call `best.plot()`."""
        from testbeam.figures import drawn
        from testbeam.recast.bin_plots import draw_ranking

        return drawn(lambda figure: draw_ranking(figure, self.rows(), self.best.recast.point), path)

    def to_json(self) -> dict[str, Any]:
        """The best search's limit, with `best` and `searches`."""
        return self.best.to_json() | {
            "format_version": FORMAT_VERSION,
            "conclusion": self.conclusion,
            "best": self.best.recast.analysis if self.best.observed_pb else None,
            "searches": self.rows(),
            "left_out": dict(self.left_out),
            "warnings": list(self.warnings),
        }
