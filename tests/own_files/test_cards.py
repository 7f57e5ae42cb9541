"""MadGraph process cards and Pythia cards."""

import shutil
from pathlib import Path

import pytest

from testbeam.errors import UserError
from testbeam.formats.process_card import read_process_card
from testbeam.programs.madgraph_card import MadGraphSession
from testbeam.recast import recast_file

EXAMPLES = Path(__file__).parents[2] / "examples" / "any_model"
Z_WITH_JET = "WeakBosonAndParton:qg2gmZq = on\nWeakZ0:gmZmode = 2\nPhaseSpace:pTHatMin = 400\n"


def test_a_ufo_model_goes_from_a_process_card_to_a_limit(cli, analysis, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, folder := tmp_path / "my models")
    files = sorted(folder.rglob("*"))
    card = folder / "leptoquark.mg5"
    # The shared cache holds the toolchain.
    monkeypatch.delenv("TESTBEAM_CACHE")
    monkeypatch.setattr("testbeam.recast.cache.cache_dir", lambda name: tmp_path / name)
    found = cli("limit", analysis, "--madgraph", card, "--events", 200, "--jobs", 1, "--json").json
    # A scalar triplet is produced as a stop is, whose 28.3 fb at 800 GeV hold a K-factor of about 1.4.
    assert found["theory_pb"] == pytest.approx(0.0283 / 1.4, rel=0.15)
    # About 8.5 events are excluded, and the two neutrinos let four events in five pass.
    assert (found["observed_pb"], found["excluded"]) == (pytest.approx(0.0085 / 0.8, rel=0.2), True)
    assert sorted(folder.rglob("*")) == files

    monkeypatch.setattr(MadGraphSession, "__init__", lambda *_: pytest.fail("MadGraph ran again"))
    result = recast_file(analysis, madgraph=card, events=30, jobs=1)
    assert (result.masses_gev["42"], result.ledger["xsec_source"]) == (800, "MadGraph, leading order")


def test_a_script_is_read_as_madgraphs_users_write_it(tmp_path):
    (tmp_path / "my-model").mkdir()
    (tmp_path / "my-model" / "particles.py").touch()
    (tmp_path / "run_card.dat").touch()
    (path := tmp_path / "card").write_bytes(
        b"set nb_core 4\r\nset gauge Feynman\r\nimport model my-model-massless --modelname\r\n"
        b"define x = a b # x\r\n\r\nGenerate p p > \\\r\n x x\r\noutput a; launch a\r\nshower=Pythia8\r\n"
        b"0\r\nrun_card.dat\r\nset  mx\t500\r\ndone\r\n"
    )
    card = read_process_card(path)
    assert (card.model, card.folder) == ("model-massless --modelname", tmp_path / "my-model")
    assert card.commands == ("set gauge Feynman", "define x = a b", "generate p p > x x")
    assert (card.answers, card.cards) == (("set mx 500",), (tmp_path / "run_card.dat",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import model sm\n", "no process card"),
        ("import model ./absent\ngenerate p p > z", "line 1: .*absent is not the folder of a UFO model"),
        ("generate p p > t t~ [QCD]", "only leading order"),
        ("generate p p > t t~\nset mt 180", "line 2: a parameter is set after a line 'launch'"),
        ("generate p p > t t~\nlaunch\nset mt scan:[170,180]", "line 3: .*one value each"),
        ("generate p p > t t~\nlaunch\nmadspin=ON", "line 3: 'madspin=ON' cannot be run"),
        ("generate p p > t t~\nlaunch\nlaunch", "a second launch"),
    ],
)
def test_a_script_that_cannot_be_followed_is_refused(tmp_path, text, message):
    (path := tmp_path / "card").write_text(text)
    with pytest.raises(UserError, match=message):
        read_process_card(path)


def test_a_pythia_cards_cross_section_holds_its_open_decays(run):
    forced = "23:onMode = off\n23:onIfAny = 12 14 16 ! neutrinos\nMain:numberOfEvents = 5\n"
    whole, invisible = (run(pythia=card, events=40) for card in (Z_WITH_JET, Z_WITH_JET + forced))
    assert invisible.xsec_pb / whole.xsec_pb == pytest.approx(0.2, rel=0.06)
    assert (invisible.events, invisible.regions["SR"].efficiency) == (40, pytest.approx(1, abs=0.05))


def test_a_forced_decay_beside_a_pythia_card_applies(run):
    result = run(pythia=Z_WITH_JET, slha="BLOCK MASS\n 25 125\nDECAY 23 2.49\n 1 2 12 -12\n", events=30)
    assert (result.regions["SR"].efficiency, result.warnings) == (pytest.approx(1, abs=0.05), ())


def test_pythias_dark_matter_is_offered_as_invisible(run):
    card = (EXAMPLES / "dark_matter.cmnd").read_text()
    with pytest.raises(UserError, match="give --invisible 52"):
        run(pythia=card, events=30)
    assert run(pythia=card, events=30, invisible=[52]).regions["SR"].efficiency > 0.6


@pytest.mark.parametrize(
    ("card", "message"),
    [
        (Z_WITH_JET + "Beams:eCM = 14000\n", "at 14 TeV, but the search is at 13 TeV"),
        (Z_WITH_JET + "PhaseSpace:pTHatMim = 1\n", "does not accept the setting 'PhaseSpace:pTHatMim = 1'"),
        ("Beams:LHEF = events.lhe\n", "LHE goes in --lhe"),
        ("! nothing\n", "could not start"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_pythia_card_that_cannot_serve_is_refused(run, card, message):
    with pytest.raises(UserError, match=message):
        run(pythia=card, events=10)
