import awkward as ak
import numpy as np
import pytest
from scipy.optimize import minimize

from testbeam.events.schema import collection, transverse_vectors
from testbeam.selection import apart_from, delta_phi, modified_topness, mt2, nth, transverse_mass


def random_objects(random, count, mass):
    return collection(
        count,
        np.arange(count),
        pt=random.uniform(30, 400, count),
        eta=random.uniform(-2, 2, count),
        phi=random.uniform(-np.pi, np.pi, count),
        mass=np.full(count, mass),
    )


def random_ptmiss(random, count):
    return transverse_vectors(random.uniform(100, 700, count), random.uniform(-np.pi, np.pi, count))


def least(function, starts):
    options = {"xatol": 1e-4, "fatol": 1e-9, "maxiter": 3000}
    return min(minimize(function, start, method="Nelder-Mead", options=options).fun for start in starts)


def mass_squared(seen, momentum, mass):
    energy = seen[3] + np.sqrt(mass**2 + momentum @ momentum)
    return energy**2 - (seen[:3] + momentum) @ (seen[:3] + momentum)


def components(vector):
    return np.array([vector.px, vector.py, vector.pz, vector.energy])


def test_topness_equals_a_direct_minimisation_of_the_papers_formula():
    random = np.random.default_rng(3)
    leptons, jets, ptmiss = (
        random_objects(random, 16, 0.0),
        random_objects(random, 16, 12.0),
        random_ptmiss(random, 16),
    )
    ours = modified_topness(nth(leptons, 0), jets, ptmiss)
    assert (ours > 10).sum() >= 3
    assert (ours < 0).sum() >= 3
    for value, lepton, jet, miss in zip(ours, leptons[:, 0], jets[:, 0], ptmiss, strict=True):

        def s(free, lepton=components(lepton), jet=components(jet), miss=(miss.px, miss.py)):  # noqa: B008
            neutrino = np.array([miss[0] - free[0], miss[1] - free[1], free[3]])
            w_term = (81**2 - mass_squared(lepton, neutrino, 0)) ** 2 / 5**4
            return w_term + (172**2 - mass_squared(jet, free[:3], 81)) ** 2 / 15**4

        slow = np.log(max(least(s, random.normal(0, 300, (5, 4))), 1e-3))
        assert max(value, np.log(1e-3)) == pytest.approx(slow, abs=0.02)


def test_topness_takes_the_best_jet_and_is_nan_without_one():
    random = np.random.default_rng(4)
    leptons, ptmiss = nth(random_objects(random, 30, 0.0), 0), random_ptmiss(random, 30)
    one, other = random_objects(random, 30, 10.0), random_objects(random, 30, 10.0)
    apart = [modified_topness(leptons, jets, ptmiss) for jets in (one, other)]
    assert modified_topness(leptons, ak.concatenate([one, other], axis=1), ptmiss) == pytest.approx(
        np.minimum(*apart)
    )
    assert np.isnan(modified_topness(leptons, one[:, :0], ptmiss)).all()


def test_mt2_equals_a_direct_minimisation():
    random = np.random.default_rng(5)
    firsts, seconds = random_objects(random, 12, 0.0)[:, 0], random_objects(random, 12, 90.0)[:, 0]
    ptmiss = random_ptmiss(random, 12)
    for value, first, second, miss in zip(mt2(firsts, seconds, ptmiss), firsts, seconds, ptmiss, strict=True):
        sides = [(np.array([side.px, side.py]), side.mass) for side in (first, second)]

        def larger(split, sides=sides, total=(miss.px, miss.py)):
            return max(
                np.sqrt(
                    max(mass**2 + 2 * (np.hypot(np.hypot(*seen), mass) * np.hypot(*lost) - seen @ lost), 0)
                )
                for (seen, mass), lost in zip(sides, (split, total - split), strict=True)
            )

        assert value == pytest.approx(least(larger, random.normal(0, 300, (6, 2))), abs=0.1)


def test_angles_wrap_and_missing_objects_stay_missing():
    objects = collection(
        2, np.array([0, 0]), pt=np.array([50.0, 80]), eta=np.zeros(2), phi=np.array([1, 3.1])
    )
    ptmiss = transverse_vectors(np.array([80.0, 80]), np.array([-3.1, 0]))
    assert delta_phi(nth(objects, 0), ptmiss).tolist() == [pytest.approx(2 * np.pi - 6.2), None]
    assert transverse_mass(nth(objects, 0), ptmiss).tolist() == [
        pytest.approx(160 * np.sin(np.pi - 3.1)),
        None,
    ]
    assert np.isnan(mt2(nth(objects, 0), nth(objects, 1), ptmiss)).tolist() == [False, True]
    near = collection(2, np.array([0]), pt=np.ones(1), eta=np.zeros(1), phi=np.array([-3.1]))
    assert apart_from(objects, near, 0.4).pt.tolist() == [[50], []]
