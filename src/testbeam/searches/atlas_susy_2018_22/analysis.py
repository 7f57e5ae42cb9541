"""ATLAS-SUSY-2018-22: jets and pTmiss, no lepton, all of Run 2 (JHEP 02 (2021) 143, arXiv:2010.14293).

The three multi-bin regions, the eight BDT regions and the ten model-independent ones.
"""

from collections.abc import Mapping
from itertools import pairwise, product
from math import inf
from pathlib import Path
from typing import NamedTuple

import awkward as ak
import numpy as np

from testbeam.events.schema import Floats, Mask
from testbeam.selection import (
    Cutflow,
    Events,
    Region,
    Selected,
    aplanarity,
    delta_phi,
    flat,
    padded,
    read_tmva,
    remove_overlap,
)


class Cuts(NamedTuple):
    jets: int
    pt: tuple[float, float]
    """Of the leading jet, and of the others up to that number."""
    eta: float
    delta_phi: tuple[float, float]
    """Of the first three jets, and of the others."""
    aplanarity: float
    significance: float
    meff: float


CUTS = {
    # Table 3. The text gives MB-GGd Δφ > 0.2 of the other jets. Its bins would then add up to the 535 events
    # that are observed in SR4j-1000, and they hold 467. MB-C has no bin below a significance of 16 (Table 6).
    "MB-SSd": Cuts(2, (200, 100), 2.0, (0.8, 0.4), 0, 10, 1000),
    "MB-GGd": Cuts(4, (200, 100), 2.0, (0.4, 0.4), 0.04, 10, 1000),
    "MB-C": Cuts(2, (600, 50), 2.8, (0.4, 0.2), 0, 16, 1600),
    # Tables 8 and 9
    "SR2j-1600": Cuts(2, (250, 250), 2.0, (0.8, 0.4), 0, 16, 1600),
    "SR2j-2200": Cuts(2, (600, 50), 2.8, (0.4, 0.2), 0, 16, 2200),
    "SR2j-2800": Cuts(2, (250, 250), 1.2, (0.8, 0.4), 0, 16, 2800),
    "SR4j-1000": Cuts(4, (200, 100), 2.0, (0.4, 0.2), 0.04, 16, 1000),
    "SR4j-2200": Cuts(4, (200, 100), 2.0, (0.4, 0.2), 0.04, 16, 2200),
    "SR4j-3400": Cuts(4, (200, 100), 2.0, (0.4, 0.2), 0.04, 10, 3400),
    "SR5j-1600": Cuts(5, (600, 50), 2.8, (0.4, 0.2), 0, 16, 1600),
    "SR6j-1000": Cuts(6, (200, 75), 2.0, (0.4, 0.2), 0.08, 16, 1000),
    "SR6j-2200": Cuts(6, (200, 75), 2.0, (0.4, 0.2), 0.08, 16, 2200),
    "SR6j-3400": Cuts(6, (200, 75), 2.0, (0.4, 0.2), 0.08, 10, 3400),
}

# Table 7: the least number of jets, Δφ, meff and score.
BDT_CUTS = {
    "BDT-GGd1": (4, 0.4, 1400, 0.97),
    "BDT-GGd2": (4, 0.4, 1400, 0.94),
    "BDT-GGd3": (4, 0.4, 800, 0.94),
    "BDT-GGd4": (4, 0.4, 800, 0.87),
    "BDT-GGo1": (6, 0.4, 1400, 0.96),
    "BDT-GGo2": (6, 0.4, 1400, 0.87),
    "BDT-GGo3": (5, 0.4, 800, 0.92),
    "BDT-GGo4": (5, 0.2, 800, 0.84),
}
WEIGHTS = "ZeroLepton2018-SRBDT-weight.tar.gz"
# In the trainings' ranges of their inputs, a jet that is missing has this η and a pT of 0.
ETA_OF_NO_JET = -3

Ranges = tuple[tuple[float, float], ...]


def _grid(jets: list[float], meff: list[float], significance: list[float]) -> list[Ranges]:
    return list(product(pairwise(jets), pairwise(meff), pairwise(significance)))


# Tables 4, 5 and 6: each bin's number of jets, meff and significance.
_GRIDS = {
    "MB-SSd": [
        *_grid([2, 4, inf], [1000, 1600, inf], [10, 16]),
        *_grid([2, 4, inf], [1000, 1600, 2200, 2800, inf], [16, 22]),
        *_grid([2, 4, inf], [1000, 1600, 2200, 2800, 3400], [22, inf]),
        *_grid([2, inf], [3400, 4000, inf], [22, 28, inf]),
    ],
    "MB-GGd": _grid([4, inf], [1000, 1600, 2200, 2800, 3400, 4000, inf], [10, 16, 22, inf]),
    "MB-C": _grid([2, 4, 5, inf], [1600, 2200, 2800, inf], [16, 22, inf]),
}
# A bin is named by its three lower edges, as in ATLAS's likelihoods.
BINS = {
    name: dict(sorted(("_".join(str(low) for low, _ in ranges), ranges) for ranges in grid))
    for name, grid in _GRIDS.items()
}
REGIONS = [Region(name, bins=list(BINS.get(name, ()))) for name in (*CUTS, *BDT_CUTS)]


