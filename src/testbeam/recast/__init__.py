"""Yields, limits and scans."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from testbeam.recast.loading import load_analysis
from testbeam.recast.options import Options
from testbeam.recast.points import recast, recast_together
from testbeam.recast.result import RecastResult

if TYPE_CHECKING:
    from testbeam.recast.export import write_hepdata
    from testbeam.recast.limits import LimitResult, limit, limit_from_yields
    from testbeam.recast.scans import scan
    from testbeam.recast.user_files import recast_file

__all__ = [
    "LimitResult",
    "Options",
    "RecastResult",
    "limit",
    "limit_from_yields",
    "load_analysis",
    "recast",
    "recast_file",
    "recast_together",
    "scan",
    "write_hepdata",
]

# Imported on first use: pyhf alone takes a second, which a recast and its workers need not pay.
_MODULES = {
    "LimitResult": "limits",
    "limit": "limits",
    "limit_from_yields": "limits",
    "recast_file": "user_files",
    "scan": "scans",
    "write_hepdata": "export",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
