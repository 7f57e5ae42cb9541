"""Each search on a made-up event that passes, and on changes of it that move or reject it."""

from fnmatch import fnmatch

import numpy as np
import pytest

from testbeam.recast.counts import counts_of
from testbeam.recast.loading import load_analysis


def fate(found):
    """The one bin that the event fills, or else the cut at which the first region loses it."""
    filled = [f"{region}/{at}" for region, at in found.items() if at and not at.startswith("fails ")]
    return " ".join(filled) or next(iter(found.values()))


def spread(count, pt, tagged=0):
    """Jets of one pT that recoil against pTmiss, apart from one another and from leptons at φ below 1."""
    places = [(eta, phi) for phi in (3.1, 2.4, -2.4, 1.9) for eta in (0, 1, -1)]
    return [(pt, *place, *["b"] * (rank < tagged)) for rank, place in enumerate(places[:count])]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "baseline/all 2j-0b/SR4"),
        ({"jets": spread(6, 300, tagged=1)}, "baseline/all 5-6j-1b/SR90"),
        ({"jets": spread(9, 200, tagged=4)}, "baseline/all 9j-3b/SR174"),
        ({"jets": spread(7, 52)}, "baseline/all"),
        ({"jets": [*spread(2, 200), (150, 3, 0)]}, "fails HTmiss > 300"),
        ({"jets": [*spread(2, 200), (40, 0, 0.2)]}, "fails Δφ(j3, HTmiss) > 0.3"),
        ({"leptons": [(15, 0, 1, {"mini_isolation": 0.15})]}, "fails lepton veto"),
        ({"leptons": [(15, 0, 1, "e-", {"mini_isolation": 0.15})]}, "baseline/all 2j-0b/SR4"),
        ({"tracks": [(15, 0, 1)]}, "fails isolated-track veto"),
        ({"tracks": [(15, 0, 3)]}, "baseline/all 2j-0b/SR4"),
    ],
)
def test_033(outcome, change, expected):
    assert fate(outcome("CMS-SUS-16-033", 400, **{"jets": spread(2, 200)} | change)) == expected


PLUS, MINUS = [(60, 0, 0.3, "mu+"), (40, 1, 0.5, "e+")], [(60, 0, 0.3, "mu-"), (40, 1, 0.5, "e-")]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "HH/SR27"),
        ({"leptons": MINUS}, "HH/SR28"),
        ({"leptons": MINUS, "ptmiss": 600, "jets": spread(6, 300)}, "HH/SR45"),
        ({"jets": spread(6, 300)}, "HH/SR50"),
        ({"jets": spread(2, 100, tagged=1)}, "HH/SR11"),
        ({"jets": spread(2, 100), "ptmiss": 400}, None),
        ({"jets": [*spread(5, 100, tagged=2), (30, 2, 2, "b")]}, "HH/SR37"),
        ({"leptons": [PLUS[0], (20, 1, 0.5, "e+")]}, "HL/SR22"),
        ({"leptons": [(20, 0, 0.3, "mu+"), (20, 1, 0.5, "e+")]}, "LL/SR5"),
        ({"leptons": [(200, 0, 1, "mu+"), (200, 1, -1, "e+")]}, "HH/SR34"),
        ({"leptons": [PLUS[0], MINUS[1]]}, "fails same-sign pair"),
        ({"leptons": [*PLUS, (35, 0, -2.8, "mu-", {"tight": False})]}, "fails Z and γ* veto"),
    ],
)
def test_035(outcome, change, expected):
    event = {"ptmiss": 100, "leptons": PLUS, "jets": spread(5, 100, tagged=2)}
    assert fate(outcome("CMS-SUS-16-035", **event | change)) == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "R4/met350-9j-2b"),
        ({"ptmiss": 600, "jets": spread(6, 200, tagged=3)}, "R4/met500-6-8j-3b"),
        ({"jets": spread(9, 55, tagged=2)}, "fails MJ > 400"),
        ({"leptons": [(100, 0, 0.2)]}, "fails mT > 140"),
        ({"tracks": [(20, 0, 0.1)]}, "fails hadron-track veto"),
        ({"tracks": [(20, 0, 0.1, {"charge": -1})]}, "R4/met350-9j-2b"),
    ],
)
def test_037(outcome, change, expected):
    event = {"ptmiss": 400, "leptons": [(100, 0, 0.9)], "jets": spread(9, 150, tagged=2)}
    assert fate(outcome("CMS-SUS-16-037", **event | change)) == expected


