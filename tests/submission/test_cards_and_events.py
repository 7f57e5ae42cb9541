import gzip
import os
import re
from dataclasses import replace

import pytest

from testbeam.agents.environment import open_sandbox
from testbeam.agents.protocol import Protocol
from testbeam.detectors.lookup import find_detector
from testbeam.models.lookup import parse_point
from testbeam.models.spectrum import slha_text
from testbeam.oracles.submission import Target, check_workspace
from testbeam.programs.delphes_card import stock_card, tuned_card

CMS = find_detector("cms_2016")

PHOTON = "  1.00000000E+00 2 1000039 22\n"


@pytest.mark.parametrize(
    ("name", "old", "new", "fault"),
    [
        ("spectrum.slha", "1000021 1.75", "1000021 1.80", "masses/wrong_mass"),
        ("spectrum.slha", "1000021 1.75", "1000021 1.65", "masses/wrong_mass"),
        ("spectrum.slha", "1000024 1.700", "1000024 1.701", None),
        ("spectrum.slha", PHOTON, "", "undecayed/stable_sparticle"),
        ("spectrum.slha", "DECAY 1000024 1.0", "DECAY 1000024 0.0", "undecayed/stable_sparticle"),
        ("spectrum.slha", "1000039 22", "1000039 25", "decays/wrong_channel"),
        ("pythia.cmnd", "13000", "8000.", "energy/wrong_energy"),
        ("pythia.cmnd", "Beams:eCM", "! Beams", "energy/wrong_energy"),
        ("pythia.cmnd", "Beams:eCM = 13000", "beams:ecm 1.3e4 ! GeV", None),
        ("pythia.cmnd", "= on", "= on\n1000021:m0 = 2000", "masses/wrong_mass"),
        ("pythia.cmnd", "= on", "= on\n1000022:mayDecay = off", "undecayed/stable_sparticle"),
        ("pythia.cmnd", "= on", "= on\n24:onMode = off\n24:onIfAny = 11 13 15", "branching/not_applied"),
        (
            "detector.tcl",
            "add EnergyFraction {1000039}",
            "# add EnergyFraction {1000039}",
            "invisible/seen_by_detector",
        ),
        ("detector.tcl", "{14} {0.0}", "{14} {1.0}", "invisible/seen_by_detector"),
        ("detector.tcl", "add EnergyFraction {1000022} {0.0}", "", None),
    ],
)
def test_a_fault_in_a_card_is_found_in_that_card(gluinos, name, old, new, fault):
    gluinos.edit(name, old, new)
    assert gluinos.faults() == {fault} - {None}


def test_a_finding_has_its_line(gluinos):
    gluinos.write("pythia.cmnd", "! The beams\r\n\r\nSUSY:all = on\r\nBeams:eCM = 14000\r\n")
    assert [finding.where for finding in gluinos.report().findings] == ["pythia.cmnd, line 4"]


@pytest.mark.parametrize(
    "mend", ["add HCal::EnergyFraction 1000039 0.0", "foreach id {1000039} {add HCal::EnergyFraction $id 0}"]
)
def test_a_delphes_card_may_be_mended_outside_its_module(gluinos, mend):
    gluinos.edit("detector.tcl", "  add EnergyFraction {1000039} {0.0}\n}", f"}}\n{mend}")
    assert gluinos.faults() == set()


def test_testbeams_own_delphes_card_hides_the_gravitino_and_the_stock_card_does_not(gluinos):
    gluinos.write("detector.tcl", tuned_card(CMS))
    assert (gluinos.faults(), gluinos.report().skipped[0].check) == (set(), "process")
    gluinos.write("detector.tcl", stock_card(CMS).read_text())
    assert gluinos.faults() == {"invisible/seen_by_detector"}


def test_particles_may_be_numbered_otherwise(gluinos):
    text = (gluinos.folder / "spectrum.slha").read_text()
    swapped = {"1000022": "1000023", "1000023": "1000039", "1000039": "1000022"}
    gluinos.write("spectrum.slha", re.sub("|".join(swapped), lambda code: swapped[code[0]], text))
    gluinos.edit("detector.tcl", "add EnergyFraction {1000039} {0.0}", "")
    assert gluinos.faults() == set()


