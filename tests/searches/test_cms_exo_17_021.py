"""The resolved search for dijet pairs, on made-up events."""

import pytest

SEARCH = "CMS-EXO-17-021"


def dijets(tags=(), shift=0.0, opening=1.0):
    """Two dijets of about 430 GeV, back to back. The order in pT alternates between them."""
    jets = [(470, 0, 0), (440, 0, opening), (460, shift, 3.0), (450, shift, 2.0)]
    return [(*jet, *["b"] * (number in tags)) for number, jet in enumerate(jets)]


@pytest.mark.parametrize(
    ("jets", "inclusive", "tagged"),
    [
        (dijets(tags=(1, 2)), "all", "all"),
        (dijets(tags=(0, 1)), "all", "fails a loose b tag in each dijet"),
        (dijets(shift=1.2), "fails Deta < 1", "fails Deta < 1"),
        (dijets(opening=0.7), "fails Masym < 0.1", "fails Masym < 0.1"),
        (dijets()[:3], "fails four jets", "fails four jets"),
    ],
)
def test_jets_are_paired_by_their_separation(outcome, jets, inclusive, tagged):
    assert outcome(SEARCH, 1, jets=jets) == {"inclusive": inclusive, "b-tagged": tagged}


def test_without_counts_there_is_no_limit(cli):
    refused = cli("limit", SEARCH, "RPVstop_500")
    assert refused.code == 1
    assert "has no counts" in refused.stderr
