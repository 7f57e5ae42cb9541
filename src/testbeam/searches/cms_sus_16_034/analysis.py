"""CMS-SUS-16-034: two leptons on the Z peak, jets and pTmiss (JHEP 03 (2018) 076, arXiv:1709.08908).

The two electroweak regions. VZ is validated against a cut flow and the TChiWZ limits; HZ is not validated.
"""

import awkward as ak
import numpy as np

from testbeam.selection import (
    Cutflow,
    Events,
    Region,
    Selected,
    apart_from,
    delta_phi,
    mt2,
    nth,
)

TRIGGER_EFFICIENCY = 0.93  # Section 4: the middle of 90–96%


def select(events: Events) -> dict[str, Selected]:
    # Section 4
    loose = events.leptons[(events.leptons.pt > 10) & (events.leptons.mini_isolation < 0.4)]
    eta = abs(loose.eta)
    isolated = loose.mini_isolation < ak.where(abs(loose.pdg_id) == 11, 0.1, 0.2)
    leptons = loose[loose.tight & isolated & (loose.pt > 20) & (eta < 2.4) & ((eta < 1.4) | (eta > 1.6))][
        :, :2
    ]
    tracks = apart_from(events.tracks[abs(events.tracks.eta) < 2.4], leptons, 0.01)
    is_hadron, isolation = abs(tracks.pdg_id) > 13, tracks.isolation / tracks.pt
    veto_tracks = ak.where(is_hadron, (tracks.pt > 10) & (isolation < 0.1), isolation < 0.2)
    central = events.jets[(events.jets.pt > 25) & (abs(events.jets.eta) < 2.4)]
    central = apart_from(
        apart_from(central, leptons, 0.4), events.photons[events.photons.pt > 25][:, :1], 0.4
    )
    jets, b_jets = central[central.pt > 35], central[central.btag_medium]
    first, second, ptmiss = nth(leptons, 0), nth(leptons, 1), events.ptmiss
    dilepton = first + second
    pair = (
        (first.pdg_id == -second.pdg_id) & (first.pt > 25) & (first.deltaR(second) > 0.1) & (dilepton.pt > 25)
    )

    # Section 5 and Table 1
    on_z = (
        Cutflow(events, {"pTmiss": ptmiss.pt, "mll": dilepton.mass})
        .cut("two opposite-charge, same-flavour leptons", pair)
        .efficiency("trigger", TRIGGER_EFFICIENCY)
        .cut("extra-lepton and track veto", (ak.num(loose) == 2) & ~ak.any(veto_tracks, axis=1))
        .cut("86 < mll < 96 GeV", (dilepton.mass > 86) & (dilepton.mass < 96), on="mll")
        .cut("≥ 2 jets", ak.num(jets) >= 2)
        .cut("Δφ(jets 1 and 2, pTmiss) > 0.4", ak.all(delta_phi(jets[:, :2], ptmiss) > 0.4, axis=1))
    )
    one, other = ak.unzip(ak.combinations(jets, 2))
    closest = ak.argmin(delta_phi(one, other), axis=1, keepdims=True)
    vz = (
        on_z.cut("b veto", ak.num(b_jets) == 0)
        .cut("MT2(ll) > 80 GeV", mt2(first, second, ptmiss) > 80)
        .cut("mjj < 110 GeV", ak.firsts((one + other).mass[closest]) < 110)
        .cut("pTmiss > 100 GeV", ptmiss.pt > 100, on="pTmiss")
    )
    b1, b2 = nth(b_jets, 0), nth(b_jets, 1)
    mt2_lblb = np.minimum(mt2(first + b1, second + b2, ptmiss), mt2(first + b2, second + b1, ptmiss))
    hz = (
        on_z.cut("two b tags", ak.num(b_jets) == 2)
        .cut("mbb < 150 GeV", (b1 + b2).mass < 150)
        .cut("MT2(lblb) > 200 GeV", mt2_lblb > 200)
        .cut("pTmiss > 100 GeV", ptmiss.pt > 100, on="pTmiss")
    )
    return {"VZ": vz.fill(ptmiss.pt), "HZ": hz.fill(ptmiss.pt)}


REGIONS = [Region("VZ", "pTmiss", [100, 150, 250, 350]), Region("HZ", "pTmiss", [100, 150, 250])]