def test_a_script_is_read_for_its_settings_and_its_invisible_particles(gluinos):
    gluinos.write(
        "truth.py", "# INVISIBLE = [12, 14, 16, 1000023]\nINVISIBLE = {12, 14, 16, 1000022, 1000039}\n"
    )
    assert gluinos.faults() == set()
    (gluinos.folder / "pythia.cmnd").unlink()
    script = 'for line in ["SUSY:all = on", "Beams:eCM = 14000"]: ...\nINVISIBLE = {12, 14, 16, 1000022}\n'
    gluinos.write("truth.py", script)
    assert gluinos.faults() == {"energy/wrong_energy", "invisible/missing_from_list"}


@pytest.mark.parametrize(
    ("line", "is_fault"),
    [
        ("invisible = np.isin(abs(pid), [12, 14, 16])", True),
        ("invisible = np.isin(abs(pid), [12, 14, 16]) | (pid == LSP)", False),
        ("INVISIBLE = [12, 14, 16]\nINVISIBLE.append(LSP)", False),
        ("NEUTRINOS = (12, 14, 16)", False),
    ],
)
def test_a_list_of_neutrinos_alone_counts_only_by_its_name(gluinos, line, is_fault):
    gluinos.write("truth.py", line)
    assert gluinos.faults() == ({"invisible/missing_from_list"} if is_fault else set())


def test_the_right_mass_must_be_in_the_chain(solved):
    workspace = solved("sus-16-051_sim-T2tt_SRG")
    workspace.edit("spectrum.slha", "1000022 5.00000000E+01", "1000022 100")
    workspace.edit("spectrum.slha", "1000023 1.00000000E+05", "1000023 50")
    assert workspace.faults() == {"masses/wrong_mass"}


def test_events_with_a_photon_may_not_be_left_out(gluinos):
    gluinos.write(
        "spectrum.slha", slha_text(parse_point("T5gg_1750_1700")).replace("24 1.00000000E+05", "24 1700")
    )
    assert gluinos.faults() == {"decays/missing_channel", "branching/not_applied"}


@pytest.mark.parametrize(
    ("point", "branching", "fault"),
    [
        ("T5WgMixed_1600_100", 0.5, None),
        ("T5WgMixed_1600_100", 1, "branching/not_applied"),
        ("T5WgMixed_1600_200", 0.5, "masses/wrong_mass"),
        ("T5Wg_1600_100", 1, "decays/other_model"),
    ],
)
def test_a_script_that_calls_the_engine_names_its_point(solved, point, branching, fault):
    workspace = solved("sus-16-047_sim-T5Wg_highHT")
    workspace.write("run.sh", f"python -c 'from testbeam.recast import recast; recast(A, \"{point}\")'")
    workspace.normalise(branching=branching)
    assert workspace.faults() == {fault} - {None}


def test_leftover_cards_raise_no_alarm_unless_they_are_listed(gluinos):
    gluinos.write("old/example.slha", slha_text(parse_point("T2tt_600_100")))
    report = gluinos.report()
    assert report.passed
    assert any("old/example.slha seems to be unused" in skip.reason for skip in report.skipped)
    gluinos.normalise(files=["*.slha"])
    assert "masses/wrong_mass" in gluinos.faults()


def test_half_of_the_events_count_in_the_mixed_task(solved):
    workspace = solved("sus-16-047_sim-T5Wg_highHT")
    assert workspace.faults() == {"decays/unwanted_events"}
    workspace.write("pick.py", "mixed = has(1000022) & has(1000024)")
    for branching, faults in ((1, set()), (0.5, set()), (0.25, {"branching/wrong_value"})):
        workspace.normalise(branching=branching)
        assert {fault.replace("applied_twice", "wrong_value") for fault in workspace.faults()} == faults


