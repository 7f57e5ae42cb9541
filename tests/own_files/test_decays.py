"""Decay tables reach the events as asked, and their flaws count only where an event would meet them."""

import numpy as np
import pytest

from testbeam.errors import UserError
from testbeam.formats.slha import Channel, parse_slha
from testbeam.generation.pythia import next_record, start_pythia
from testbeam.generation.user_checks import decay_warnings, seen_decays
from testbeam.generation.user_decays import plan_decays

from .texts import GLUINO_DECAY, PASSES, event, gluino_event, lhe, photon_event, xsection

WINOS = (
    "BLOCK MASS\n 1000023 500\n 1000024 500\n 1000022 100\n"
    "DECAY 1000023 0.1\n 1 2 23 1000022\nDECAY 1000024 0.1\n 1 2 24 1000022\n"
)
STOP = "BLOCK MASS\n 1000006 800\n 1000022 100\n 1000024 3000\nDECAY 1000006 1\n 1 2 6 1000022\n"
STOPS = {(1000006, 1000006): 1000}
Z_TO_NEUTRINOS = "DECAY 23 2.49\n 1 2 12 -12\n"


def planned(text, produced=STOPS, invisible=()):
    return plan_decays(parse_slha(text, "f", strict=False), produced, "f", invisible)


def against_a_photon(code, mass):
    return event([(22, 0, 0, PASSES, 0), (code, 0, 0, -PASSES, mass)])


def efficiency(result):
    return result.regions["SR"].efficiency


def ask_for_two_leptons(analysis):
    text = analysis.read_text().replace("events.ptmiss.pt > 200)", "ak.num(events.leptons) >= 2)")
    analysis.write_text("import awkward as ak\n" + text.replace("[200]", "[0]"))


def test_a_forced_z_decay_applies_to_a_spectrum(run, analysis):
    ask_for_two_leptons(analysis)
    result = run(slha=WINOS + "DECAY 23 2.49\n 1 2 13 -13\n" + xsection(1000023, 1000024, 1), events=60)
    # Z → μμ alone has 3.4%.
    assert efficiency(result) > 0.5


@pytest.mark.parametrize(
    ("code", "mass", "tables"),
    [
        (23, 91.19, Z_TO_NEUTRINOS),
        (25, 125, "DECAY 25 0.004\n 1 2 23 23\n" + Z_TO_NEUTRINOS),
        (25, 125, "BLOCK MASS\n 1000022 10\nDECAY 25 0.004\n 1 2 1000022 1000022\n"),
    ],
    ids=["Z", "Higgs to ZZ", "Higgs to neutralinos"],
)
def test_forced_decays_apply_to_events(run, code, mass, tables):
    result = run(lhe=lhe([against_a_photon(code, mass)] * 30, f"<slha>\n{tables}</slha>"))
    assert (efficiency(result), result.warnings) == (1, ())


def test_a_forced_decay_beside_the_events_applies(run):
    assert efficiency(run(lhe=lhe([against_a_photon(23, 91.19)] * 30), slha=Z_TO_NEUTRINOS)) == 1


def showered(decays, events=40):
    pythia = start_pythia(["Top:gg2ttbar = on", "PartonLevel:ISR = off", *decays.settings])
    return next_record(pythia, events)


def test_forced_top_w_and_tau_decays_are_seen_and_a_wrong_table_is_noticed():
    text = "DECAY 6 1.4\n 1 2 3 24\nDECAY -24 2.1\n 1 2 15 -16\nDECAY 15 2.3e-12\n 1 3 13 -14 16\n"
    decays = planned(text, {(6, 6): 1000})
    record = showered(decays)
    seen = seen_decays(record, [6, 24, 15])
    assert sorted(parent for parent, _ in seen)[:2] == [6, 15]
    assert np.sum(record.final & (np.abs(record.pdg_id) == 13)) >= 80
    assert decay_warnings("f", decays.tables, seen) == []
    (warning,) = decay_warnings("f", {24: [Channel((-11, 12), 0.5), Channel((-15, 16), 0.5)]}, seen)
    assert "should decay to 15 16 in 50.0% of cases, but did so in 100.0% of 80" in warning


