"""ATLAS-SUSY-2018-31 on made-up events, and its likelihoods with and without the workspaces."""

import pytest

SEARCH = "ATLAS-SUSY-2018-31"
# The widest pair of b jets, and then a pair of 123 GeV.
BULK = [(300, 1.5, 2, "b"), (250, -1.5, -2, "b"), (150, 0, 2.5, "b"), (100, 0.9, 2.9, "b")]
LIGHT = [(60, 2, 1.5), (50, -2, -1.5)]
SOFT = [(60, 0.8, 1.2, "b"), (60, -0.8, -0.6, "b"), (70, 0.9, 0.6, "b"), (70, -0.6, 0.9, "b")]


def passed(found):
    return [region for region, fate in found.items() if fate == "all"]


@pytest.mark.parametrize(
    ("ptmiss", "objects", "expected"),
    [
        (360, {"jets": BULK + LIGHT}, ["SRA", "SRA-L", "SRC", "SRC22"]),
        (1200, {"jets": BULK + LIGHT}, ["SRA", "SRA-H", "SRC", "SRC28"]),
        (1200, {"jets": BULK}, ["SRC", "SRC28"]),
        (1200, {"jets": [*BULK, *LIGHT, (35, 0, 0.8, {"n_tracks": 3})]}, ["SRC", "SRC28"]),
        (1200, {"jets": BULK + LIGHT, "leptons": [(15, 0, 0)]}, []),
        (360, {"jets": BULK + LIGHT, "leptons": [(15, 0, 2.6)]}, ["SRA", "SRA-L", "SRC", "SRC22"]),
        (400, {"jets": [(500, 0, 3), *SOFT]}, ["SRB"]),
        (400, {"jets": [(500, 0, 2.5), *SOFT]}, []),
    ],
)
def test_regions(outcome, ptmiss, objects, expected):
    assert passed(outcome(SEARCH, ptmiss, **objects)) == expected
