"""ATLAS-SUSY-2017-01: a W boson, a Higgs boson and pTmiss (Phys. Rev. D 100 (2019) 012006, arXiv:1812.09432).

All 15 signal regions of the 0ℓbb, 1ℓbb, 1ℓγγ, same-sign and 3ℓ channels.
"""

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
    apart_from,
    flat,
    leading,
    missing_momentum,
    mt2,
    padded,
    remove_overlap,
    three_lepton_pairing,
    transverse_mass,
)

# Table 2: the least MET, meff, mCT and mT(b, min).
HADRONIC = {"SRHad-High": (250, 900, 140, 160), "SRHad-Low": (200, 700, 190, 180)}
# Table 4: the range of mT.
ONE_LEPTON = {"SR1Lbb-Low": (100, 140), "SR1Lbb-Medium": (140, 200), "SR1Lbb-High": (200, inf)}
# The simulated cones hold neither pile-up nor the underlying event. With them, the limit of Section 4 keeps
# 90% of photons at 100 GeV (ATLAS, arXiv:1606.03833, quoted without the document at hand).
PHOTON_ISOLATION = 0.9
THREE_LEPTONS = ("DFOS-0J", "DFOS-1Ja", "DFOS-1Jb", "SFOS-0Ja", "SFOS-0Jb", "SFOS-1J")
NAMES = [*HADRONIC, *ONE_LEPTON, "SR1Lyy-a", "SR1Lyy-b", "SRSS-j1", "SRSS-j23"]
REGIONS = [Region(name) for name in (*NAMES, *(f"SR3L-{name}" for name in THREE_LEPTONS))]

Flows = dict[str, Cutflow]


def select(events: Events) -> dict[str, Selected]:
    # Section 4
    found, candidates = events.leptons, events.jets[abs(events.jets.eta) < 2.8]
    is_electron = abs(found.pdg_id) == 11
    is_good = found.gradient_loose & (is_electron | (found.medium & (abs(found.eta) < 2.5)))
    usual = found[is_good & (found.pt > 20)]
    softer = found[is_good & np.where(is_electron, (found.pt > 15) & (abs(found.eta) < 2.37), found.pt > 10)]

    ptmiss = missing_momentum(events.ptmiss)
    start = Cutflow(events, {"MET": ptmiss.pt})
    jets, leptons = remove_overlap(candidates, usual, muon_outer=_shrinking_cone)
    flows = _hadronic(start, jets[jets.pt > 30], apart_from(usual, jets, _shrinking_cone), ptmiss)
    flows |= _one_lepton(start, jets[jets.pt > 25], leptons, ptmiss)
    flows |= _diphoton(
        start, *remove_overlap(candidates, softer, muon_outer=_shrinking_cone), events.photons, ptmiss
    )

    # Section 6.4 does not name its tighter leptons. They are taken from ATLAS-SUSY-2016-24, Section 5.
    start = start.define({"jets": ak.num(jets), "leptons": ak.num(leptons)}).above("leptons", 1)
    start = start.cut(
        "all leptons are tight and above 25", ak.all(leptons.medium & (leptons.pt > 25), axis=1)
    )
    start = start.cut("no b jet", ~ak.any(jets.btag_77, axis=1))
    flows |= _same_sign(start, jets, leptons, ptmiss) | _three_leptons(start, leptons, events.ptmiss)
    return {name: flow.count() for name, flow in flows.items()}


def _shrinking_cone(pt: Floats) -> Floats:
    return np.minimum(0.4, 0.04 + 10 / pt)


