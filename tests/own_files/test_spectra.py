import numpy as np
import pytest

from testbeam.errors import UserError
from testbeam.formats.slha import parse_slha, read_slha
from testbeam.generation.user_decays import plan_decays
from testbeam.generation.user_spectrum import UserSpectrum, productions
from testbeam.generation.user_strata import strata_of
from testbeam.models.cross_sections import cross_section
from testbeam.recast import Options, load_analysis, recast_file
from testbeam.recast.goal import Goal, Target
from testbeam.recast.strata import Part, simulate_parts
from testbeam.recast.watched_engine import WatchedEngine

from .texts import xsection

MASSES = "BLOCK MASS\n 1000021 1500\n 1000006 300\n 1000022 290\n"
GLUINO = "DECAY 1000021 1\n 1 3 1000022 1 -1\n"
STOP = "DECAY 1000006 0.1\n 1 2 1000022 4\n"


GLUINOS = xsection(1000021, 1000021, 0.02)


def test_order_and_letter_case_do_not_change_the_result(run):
    clean = run(slha=MASSES + GLUINO + STOP + GLUINOS, events=50, cache=False)
    reordered = run(slha=(GLUINOS + STOP + GLUINO + MASSES).lower(), events=50, cache=False)
    assert clean == reordered
    assert clean.xsec_pb == 0.02
    assert clean.regions["SR"].efficiency > 0.6


def test_pairs_are_added_at_their_own_cross_sections(run):
    """Nine in ten gluino events pass, but only a few of the far more copious stop events."""
    stops = xsection(1000006, -1000006, 0.2) + xsection(1000006, -1000006, 9, energy=8000)
    spectrum = MASSES + GLUINO + STOP
    apart = [run(slha=spectrum + block, events=150).regions["SR"] for block in (GLUINOS, stops)]
    together = run(slha=spectrum + GLUINOS + stops, events=500, seed=2)
    region = together.regions["SR"]
    error = sum(each.errors[0] ** 2 for each in [*apart, region]) ** 0.5
    assert (together.events, together.xsec_pb) == (500, pytest.approx(0.22))
    assert region.yields[0] == pytest.approx(sum(each.yields[0] for each in apart), abs=3 * error)
    assert error < 0.2 * region.yields[0]


SIMPLIFIED = "BLOCK MASS\n 1000023 500\n 1000024 500\n 1000022 1\n 1000006 800\n 1000011 400\n"


def test_without_blocks_tables_serve_where_their_assumptions_hold():
    mixing = "BLOCK NMIX\n" + "".join(f" {index} {index} 1\n" for index in (1, 2, 3, 4))
    found = {each.pair: each for each in productions(parse_slha(SIMPLIFIED + mixing, "f"), 13, 35.9, "f")}
    assert found[1000023, 1000024].xsec_pb == cross_section("wino_c1n2", 500).xsec_pb
    assert found[1000024, 1000024].xsec_pb == cross_section("wino_c1c1", 500).xsec_pb
    assert found[1000006, 1000006].xsec_pb == cross_section("stop", 800).xsec_pb
    assert found[1000011, 1000011].xsec_pb == cross_section("slepton_l", 400).xsec_pb
    assert found[1000006, 1000024].source.startswith("estimate ± ")


def test_a_card_without_mixing_produces_only_its_coloured_pairs():
    assert [each.pair for each in productions(parse_slha(SIMPLIFIED, "f"), 13, 35.9, "f")] == [
        (1000006, 1000006)
    ]


def test_a_given_cross_section_goes_to_the_named_pairs(cli, analysis, tmp_path):
    (path := tmp_path / "a.slha").write_text(
        MASSES + GLUINO + STOP + GLUINOS + xsection(1000006, -1000006, 9)
    )
    command = ("recast", analysis, "--slha", path, "--xsec-pb", 1, "--events", 40, "--jobs", 1, "--json")
    assert "shared by 2 kinds of pair" in cli(*command).stderr
    assert cli(*command, "--pair", "1000021,1000021").json["regions"]["SR"]["yields"][0] > 600
    assert "main pairs are: 1000006,1000006" in cli(*command, "--pair", "1000021,1000022").stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MASSES + STOP + GLUINOS, r"1000021 \(gluino\) is left undecayed"),
        (MASSES + "DECAY 1000021 1\n 1 2 1000006 -6\n" + GLUINOS, r"1000006 \(stop\) is left undecayed"),
        (MASSES + GLUINO.replace("21 1", "21 1e-16") + GLUINOS, r"long-lived \(cτ = 1.97 m\)"),
        (MASSES + STOP.replace(" 4", " 6") + xsection(1000006, -1000006, 1), "lighter than its children"),
        ("BLOCK MASS\n 1000021 3200\n 1000022 1\n" + GLUINO, "3200 GeV is outside the gluino .*--xsec-pb"),
        ("BLOCK MASS\n 1000021 9000\n 1000022 1\n" + GLUINO, r"no visible pair .*\(gluino\), at 9000 GeV"),
    ],
    ids=lambda value: "" if "BLOCK" in value else value,
)
def test_faults_are_named(run, text, message):
    with pytest.raises(UserError, match=message):
        run(slha=text, events=10)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cms_template_C1N2.slha", "%MNLSP%"),
        ("cms_template_StopStop.slha", "%MPROD%"),
        ("spheno_long_lived.slha", r"1000015 \(stau\) is long-lived"),
    ],
)
def test_real_spectra_that_are_refused(shared_data, analysis, name, message):
    with pytest.raises(UserError, match=message):
        recast_file(analysis, slha=shared_data / "formats" / "slha" / name, events=500, jobs=1)


