"""A recast as the ledger that `testbeam check` reads."""

import math
from dataclasses import asdict
from typing import Any

from testbeam.formats.ledger import FORMAT_VERSION
from testbeam.recast.result import RecastResult


def submission_ledger(result: RecastResult, region_name: str) -> dict[str, Any]:
    """The content of results/ledger.json for one region, weighted to the luminosity."""
    region = result.regions[region_name]
    cutflow = [asdict(step) for step in result.cutflow[region_name]]
    in_bins = math.fsum(region.yields)
    if not math.isclose(cutflow[-1]["events"], in_bins):
        cut = f"{region.observable} ≥ {region.edges[0]:g}" if region.observable else "in one of the bins"
        cut += "" if region.upper is None else f" and < {region.upper:g}"
        cutflow.append({"cut": cut, "events": in_bins, "error": math.hypot(*region.errors)})
    return {
        "format_version": FORMAT_VERSION,
        "xsec_pb": result.normalisation.xsec_pb,
        "branching": result.normalisation.branching,
        "luminosity_fb": result.luminosity_fb,
        "energy_tev": result.energy_tev,
        "masses_gev": result.masses_gev,
        "events": result.events,
        "sum_weights": cutflow[0]["events"],
        "selected_weights": region.yields,
        "selected_weights_squared": [error**2 for error in region.errors],
        "cutflow": cutflow,
    }
