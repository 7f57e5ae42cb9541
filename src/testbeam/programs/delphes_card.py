"""The tuned Delphes card: Delphes's own CMS card, corrected for these searches and without what they omit."""

import math
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from jinja2 import StrictUndefined, Template

from testbeam.detectors.performance import look_up, performance
from testbeam.pdg import INVISIBLE
from testbeam.toolchain.programs import toolchain

_ANY_PT = 1e5
_CONE_STEPS = 3
# Delphes can limit the neutral pT around a photon only as a share of its own, which is taken at this pT.
_TYPICAL_PHOTON_PT = 100.0


def stock_card() -> Path:
    return toolchain().install() / "cards" / "delphes_card_CMS.tcl"


def tuned_card() -> str:
    source = Path(__file__).with_name("delphes_card.tcl.jinja").read_text(encoding="utf-8")
    changes = Template(
        source, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    ).render(invisible=INVISIBLE, formula=map_formula, photon=_photon_limits(), cones=_mini_cones())
    return stock_card().read_text(encoding="utf-8") + str(changes)


def map_formula(name: str) -> str:
    """A map of `cms_2016.toml` as a Delphes formula."""
    table = performance()[name]
    cells = product(pairwise(table["eta"]), pairwise([*table["pt"], _ANY_PT]))
    return " +\n    ".join(
        f"(abs(eta) >= {inner}) * (abs(eta) < {outer}) * (pt >= {low}) * (pt < {high:g}) * "
        f"{look_up(name, np.array([low]), np.array([inner]))[0]:.4g}"
        for (inner, outer), (low, high) in cells
    )


def _photon_limits() -> dict[str, float]:
    """Those of the barrel, where the searches look."""
    limits = performance()["photon_isolation"]
    gev = {
        kind: sum(factor * _TYPICAL_PHOTON_PT**power for power, factor in enumerate(limits[kind][0]))
        for kind in ("charged", "neutral", "photon")
    }
    neutral_share = (gev["neutral"] + gev["photon"]) / _TYPICAL_PHOTON_PT
    return {"cone": limits["cone"], "charged_gev": gev["charged"], "neutral_share": neutral_share}


def _mini_cones() -> list[tuple[float, float, float]]:
    """Ranges of pT, each with the radius of its middle."""
    rule = performance()["mini_isolation"]
    scale, (smallest, largest) = rule["scale_gev"], rule["radii"]
    edges = [
        scale / largest * (largest / smallest) ** (step / _CONE_STEPS) for step in range(_CONE_STEPS + 1)
    ]
    steps = [(low, high, scale / math.sqrt(low * high)) for low, high in pairwise(edges)]
    return [(0, edges[0], largest), *steps, (edges[-1], _ANY_PT, smallest)]
