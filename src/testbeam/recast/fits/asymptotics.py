"""95% CLs limits from the test statistic q̃ and the asymptotic formulae of arXiv:1007.1727."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from statistics import NormalDist

import numpy as np
from threadpoolctl import ThreadpoolController

from testbeam.errors import UserError
from testbeam.recast.fits.profile import Background, Data, Fit, Floats, Profile

ALPHA = 0.05
BAND_SIGMAS = (-2, -1, 0, 1, 2)
_TOLERANCE = 1e-4
_MAX_STEPS = 100
_LARGEST_FACTOR = 4.0
_FAR_ABOVE_THE_LIMIT = 10
_NORMAL = NormalDist()

# A function of the strength that rises through 0, with its derivative by the logarithm of each bin's signal.
_Equation = Callable[[float], tuple[float, Floats]]


@dataclass(frozen=True)
class StrengthLimits:
    """Upper limits on the factor that multiplies the signal."""

    observed: float
    expected_band: tuple[float, ...]
    """At -2, -1, 0, +1 and +2 standard deviations."""
    cls: float
    """CLs of the signal as given. Of one over ten times the limit, CLs at ten times the limit."""
    observed_shares: Floats = field(compare=False)
    """By how many percent the observed limit falls if a bin's signal rises by 1%. They add up to 1."""
    expected_shares: Floats = field(compare=False)
    """The same for the median expected limit."""

    def monte_carlo_errors(self, signal: Floats, errors: Floats) -> tuple[float, float]:
        """The relative errors of the observed and the expected limit, from those of the signal's bins."""
        relative = np.divide(errors, signal, out=np.zeros(len(signal)), where=signal > 0)
        observed, expected = np.linalg.norm([self.observed_shares, self.expected_shares] * relative, axis=1)
        return float(observed), float(expected)


def strength_limits(
    background: Background, observed: Floats, signal: Floats, signal_uncertainty: float
) -> StrengthLimits:
    """The limits on `signal`, of which some bin must be above 0, given the `observed` counts."""
    # In units of a rough limit, so that the fits are equally well conditioned at any cross section.
    shape = signal / signal.max()
    nominal = background.rates(background.nuisances.start).clip(min=0)
    unit = float(2 / np.sqrt(np.sum(shape**2 / (nominal + 1))) / signal.max())
    # Threads that wait for a busy core make these small matrices many times slower.
    with _thread_pools().limit(limits=1, user_api="blas"):
        test = _Test(Profile(background, signal * unit, signal_uncertainty), observed)
        band, shares, guess = [], [], 0.5
        for sigmas in BAND_SIGMAS:
            guess, share = _root(test.expected_equation(sigmas), guess)
            band.append(guess)
            shares.append(share)
        limit, observed_shares = _root(test.observed_equation, test.best.strength + band[2])
        log_cls = math.log(ALPHA) - test.observed_equation(min(1 / unit, _FAR_ABOVE_THE_LIMIT * limit))[0]
    expected = tuple(strength * unit for strength in band)
    return StrengthLimits(limit * unit, expected, min(math.exp(log_cls), 1.0), observed_shares, shares[2])


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class _Test:
    """The test statistic on the data and on the Asimov data. Each fit starts from the last."""

    def __init__(self, profile: Profile, observed: Floats) -> None:
        self._profile = profile
        self._data = Data(observed, profile.centre)
        background_only = profile.fit(self._data, profile.start, 0)
        self._asimov = profile.asimov(background_only.parameters)
        # From a strength above 0: at 0, a count without any background has an endless slope.
        start = np.concatenate([[0.5], background_only.parameters[1:]])
        free = profile.fit(self._data, start, None)
        self.best = min(background_only, free, key=lambda fit: fit.deviance)
        self._last: Fit = self.best
        self._last_asimov: Fit = background_only

    def _asimov_root(self, strength: float) -> tuple[float, Floats]:
        fit = self._last_asimov = self._profile.fit(self._asimov, self._last_asimov.parameters, strength)
        root = math.sqrt(max(fit.deviance, 1e-12))
        return root, fit.slopes * self._profile.signal / (2 * root)

    def expected_equation(self, sigmas: int) -> _Equation:
        target = _NORMAL.inv_cdf(1 - ALPHA * _NORMAL.cdf(sigmas)) + sigmas

        def equation(strength: float) -> tuple[float, Floats]:
            root, slopes = self._asimov_root(strength)
            return root - target, slopes

        return equation

    def observed_equation(self, strength: float) -> tuple[float, Floats]:
        """log(α / CLs)."""
        root, root_slopes = self._asimov_root(strength)
        q, q_slopes = 0.0, np.zeros_like(root_slopes)
        if strength > self.best.strength:
            fit = self._last = self._profile.fit(self._data, self._last.parameters, strength)
            q = max(fit.deviance - self.best.deviance, 0)
            q_slopes = (fit.slopes - self.best.slopes) * self._profile.signal
        if q <= root**2:
            distance = math.sqrt(q)
            slopes = q_slopes / (2 * max(distance, 1e-6))
        else:
            distance = (q + root**2) / (2 * root)
            slopes = q_slopes / (2 * root) + (1 - distance / root) * root_slopes
        with_signal, with_signal_slope = _log_tail(distance)
        without, without_slope = _log_tail(distance - root)
        value = math.log(ALPHA) - with_signal + without
        return value, without_slope * (slopes - root_slopes) - with_signal_slope * slopes


def _log_tail(x: float) -> tuple[float, float]:
    """The logarithm of a unit Gaussian's tail above x, and its derivative."""
    log_density = -(x**2) / 2 - math.log(2 * math.pi) / 2
    if x > 30:  # erfc underflows
        tail = log_density - math.log(x) + math.log1p(-1 / x**2 + 3 / x**4)
    else:
        tail = math.log(math.erfc(x / math.sqrt(2)) / 2)
    return tail, -math.exp(log_density - tail)


def _root(equation: _Equation, guess: float) -> tuple[float, Floats]:
    """The strength that solves the equation, and each bin's share in it.

    To scale every bin is to scale the strength, so the bins' slopes add up to the slope that Newton needs.
    """
    low, high, strength = 0.0, math.inf, guess
    for _ in range(_MAX_STEPS):
        value, slopes = equation(strength)
        low, high = (strength, high) if value < 0 else (low, strength)
        slope = float(slopes.sum())
        if slope > 0 and (abs(value) < _TOLERANCE * slope or high < low * (1 + _TOLERANCE)):
            return min(max(strength * (1 - value / slope), low), high), slopes / slope
        factor = 1 - value / slope if slope > 0 else 2 ** -math.copysign(1, value)
        strength *= min(max(factor, 1 / _LARGEST_FACTOR), _LARGEST_FACTOR)
        if not low < strength < high:
            strength = (low + high) / 2
    raise UserError(
        "The likelihood sets no limit: its backgrounds can absorb any signal. Check their errors."
    )
