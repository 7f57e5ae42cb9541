import doctest
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar
from scipy.stats import norm

from testbeam.recast import likelihood
from testbeam.recast.likelihood import Counts, TabulatedBackground, upper_limits


def independent(observed, background, up, down=None, signal_uncertainty=0.0):
    observed, background, up = (np.array(x, dtype=float) for x in (observed, background, up))
    down = None if down is None else np.array(down, dtype=float)
    return Counts(observed, background, np.diag(up**2), signal_uncertainty, down)


def test_the_example_runs():
    assert doctest.testmod(likelihood) == (0, 3)


def test_a_limit_imports_no_heavy_library():
    code = "import sys, testbeam.recast.likelihood; print({'pyhf', 'scipy.optimize'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("mean", "up", "down", "lowered"),
    [(2.0, 1.9, 0.3, 1.7), (5.0, 1.0, 1.0, 5 / 1.2), (0.0, 1.8, 0.0, 0.0), (0.1, 1.0, 0.1, 0.1 / 3)],
)
def test_one_standard_deviation_moves_a_background_by_its_printed_errors(mean, up, down, lowered):
    background = TabulatedBackground(independent([0], [mean], [up], [down]))
    rates = sorted(background.rates(np.array([pull]))[0] for pull in (-1.0, 0.0, 1.0))
    assert rates == pytest.approx([lowered, mean, mean + up], abs=2e-3)


@pytest.mark.parametrize("observed", [0, 1, 4])
def test_an_empty_background_gives_the_limit_of_an_empty_control_sample(observed):
    # No event in a control sample of which each would predict 3.6: the likelihood is exp(-b / 3.6).
    def deviance(signal, count, control):
        def loss(b):
            return signal + b - count * np.log(signal + b) + b / 3.6 - control * np.log(b)

        fit = minimize_scalar(loss, bounds=(1e-9, 30), method="bounded", options={"xatol": 1e-9})
        return 2 * fit.fun, fit.x

    fitted = deviance(0, observed, 0)[1]

    def cls(signal):
        q = deviance(signal, observed, 0)[0] - deviance(observed, observed, 0)[0]
        asimov = deviance(signal, fitted, fitted / 3.6)[0] - deviance(0, fitted, fitted / 3.6)[0]
        return norm.sf(q**0.5) / norm.cdf(asimov**0.5 - q**0.5)

    limit = upper_limits(independent([observed], [0], [1.8], [0]), np.array([1.0])).observed
    assert limit == pytest.approx(brentq(lambda s: cls(s) - 0.05, observed + 0.5, 30), rel=0.02)


@pytest.mark.parametrize("observed", [[30, 9, 0, 1], [12, 2, 3, 0]], ids=["an excess", "a deficit"])
def test_each_limits_monte_carlo_error_is_its_spread_over_noisy_signals(observed):
    counts = independent(observed, [20, 4, 0, 1], [4, 1, 1.8, 0.5], [4, 1, 0, 0.3], 0.2)
    signal, errors = np.array([9, 4, 0.5, 2.0]), np.array([0.5, 0.02, 0.02, 0.02])
    shifts = []
    for step in np.diag(errors):
        up, down = upper_limits(counts, signal + step), upper_limits(counts, signal - step)
        shifts.append(np.log([up.observed / down.observed, up.expected_band[2] / down.expected_band[2]]) / 2)
    stated = upper_limits(counts, signal).monte_carlo_errors(signal, errors)
    assert stated == pytest.approx(np.linalg.norm(shifts, axis=0), rel=0.02)
    assert abs(stated[0] / stated[1] - 1) > 0.05  # so one number could not pass for both


def test_174_correlated_bins_give_the_gaussian_limit():
    random = np.random.default_rng(1)
    background, signal = random.uniform(1e5, 1e6, 174), random.uniform(0, 1, 174)
    sources = random.normal(size=(174, 30)) * background[:, None] * 5e-4
    covariance = sources @ sources.T
    sigma = (signal @ np.linalg.solve(covariance + np.diag(background), signal)) ** -0.5
    limits = upper_limits(Counts(background, background, covariance), signal)
    assert limits.observed == pytest.approx(1.96 * sigma, rel=0.01)


def test_odd_tables_give_ordered_limits_that_agree_with_their_cls():
    random = np.random.default_rng(2)
    for _ in range(60):
        size, correlation = random.integers(1, 6), random.choice([0, 0.5, 1])
        background = 10 ** random.uniform(-3, random.choice([1, 6]), size) * (random.random(size) > 0.2)
        up = background * 10 ** random.uniform(-2, 0.5, size) + 1.8 * (random.random(size) < 0.3)
        counts = Counts(
            random.poisson(background * random.choice([0, 1, 3]) + random.choice([0, 3])).astype(float),
            background,
            np.outer(up, up) * (correlation + (1 - correlation) * np.eye(size)),
            random.choice([0, 0.5]),
            np.minimum(background, up * random.random(size)),
        )
        limits = upper_limits(counts, 10 ** random.uniform(-3, 1, size) * 10 ** random.uniform(-6, 6))
        assert np.all(np.diff(limits.expected_band) > 0)
        assert (limits.cls < 0.05) == (limits.observed < 1)
