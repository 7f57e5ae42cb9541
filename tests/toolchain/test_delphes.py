import re
from functools import partial

import awkward as ak
import numpy as np
import pytest
import uproot

from testbeam.detectors.lookup import find_detector
from testbeam.errors import UserError
from testbeam.generation.pythia import start_pythia
from testbeam.models.lookup import parse_point
from testbeam.models.spectrum import production_settings, slha_text
from testbeam.programs.delphes_card import stock_card, tuned_card
from testbeam.programs.delphes_engine import LEPTONIC_Z, ONE_LEPTONIC_W, DelphesEngine
from testbeam.programs.delphes_file import DelphesFile
from testbeam.programs.delphes_run import from_hepmc, from_pythia
from testbeam.recast import recast
from testbeam.toolchain.conda import host_variables
from testbeam.toolchain.programs import toolchain
from testbeam.toolchain.pythia import PythiaJob, write_hepmc
from testbeam.toolchain.running import Runner, as_lines

CMS = find_detector("cms_2016")
read_delphes = partial(DelphesFile, detector=CMS)

PHOTONS = parse_point("T6gg_1750_1650")


def job_and_runner(folder, spectrum=None):
    (folder / "slha").write_text(spectrum or slha_text(PHOTONS))
    settings = as_lines(["Beams:eCM = 13000", "PartonLevel:MPI = off", *production_settings(PHOTONS)])
    runner = Runner(host_variables(toolchain().install()), folder / "log")
    return PythiaJob(settings, 1, 30, slha=folder / "slha"), runner


def delphes_file(folder, card, spectrum=None):
    job, runner = job_and_runner(folder, spectrum)
    (folder / "card").write_text(card)
    from_pythia(runner, folder / "card", job, folder / "events.root")
    return folder / "events.root"


def blind_to_gravitinos():
    return stock_card(CMS).read_text().replace("EnergyFraction {1000045}", "EnergyFraction {1000039}")


def without_branches(card, *names):
    return re.sub(rf"add Branch \S+ ({'|'.join(names)}) .*", "", card)


def is_in_a_jet(events):
    photon, jet = ak.unzip(ak.cartesian([events.photons[events.photons.pt > 100], events.jets], nested=True))
    return ak.flatten(ak.sum(photon.deltaR(jet) < 0.3, axis=2) == 1)


@pytest.fixture(scope="module")
def tuned_file(tmp_path_factory):
    return delphes_file(tmp_path_factory.mktemp("tuned"), tuned_card(CMS))


def test_the_engine_agrees_with_the_fast_one_and_repeats_itself():
    def total(engine, events):
        result = recast("CMS-SUS-16-047", PHOTONS.name, events=events, engine=engine, cache=False, jobs=1)
        assert result.events == events
        return sum(sum(region.yields) for region in result.regions.values())

    assert total("delphes", 600) == pytest.approx(total("fast", 600), rel=0.15)
    assert total("delphes", 40) == total("delphes", 40)


def test_the_tuned_card_keeps_photons_in_the_jets_but_not_among_the_radiation(tuned_file):
    file = read_delphes(tuned_file)
    (events,) = file
    assert file.warnings == []
    assert file.xsec_pb is None
    assert len(is_in_a_jet(events)) > 30
    assert ak.all(is_in_a_jet(events))
    assert events.strong.all()
    assert (events.isr_jets == 0).sum() >= 5
    assert np.median(events.ptmiss.pt) > 500


def test_chunks_add_up_to_the_file(tuned_file):
    chunks = [events for events, _ in read_delphes(tuned_file).with_truth(step=7)]
    (whole,) = read_delphes(tuned_file)
    assert [len(chunk) for chunk in chunks] == [7, 7, 7, 7, 2]
    assert ak.concatenate([chunk.jets.pt for chunk in chunks]).tolist() == whole.jets.pt.tolist()
    assert np.concatenate([chunk.isr_jets for chunk in chunks]).tolist() == whole.isr_jets.tolist()


def test_the_stock_card_sees_the_gravitino_and_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"invisible particle 1000039 as a jet.*EnergyFraction \{1000039\}"):
        list(read_delphes(delphes_file(tmp_path, stock_card(CMS).read_text())))


