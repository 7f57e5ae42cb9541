"""Made-up events through four ATLAS searches. pTmiss points along φ = 0."""

import math

import numpy as np
import pytest
import vector

from testbeam.catalogue import find_search
from testbeam.events.schema import collection
from testbeam.recast import load_analysis
from testbeam.recast.counts import counts_of
from testbeam.recast.slips import run_file

JETS, STOPS, LEPTONS, HIGGS = (f"ATLAS-SUSY-{n}" for n in ("2018-22", "2016-15", "2016-24", "2017-01"))


def passed(fates):
    return {name for name, fate in fates.items() if not str(fate).startswith("fails")}


@pytest.mark.usefixtures("shared_data")
@pytest.mark.parametrize(
    ("met", "pts", "fate"),
    [
        (500, [400, 300], "2_1000_16"),
        (500, [500, 200], "fails pT(j2) > 250 in the bins from 2 jets"),
        (500, [400, 200, 60, 60], "4_1000_16"),
        (700, [2000, 1500], "2_1600_10"),
        (1400, [1500, 500, 100, 100], "2_3400_28"),
        (1300, [1800, 200, 100, 100], "fails pT(j2) > 250 in the bins from 2 jets"),
        (1000, [2000, 200, 200, 200], "4_2800_16"),
    ],
)
def test_the_merged_bins_for_squarks(outcome, met, pts, fate):
    assert outcome(JETS, met, jets=[(pt, 0, 3 - 0.5 * n) for n, pt in enumerate(pts)])["MB-SSd"] == fate


@pytest.mark.usefixtures("shared_data")
def test_a_heavy_gluino_pair_passes_its_bdt_and_a_soft_event_does_not(outcome):
    hard = [(1000, 0.5, 2.6), (800, 0.6, -2.2), (500, -0.9, 1.2), (400, -0.9, -1.0)]
    fates = outcome(JETS, 1200, jets=hard)
    assert (fates["BDT-GGd1"], fates["MB-GGd"], fates["SR4j-3400"]) == ("all", "4_3400_22", "all")
    assert fates["BDT-GGo1"] == "fails pT(j6) > 50"
    soft = [(700, 1.9, 3.1), (250, 2.2, 2.6), (60, 2.6, -2.5), (55, -2.5, 2)]
    assert outcome(JETS, 400, jets=soft)["BDT-GGd1"] == "fails BDT score > 0.97"
    assert not passed(outcome(JETS, 1200, jets=hard, leptons=[(6.5, 0, 0)]))


@pytest.mark.usefixtures("shared_data")
@pytest.mark.parametrize(
    ("search", "total", "region", "is_part"),
    [
        (JETS, "SR2j-2200", "MB-C", lambda name: "_1600_" not in name),
        (JETS, "SR5j-1600", "MB-C", lambda name: name.startswith("5_")),
        (JETS, "SR4j-3400", "MB-GGd", lambda name: name[2:6] >= "3400"),
    ],
)
def test_the_bins_counts_add_up_to_the_papers_inclusive_ones(search, total, region, is_part):
    analysis = load_analysis(search)
    counts = counts_of(analysis)
    bins = zip(analysis.region(region).bins, counts.select([region]).observed, strict=True)
    assert sum(count for name, count in bins if is_part(name)) == counts.select([total]).observed[0]


def test_two_boosted_top_quarks(outcome):
    def top(pt, phi):
        return [(pt, 0, phi, "b"), (0.8 * pt, 0.45, phi + 0.2), (0.7 * pt, -0.1, phi + 0.45)]

    jets = top(230, 2.0) + top(210, -2.4)
    assert passed(outcome(STOPS, 600, jets=jets)) >= {"SRA-TT", "SRB-TT", "SRE"}
    assert outcome(STOPS, 600, jets=jets[:3] + jets[3:4])["SRA-T0"] == "all"
    with_tau = outcome(STOPS, 700, jets=[*jets, (30, 0, 0.3, {"n_tracks": 3})])
    assert (with_tau["SRA-TT"], with_tau["SRE"]) == ("fails τ veto", "all")


def test_top_squarks_that_recoil_against_radiation(outcome):
    tops = [(90, 0, 0.6, "b"), (85, 1, -0.6), (70, -1, 0.9), (60, 0.5, -0.9), (40, -0.5, 0)]
    assert passed(outcome(STOPS, 320, jets=[(585, 0, math.pi), *tops])) == {"SRC3"}