def _higgs_to_b(flow: Cutflow, jets: ak.Array, ptmiss: Any, counts: tuple[int, int]) -> Cutflow:
    tagged = leading(jets[jets.btag_77], 2)
    first, second = tagged[:, 0], tagged[:, 1]
    variables = {
        "jets": ak.num(jets),
        "m(bb)": (first + second).mass,
        "mCT": np.sqrt(2 * first.pt * second.pt * (1 + np.cos(first.phi - second.phi))),
        "mT(b, min)": transverse_mass(tagged, ptmiss[:, None]).min(axis=1),
    }
    flow = flow.define(variables).between("jets", counts[0], counts[1] + 1)
    return flow.cut("two b jets", ak.sum(jets.btag_77, axis=1) == 2).between("m(bb)", 105, 135)


def _hadronic(flow: Cutflow, jets: ak.Array, leptons: ak.Array, ptmiss: Any) -> Flows:
    light = leading(jets[~jets.btag_77], 2)
    variables = {
        "Δφ(j1-4, MET)": abs(leading(jets, 4).deltaphi(ptmiss[:, None])).min(axis=1),
        "meff": flat(ak.sum(jets.pt, axis=1)) + ptmiss.pt,
        "m(qq)": (light[:, 0] + light[:, 1]).mass,
    }
    flow = _higgs_to_b(flow.define(variables).cut("no lepton", ak.num(leptons) == 0), jets, ptmiss, (4, 5))
    flow = flow.above("Δφ(j1-4, MET)", 0.4).between("m(qq)", 75, 90)
    return {
        name: flow.above("MET", met).above("meff", meff).above("mCT", mct).above("mT(b, min)", mt)
        for name, (met, meff, mct, mt) in HADRONIC.items()
    }


def _with_lepton(flow: Cutflow, leptons: ak.Array, ptmiss: Any, least_pt: float) -> Cutflow:
    lepton = leading(leptons, 1)[:, 0]
    flow = flow.define({"pT(l)": lepton.pt, "mT": transverse_mass(lepton, ptmiss)})
    return flow.cut("one lepton", ak.num(leptons) == 1).above("pT(l)", least_pt)


def _one_lepton(flow: Cutflow, jets: ak.Array, leptons: ak.Array, ptmiss: Any) -> Flows:
    flow = _higgs_to_b(_with_lepton(flow, leptons, ptmiss, 27), jets, ptmiss, (2, 3))
    flow = flow.above("MET", 200).above("mCT", 160)
    return {name: flow.between("mT", *window) for name, window in ONE_LEPTON.items()}


def _diphoton(flow: Cutflow, jets: ak.Array, leptons: ak.Array, photons: ak.Array, ptmiss: Any) -> Flows:
    """Table 6"""
    photons = apart_from(photons[photons.pt > 25], leptons, 0.4)
    jets = apart_from(jets, photons, 0.2)
    photons = apart_from(photons, jets, 0.4)
    pair, lepton = leading(photons, 2), leading(leptons, 1)[:, 0]
    higgs = pair[:, 0] + pair[:, 1]
    variables = {"m(γγ)": higgs.mass, "Δφ(W, h)": abs((lepton.to_Vector2D() + ptmiss).deltaphi(higgs))}
    for rank, photon in (1, pair[:, 0]), (2, pair[:, 1]):
        parts = [transverse_mass(*two) for two in ((photon, ptmiss), (lepton, ptmiss), (photon, lepton))]
        variables |= {f"pT(γ{rank})": photon.pt, f"mT(Wγ{rank})": np.linalg.norm(parts, axis=0)}
    flow = flow.define(variables).cut("two photons", ak.num(photons) == 2)
    flow = flow.efficiency("photon isolation", PHOTON_ISOLATION**2)
    flow = _with_lepton(flow.above("pT(γ1)", 40).above("pT(γ2)", 31), leptons, ptmiss, 25)
    flow = flow.above("MET", 40).above("Δφ(W, h)", 2.25).between("m(γγ)", 120, 130)
    flow = flow.cut("no b jet", ~ak.any(jets.btag_77 & (jets.pt > 30), axis=1)).above("mT(Wγ1)", 150)
    # Section 6.3.1 divides one inclusive region in two, whereas Table 6 has b fail both of the cuts of a.
    is_in_a = (flow.variable("mT(Wγ2)") > 140) & (flow.variable("mT") > 110)
    return {
        "SR1Lyy-a": flow.above("mT(Wγ2)", 140).above("mT", 110),
        "SR1Lyy-b": flow.above("mT(Wγ2)", 80).cut("not in SR1Lyy-a", ~is_in_a),
    }


