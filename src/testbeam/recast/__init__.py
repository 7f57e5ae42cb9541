"""Yields, limits and scans."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from testbeam.recast.loading import load_analysis
from testbeam.recast.options import Options
from testbeam.recast.points import recast, recast_together
from testbeam.recast.result import RecastResult

if TYPE_CHECKING:
    from testbeam.recast.all_searches import limit_all
    from testbeam.recast.export import write_hepdata
    from testbeam.recast.limits import LimitResult, limit, limit_from_yields
    from testbeam.recast.passing import passing_events
    from testbeam.recast.ranking import Ranking
    from testbeam.recast.scans import Scan, scan
    from testbeam.recast.user_files import recast_file

__all__ = [
    "LimitResult",
    "Options",
    "Ranking",
    "RecastResult",
    "Scan",
    "limit",
    "limit_all",
    "limit_from_yields",
    "load_analysis",
    "passing_events",
    "recast",
    "recast_file",
    "recast_together",
    "scan",
    "write_hepdata",
]

# Imported on first use, so that a recast and its workers start sooner.
_MODULES = {
    "LimitResult": "limits",
    "Ranking": "ranking",
    "Scan": "scans",
    "limit": "limits",
    "limit_all": "all_searches",
    "limit_from_yields": "limits",
    "passing_events": "passing",
    "recast_file": "user_files",
    "scan": "scans",
    "write_hepdata": "export",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
