"""Upper limits on a signal's total production cross section, from one search."""

from pathlib import Path
from typing import Any

from testbeam.models.model import Point
from testbeam.recast.limit_result import FORMAT_VERSION, LimitResult
from testbeam.recast.loading import AnalysisLike
from testbeam.recast.options import Options
from testbeam.recast.points import find_point, recast_to_goals
from testbeam.recast.prepared import PreparedSearch
from testbeam.recast.result import RecastResult

__all__ = ["FORMAT_VERSION", "LimitResult", "limit", "limit_from_yields"]


def limit(
    analysis: AnalysisLike,
    point: Point | str,
    options: Options | None = None,
    *,
    likelihood: Path | str | None = None,
    **keywords: Any,
) -> LimitResult:
    """Recast a point, and set 95% CLs limits from the search's most sensitive regions.

    Args:
        analysis: A search's id, the path of your own folder or .py file, or an `Analysis`.
        point: A model with its masses in GeV, such as "T2tt_1000_50".
        options: As for `recast`, but `precision` is that of the limit (by default 0.05), and `region` sets
            the limit from that region alone.
        likelihood: A HistFactory workspace, or a TOML file that maps one, in place of the search's counts.

    Returns:
        The limits, the verdict and the counts of each bin.

    Examples:
        >>> limit("CMS-SUS-16-046", "TChiWg_500", events=200).verdict
        'excluded'
    """
    chosen = Options.of(options, **keywords)
    search = PreparedSearch.load(analysis, chosen, likelihood)
    model_point = find_point(point, [search.analysis], chosen)
    (result,) = recast_to_goals([search.target(chosen, model_point)], model_point, chosen)
    return search.limit(result, model_point)


def limit_from_yields(
    analysis: AnalysisLike,
    result: RecastResult,
    region: str | None = None,
    *,
    likelihood: Path | str | None = None,
) -> LimitResult:
    """Limits from a finished recast. Of sets of regions that overlap, the most sensitive is used.

    Args:
        analysis: The search that made `result`, or a copy of it with other counts.
        result: What `recast` or `recast_file` returned.
        region: Set the limit from this region alone.
        likelihood: As for `limit`.

    Returns:
        As `limit`.

    Examples:
        >>> from testbeam.recast import recast
        >>> limit_from_yields("CMS-SUS-16-046", recast("CMS-SUS-16-046", "TChiWg_500", events=200)).excluded
        True
    """
    return PreparedSearch.load(analysis, Options(region=region), likelihood).limit(result, None, result.point)
