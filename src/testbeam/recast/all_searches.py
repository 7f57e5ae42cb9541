"""Limits from all searches at once, with the events spent on those that may decide the verdict."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from testbeam.catalogue import list_searches
from testbeam.errors import UserError
from testbeam.models.model import Point
from testbeam.recast.counts import NoCounts
from testbeam.recast.limit_result import LimitResult
from testbeam.recast.loading import AnalysisLike, load_analysis
from testbeam.recast.options import Options
from testbeam.recast.points import find_point
from testbeam.recast.prepared import DEFAULT_PRECISION, FEWEST_EXCLUDED_EVENTS, PreparedSearch
from testbeam.recast.ranking import Ranking
from testbeam.recast.result import point_normalisation
from testbeam.recast.signals import Signal

_FIRST_LOOK = 250
# Events, and whether they are chosen for the search: that costs more, and finds the rare ones.
_CLOSER_LOOKS = ((1000, False), (500, True))
_MAX_EVENTS = 100_000
_KNOWN = 0.3  # a limit with this Monte Carlo error needs no closer look
_RIVALS_PRECISION, _RIVALS_EVENTS = 0.15, 1500
_HOPELESS_R = 0.2
_SQUARK_STATES = 8  # left and right, of four flavours
_FB_PER_PB = 1000


def limit_all(
    point: Point | str | None = None,
    options: Options | None = None,
    *,
    among: Sequence[AnalysisLike] | None = None,
    **keywords: Any,
) -> Ranking:
    """Is this signal excluded by any search?

    Args:
        point: A model with its masses in GeV, such as "T1_1500_100". Or leave it out, and give the keywords
            of `recast_file`, such as `slha`.
        options: As for `limit`. `precision` is that of the best search; with `events`, all get so many.
        among: The searches to try. By default all of ours and yours.

    Returns:
        Each search's limits, the most sensitive first, and the verdict.

    Examples:
        >>> found = limit_all("TChiWg_500", among=["CMS-SUS-16-034", "CMS-SUS-16-046"], events=200)
        >>> found.excluded, found.best.recast.analysis
        (True, 'CMS-SUS-16-046')
    """
    names = {each.name for each in fields(Options)}
    chosen = Options.of(options, **{name: value for name, value in keywords.items() if name in names})
    survey = Survey.load(among, chosen)
    analyses = [search.analysis for search in survey.searches]
    files = {name: value for name, value in keywords.items() if name not in names}
    return survey.rank(Signal(None if point is None else find_point(point, analyses, chosen), files), chosen)


def searches_named(name: object) -> tuple[bool, list[str] | None]:
    """Whether a command's argument names several searches, as `all` or `A,B` do; and which, if not all."""
    if not isinstance(name, str) or name.endswith(".py") or "/" in name:
        return False, None
    parts = [part.strip() for part in name.split(",") if part.strip()]
    return (True, parts) if len(parts) > 1 else (name.casefold() == "all", None)


@dataclass(frozen=True)
class Survey:
    searches: Sequence[PreparedSearch]
    left_out: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, among: Sequence[AnalysisLike] | None, options: Options) -> "Survey":
        if options.region is not None or options.engine != "fast":
            raise UserError("A region, or another engine, goes with one search, not with several.")
        named = [search.folder for search in list_searches(options.searches)] if among is None else among
        analyses = list({each.id: each for each in (load_analysis(name, options) for name in named)}.values())
        energies = Counter(analysis.energy_tev for analysis in analyses)
        searches, left_out = [], {}
        for analysis in analyses:
            if analysis.energy_tev != energies.most_common(1)[0][0]:
                left_out[analysis.id] = f"It needs events at {analysis.energy_tev:g} TeV, so run it alone."
                continue
            try:
                searches.append(PreparedSearch.load(analysis, options))
            except NoCounts as error:
                left_out[analysis.id] = str(error)
        if not searches:
            raise UserError(" ".join(["No search can set a limit.", *left_out.values()]))
        return cls(searches, left_out)

    def for_signal(self, signal: Signal, options: Options) -> list[PreparedSearch]:
        """The papers assume different cross sections, and a ranking needs one: the best that is tabulated."""
        order = options.order
        if order is None and signal.point is not None:
            try:
                point_normalisation(replace(self.searches[0].analysis, xsec_order="nnlo_nnll"), signal.point)
                order = "nnlo_nnll"
            except UserError:
                pass
        return [
            replace(search, analysis=replace(search.analysis, xsec_order=order, squark_states=_SQUARK_STATES))
            for search in self.searches
        ]

    def rank(self, signal: Signal, options: Options) -> Ranking:
        searches = self.for_signal(signal, options)
        if options.events is not None or not signal.is_simulated:
            limits = signal.limits(searches, options)
        else:
            limits = _Race(signal, searches, options).run()
        return Ranking(tuple(sorted(limits, key=lambda each: -each.r_expected)), self.left_out)


