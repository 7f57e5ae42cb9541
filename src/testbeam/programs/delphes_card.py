"""The tuned Delphes card: Delphes's own for an experiment, with a detector's numbers and fewer modules."""

import math
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from jinja2 import StrictUndefined, Template

from testbeam.detectors.detector import Detector, Map
from testbeam.pdg import INVISIBLE
from testbeam.toolchain.programs import toolchain

_ANY_PT = 1e5
_CONE_STEPS, _SMALLEST_CONE = 3, 0.01
# Delphes can limit the neutral pT around a photon only as a share of its own, which is taken at this pT.
_TYPICAL_PHOTON_PT = 100.0


def stock_card(detector: Detector) -> Path:
    return toolchain().install() / "cards" / detector.delphes_card


def tuned_card(detector: Detector) -> str:
    source = Path(__file__).with_name("delphes_card.tcl.jinja").read_text(encoding="utf-8")
    changes = Template(
        source, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    ).render(
        detector=detector,
        invisible=INVISIBLE,
        formula=map_formula,
        photon=_photon_limits(detector),
        loosest_photon=next(iter(detector.photons.identification.values())),
        loosest_lepton=next(iter(detector.leptons.identification.values())),
        cones=_mini_cones(detector),
    )
    return stock_card(detector).read_text(encoding="utf-8") + str(changes)


def map_formula(table: Map) -> str:
    cells = product(pairwise(table.eta), pairwise([*table.pt, _ANY_PT]))
    return " +\n    ".join(
        f"(abs(eta) >= {inner}) * (abs(eta) < {outer}) * (pt >= {low}) * (pt < {high:g}) * "
        f"{table.at(np.array([low]), np.array([inner]))[0]:.4g}"
        for (inner, outer), (low, high) in cells
    )


def _photon_limits(detector: Detector) -> dict[str, float]:
    """Those of the barrel, where the searches look. A limit on all particles holds for each kind."""
    limits = detector.photons.isolation
    gev = {
        kind: sum(factor * _TYPICAL_PHOTON_PT**power for power, factor in enumerate(barrel))
        for kind, (barrel, _) in limits.most.items()
    }
    total = gev.get("all", _ANY_PT)
    neutral = min(gev.get("neutral", _ANY_PT) + gev.get("photon", _ANY_PT), total)
    charged = min(gev.get("charged", _ANY_PT), total)
    return {"cone": limits.cone, "charged_gev": charged, "neutral_share": neutral / _TYPICAL_PHOTON_PT}


def _mini_cones(detector: Detector) -> list[tuple[float, float, float]]:
    """Ranges of pT, each with the radius of its middle, for the detector's first cone."""
    rule = next(iter(detector.leptons.cones.values()))
    scale, smallest, largest = rule.scale_gev, max(rule.radii[0], _SMALLEST_CONE), rule.radii[1]
    edges = [
        scale / largest * (largest / smallest) ** (step / _CONE_STEPS) for step in range(_CONE_STEPS + 1)
    ]
    steps = [(low, high, scale / math.sqrt(low * high)) for low, high in pairwise(edges)]
    return [(0, edges[0], largest), *steps, (edges[-1], _ANY_PT, smallest)]
