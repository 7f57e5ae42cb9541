"""ATLAS-SUSY-2016-24: two or three leptons (Eur. Phys. J. C 78 (2018) 995, arXiv:1803.02762).

All signal regions of the 2ℓ+0jets, 2ℓ+jets and 3ℓ channels.
"""

from itertools import pairwise, product
from math import inf
from typing import Any

import awkward as ak
import numpy as np

from testbeam.events.schema import Floats
from testbeam.selection import (
    Cutflow,
    Events,
    Region,
    Selected,
    leading,
    missing_momentum,
    mt2,
    padded,
    remove_overlap,
    three_lepton_pairing,
)

Window = tuple[float, float]
Windows = dict[str, Window]

# Table 1
_MT2, _MASS = list(pairwise([100, 150, 200, 300, inf])), list(pairwise([111, 150, 200, 300, inf]))
_SF = [*product(_MT2[:3], _MASS), (_MT2[3], (111, inf))]
NO_JETS: dict[str, tuple[Window, Window]] = {
    **{f"SR2-SF-{letter}": windows for letter, windows in zip("abcdefghijklm", _SF, strict=True)},
    **{f"SR2-DF-{letter}": (window, (111, inf)) for letter, window in zip("abcd", _MT2, strict=True)},
    "SR2-SF-loose": ((100, inf), (111, inf)),
    "SR2-SF-tight": ((130, inf), (300, inf)),
    **{f"SR2-DF-{least}": ((least, inf), (111, inf)) for least in (100, 150, 200, 300)},
}

# Table 2. SR2-low has one window for two jets and one for three to five.
_ANY = (0, inf)
INTERMEDIATE: Windows = {
    "m(ll)": (81, 101),
    "m(jj)": (70, 100),
    "pT(Z)": (80, inf),
    "pT(W)": (100, inf),
    "mT2": (100, inf),
    "ΔR(jj)": (0, 1.5),
    "ΔR(ll)": (0, 1.8),
    "Δφ(MET, W)": (0.5, 3),
}
LOW: dict[str, tuple[Window, Window]] = {
    "m(ll)": ((81, 101), (86, 96)),
    "m(jj)": ((70, 90), (70, 90)),
    "pT(Z)": ((60, inf), (40, inf)),
    "ΔR(jj)": (_ANY, (0, 2.2)),
    "Δφ(MET, Z)": ((0, 0.8), _ANY),
    "Δφ(MET, W)": ((1.5, inf), (0, 2.2)),
    "MET/pT(Z)": ((0.6, 1.6), _ANY),
    "MET/pT(W)": ((0, 0.8), _ANY),
    "Δφ(MET, ISR)": (_ANY, (2.4, inf)),
    "Δφ(MET, j1)": (_ANY, (2.6, inf)),
    "MET/pT(ISR)": (_ANY, (0.4, 0.8)),
    "|η(Z)|": (_ANY, (0, 1.6)),
}

# Table 3, after mT(min) > 110
_BELOW_Z: Windows = {"m(SFOS)": (0, 81.2), "MET": (130, inf)}
_ABOVE_Z: Windows = {"m(SFOS)": (101.2, inf), "MET": (130, inf)}
_NO_JET: Windows = {"m(SFOS)": (81.2, 101.2), "jets": (0, 1)}
_A_JET: Windows = {"m(SFOS)": (81.2, 101.2), "jets": (1, inf)}
THREE_LEPTONS: dict[str, Windows] = {
    "SR3-slep-a": _BELOW_Z | {"pT(l3)": (20, 30)},
    "SR3-slep-b": _BELOW_Z | {"pT(l3)": (30, inf)},
    "SR3-slep-c": _ABOVE_Z | {"pT(l3)": (20, 50)},
    "SR3-slep-d": _ABOVE_Z | {"pT(l3)": (50, 80)},
    "SR3-slep-e": _ABOVE_Z | {"pT(l3)": (80, inf)},
    "SR3-WZ-0Ja": _NO_JET | {"MET": (60, 120)},
    "SR3-WZ-0Jb": _NO_JET | {"MET": (120, 170)},
    "SR3-WZ-0Jc": _NO_JET | {"MET": (170, inf)},
    "SR3-WZ-1Ja": _A_JET | {"MET": (120, 200), "pT(lll)": (0, 120), "pT(j1)": (70, inf)},
    "SR3-WZ-1Jb": _A_JET | {"MET": (200, inf), "mT(min)": (110, 160)},
    "SR3-WZ-1Jc": _A_JET | {"MET": (200, inf), "mT(min)": (160, inf), "pT(l3)": (35, inf)},
}
REGIONS = [Region(name) for name in (*NO_JETS, "SR2-int", "SR2-high", "SR2-low", *THREE_LEPTONS)]


