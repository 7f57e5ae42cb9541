"""One search's limits on a signal, and the verdict that follows."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from testbeam.recast.result import RecastResult
from testbeam.recast.tables import Tabular

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1

Verdict = Literal["excluded", "inconclusive", "allowed", "insensitive"]


@dataclass(frozen=True)
class BinCounts:
    region: str
    bin: str
    observed: float
    background: float
    background_error: float
    signal: float
    """At the theory's cross section."""
    signal_error: float
    used: bool
    """Whether the limit comes from this bin."""


@dataclass(frozen=True)
class Doubt:
    """A reason why the true limit may be weaker than ours."""

    factor: float
    reason: str


@dataclass(frozen=True)
class LimitResult(Tabular):
    """95% CLs limits in pb. They are None if no simulated event reached the regions."""

    observed_pb: float | None
    expected_band_pb: tuple[float, ...] | None
    """At -2, -1, 0, +1 and +2 standard deviations."""
    mc_uncertainty: float | None
    """The observed limit's relative error from the number of simulated events."""
    regions: tuple[str, ...]
    counts_source: str
    recast: RecastResult
    warnings: tuple[str, ...]
    expected_mc_uncertainty: float | None = None
    cls: float | None = None
    """At the theory's cross section. Where r is above 10, an upper bound."""
    likelihood: str = ""
    """The name of the region, or of the combination, that sets the limit."""
    bins: tuple[BinCounts, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    status: str | None = None
    """The search's validation status."""
    outside_validation: str | None = None
    """Why the validation does not cover this signal, or None if it does."""

    @property
    def expected_pb(self) -> float | None:
        return None if self.expected_band_pb is None else self.expected_band_pb[2]

    @property
    def theory_pb(self) -> float:
        return self.recast.xsec_pb

    @property
    def r(self) -> float:
        """The theory's cross section over the observed limit; 0 without a limit."""
        return self.theory_pb / self.observed_pb if self.observed_pb else 0.0

    @property
    def r_expected(self) -> float:
        return self.theory_pb / self.expected_pb if self.expected_pb else 0.0

    @property
    def r_needed(self) -> float:
        """The r above which the signal is excluded: 1, unless there are `doubts`."""
        return math.prod((doubt.factor for doubt in self.doubts), start=1.0)

    @property
    def excluded(self) -> bool:
        return self.r > self.r_needed

    @property
    def verdict(self) -> Verdict:
        """Insensitive means that not even a deficit of two standard deviations would exclude the signal."""
        if self.r > 1:
            return "excluded" if self.excluded else "inconclusive"
        return (
            "allowed"
            if self.expected_band_pb and self.expected_band_pb[0] < self.theory_pb
            else "insensitive"
        )

    @property
    def conclusion(self) -> str:
        """The verdict in a sentence."""
        search = self.recast.analysis
        if self.observed_pb is None:
            return f"{search} sets no limit: none of {self.recast.events:,} events reached its regions."
        numbers = f"r = theory / limit = {self.r:.3g} (expected {self.r_expected:.3g})"
        reasons = " ".join(doubt.reason for doubt in self.doubts)
        return {
            "excluded": f"Excluded by {search} ({self.likelihood}): {numbers}.",
            "inconclusive": f"Inconclusive in {search}: {numbers}, below {self.r_needed:.3g}. {reasons}",
            "allowed": f"Not excluded by {search} ({self.likelihood}), which is sensitive to it: {numbers}.",
            "insensitive": f"{search} is not sensitive to this signal, and cannot test it: {numbers}.",
        }[self.verdict]

    def rows(self) -> list[dict[str, Any]]:
        """The counts of each bin."""
        return [asdict(each) for each in self.bins]

    def caption(self) -> Iterator[str]:
        yield f"{self.recast.point}: {self.conclusion}"
        if self.observed_pb is not None:
            yield f"Limits: {self.observed_pb:.3g} pb observed, {self.expected_pb:.3g} pb expected."
        yield from self.warnings

    def plot(self, path: Path | str | None = None) -> "Figure":
        """Signal over background and data, bin by bin. With a `path`, it is also saved there."""
        from testbeam.figures import drawn
        from testbeam.recast.bin_plots import draw_counts, size_for

        title = f"{self.recast.point} in {self.recast.analysis}: r = {self.r:.2g}"
        return drawn(lambda figure: draw_counts(figure, self.rows(), title), path, size_for(len(self.bins)))

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "analysis": self.recast.analysis,
            "point": self.recast.point,
            "observed_pb": self.observed_pb,
            "expected_pb": self.expected_pb,
            "expected_band_pb": self.expected_band_pb and list(self.expected_band_pb),
            "theory_pb": self.theory_pb,
            "r": self.r,
            "r_expected": self.r_expected,
            "r_needed": self.r_needed,
            "cls": self.cls,
            "excluded": self.excluded,
            "verdict": self.verdict,
            "conclusion": self.conclusion,
            "doubts": [asdict(doubt) for doubt in self.doubts],
            "mc_uncertainty": self.mc_uncertainty,
            "expected_mc_uncertainty": self.expected_mc_uncertainty,
            "region": self.likelihood,
            "regions": list(self.regions),
            "counts_source": self.counts_source,
            "status": self.status,
            "outside_validation": self.outside_validation,
            "bins": self.rows(),
            "warnings": list(self.warnings),
            "recast": self.recast.to_json(),
        }
