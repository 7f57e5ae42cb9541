"""Each analysis on one made-up event that passes, and on changes of it that one cut must reject."""

import math

import numpy as np
import pytest

from testbeam.events.schema import Events, Sample, collection, transverse_vectors
from testbeam.recast.loading import load_analysis
from testbeam.recast.tally import tally_sample

COLUMNS = {
    "jets": {"btag_loose": False, "btag_medium": False, "btag_tight": False, "btag_score": 0.5},
    "photons": {},
    "leptons": {"pdg_id": 13, "charge": -1, "medium": True, "tight": True, "mini_isolation": 0.0},
    "tracks": {"pdg_id": 211, "charge": 1, "isolation": 0.0},
    "taus": {"charge": 1},
}
B_TAG = {"btag_loose": True, "btag_medium": True, "btag_score": 0.995}
POSITIVE = {"pdg_id": -13, "charge": 1}


def at(pt, eta, phi, **more):
    return {"pt": float(pt), "eta": float(eta), "phi": float(phi), **more}


def outcome(paper, ptmiss, **objects):
    """For each region, the bin that the event fills, or the first cut that it fails. pTmiss has φ = 0."""
    collections = {}
    for name, defaults in COLUMNS.items():
        template, given = at(0, 0, 0, **defaults), objects.get(name, [])
        columns = {
            key: np.array([one.get(key, value) for one in given], type(value))
            for key, value in template.items()
        }
        collections[name] = collection(1, np.zeros(len(given), int), **columns)
    truth = {"isr_jets": np.zeros(1, int), "pair_pt": np.zeros(1), "strong": np.ones(1, bool)}
    miss = transverse_vectors(np.array([float(ptmiss)]), np.zeros(1))
    events = Events(weight=np.ones(1), ptmiss=miss, **collections, **truth)
    tally = tally_sample(load_analysis(f"CMS-SUS-16-{paper}"), Sample.whole(events))
    return {
        name: int(region.bins[0].argmax()) if region.bins[0].any() else region.cuts[region.steps[0].argmin()]
        for name, region in tally.regions.items()
    }


@pytest.mark.parametrize("analysis", ["034", "046", "047", "051"])
def test_an_empty_event_passes_nothing(analysis):
    assert all(isinstance(cut, str) for cut in outcome(analysis, 0).values())


PHOTON = at(400, 0, 2.5)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, 0),
        ({"ptmiss": 5000}, 3),
        ({"photons": [PHOTON, at(300, 1, 1)]}, 2),
        ({"photons": [at(400, 2, 2.5)]}, "photon pT > 180 GeV"),
        ({"jets": [PHOTON, at(50, 0.45, 2.5)]}, "ΔR(γ, jet) > 0.5"),
        ({"jets": [PHOTON, at(150, 0, 0.2)]}, "Δφ(pTmiss, jet) > 0.3"),
        ({"jets": [PHOTON, at(90, 0, 0.2)]}, 0),
        ({"photons": [at(400, 0, 0.7)]}, "MT(γ, pTmiss) > 300 GeV"),
    ],
)
def test_046(change, expected):
    assert outcome("046", **{"ptmiss": 350, "photons": [PHOTON], "jets": [PHOTON]} | change)["SR"] == expected


def test_047_counts_the_leading_photon_once_and_a_second_photon_as_a_jet():
    jet, second = at(1400, 0, -2), at(300, 1, 1)
    assert outcome("047", 500, photons=[PHOTON], jets=[PHOTON, jet]) == {
        "lowHT": 1,
        "highHT": "HTγ ≥ 2000 GeV",
    }
    assert outcome("047", 500, photons=[PHOTON, second], jets=[PHOTON, jet, second])["highHT"] == 1
    assert outcome("047", 500, photons=[at(400, 0, 3)], jets=[jet])["lowHT"] == "|Δφ(±pTmiss, γ)| > 0.3"


STOP_JETS = [at(300, 0, 3), at(250, 0.6, 2.9, **B_TAG), at(150, -0.6, -3), at(100, 1.2, -2.9)]
LEPTON = at(100, 0.1, 2.4)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, 3),
        ({"leptons": [LEPTON | {"pdg_id": 11, "eta": 1.6}]}, "one lepton"),
        ({"leptons": [LEPTON, at(8, 2, 1)]}, "second-lepton veto"),
        ({"leptons": [LEPTON, at(8, 2, 1, mini_isolation=0.3)]}, 3),
        ({"tracks": [at(15, 2, 1)]}, "isolated-track veto"),
        ({"tracks": [at(15, 2, 1, charge=-1), at(100, -2, 1, isolation=7.0)]}, 3),
        ({"taus": [at(40, 2, 1)]}, "tau veto"),
        ({"jets": [*STOP_JETS[1:], at(400, 0, 0.7)]}, "min Δφ(jets 1 and 2, pTmiss) > 0.8"),
        ({"jets": STOP_JETS[:3]}, "≥ 4 jets"),
        ({"jets": [*STOP_JETS, at(40, 2, 0.1, btag_score=0.9)]}, "tmod > 10"),
        ({"jets": [*STOP_JETS, at(40, 2, 0.1, btag_score=0.1)]}, 3),
        ({"leptons": [at(100, -1.5, 2.4)]}, "Mlb ≤ 175 GeV"),
    ],
)
def test_051_region_g(change, expected):
    assert outcome("051", **{"ptmiss": 700, "leptons": [LEPTON], "jets": STOP_JETS} | change)["G"] == expected


def test_051_has_31_bins_and_a_compressed_region_that_needs_a_radiated_jet():
    assert sum(len(region.edges) for region in load_analysis("CMS-SUS-16-051").regions) == 31
    event = {"ptmiss": 400, "leptons": [at(80, 0, 1.5)]}
    assert outcome("051", **event, jets=[*STOP_JETS, at(40, 2, 1)])["compressed"] == 1
    tagged = outcome("051", **event, jets=[*STOP_JETS, at(500, 2, 1, **B_TAG)])
    assert tagged["compressed"] == "leading jet not b-tagged"


# Two muons of 100 GeV whose opening angle gives the Z mass.
HALF_ANGLE = math.asin(91 / 200)
MUONS = [at(100, 0, math.pi - HALF_ANGLE), at(100, 0, HALF_ANGLE - math.pi, **POSITIVE)]
W_JETS = [at(80, 1, 2.8), at(60, 1.9, 3)]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, 2),
        ({"leptons": [MUONS[0], MUONS[1] | {"pdg_id": -11}]}, "two opposite-charge, same-flavour leptons"),
        ({"leptons": [*MUONS, at(15, 2, 0, tight=False)]}, "extra-lepton and track veto"),
        ({"tracks": [at(15, 2, 0)]}, "extra-lepton and track veto"),
        ({"tracks": [MUONS[0] | {"pdg_id": 13}]}, 2),
        ({"leptons": [MUONS[0] | {"pt": 120.0}, MUONS[1]]}, "86 < mll < 96 GeV"),
        ({"jets": [*W_JETS, at(27, -2, 1, **B_TAG)]}, "b veto"),
        ({"jets": [W_JETS[0], at(60, -1.9, 3)]}, "mjj < 110 GeV"),
    ],
)
def test_034_vz(change, expected):
    assert outcome("034", **{"ptmiss": 300, "leptons": MUONS, "jets": W_JETS} | change)["VZ"] == expected


def test_034_hz_takes_two_b_jets():
    found = outcome("034", 300, leptons=MUONS, jets=[jet | B_TAG for jet in W_JETS])
    assert found == {"VZ": "b veto", "HZ": 2}