def select(events: Events, resources: Mapping[str, Path]) -> dict[str, Selected]:
    # Section 4
    leptons = events.leptons
    leptons = leptons[np.where(abs(leptons.pdg_id) == 11, leptons.pt > 7, (leptons.pt > 6) & leptons.medium)]
    candidates, leptons = remove_overlap(
        events.jets[abs(events.jets.eta) < 2.8], leptons, outer=lambda pt: np.minimum(0.4, 0.04 + 10 / pt)
    )
    jets, met = candidates[candidates.pt > 50], flat(events.ptmiss.pt)

    # Section 5 and Table 2
    ht, angles = flat(ak.sum(jets.pt, axis=1)), delta_phi(jets, events.ptmiss)
    pt, eta = padded(jets.pt, 6), padded(jets.eta, 6, ETA_OF_NO_JET)
    variables = {
        "MET": met,
        "meff": met + ht,
        "MET/sqrt(HT)": met / np.sqrt(np.maximum(ht, 1)),
        "Nj": ak.num(jets),
        "aplanarity": aplanarity(jets),
        "Δφ(j1-3, MET)": padded(angles, 3, np.pi).min(axis=1),
        "Δφ(other jets, MET)": ak.fill_none(ak.min(angles[:, 3:], axis=1), np.pi),
        **{f"pT(j{rank})": pt[:, rank - 1] for rank in range(1, 7)},
    }
    common = Cutflow(events, variables).cut("no lepton", ak.num(leptons) == 0).above("MET", 300)
    common = common.above("pT(j1)", 200).above("pT(j2)", 50)

    selected = {}
    for name, cuts in CUTS.items():
        flow = common.above("pT(j1)", cuts.pt[0]) if cuts.pt[0] > 200 else common
        flow = flow.above(f"pT(j{cuts.jets})", cuts.pt[1])
        flow = flow.cut(f"|η(j1-{cuts.jets})| < {cuts.eta}", abs(eta[:, : cuts.jets]).max(axis=1) < cuts.eta)
        flow = _away_from_jets(flow, *cuts.delta_phi)
        flow = flow.above("aplanarity", cuts.aplanarity) if cuts.aplanarity else flow
        flow = flow.above("MET/sqrt(HT)", cuts.significance).above("meff", cuts.meff)
        selected[name] = _in_bins(name, flow) if name in BINS else flow.count()
    if WEIGHTS not in resources:
        return selected

    inputs = {"met": met, "meff": met + ht, "Ap": common.variable("aplanarity")}
    for index in range(6):
        inputs |= {f"jetPt{index}": pt[:, index], f"jetEta{index}": eta[:, index]}
    # Section 5.2: each of two trainings scores a random half of the events. No input depends on the azimuth.
    is_first_half = flat(events.ptmiss.phi) > 0
    for name, (count, angle, meff, least_score) in BDT_CUTS.items():
        flow = common.define({"MET/meff(Nj)": met / np.maximum(met + pt[:, :count].sum(axis=1), 1)})
        flow = _away_from_jets(flow.above(f"pT(j{count})", 50), angle, angle)
        flow = flow.above("MET/meff(Nj)", 0.2).above("meff", meff)
        score = _score(resources[WEIGHTS], name, inputs, flow.passing, is_first_half)
        selected[name] = flow.define({"BDT score": score}).above("BDT score", least_score).count()
    return selected


def _away_from_jets(flow: Cutflow, leading: float, others: float) -> Cutflow:
    return flow.above("Δφ(j1-3, MET)", leading).above("Δφ(other jets, MET)", others)


def _in_bins(region: str, flow: Cutflow) -> Selected:
    columns = [flow.variable(name) for name in ("Nj", "meff", "MET/sqrt(HT)")]
    bins = {
        name: np.all(
            [(low <= x) & (x < high) for x, (low, high) in zip(columns, ranges, strict=True)], axis=0
        )
        for name, ranges in BINS[region].items()
    }
    if region == "MB-SSd":
        is_exempt = np.any([inside for name, inside in bins.items() if name.startswith("4_")], axis=0)
        passes = is_exempt | (flow.variable("pT(j2)") > 250)
        flow = flow.cut("pT(j2) > 250 in the bins from 2 jets", passes, on="pT(j2)")
    return flow.sort(bins)


def _score(weights: Path, region: str, inputs: dict[str, Floats], wanted: Mask, is_first: Mask) -> Floats:
    score = np.full(len(wanted), np.nan)
    for training, rows in enumerate((wanted & is_first, wanted & ~is_first), 1):
        if rows.any():
            trees = read_tmva(weights, f"ZeroLepton2018-SR{region}_weight{training}.xml")
            score[rows] = trees.score({name: inputs[name][rows] for name in trees.variables})
    return score