def test_a_stock_file_gets_its_photons_back_as_jets_and_a_warning(tmp_path, cli):
    job, runner = job_and_runner(tmp_path)
    made = write_hepmc(runner, job, tmp_path / "events.hepmc")
    (tmp_path / "card").write_text(blind_to_gravitinos())
    path = tmp_path / "my: events.root"
    from_hepmc(runner, tmp_path / "card", tmp_path / "events.hepmc", 1, path)
    file = read_delphes(path)
    (events,) = file
    assert ak.all(is_in_a_jet(events))
    assert events.strong.all()
    assert file.xsec_pb == pytest.approx(made.xsec_pb, rel=0.01)
    assert len(file.warnings) == 1
    result = cli("recast", "CMS-SUS-16-047", "--delphes", path, "--json").json
    assert sum(result["regions"]["highHT"]["yields"]) > 0
    assert any("R = 0.5" in warning for warning in result["warnings"])


def test_a_lean_file_is_read_with_what_it_lacks_named(tmp_path):
    card = without_branches(blind_to_gravitinos(), "Particle", "Track")
    file = read_delphes(delphes_file(tmp_path, re.sub(r"(?m)^ *JetFlavorAssociation$", "", card)))
    (events,) = file
    assert not events.strong.any()
    for cause in ("no Track branch", "no Particle branch", "true flavour"):
        assert cause in " ".join(file.warnings)


def test_a_missing_branch_is_named(tmp_path):
    with pytest.raises(UserError, match="lacks the branch MissingET, Muon"):
        read_delphes(delphes_file(tmp_path, without_branches(tuned_card(CMS), "Muon", "MissingET")))


def test_an_undecayed_sparticle_is_named(tmp_path):
    spectrum = slha_text(parse_point("T6Wg_1750_1650"))
    stable_chargino = re.sub(r"DECAY 1000024 .*\n(  .*\n)*", "DECAY 1000024 0\n", spectrum)
    with pytest.raises(UserError, match="particle 1000024 is stable"):
        list(read_delphes(delphes_file(tmp_path, stock_card(CMS).read_text(), stable_chargino)))


@pytest.mark.parametrize("kept", [0.001, 0.3, 0.9])
def test_a_cut_off_file_is_refused(tuned_file, tmp_path, kept):
    content = tuned_file.read_bytes()
    (tmp_path / "cut.root").write_bytes(content[: int(kept * len(content))])
    with pytest.raises(UserError, match="cut off or damaged"):
        list(read_delphes(tmp_path / "cut.root"))


def test_a_file_that_is_not_delphes_is_refused(tmp_path):
    (tmp_path / "text.root").write_text("<LesHouchesEvents>")
    with uproot.recreate(tmp_path / "other.root") as file:
        file["events"] = {"x": np.arange(3)}
    for name, cause in {
        "text": "not a ROOT file",
        "other": "no tree named",
        "absent": "cannot be read",
    }.items():
        with pytest.raises(UserError, match=cause):
            read_delphes(tmp_path / f"{name}.root")


def test_only_events_with_the_required_decays_count():
    sample = DelphesEngine(parse_point("T5WgMixed_1600_800"), CMS).generate(200, 1)
    counted = sample.events.weight > 0
    assert 75 < counted.sum() < 125
    assert sample.generated == sample.generated_weight == counted.sum()
    hard_photons = ak.to_numpy(ak.sum(sample.events.photons.pt > 100, axis=1))
    assert (hard_photons[counted] >= 2).sum() <= 1 < (hard_photons[~counted] >= 2).sum()


def test_a_forced_w_stands_for_all_events_with_a_leptonic_one():
    sample = DelphesEngine(parse_point("T2tt_800_400"), CMS, forced=ONE_LEPTONIC_W).generate(300, 1)
    share = sample.events.weight.sum() / sample.generated_weight
    assert share == pytest.approx(1 - (1 - ONE_LEPTONIC_W.branching) ** 2, abs=0.025)


def test_forced_branching_fractions_are_pythias():
    pythia = start_pythia(["Top:gg2ttbar = on"])
    for code, forced in {23: LEPTONIC_Z, 24: ONE_LEPTONIC_W}.items():
        entry = pythia.particleData.particleDataEntryPtr(code)
        channels = map(entry.channel, range(entry.sizeChannels()))
        leptonic = sum(channel.bRatio() for channel in channels if abs(channel.product(0)) in (11, 13, 15))
        assert forced.branching == pytest.approx(leptonic, rel=1e-3)