class _Race:
    """All searches see the first events. Further ones go to those that could still be the most sensitive."""

    def __init__(self, signal: Signal, searches: Sequence[PreparedSearch], options: Options) -> None:
        self._signal, self._options = signal, replace(options, max_events=options.max_events or _MAX_EVENTS)
        self._searches = {search.analysis.id: search for search in searches}
        self._limits: dict[str, LimitResult] = {}

    def run(self) -> list[LimitResult]:
        self._options.goal(next(iter(self._searches.values())).analysis)  # refuses a faulty precision at once
        self._look(list(self._searches), _FIRST_LOOK, weighted=False)
        for events, weighted in _CLOSER_LOOKS if self._options.weighted else _CLOSER_LOOKS[:1]:
            contenders = self._contenders(_with_unseen_events)
            unknown = [name for name in contenders if _error(self._limits[name]) > _KNOWN]
            if unknown and not (len(contenders) == 1 and self._limits[unknown[0]].observed_pb):
                self._look(unknown, events, weighted)
        rivals = self._contenders(_with_luck)
        if len(rivals) > 1 and (
            rough := [name for name in rivals if _error(self._limits[name]) > _RIVALS_PRECISION]
        ):
            self._look(rough, _RIVALS_EVENTS, self._options.weighted)
        # The leader goes on alone, so that the events are chosen for it. If it falls behind, the next does.
        precision, finished = self._options.precision or DEFAULT_PRECISION, set()
        while rivals := self._contenders(_with_luck):
            leader = max(rivals, key=lambda name: self._limits[name].r_expected)
            if leader in finished or _error(self._limits[leader]) <= precision:
                break
            self._simulate([leader], self._options)
            finished.add(leader)
        return list(self._limits.values())

    def _look(self, names: Sequence[str], events: int, weighted: bool) -> None:
        events = min(events, self._options.max_events or events)
        self._simulate(names, replace(self._options, events=events, precision=None, weighted=weighted))

    def _simulate(self, names: Sequence[str], options: Options) -> None:
        if options.progress:
            options.progress(
                f"Simulating for {', '.join(names) if len(names) < 5 else f'{len(names)} searches'}"
            )
        limits = self._signal.limits([self._searches[name] for name in names], options)
        self._limits |= zip(names, limits, strict=True)

    def _contenders(self, at_best: Callable[[LimitResult], float]) -> list[str]:
        """The searches whose expected r may, within its errors, be the highest and matter."""
        assured = max(each.r_expected / (1 + _error(each)) for each in self._limits.values())
        return [name for name, each in self._limits.items() if at_best(each) >= max(assured, _HOPELESS_R)]


def _error(limit: LimitResult) -> float:
    return (
        1.0
        if limit.observed_pb is None
        else max(limit.mc_uncertainty or 0, limit.expected_mc_uncertainty or 0)
    )


def _with_luck(limit: LimitResult) -> float:
    return limit.r_expected * (1 + 2 * _error(limit))


def _with_unseen_events(limit: LimitResult) -> float:
    """The expected r, had two more events passed into the bin with the least background."""
    recast = limit.recast
    produced = recast.xsec_pb * _FB_PER_PB * recast.normalisation.branching * recast.luminosity_fb
    variance = min(each.background + each.background_error**2 for each in limit.bins)
    unseen = 2 * produced / recast.generated / (FEWEST_EXCLUDED_EVENTS + variance**0.5)
    return max(_with_luck(limit), unseen)