WITH_Z = [(45, 0, 1.5, "mu+"), (46, 0, -1.5, "mu-")]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "off-Z/SR8"),
        ({"ptmiss": 350}, "off-Z/SR16a"),
        ({"jets": spread(3, 150, tagged=3)}, "off-Z/SR13"),
        ({"jets": spread(5, 150, tagged=3)}, "off-Z/SR15a"),
        ({"leptons": [*WITH_Z, (30, 0, 0.1, "e+")], "ptmiss": 350}, "on-Z/SR16a"),
        ({"leptons": [*WITH_Z, (30, 2, 3, "e+")], "ptmiss": 350}, "on-Z/SR16b"),
        (
            {"leptons": [*WITH_Z, (30, 0, 0.1, "e+")], "ptmiss": 60, "jets": spread(2, 50)},
            "fails no Z candidate",
        ),
        ({"leptons": [*PLUS, (20, 0, 0.4, "mu-")]}, "fails mll > 12"),
        ({"leptons": PLUS}, "fails ≥ 3 leptons"),
    ],
)
def test_041(outcome, change, expected):
    event = {"ptmiss": 200, "leptons": [*PLUS, (20, -1, 0, "mu+")], "jets": spread(3, 150, tagged=1)}
    assert fate(outcome("CMS-SUS-16-041", **event | change)) == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "multi-b/B05"),
        ({"jets": spread(9, 200, tagged=3)}, "multi-b/F04"),
        ({"jets": spread(5, 200)}, "0-b/G06"),
        ({"jets": spread(8, 200), "ptmiss": 800}, "0-b/I08"),
        ({"leptons": [(100, 0, 0.8)]}, None),
        ({"leptons": [(100, 0, 1.3), (12, 1, 0, {"mini_isolation": 0.3})]}, "fails no veto lepton"),
        ({"tracks": [(20, 0, 0.1)]}, "fails isolated-track veto"),
    ],
)
def test_042(outcome, change, expected):
    event = {"ptmiss": 400, "leptons": [(100, 0, 1.3)], "jets": spread(6, 200, tagged=2)}
    assert fate(outcome("CMS-SUS-16-042", **event | change)) == expected


HIGGS = [(150, 0, 2.5, "b"), (100, 0.9, 2.9, "b")]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "SR/MET 200 and above"),
        ({"ptmiss": 150}, "SR/MET 125 to 200"),
        ({"leptons": [(100, 0, -2, {"cone_isolation": 0.06})]}, "fails one lepton"),
        ({"taus": [(25, 1, 1)]}, "fails tau veto"),
        ({"jets": [*HIGGS, (35, 2, 1)]}, "fails two jets"),
        ({"jets": [HIGGS[0], HIGGS[1][:3]]}, "fails two loose b tags"),
        ({"jets": [(70, 0, 2, "b"), (70, 1, -2.8, "b")]}, "fails MCT > 170"),
    ],
)
def test_043(outcome, change, expected):
    event = {"ptmiss": 250, "leptons": [(100, 0, -2)], "jets": HIGGS}
    assert fate(outcome("CMS-SUS-16-043", **event | change)) == expected


@pytest.mark.parametrize(
    ("paper", "region", "bins", "observed", "background", "error"),
    [
        # Aggregate regions that the papers print beside their bins: Table B.6 and Table 8.
        ("033", "[79]*-[123]b", slice(None), 890, 969, 61),
        ("033", "*-0b", slice(-4, None), 7838, 7584, 375),
        ("035", "HH", slice(41, 45), 31, 25.7, 5.4),
        ("035", "HL", slice(31), 1167, 1070, 250),
        ("035", "LL", slice(None), 43, 37, 12),
    ],
)
def test_bins_add_up_to_the_aggregate_regions(paper, region, bins, observed, background, error):
    analysis = load_analysis(f"CMS-SUS-16-{paper}")
    chosen = [each for each in analysis.regions if fnmatch(each.name, region)]
    counts = counts_of(analysis).select([each.name for each in chosen])
    inside = np.concatenate([np.isin(range(each.size), range(each.size)[bins]) for each in chosen])
    assert counts.observed @ inside == observed
    assert counts.background @ inside == pytest.approx(background, rel=0.005)
    assert (inside @ counts.covariance @ inside) ** 0.5 == pytest.approx(error, rel=0.15)