def select(events: Events) -> dict[str, Selected]:
    # Section 5
    found = events.leptons
    found = found[(found.pt > 10) & ((abs(found.pdg_id) == 11) | found.medium)]
    jets, baseline = remove_overlap(events.jets, found, keep=events.jets.btag_85)
    jets = jets[abs(jets.eta) < 2.4]
    is_central = (abs(baseline.pdg_id) == 11) | (abs(baseline.eta) < 2.4)
    signal = baseline[baseline.medium & baseline.gradient_loose & is_central]

    # Section 6
    leptons, codes, ptmiss = leading(signal, 3), padded(signal.pdg_id, 3), missing_momentum(events.ptmiss)
    first, second = leptons[:, 0], leptons[:, 1]
    boson = first + second
    pair_mass, least_mt = three_lepton_pairing(signal, events.ptmiss)
    variables = {
        "MET": ptmiss.pt,
        "m(ll)": boson.mass,
        "mT2": mt2(first, second, ptmiss),
        "pT(Z)": boson.pt,
        "ΔR(ll)": first.deltaR(second),
        "m(SFOS)": pair_mass,
        "mT(min)": least_mt,
        "pT(lll)": (boson + leptons[:, 2]).pt,
        "jets": ak.num(jets),
        "pT(j1)": padded(jets.pt, 1)[:, 0],
        **{f"pT(l{rank})": leptons.pt[:, rank - 1] for rank in (1, 2, 3)},
    }
    common = Cutflow(events, variables).above("pT(l1)", 25).above("pT(l2)", 20)
    common = common.cut("no further baseline lepton", ak.num(baseline) == ak.num(signal))
    common = common.efficiency("trigger", _trigger(codes, leptons.eta))
    common = common.cut("no b jet", ~ak.any(jets.btag_77, axis=1))
    two = common.cut("two leptons", ak.num(signal) == 2).cut("opposite sign", codes[:, 0] * codes[:, 1] < 0)
    is_same_flavour = codes[:, 0] == -codes[:, 1]

    # Section 6.1
    flow = two.cut("no further lepton before overlap removal", ak.num(found) == 2).below("pT(j1)", 60)
    # It is not marked as a cut on m(ll), so that it stays where a figure leaves out that of Table 1.
    flow = flow.cut("m(ll) > 40", boson.mass > 40)
    flavours = {
        "SF": flow.cut("same flavour", is_same_flavour),
        "DF": flow.cut("different flavour", ~is_same_flavour),
    }
    flows = {
        name: _within(flavours[name.split("-")[1]], {"m(ll)": mass, "mT2": stransverse})
        for name, (stransverse, mass) in NO_JETS.items()
    }
    flow = two.cut("same flavour", is_same_flavour).above("pT(l2)", 25)
    flows |= _with_jets(flow, jets[jets.pt > 30], boson, ptmiss)

    # Section 6.3. The second lepton's tighter cut is that of Section 6.2, and the third's that of Table 7.
    three = common.cut("three leptons", ak.num(signal) == 3).above("pT(l2)", 25).above("pT(l3)", 20)
    three = three.cut("an SFOS pair", ~np.isnan(pair_mass)).above("mT(min)", 110)
    flows |= {name: _within(three, windows) for name, windows in THREE_LEPTONS.items()}
    return {name: flow.count() for name, flow in flows.items()}


def _trigger(codes: Any, eta: Floats) -> Any:
    """Two electrons, or one muon at the first level with any other lepton. The paper gives no efficiency.

    A muon fires 68% of the time in the barrel and 85% in the endcaps (ATLAS, arXiv:2004.13447), and an
    identified electron 97% (arXiv:1909.00761, quoted without the document at hand).
    """
    no_muon = (1 - (abs(codes) == 13) * np.where(abs(eta) < 1.05, 0.68, 0.85)).prod(axis=1)
    electrons, muons, each = (abs(codes) == 11).sum(axis=1), (abs(codes) == 13).sum(axis=1), 0.97
    no_electron = (1 - each) ** electrons
    one_electron = electrons * each * no_electron / (1 - each)
    fails = no_muon * (no_electron + one_electron) + (1 - no_muon) * (muons == 1) * no_electron
    return np.clip(1 - fails, 0, 1)


def _with_jets(flow: Cutflow, hard_jets: ak.Array, boson: Any, ptmiss: Any) -> dict[str, Cutflow]:
    """Section 6.2"""
    jets, count = leading(hard_jets, 5), ak.to_numpy(ak.num(hard_jets))
    flow = flow.cut("two jets above 30", count >= 2)
    common = _within(flow.define(_w_variables(jets[:, 0], jets[:, 1], ptmiss)), INTERMEDIATE)

    angles = abs(jets.deltaphi((boson.to_Vector2D() + ptmiss)[:, None]))
    order = np.argsort(np.where(jets.pt > 0, angles, inf), axis=1)
    nearest = [jets[np.arange(len(order)), column] for column in order.T]
    radiation = nearest[2] + nearest[3] + nearest[4]
    variables = {
        "Δφ(MET, Z)": abs(ptmiss.deltaphi(boson)),
        "MET/pT(Z)": ptmiss.pt / np.maximum(boson.pt, 1),
        "Δφ(MET, ISR)": abs(ptmiss.deltaphi(radiation)),
        "Δφ(MET, j1)": abs(ptmiss.deltaphi(jets[:, 0])),
        "MET/pT(ISR)": ptmiss.pt / np.maximum(radiation.pt, 1),
        "|η(Z)|": abs(boson.eta),
    }
    low = flow.define(variables | _w_variables(nearest[0], nearest[1], ptmiss))
    low = low.cut("at most five jets above 30", count <= 5)
    for name, windows in LOW.items():
        least, most = np.array(windows)[(count > 2).astype(int)].T
        low = low.cut(
            f"{name} as in Table 2", (least <= low.variable(name)) & (low.variable(name) < most), name
        )
    return {
        "SR2-int": common.above("MET", 150),
        "SR2-high": common.above("MET", 250),
        "SR2-low": low.above("MET", 100),
    }


def _w_variables(first: Any, second: Any, ptmiss: Any) -> dict[str, Floats]:
    boson = first + second
    return {
        "m(jj)": boson.mass,
        "pT(W)": boson.pt,
        "ΔR(jj)": first.deltaR(second),
        "Δφ(MET, W)": abs(ptmiss.deltaphi(boson)),
        "MET/pT(W)": ptmiss.pt / np.maximum(boson.pt, 1),
    }


def _within(flow: Cutflow, windows: Windows) -> Cutflow:
    for variable, window in windows.items():
        flow = flow.between(variable, *window)
    return flow
