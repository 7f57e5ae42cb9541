"""A search with all that a limit needs, read once, so that it can be sent to workers without its folder."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from testbeam.errors import UserError
from testbeam.models.model import Point
from testbeam.recast.combinations import NOTABLE_ERROR, Fitted, Likelihood, most_sensitive, noise_factor
from testbeam.recast.coverage import Coverage
from testbeam.recast.goal import Goal, Target
from testbeam.recast.likelihood import Floats, variances
from testbeam.recast.likelihood_sources import likelihoods_of
from testbeam.recast.limit_result import BinCounts, Doubt, LimitResult
from testbeam.recast.loading import AnalysisLike, load_analysis
from testbeam.recast.options import Options
from testbeam.recast.result import RecastResult
from testbeam.recast.tally import Tally
from testbeam.selection import Analysis, Region

DEFAULT_PRECISION = 0.05
# CLs is never below exp(-signal), whatever the asymptotic formulae say.
FEWEST_EXCLUDED_EVENTS = -math.log(0.05)


@dataclass(frozen=True)
class LimitGoal(Goal):
    """Only the bins that drive the limit need to be precise."""

    likelihoods: Sequence[Likelihood]

    def fitted(self, tally: Tally) -> Fitted | None:
        return most_sensitive(self.likelihoods, lambda name: tally.efficiency(tally.regions[name].bins))

    def importance(self, region: Region) -> Floats:
        """A signal event counts for less over a large background."""
        weights = np.zeros(region.size)
        for each in self.likelihoods:
            for (name, index), variance in zip(each.bins, variances(each.table), strict=True):
                if name == region.name:
                    weights[index] = 1 / variance
        return weights

    def achieved(self, tally: Tally) -> float:
        fit = self.fitted(tally)
        return max(fit.observed_error, fit.expected_error) if fit else math.inf


@dataclass(frozen=True)
class PreparedSearch:
    analysis: Analysis
    likelihoods: Sequence[Likelihood]
    coverage: Coverage

    @classmethod
    def load(
        cls, analysis: AnalysisLike, options: Options, likelihood: Path | str | None = None
    ) -> "PreparedSearch":
        search = load_analysis(analysis, options)
        likelihoods = likelihoods_of(search, options.region, likelihood)
        return cls(search, likelihoods, Coverage.of(search.folder if options.detector is None else None))

    def choices(self, point: Point | None) -> list[Likelihood]:
        """The paper's choice for a point of one of its models, and for any other signal all likelihoods."""
        special = [each for each in self.likelihoods if point and each.model == point.model.name]
        if not (point and special):
            return list(self.likelihoods)
        gap = point.masses[0] - point.masses[-1]
        meant = [each for each in special if each.mass_splitting[0] <= gap <= each.mass_splitting[1]]
        return meant or [each for each in self.likelihoods if each.model is None] or special

    def target(self, options: Options, point: Point | None) -> Target:
        if options.events is None and options.precision is None:
            options = replace(options, precision=DEFAULT_PRECISION)
        plain, choices = options.goal(self.analysis), self.choices(point)
        regions = tuple(dict.fromkeys(name for each in choices for name in each.regions))
        return Target(self.analysis, LimitGoal(regions, plain.events, plain.precision, choices))

    def limit(self, result: RecastResult, point: Point | None, name: str | None = None) -> LimitResult:
        """The limit from the yields of `point`. Without one, `name` may still tell the validation's model."""
        if result.analysis != self.analysis.id:
            raise UserError(f"These yields are those of {result.analysis}, not of {self.analysis.id}.")
        choices, name = self.choices(point), point.name if point else name
        fit = most_sensitive(choices, lambda each: (result.regions[each].yields, result.regions[each].errors))
        chosen = fit.likelihood if fit else choices[0]
        empty = LimitResult(
            observed_pb=None,
            expected_band_pb=None,
            mc_uncertainty=None,
            regions=chosen.regions,
            counts_source=chosen.source,
            recast=result,
            warnings=result.warnings + chosen.warnings,
            bins=tuple(self._bins(choices, chosen, result)),
            status=self.coverage.status,
            outside_validation=self.coverage.outside(name),
        )
        if fit is None:
            return empty
        limits, error = fit.limits, fit.observed_error
        doubts, warnings = self.coverage.doubts(name, result.masses_gev), empty.warnings
        events = limits.observed * sum(result.regions[each].yields[index] for each, index in chosen.bins)
        if 0 < events < FEWEST_EXCLUDED_EVENTS:
            doubts.append(
                Doubt(FEWEST_EXCLUDED_EVENTS / events, "Fewer than three events cannot be excluded.")
            )
        if error > NOTABLE_ERROR:
            reason = f"Few events passed, so the limit is uncertain by {error:.0%}. Simulate more."
            doubts.append(Doubt(noise_factor(error), reason))
        return replace(
            empty,
            observed_pb=limits.observed * result.xsec_pb,
            expected_band_pb=tuple(strength * result.xsec_pb for strength in limits.expected_band),
            mc_uncertainty=error,
            expected_mc_uncertainty=fit.expected_error,
            cls=limits.cls,
            likelihood=chosen.name,
            doubts=tuple(doubts),
            warnings=warnings + tuple(doubt.reason for doubt in doubts),
        )

    def _bins(
        self, choices: Sequence[Likelihood], chosen: Likelihood, result: RecastResult
    ) -> Iterator[BinCounts]:
        """Each bin that has counts once, in the search's order; where two give it, as the chosen one does."""
        found = {each: (one, index) for one in (*choices, chosen) for index, each in enumerate(one.bins)}
        for region in self.analysis.regions:
            for number, name in enumerate(region.bin_names):
                if (region.name, number) in found:
                    likelihood, index = found[region.name, number]
                    table, signal = likelihood.table, result.regions[region.name]
                    yield BinCounts(
                        region=region.name,
                        bin=name,
                        observed=float(table.observed[index]),
                        background=float(table.background[index]),
                        background_error=math.sqrt(table.covariance[index, index]),
                        signal=signal.yields[number],
                        signal_error=signal.errors[number],
                        used=likelihood is chosen,
                    )