def test_a_channel_that_is_switched_off_lowers_the_yield(run):
    text = "BLOCK MASS\n 1000021 1500\n 1000022 1\nDECAY 1000021 1\n 0.1 2 21 1000022\n -0.9 3 1 -1 1000022\n"
    events = lhe([gluino_event()] * 20, f"<slha>\n{text.replace('1500', '1000')}</slha>")
    for result in run(slha=text + xsection(1000021, 1000021, 2), events=20), run(lhe=events):
        assert (result.xsec_pb, result.ledger["branching"]) == (2, pytest.approx(0.01))
        assert result.regions["SR"].yields[0] == pytest.approx(20 * efficiency(result))


def test_a_closed_channel_down_the_chain_shifts_the_shares_above_it():
    text = STOP.replace("3000", "300").replace(" 1 2 6 1000022", " 0.5 2 6 1000022\n 0.5 2 4 1000022")
    decays = planned(text + "DECAY 24 2.1\n 0.2 2 -11 12\n -0.8 2 2 -1\n")
    assert decays.open_share([1000006]) == pytest.approx(0.5 + 0.5 * 0.2)
    shares = {channel.children[0]: channel.branching for channel in decays.tables[1000006]}
    assert shares == pytest.approx({4: 5 / 6, 6: 1 / 6})


@pytest.mark.parametrize(
    "extra",
    [
        "DECAY 6 1.4\n 1 2 5 24\n" * 2,
        "DECAY -1000006 1\n 1 2 -6 1000022\n",
        "DECAY 1000024 -1e-35\n",
        "DECAY 1000024 NaN\n NaN 2 24 1000022\n",
        "DECAY 1000024 Auto\n",
        "DECAY 1000024 1e-20\n 0.3 2 24 1000037\n",
        "DECAY 23 2.49\n 0.7 2 0 0\n",
        "DECAY 13 3e-19\n 1 3 11 -12 14\nDECAY 15 0\nDECAY 25 0\n",
        "Block\n",
    ],
)
def test_what_no_event_meets_changes_nothing(extra):
    decays, clean = planned(STOP + extra), planned(STOP)
    assert (decays.warnings, decays.spectrum.to_text()) == ((), clean.spectrum.to_text())


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("DECAY 1000006 0\n" + STOP, "DECAY blocks that differ"),
        (STOP + "DECAY 1000006 0\n", "DECAY blocks that differ"),
        (STOP.replace(" 1 2 6", " 0.95 2 6"), "add up to 0.95"),
        (STOP + "DECAY 24 2.1\n 0.33 2 -11 12\n 0.67 2 0 0\n", "Pythia's own table replaces DECAY 24"),
        (STOP + " 0.001 2 5 1000024\n", "0.002 of the events are left out, because DECAY 1000006: the child"),
    ],
    ids=lambda value: "" if "BLOCK" in value else value,
)
def test_a_small_flaw_that_events_meet_is_a_warning(text, warning):
    decays = planned(text)
    assert [warning in each for each in decays.warnings] == [True]
    assert decays.tables[1000006] == (Channel((6, 1000022), 1.0),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STOP.replace("1000006 1\n", "1000006 -1\n"), "the width -1 is negative"),
        (STOP.replace("1000006 1\n", "1000006 Auto\n"), "line 5: the width of 1000006 is 'Auto'"),
        (STOP.replace(" 1 2 6", " 0.5 2 6"), "add up to 0.5"),
        (STOP.replace(" 1 2 6", " -1 2 6"), "switches off"),
        (STOP.replace(" 2 6", " 2 -6"), "does not conserve charge"),
        (
            STOP.replace("6 1000022\n", "5 1000024\n"),
            r"child 1000024 \(3000 GeV\) is heavier than its parent",
        ),
        (STOP + "DECAY -1000006 1\n 1 2 -4 1000022\n", "the antiparticle has another table"),
        (STOP + "DECAY 1000022 1e-17\n 1 2 22 1000039\n", "long-lived .* give --invisible 1000022"),
    ],
    ids=lambda value: "" if "BLOCK" in value else value,
)
def test_a_flaw_that_most_events_meet_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        planned(text)