@pytest.mark.parametrize(
    ("name", "xsec_pb"),
    [
        ("cms_GlGl_mGl-1000.slha", cross_section("gluino", 1000).xsec_pb),
        ("simplified_gluino_to_tops.slha", 0.0885130605),
    ],
)
def test_real_simplified_spectra_are_recast(shared_data, analysis, name, xsec_pb):
    result = recast_file(analysis, slha=shared_data / "formats" / "slha" / name, events=40, jobs=1)
    assert result.xsec_pb == xsec_pb
    assert result.regions["SR"].efficiency > 0.6


@pytest.mark.parametrize(
    ("name", "leading"),
    [
        ("softsusy4_electroweakino.slha", (1000023, 1000024)),
        ("softsusy_sdecay_higgsino_stop.slha", (1000006, 1000006)),
        ("mg5_param_card.dat", (1000006, 1000006)),
    ],
)
def test_real_full_spectra_are_accepted(shared_data, name, leading):
    spectrum = read_slha(shared_data / "formats" / "slha" / name)
    found = productions(spectrum, 13, 35.9, name)
    assert not plan_decays(spectrum, {each.pair: 35900 * each.xsec_pb for each in found}, name).warnings
    assert found[0].pair == leading


def many_pairs(path):
    """Light stops that hardly ever pass, and five kinds of heavy pair, of which only the squarks' pass."""
    squarks = (1000001, 1000002, 2000001, 2000002)
    text = "BLOCK MASS\n 1000006 105\n 1000022 100\n 1000005 1300\n" + "".join(
        f" {c} 1300\n" for c in squarks
    )
    text += STOP + "".join(f"DECAY {code} 1\n 1 2 1000022 {code % 10}\n" for code in squarks)
    text += "DECAY 1000005 1\n 1 2 -2 -3\n" + xsection(1000005, -1000005, 0.06)
    text += xsection(1000006, -1000006, 1) + "".join(xsection(code, -code, 0.01) for code in squarks)
    path.write_text(text)
    return path


def test_many_pairs_share_a_few_generators_at_their_own_cross_sections(analysis, tmp_path):
    path = many_pairs(tmp_path / "a.slha")
    stops, heavy = strata_of(UserSpectrum(path, 13, 1))
    assert (len(stops.parts), len(heavy.parts)) == (1, 5)
    record, _, counts = heavy.events.generate(150, seed=1)
    has_neutralino = np.add.reduceat(record.pdg_id == 1000022, np.cumsum(record.sizes) - record.sizes) > 0
    # Pythia makes the five equally often, but the file gives the sbottoms 60%.
    assert counts[1000005, 1000005] < 50
    assert np.average(has_neutralino, weights=record.weight) == pytest.approx(0.4)


def test_the_first_events_go_by_cross_section(analysis, tmp_path):
    search = load_analysis(analysis)
    strata = strata_of(UserSpectrum(many_pairs(tmp_path / "a.slha"), 13, 1))
    parts = [Part(each.name, each.open_pb / 1.1, WatchedEngine(each.events)) for each in strata]
    (total,) = simulate_parts([Target(search, Goal.of(search, 300))], parts, Options(jobs=1))
    assert (total.events, [part.tallies[0].events for part in parts]) == (300, [232, 68])


def test_a_smuon_is_produced_with_its_sneutrino(tmp_path):
    (path := tmp_path / "a.slha").write_text(
        "BLOCK MASS\n 1000013 400\n 1000014 390\n 1000022 1\nDECAY 1000013 1\n 1 2 13 1000022\n"
    )
    (stratum,) = strata_of(UserSpectrum(path, 13, 1, [(1000013, 1000014)]))
    record, _, _ = stratum.events.generate(10, seed=1)
    final = np.abs(record.pdg_id[record.final]).tolist()
    assert (final.count(1000014), final.count(13) >= 10) == (10, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("BLOCK SPINFO\n 1 Calculator\n 4 Tachyonic stop\n" + MASSES + GLUINO, 'invalid: "Tachyonic stop"'),
        ("BLOCK DCINFO\n 4 no convergence\n" + MASSES + GLUINO, 'invalid: "no convergence"'),
        ("BLOCK MASS\n 35 100\n 36 300\n" + xsection(35, 36, 0.05), "no sparticle.*--madgraph.*--pythia"),
        (MASSES + "XSECTION 1.3E4 2212 2212 1 55\n 0 0 0 1 1 0 0.5\n", "are for 55.*--madgraph"),
    ],
    ids=lambda value: "" if "BLOCK" in value else value,
)
def test_a_spectrum_that_cannot_be_run_says_why(run, text, message):
    with pytest.raises(UserError, match=message):
        run(slha=text, events=10)


def test_a_calculators_warning_and_a_process_that_is_left_out_are_passed_on(tmp_path):
    (path := tmp_path / "a.slha").write_text(
        "BLOCK SPINFO\n 3 Poor convergence\n" + MASSES + GLUINO + GLUINOS + xsection(35, 36, 0.05)
    )
    warned, left_out = UserSpectrum(path, 13, 1).warnings
    assert ('warns: "Poor convergence"' in warned, "35 + 36 with 0.05 pb" in left_out) == (True, True)


def test_a_flavour_violating_spectrum_is_simulated(run):
    rows = ["1 1 0.7071", "1 3 0.7071", "3 1 -0.7071", "3 3 0.7071", *(f"{i} {i} 1" for i in (2, 4, 5, 6))]
    text = (
        "BLOCK MODSEL\n 6 1\nBLOCK USQMIX\n " + "\n ".join(rows) + "\nBLOCK MASS\n 1000006 1100\n 1000022 1\n"
    )
    result = run(slha=text + STOP + xsection(1000006, -1000006, 0.01), events=30)
    assert result.regions["SR"].efficiency > 0.6