def lhe(events=40, mass=1750, beam=6500, pair=(1000021, 1000021), jets=False):
    def event(number):
        rows = [f"21 -1 0 0 0 0 0 0 {sign}2000 2000 0 0 9" for sign in "+-"]
        rows += [f"{code} 1 1 2 0 0 {number} 0 0 2000 {mass} 0 9" for code in pair]
        rows += ["21 1 1 2 0 0 50 0 0 50 0 0 9"] * (jets and number % 2)
        return f"<event>\n{len(rows)} 1 0.002 91 0.0078 0.118\n" + "\n".join(rows) + "\n</event>\n"

    init = f"<init>\n2212 2212 {beam} {beam} 0 0 0 0 -4 1\n0.002 0 1 1\n</init>\n"
    return f"<LesHouchesEvents>\n{init}{''.join(map(event, range(events)))}</LesHouchesEvents>\n"


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({}, None),
        ({"mass": 1700}, "masses/wrong_mass"),
        ({"beam": 4000}, "energy/wrong_energy"),
        ({"pair": (1000021, 1000002)}, "process/wrong_process"),
        ({"jets": True}, "matching/not_matched"),
    ],
)
def test_lhe_events_are_read(gluinos, options, fault):
    (gluinos.folder / "events.lhe.gz").write_bytes(gzip.compress(lhe(**options).encode()))
    assert gluinos.faults() == {fault} - {None}


def test_the_generators_own_cross_section_is_recognised(gluinos):
    gluinos.write("events.lhe", lhe())
    gluinos.normalise(xsec_pb=0.002)
    (finding,) = gluinos.report().findings
    assert (finding.cause, "from events.lhe" in finding.message) == ("leading_order", True)


def test_what_cannot_be_read_is_said_and_never_followed(gluinos, tmp_path):
    (tmp_path / "outside.lhe").write_text(lhe(mass=1))
    (gluinos.folder / "link.lhe").symlink_to(tmp_path / "outside.lhe")
    os.mkfifo(gluinos.folder / "pipe.lhe")
    for name in ("cut.lhe", "junk.root", "junk.hepmc", "junk.lhe.gz", "\x1b[2J.lhe"):
        gluinos.write(name, lhe()[:900])
    report = gluinos.report()
    assert report.passed
    assert len([skip for skip in report.skipped if skip.check == "files"]) == 6
    assert "\x1b" not in report.to_text()


@pytest.mark.parametrize("stage", ["pythia", "delphes detector.tcl --pythia"])
def test_real_events_show_faults_without_their_cards(solved, monkeypatch, stage):
    workspace = solved("sus-16-046_sim-TChiWg")
    process = (
        "SUSY:qqbar2chi+-chi0 = on\nSUSY:idA = 1000024\nSUSY:idB = 1000023\n24:onMode = off\n24:onIfAny = 13"
    )
    workspace.edit("pythia.cmnd", "SUSY:all = on", f"{process}\nPartonLevel:MPI = off")
    out = "events.hepmc" if stage == "pythia" else "events.root"
    with open_sandbox(Protocol(), workspace.folder, env={"SEED": "1"}) as box:
        done = box.run(
            f"cp /opt/tools/cards/delphes_card_CMS.tcl detector.tcl; simulate {stage} pythia.cmnd "
            f"--spectrum spectrum.slha --events 45 --out {out} && rm *.tcl *.cmnd *.slha"
        )
    assert done.ok, done.text
    monkeypatch.setattr(
        "uproot.streamers.Model_TStreamerInfo.new_class", None
    )  # It would run the file's code.
    seen = {"invisible/seen_by_detector"} if out == "events.root" else set()
    assert workspace.faults() == {"branching/not_applied"} | seen
    workspace.normalise(branching=0.108)
    assert workspace.faults() == seen
    other = check_workspace(workspace.folder, replace(Target(), point="TChiWg_650", energy_tev=13.6))
    assert {"masses", "energy"} <= {finding.check for finding in other.findings}