def test_the_jigsaw_finds_the_best_of_all_partitions():
    random, events, each = np.random.default_rng(1), 30, 6
    pt, phi = random.uniform(20, 400, (events, each + 1)), random.uniform(-3, 3, (events, each + 1))
    columns = {"pt": pt[:, 1:].ravel(), "phi": phi[:, 1:].ravel(), "btag_77": np.ones(events * each, bool)}
    jets = collection(events, np.repeat(np.arange(events), each), eta=columns["phi"], **columns)
    recoil = run_file(find_search(STOPS).folder / "jigsaw.py")["recoil_variables"]
    found = recoil(jets, vector.array({"pt": pt[:, 0], "phi": phi[:, 0]}))

    objects = vector.array({"pt": pt, "phi": phi, "eta": 0 * pt, "mass": 0 * pt})
    at_rest = objects.boostCM_of_p4(objects.sum(axis=1)[:, None])
    subsets = (np.arange(2**each)[:, None] >> np.arange(each)) & 1
    sums = np.hypot(at_rest.px[:, 1:] @ subsets.T, at_rest.py[:, 1:] @ subsets.T)
    assert found["pT(ISR)"] == pytest.approx(sums.max(axis=1))
    assert found["jets in S"].tolist() == (each - subsets[sums.argmax(axis=1)].sum(axis=1)).tolist()


def test_two_leptons_and_no_jet(outcome):
    def pair(other, **more):
        return passed(
            outcome(LEPTONS, 150, leptons=[(120, 0.8, 2.4, "e+"), (100, -0.8, -2.4, other)], **more)
        )

    assert pair("e-") == {"SR2-SF-g", "SR2-SF-loose"}
    assert pair("mu-", jets=[(55, 0, 1)]) == {"SR2-DF-b", "SR2-DF-100", "SR2-DF-150"}
    assert pair("e+") == pair("e-", jets=[(65, 0, 1)]) == pair("e-", jets=[(25, 0, 1, "b")]) == set()


def test_a_z_and_a_w_of_two_jets(outcome):
    z, w = [(100, 0.44, 2.2, "mu+"), (100, -0.44, 2.3, "mu-")], [(90, 0.45, -2.2), (90, -0.45, -2.2)]
    assert passed(outcome(LEPTONS, 200, leptons=z, jets=w)) == {"SR2-int"}
    z, w = [(60, 0.7, 0.3, "mu+"), (60, -0.7, 0.3, "mu-")], [(90, 0.42, 3), (90, -0.42, 3)]
    assert passed(outcome(LEPTONS, 120, leptons=z, jets=w)) == {"SR2-low"}
    w = [(45, 0.8, -0.5), (45, -0.8, -0.5)]
    assert passed(outcome(LEPTONS, 120, leptons=z, jets=[(250, 0, 3), *w])) == {"SR2-low"}


def test_three_leptons_pair_up_for_the_least_transverse_mass(outcome):
    z = [(60, 0.7, 2, "e+"), (60, -0.7, 2, "e-")]
    assert passed(outcome(LEPTONS, 210, leptons=[*z, (40, 0, 3, "mu+")])) == {"SR3-WZ-0Jc"}
    assert passed(outcome(LEPTONS, 210, leptons=[*z, (40, 0, 3, "mu+")], jets=[(30, 0, 0)])) == {"SR3-WZ-1Jc"}
    assert passed(outcome(LEPTONS, 210, leptons=[*z, (40, 0, 3, "e+")])) == {"SR3-WZ-0Jc"}
    assert passed(outcome(LEPTONS, 210, leptons=[*z, (90, 2, 3, "e+")])) == {"SR3-slep-d"}


def test_a_higgs_boson_of_two_b_jets(outcome):
    higgs, w = [(200, 0.3, 2.2, "b"), (200, -0.3, 2.2, "b")], [(100, 0.4, -2), (100, -0.4, -2)]
    assert passed(outcome(HIGGS, 350, jets=higgs + w)) == {"SRHad-High", "SRHad-Low"}
    assert passed(outcome(HIGGS, 250, jets=higgs, leptons=[(40, 0, -2)])) == {"SR1Lbb-Medium"}


def test_a_higgs_boson_of_two_photons(outcome):
    photons = [(80, 0.72, 3), (80, -0.72, 3)]
    assert passed(outcome(HIGGS, 100, photons=photons, leptons=[(70, 0, 1.6)], jets=photons)) == {"SR1Lyy-a"}
    photons = [(110, 0.85, 3), (40, -0.85, 3)]
    assert passed(outcome(HIGGS, 60, photons=photons, leptons=[(50, 0, 0.5)])) == {"SR1Lyy-b"}
    assert passed(outcome(HIGGS, 150, photons=photons, leptons=[(50, 0, 0.5)])) == {"SR1Lyy-b"}


def test_a_higgs_boson_that_gives_leptons(outcome):
    same_sign = [(80, 0, 2.3, "e+"), (50, 0.5, -2.3, "mu+")]
    assert passed(outcome(HIGGS, 130, leptons=same_sign, jets=[(40, 0, -1.5)])) == {"SRSS-j1"}
    three = [(80, 0, 2, "e+"), (50, 0.5, -2.3, "e+"), (40, 0, -2, "mu-")]
    assert passed(outcome(HIGGS, 130, leptons=three)) == {"SR3L-DFOS-0J"}
    assert passed(outcome(HIGGS, 130, leptons=three, jets=[(30, 0, 0)])) == {"SR3L-DFOS-1Jb"}
