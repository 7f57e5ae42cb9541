import pytest

from testbeam.errors import UserError
from testbeam.formats.slha import parse_slha
from testbeam.programs import delphes_engine
from testbeam.programs.delphes_run import from_pythia
from testbeam.programs.madgraph_run import param_card, run_card, write_process
from testbeam.recast import recast
from testbeam.toolchain.conda import host_variables
from testbeam.toolchain.programs import toolchain
from testbeam.toolchain.running import Runner


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    folder = tmp_path_factory.mktemp("process")
    runner = Runner(host_variables(toolchain().install()), folder / "log")
    return write_process(runner, "import model MSSM_SLHA2\ngenerate u u~ > t1 t1~", folder)


def card_for(process, spectrum):
    default = (process / "Cards" / "param_card_default.dat").read_text()
    return parse_slha(param_card(default, parse_slha(spectrum, "spectrum")), "card")


def test_the_engine_matches_an_extra_jet_and_agrees_with_the_fast_one(monkeypatch):
    showered = []
    monkeypatch.setattr(delphes_engine, "from_pythia", lambda *job: showered.append(from_pythia(*job)))

    def total(engine):
        result = recast("CMS-SUS-16-046", "TChiWg_700", events=500, engine=engine, cache=False, jobs=1)
        assert result.events == 500
        return sum(result.regions["SR"].yields)

    assert total("madgraph") == pytest.approx(total("fast"), rel=0.2)
    # Leading order gives 6.4 fb. Unmatched, the process with a jet would be counted on top of it.
    assert showered[0].xsec_pb == pytest.approx(0.0064, rel=0.12)


def test_a_spectrum_sets_masses_widths_and_mixings_and_decouples_the_rest(process):
    card = card_for(
        process,
        "block mass\n 1000006 812\n 1000002 900\n 1000022 -50\n 4 1.3\n"
        "BLOCK STOPMIX Q= 1000\n 1 2 0.6\nBLOCK NMIX\n 1 1 0.25\nDECAY 1000006 3.5",
    )
    masses = {code: card.masses[code] for code in (1000006, 1000004, 1000022, 1000021, 4)}
    assert masses == {1000006: 812, 1000004: 900, 1000022: -50, 1000021: 1e5, 4: 0}
    assert card.decays[1000006].width == 3.5
    assert "3 6 0.6" in card.blocks["USQMIX"]
    assert "1 1 0.25" in card.blocks["NMIX"]


def test_masses_that_the_model_ties_must_agree(process):
    with pytest.raises(UserError, match="1000002 and 1000004"):
        card_for(process, "BLOCK MASS\n 1000002 900\n 1000004 500")


def test_the_run_card_takes_hidden_entries_and_refuses_unknown_ones(process):
    default = (process / "Cards" / "run_card_default.dat").read_text()
    card = run_card(default, {"ebeam1": 6800, "xqcut": 30}, process)
    assert card.count("= ebeam1") == 1
    assert "6800 = ebeam1" in card
    assert "30 = xqcut" in card
    with pytest.raises(UserError, match="no entry 'ebeam'"):
        run_card(default, {"ebeam": 6800}, process)