def _same_sign(flow: Cutflow, jets: ak.Array, leptons: ak.Array, ptmiss: Any) -> Flows:
    """Table 7"""
    pair, two_jets = leading(leptons, 2), leading(jets, 2)
    first, second, hadrons = pair[:, 0], pair[:, 1], two_jets[:, 0] + two_jets[:, 1]
    is_first_nearer = hadrons.deltaR(first) < hadrons.deltaR(second)
    variables = {
        "Δη(ll)": abs(first.eta - second.eta),
        "mT": transverse_mass(first, ptmiss),
        "meff": flat(ak.sum(jets.pt, axis=1)) + first.pt + second.pt + ptmiss.pt,
        "m(lj(j))": np.where(is_first_nearer, (hadrons + first).mass, (hadrons + second).mass),
        "mT2": mt2(first, second, ptmiss),
    }
    flow = flow.define(variables).below("leptons", 3)
    flow = flow.cut("same sign", padded(leptons.charge, 2).prod(axis=1) > 0).above("MET", 100)
    one = flow.between("jets", 1, 2).below("Δη(ll)", 1.5).above("mT", 140).above("meff", 260)
    more = flow.between("jets", 2, 4).above("mT", 120).above("meff", 240)
    return {
        "SRSS-j1": one.below("m(lj(j))", 180).above("mT2", 80),
        "SRSS-j23": more.below("m(lj(j))", 130).above("mT2", 70),
    }


def _three_leptons(flow: Cutflow, leptons: ak.Array, ptmiss: ak.Array) -> Flows:
    """Tables 8 and 9"""
    three, charges = leading(leptons, 3), padded(leptons.charge, 3)
    # The lepton whose charge differs comes first.
    order = np.argsort(charges * charges.sum(axis=1, keepdims=True), axis=1)
    rows = np.arange(len(order))
    odd, one, other = (three[rows, column] for column in order.T)
    near = three[rows, np.where(abs(odd.deltaphi(one)) < abs(odd.deltaphi(other)), order[:, 1], order[:, 2])]
    pair_mass, least_mt = three_lepton_pairing(leptons, ptmiss)
    variables = {
        "m(DFOS, near)": (odd + near).mass,
        "ΔR(OS, near)": odd.deltaR(near),
        "Δφ(SS)": abs(one.deltaphi(other)),
        "m(SFOS)": pair_mass,
        "mT(min)": least_mt,
    }
    flow = flow.define(variables).between("leptons", 3, 4)
    flow = flow.cut("both charges", abs(charges.sum(axis=1)) == 1)
    different = flow.cut("no SFOS pair", np.isnan(pair_mass))
    with_jet = different.above("jets", 0).below("ΔR(OS, near)", 1.4)
    same = flow.above("m(SFOS)", 20).cut("off the Z", abs(pair_mass - 91.2) > 10, on="m(SFOS)")
    same = same.above("mT(min)", 110)
    return {
        "SR3L-DFOS-0J": different.below("jets", 1).above("MET", 60).below("m(DFOS, near)", 90),
        "SR3L-DFOS-1Ja": with_jet.between("MET", 30, 100).below("m(DFOS, near)", 60),
        "SR3L-DFOS-1Jb": with_jet.above("MET", 100).below("m(DFOS, near)", 70).below("Δφ(SS)", 2.8),
        "SR3L-SFOS-0Ja": same.below("jets", 1).between("MET", 80, 120),
        "SR3L-SFOS-0Jb": same.below("jets", 1).above("MET", 120),
        "SR3L-SFOS-1J": same.above("jets", 0).above("MET", 110),
    }
