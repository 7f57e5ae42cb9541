"""ATLAS-SUSY-2018-31: bottom squarks with Higgs bosons (JHEP 12 (2019) 060, arXiv:1908.03122).

The text vetoes tau candidates in every region, and Table 3 not in SRC. This follows the tables.
"""

from math import inf
from typing import Any

import awkward as ak
import numpy as np

from testbeam.detectors.lookup import find_detector
from testbeam.selection import Cutflow, Events, Region, Selected, apart_from, delta_phi, flat, nth

# The significance's soft term, and the correlation above which it is dropped: ATLAS-CONF-2018-038 and ATLAS's
# software, quoted without them at hand.
SOFT_RESOLUTION_GEV, MOST_CORRELATION = 8.9, 0.9
JET_RESOLUTION = find_detector("atlas_run2").jets.resolution

MEFF = {"SRA-L": (1000, 1500), "SRA-M": (1500, 2000), "SRA-H": (2000, inf)}  # Table 1
SIGNIFICANCE = {"SRC22": (22, 24), "SRC24": (24, 26), "SRC26": (26, 28), "SRC28": (28, inf)}  # Table 3
REGIONS = [Region(name) for name in ("SRA", *MEFF, "SRB", "SRC", *SIGNIFICANCE)]


def select(events: Events) -> dict[str, Selected]:
    # Section 4. The jets of this detector hold no muons, but their tracks do.
    leptons = events.leptons[abs(events.leptons.eta) < 2.5]
    electrons = leptons[abs(leptons.pdg_id) == 11]
    muons = leptons[(abs(leptons.pdg_id) == 13) & leptons.medium]
    baseline = apart_from(events.jets[abs(events.jets.eta) < 4.8], electrons, 0.2)
    electrons = apart_from(electrons[electrons.pt > 10], baseline, 0.4)
    muons = apart_from(muons[muons.pt > 10], baseline[baseline.n_tracks >= 3], 0.4)
    jets = baseline[(baseline.pt > 30) & (abs(baseline.eta) < 2.8)]
    b_jets, angles, met = jets[jets.btag_77], delta_phi(jets, events.ptmiss), flat(events.ptmiss.pt)
    no_tau = ~ak.any((abs(jets.eta) < 2.5) & (jets.n_tracks < 5) & (angles < np.pi / 3), axis=1)

    # Section 5
    variables = {
        "MET": met,
        "meff": met + flat(ak.sum(jets.pt, axis=1)),
        "Njets": ak.num(jets),
        "Nb": ak.num(b_jets),
        "min Δφ(j1-4, MET)": ak.min(angles[:, :4], axis=1),
        "Δφ(j1, MET)": nth(angles, 0),
        "pT(j1)": nth(jets.pt, 0),
        "pT(b1)": nth(b_jets.pt, 0),
        "S": _significance(baseline, events.ptmiss),
        **_higgs_candidates(b_jets),
    }
    common = (
        Cutflow(events, variables)
        .cut("no lepton", ak.num(electrons) + ak.num(muons) == 0)
        .above("MET", 250)
        .above("Njets", 3)
        .above("Nb", 2)
        .above("min Δφ(j1-4, MET)", 0.4)
    )
    four_b = common.above("Nb", 3).above("MET", 350).cut("tau veto", no_tau).above("meff", 1000)
    a = four_b.above("Njets", 5).above("pT(b1)", 200).above("ΔRmax", 2.5).below("ΔRmax-min", 2.5)
    a = a.above("m(h)", 80)
    b = four_b.above("Njets", 4).between("m(h1, h2)", 75, 175)
    b = b.cut("leading jet not b-tagged", ~nth(jets.btag_77, 0)).above("pT(j1)", 350)
    flows = {"SRA": a, "SRB": b.above("Δφ(j1, MET)", 2.8), "SRC": common.above("S", 22)}
    flows |= {name: a.between("meff", *limits) for name, limits in MEFF.items()}
    flows |= {name: common.between("S", *limits) for name, limits in SIGNIFICANCE.items()}
    return {name: flow.count() for name, flow in flows.items()}


def _significance(jets: ak.Array, ptmiss: ak.Array) -> Any:
    """MET over its resolution along itself, in an event without leptons."""
    event = np.repeat(np.arange(len(jets)), ak.to_numpy(ak.num(jets)))
    pt, eta, phi = (ak.to_numpy(ak.flatten(each)) for each in (jets.pt, jets.eta, jets.phi))
    error, turn = pt * JET_RESOLUTION.at(pt, eta), phi - flat(ptmiss.phi)[event]
    parts = error * np.cos(turn), error * np.sin(turn)
    along, across = (np.bincount(event, part**2, len(jets)) + SOFT_RESOLUTION_GEV**2 for part in parts)
    correlation = np.bincount(event, parts[0] * parts[1], len(jets)) / np.sqrt(along * across)
    return flat(ptmiss.pt) / np.sqrt(along * (1 - correlation**2 * (abs(correlation) < MOST_CORRELATION)))


def _higgs_candidates(b_jets: ak.Array) -> dict[str, Any]:
    """The widest pair is set aside. Of the other b jets, SRA takes the closest pair and SRB the widest."""
    names, has_four = ("ΔRmax", "ΔRmax-min", "m(h)", "m(h1, h2)"), ak.to_numpy(ak.num(b_jets)) >= 4
    columns = np.full((len(names), len(b_jets)), np.nan)
    if has_four.any():
        b_jets = b_jets[has_four]
        i, j = ak.unzip(ak.argcombinations(b_jets, 2))
        pairs = ak.zip({"i": i, "j": j, "dr": b_jets[i].deltaR(b_jets[j]), "m": (b_jets[i] + b_jets[j]).mass})
        pairs = pairs[ak.argsort(pairs.dr)]
        widest = pairs[:, -1]
        rest = pairs[
            (pairs.i != widest.i) & (pairs.i != widest.j) & (pairs.j != widest.i) & (pairs.j != widest.j)
        ]
        values = widest.dr, rest.dr[:, 0], rest.m[:, 0], (widest.m + rest.m[:, -1]) / 2
        columns[:, has_four] = [flat(each) for each in values]
    return dict(zip(names, columns, strict=True))
