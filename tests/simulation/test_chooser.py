"""Each of the three choices keeps the weighted events a fair sample, however lopsided the focus."""

import numpy as np
import pytest
import pythia8mc

from testbeam.generation.engine import FastEngine
from testbeam.generation.focus import Focus
from testbeam.generation.hard_process import HardProcess
from testbeam.generation.pythia import Generator, start_pythia
from testbeam.models.model import parse_point

ONLY_INITIAL_RADIATION = ("HadronLevel:all = off", "PartonLevel:FSR = off", "SpaceShower:pTmin = 5")
Z_TO_MUONS = 0.0336  # Pythia's particle table


class FondOfMuons(Focus):
    def probability(self, hard):
        return 0.9 if sum(lepton.idAbs() == 13 for lepton in hard.leptons) > 1 else 0.1


class FondOfJets(Focus):
    def probability(self, hard):
        return 0.2 if hard.radiated and hard.count_jets() < 4 else 1.0


def generator(focus, point="TChiWZ_550_200"):
    engine = FastEngine.for_point(parse_point(point))
    return Generator((*engine.settings, *ONLY_INITIAL_RADIATION), engine.slha, focus)


def per_event(record, values):
    return np.bincount(np.repeat(np.arange(len(record.sizes)), record.sizes), values)


def share(record, generated, passes):
    weights = record.weight * passes
    return weights.sum() / generated, np.sqrt((weights**2).sum() - weights.sum() ** 2 / generated) / generated


def test_picking_among_decays_keeps_the_branching_fraction():
    record, generated = generator(FondOfMuons()).generate(4000, 1)
    muons = per_event(record, (abs(record.pdg_id) == 13) & (abs(record.status) == 23)) > 1
    found, error = share(record, generated, muons)
    assert muons.mean() > 4 * Z_TO_MUONS
    assert len(np.unique(record.weight)) > 2, "no pair had two good sets of decays to pick from"
    assert error < 0.05 * found
    assert found == pytest.approx(Z_TO_MUONS, abs=3 * error)
    assert record.weight.sum() / generated == pytest.approx(1, abs=0.03)


def test_stopping_after_the_hardest_emissions_keeps_the_pairs_recoil():
    def recoiling(focus, seed):
        record, generated = generator(focus).generate(4000, seed)
        pair = (abs(record.status) == 62) & (abs(record.pdg_id) > 1_000_000)
        recoils = np.hypot(per_event(record, record.px * pair), per_event(record, record.py * pair)) > 100
        return recoils.mean(), *share(record, generated, recoils), record.weight.sum() / generated

    (plain, _, plain_error, _), (raw, weighted, error, total) = recoiling(None, 1), recoiling(FondOfJets(), 2)
    assert raw > 1.25 * plain
    assert weighted == pytest.approx(plain, abs=3 * np.hypot(error, plain_error))
    assert total == pytest.approx(1, abs=0.04)


def test_a_seed_gives_the_same_events_after_another_focus():
    focus = Focus(leptons=2, jets=2)
    used = generator(Focus(ptmiss=500))
    used.generate(60, 3)
    used.refocus(focus)
    (first, count), (second, same_count) = used.generate(60, 1), generator(focus).generate(60, 1)
    assert (first.weight.tolist(), first.px.tolist(), count) == (
        second.weight.tolist(),
        second.px.tolist(),
        same_count,
    )


def test_decay_products_follow_the_recoil_as_they_do_in_pythia():
    class Preview(pythia8mc.UserHooks):
        def canVetoPartonLevelEarly(self):
            return True

        def doVetoPartonLevelEarly(self, event):
            self.ptmiss = HardProcess(pythia.process, event).ptmiss
            return False

    engine, preview = FastEngine.for_point(parse_point("T6gg_1750_1650")), Preview()
    settings = (*engine.settings, *ONLY_INITIAL_RADIATION, "BeamRemnants:primordialKT = off")
    pythia = start_pythia(settings, engine.slha, preview)
    moved = []
    for _ in range(20):
        assert pythia.next()
        gravitinos = [leg.p() for leg in pythia.event.particles() if leg.id() == 1000039 and leg.isFinal()]
        assert preview.ptmiss == pytest.approx((gravitinos[0] + gravitinos[1]).pT(), abs=1)
        moved.append(abs(preview.ptmiss - HardProcess(pythia.process).ptmiss))
    assert max(moved) > 50


def test_an_error_in_a_focus_is_not_taken_for_a_failed_event():
    class Broken(Focus):
        def probability(self, hard):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        generator(Broken()).generate(5, 1)


def test_events_without_a_photon_get_no_extreme_weight_since_the_shower_can_make_one():
    record, _ = generator(Focus(photon_pt=100), "T5Wg_1750_1700").generate(300, 1)
    photons = per_event(record, (record.pdg_id == 22) & (abs(record.status) == 23))
    assert set(record.weight[photons == 0]) == {10}