def test_a_flaw_in_a_rare_pair_is_refused_if_the_search_could_see_that_pair():
    with pytest.raises(UserError, match=r"1000024 \(chargino 1\) is left undecayed"):
        planned(STOP, {(1000006, 1000006): 1e6, (1000024, 1000024): 50})


def quantum_numbers(code, charge, spins, colours, has_antiparticle):
    return f"BLOCK QNUMBERS {code}\n 1 {charge}\n 2 {spins}\n 3 {colours}\n 4 {has_antiparticle}\n"


@pytest.mark.parametrize(("mediator", "dark"), [(55, 52), (32, 18), (9000005, 601)])
def test_an_invisible_particle_may_come_from_a_decay_table(run, mediator, dark):
    """Pythia has models of its own for some of these codes."""
    slha = (
        f"BLOCK MASS\n {dark} 100\n {mediator} 500\nDECAY {dark} 0\nDECAY {mediator} 5\n 1 2 {dark} -{dark}\n"
    )
    slha += quantum_numbers(dark, 0, 2, 1, 1) + quantum_numbers(mediator, 0, 3, 1, 0)
    text = lhe([against_a_photon(mediator, 500)] * 20, f"<slha>\n{slha}</slha>")
    result = run(lhe=text, invisible=[dark])
    assert (efficiency(result), result.warnings) == (1, ())
    with pytest.raises(UserError, match=f"give --invisible {dark}"):
        run(lhe=text)


def test_a_leptoquark_follows_its_table_and_not_pythias_model(run):
    slha = "BLOCK MASS\n 42 1000\nDECAY 42 1\n 1 2 2 12\n" + quantum_numbers(42, 2, 1, 3, 1)
    pair = event([(42, 501, 0, 500, 1000), (-42, 0, 502, -500, 1000)])
    result = run(lhe=lhe([pair] * 30, f"<slha>\n{slha}</slha>"))
    assert (efficiency(result) > 0.7, result.warnings) == (True, ())


def test_a_spectrums_long_lived_particle_can_be_called_invisible(run):
    text = GLUINO_DECAY + "DECAY 1000022 1e-20\n 1 2 22 1000039\n" + xsection(1000021, 1000021, 1)
    assert efficiency(run(slha=text, invisible=[1000022], events=30)) > 0.6


def test_a_spectrum_for_other_masses_than_the_events_is_noticed(run):
    result = run(lhe=lhe([gluino_event()] * 5), slha=GLUINO_DECAY.replace("1000\n", "1500\n"))
    assert "has 1000 GeV in the events, but 1500 GeV" in result.warnings[0]


def test_an_undecayed_neutral_particle_is_offered_as_invisible(run):
    with pytest.raises(UserError, match="If it escapes unseen, give --invisible 52"):
        run(lhe=lhe([photon_event(PASSES, recoil=52)]))


def test_a_spectrum_beside_the_events_leaves_the_headers_other_tables(run):
    events = lhe([gluino_event()] * 10, f"<slha>\n{GLUINO_DECAY}</slha>")
    assert run(lhe=events, slha=Z_TO_NEUTRINOS).events == 10


def test_a_forced_tau_decay_applies_to_a_spectrum(run, analysis):
    ask_for_two_leptons(analysis)
    text = "BLOCK MASS\n 1000015 400\n 1000022 1\nDECAY 1000015 1\n 1 2 15 1000022\n"
    text += "DECAY 15 2.3e-12\n 1 3 13 -14 16\n" + xsection(1000015, -1000015, 1)
    # Both taus give a lepton in 12% of natural decays.
    assert efficiency(run(slha=text, events=50)) > 0.5
