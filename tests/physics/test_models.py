import awkward as ak
import numpy as np
import pytest

from testbeam.errors import UserError
from testbeam.formats.slha import parse_slha
from testbeam.generation.pythia import start_pythia
from testbeam.generation.showers import seeded_record, start_source
from testbeam.generation.source import Source
from testbeam.models.lookup import models, parse_point
from testbeam.models.spectrum import slha_text


def hard_processes(name, count=200):
    engine = Source.of_point(parse_point(name))
    pythia = start_pythia([*engine.settings, "PartonLevel:all = off"], engine.slha)
    found = []
    for _ in range(count):
        assert pythia.next()
        legs = [pythia.process[index] for index in range(5, pythia.process.size())]
        found.append([{"code": leg.idAbs(), "mass": leg.m(), "final": leg.isFinal()} for leg in legs])
    return ak.Array(found)


@pytest.mark.parametrize(
    ("name", "per_event"),
    [
        ("TChiWZ_550_200", {23: 1, 24: 1, 1000022: 2}),
        ("TChiWZ_200_160", {23: 1, 24: 1, 1000022: 2}),
        ("TChiWg_700", {22: 1, 24: 1, 1000039: 2}),
        ("T5gg_1600_100", {1000021: 2, 22: 2, 1000039: 2}),
        ("T6gg_1750_1650", {1000002: 2, 22: 2, 1000039: 2}),
        ("T2tt_1000_50", {6: 2, 24: 2, 1000022: 2}),
        ("T2tt_500_380", {6: 2, 24: 2, 1000022: 2}),
        ("T1tttt_1200_950", {6: 4, 1000022: 2}),
        ("T6bbHH_900_400_100", {1000005: 2, 25: 2}),
        ("T6ttWW_600_480_50", {6: 2, 24: 4}),
        ("RPVstopbs_600", {1000006: 2, 5: 2, 3: 2, 1000022: 0}),
        ("T2bW_900_800", {6: 0, 1000024: 2, 24: 2, 1000022: 2}),
    ],
)
def test_every_event_has_the_models_particles_also_off_shell(name, per_event):
    legs = hard_processes(name)
    for code, count in per_event.items():
        assert ak.all(ak.sum(legs.code == code, axis=1) == count), code
    assert set(ak.flatten(legs.code[legs.final & (legs.code > 100)]).tolist()) <= {1000022, 1000039}


@pytest.mark.parametrize("name", ["T5Wg_1750_1700", "T6Wg_1500_60"])
def test_half_of_the_decays_give_a_photon(name):
    photons = ak.sum(hard_processes(name, 400).code == 22, axis=1)
    assert [ak.mean(photons == count) for count in range(3)] == pytest.approx([0.25, 0.5, 0.25], abs=0.08)


def test_the_mixed_model_has_one_photon_and_one_w_in_every_event():
    pythia, _hook = start_source(Source.of_point(parse_point("T5WgMixed_1600_100")), ())
    record = seeded_record(pythia, 30, 1)
    event = np.repeat(np.arange(30), record.sizes)
    for code, status in ((22, 23), (24, 22)):
        assert event[(abs(record.pdg_id) == code) & (abs(record.status) == status)].tolist() == list(
            range(30)
        )


def test_the_t2bw_chargino_lies_midway():
    legs = hard_processes("T2bW_900_50", 20)
    assert ak.mean(legs.mass[legs.code == 1000024]) == pytest.approx(475, abs=1)


@pytest.mark.parametrize("model", models().values(), ids=models())
def test_every_model_gives_valid_slha(model):
    point = parse_point("_".join([model.name, *("900", "500", "300")[: len(model.masses)]]))
    assert parse_slha(slha_text(point), "spectrum").masses.items() >= point.spectrum.items()


def test_a_point_is_read_in_any_letter_case():
    assert parse_point(" t2TT_1000.0_12.5 ").name == "T2tt_1000_12.5"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("T9_100", "no model 'T9'"),
        ("T2tt_1000", "T2tt_STOP_LSP"),
        ("T2tt_1000_-5", "T2tt_STOP_LSP"),
        ("TChiWg_nan", "TChiWg_WINO"),
        ("T5gg_1000_1100", "too light"),
        ("T2tt_500_450", "too light"),
    ],
)
def test_an_impossible_point_is_refused(text, words):
    with pytest.raises(UserError, match=words):
        parse_point(text)
