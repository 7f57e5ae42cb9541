"""A recast as the ledger that `testbeam check` reads."""

import math
from dataclasses import asdict
from typing import Any

from testbeam.formats.ledger import FORMAT_VERSION
from testbeam.models.model import parse_point
from testbeam.recast.result import RecastResult


def submission_ledger(result: RecastResult, region_name: str) -> dict[str, Any]:
    """The content of results/ledger.json for one region of a model point, weighted to the luminosity."""
    region = result.regions[region_name]
    cutflow = [asdict(step) for step in result.cutflow[region_name]]
    in_bins = math.fsum(region.yields)
    # The engine's last bin is always open, so whatever the bins lack lies below the first edge.
    if not math.isclose(cutflow[-1]["events"], in_bins):
        cut = f"{region.observable} ≥ {region.edges[0]:g}"
        cutflow.append({"cut": cut, "events": in_bins, "error": math.hypot(*region.errors)})
    return {
        "format_version": FORMAT_VERSION,
        "xsec_pb": result.normalisation.xsec_pb,
        "branching": result.normalisation.branching,
        "luminosity_fb": result.luminosity_fb,
        "energy_tev": result.energy_tev,
        "masses_gev": {str(code): mass for code, mass in parse_point(result.point).spectrum.items()},
        "events": result.events,
        "sum_weights": cutflow[0]["events"],
        "selected_weights": region.yields,
        "selected_weights_squared": [error**2 for error in region.errors],
        "cutflow": cutflow,
    }
