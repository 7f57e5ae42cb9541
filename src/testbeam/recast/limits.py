"""Upper limits on a signal's total production cross section."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from testbeam.errors import UserError
from testbeam.models.model import Point
from testbeam.recast.counts import SearchCounts, counts_of
from testbeam.recast.goal import Goal, Target
from testbeam.recast.likelihood import monte_carlo_uncertainty, rough_limit, upper_limits
from testbeam.recast.loading import AnalysisLike, load_analysis
from testbeam.recast.options import Options
from testbeam.recast.points import find_point, recast_to_goals
from testbeam.recast.result import RecastResult
from testbeam.recast.tally import Tally
from testbeam.selection import Analysis

FORMAT_VERSION = 1
DEFAULT_PRECISION = 0.05
_NOTABLE_UNCERTAINTY = 0.2

Candidates = Sequence[Sequence[str]]


@dataclass(frozen=True)
class LimitResult:
    """95% CLs limits in pb. They are None if no simulated event reached the regions."""

    observed_pb: float | None
    expected_band_pb: tuple[float, ...] | None
    """At -2, -1, 0, +1 and +2 standard deviations."""
    mc_uncertainty: float | None
    """The limits' relative error from the number of simulated events."""
    regions: tuple[str, ...]
    counts_source: str
    recast: RecastResult
    warnings: tuple[str, ...]

    @property
    def expected_pb(self) -> float | None:
        return None if self.expected_band_pb is None else self.expected_band_pb[2]

    @property
    def theory_pb(self) -> float:
        return self.recast.xsec_pb

    @property
    def excluded(self) -> bool:
        return self.observed_pb is not None and self.observed_pb < self.theory_pb

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "analysis": self.recast.analysis,
            "point": self.recast.point,
            "observed_pb": self.observed_pb,
            "expected_pb": self.expected_pb,
            "expected_band_pb": self.expected_band_pb and list(self.expected_band_pb),
            "theory_pb": self.theory_pb,
            "excluded": self.excluded,
            "mc_uncertainty": self.mc_uncertainty,
            "regions": list(self.regions),
            "counts_source": self.counts_source,
            "warnings": list(self.warnings),
            "recast": self.recast.to_json(),
        }


@dataclass(frozen=True)
class _LimitGoal(Goal):
    """Only the bins that drive the limit need to be precise."""

    search: SearchCounts
    candidates: Candidates

    def achieved(self, tally: Tally) -> float:
        options = []
        for regions in filter(tally.passing, self.candidates):
            signal, errors = tally.efficiency(np.hstack([tally.regions[name].bins for name in regions]))
            counts = self.search.select(regions)
            options.append((rough_limit(counts, signal), monte_carlo_uncertainty(counts, signal, errors)))
        return min(options)[1] if options else math.inf


def limit(
    analysis: AnalysisLike, point: Point | str, options: Options | None = None, **keywords: Any
) -> LimitResult:
    """Recast a point such as "T2tt_1000_50" and set limits from the regions that its paper combines.

    The options are those of `recast`, but `precision` is that of the limit (by default 0.05), and `region`
    sets the limit from that region alone.
    """
    chosen = Options.of(options, **keywords)
    search = load_analysis(analysis, chosen)
    model_point, published = find_point(point, [search], chosen), counts_of(search)
    candidates = _candidates(search, published, chosen.region, model_point)
    if chosen.events is None and chosen.precision is None:
        chosen = replace(chosen, precision=DEFAULT_PRECISION)
    plain = chosen.goal(search)
    regions = tuple(name for names in candidates for name in names)
    goal = _LimitGoal(regions, plain.events, plain.precision, published, candidates)
    (result,) = recast_to_goals([Target(search, goal)], model_point, chosen)
    cautions = published.cautions(model_point.model.name, model_point.masses)
    result = replace(result, warnings=result.warnings + cautions)
    return _best_limit(published, candidates, result)


def limit_from_yields(analysis: AnalysisLike, result: RecastResult, region: str | None = None) -> LimitResult:
    """Limits from a finished recast. Of sets of regions that overlap, the most sensitive is used."""
    search = load_analysis(analysis)
    if result.analysis != search.id:
        raise UserError(f"These yields are those of {result.analysis}, not of {search.id}.")
    published = counts_of(search)
    return _best_limit(published, _candidates(search, published, region, None), result)


def _candidates(
    analysis: Analysis, published: SearchCounts, region: str | None, point: Point | None
) -> Candidates:
    if region is not None:
        name = analysis.region(region).name
        if not published.edges(name):
            raise UserError(f"{analysis.id}: region {name} has no observed and background counts.")
        return [[name]]
    return published.candidates(point.model.name, point.masses) if point else published.candidates(None, ())


def _best_limit(published: SearchCounts, candidates: Candidates, result: RecastResult) -> LimitResult:
    """Chosen by the expected limit: choosing by the observed one would exclude too much."""
    limits = [_limit_in(published, tuple(regions), result) for regions in candidates]
    return min(limits, key=lambda each: each.expected_pb or math.inf)


def _limit_in(published: SearchCounts, regions: tuple[str, ...], result: RecastResult) -> LimitResult:
    # Negative weights can leave a bin below zero, which no signal does.
    signal = np.concatenate([result.regions[name].yields for name in regions]).clip(min=0)
    if not signal.any():
        return LimitResult(None, None, None, regions, published.source, result, result.warnings)
    counts = published.select(regions)
    strengths = upper_limits(counts, signal * (1 - published.signal_contamination))
    errors = np.concatenate([result.regions[name].errors for name in regions])
    uncertainty = monte_carlo_uncertainty(counts, signal, errors)
    warnings = result.warnings
    if uncertainty > _NOTABLE_UNCERTAINTY:
        warnings += (f"Few events passed, so the limits are uncertain by {uncertainty:.0%}. Simulate more.",)
    band = tuple(strength * result.xsec_pb for strength in strengths.expected_band)
    observed = strengths.observed * result.xsec_pb
    return LimitResult(observed, band, uncertainty, regions, published.source, result, warnings)
