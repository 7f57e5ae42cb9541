"""95% CLs limits from a paper's table of observed and background counts."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from testbeam.recast.fits.asymptotics import StrengthLimits, strength_limits
from testbeam.recast.fits.profile import Floats, Nuisances

__all__ = [
    "Counts",
    "Floats",
    "StrengthLimits",
    "monte_carlo_uncertainty",
    "rough_limit",
    "upper_limits",
    "variances",
]

# A log-normal wider than this would let a background of 0.01 + 1.8 reach 300 at two standard deviations.
_WIDEST_LOG_NORMAL = math.log(3)
# A background of 0 counts as this share of its error, which gives the fit a slope to start on.
_EMPTY = 1e-3


@dataclass(frozen=True)
class Counts:
    """What a search published for bins that share no event."""

    observed: Floats
    background: Floats
    covariance: Floats
    """Where errors are asymmetric, its diagonal holds the squares of the upward ones."""
    signal_uncertainty: float = 0.0
    """The relative uncertainty of the signal's rate, common to all bins."""
    background_error_down: Floats | None = None


class TabulatedBackground:
    """Each bin's background is b exp(κθ) + extra × max(θ, 0)², with correlated unit Gaussians θ.

    The first term is a log-normal, as in CMS's own fits, because a Gaussian background of 2.5 ± 1 can be
    pulled below zero. It takes as much of the upward error as the downward one allows. The second takes the
    rest. Its likelihood falls exponentially, as does that of an empty control sample, the usual cause.
    """

    def __init__(self, counts: Counts) -> None:
        errors = np.sqrt(np.diag(counts.covariance))
        down = errors if counts.background_error_down is None else counts.background_error_down
        up = np.maximum(errors, down)
        self._mean = np.maximum(counts.background, np.maximum(_EMPTY * up, 1e-9))
        down = np.where(counts.background < self._mean, self._mean, down)
        allowed = -np.log(np.maximum(1 - down / self._mean, math.exp(-_WIDEST_LOG_NORMAL)))
        self._width = np.minimum(np.log1p(up / self._mean), allowed)
        self._extra = (up - self._mean * np.expm1(self._width)).clip(min=0)
        scale = np.where(errors > 0, errors, 1.0)
        correlation = counts.covariance / np.outer(scale, scale)
        np.fill_diagonal(correlation, 1)
        variances, directions = np.linalg.eigh(correlation)
        self._root = directions * np.sqrt(variances.clip(min=0))
        zeros = np.zeros(len(errors))
        self.nuisances = Nuisances(zeros, zeros - np.inf, zeros + np.inf, zeros, zeros + 1)

    def _terms(self, parameters: Floats) -> tuple[Floats, Floats]:
        pulls = self._root @ parameters
        return self._mean * np.exp(self._width * pulls), np.maximum(pulls, 0)

    def rates(self, parameters: Floats) -> Floats:
        log_normal, upward = self._terms(parameters)
        rates: Floats = log_normal + self._extra * upward**2
        return rates

    def derivatives(self, parameters: Floats) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
        log_normal, upward = self._terms(parameters)
        first = self._width * log_normal + 2 * self._extra * upward
        second = self._width**2 * log_normal + 2 * self._extra * (upward > 0)
        return (
            log_normal + self._extra * upward**2,
            first[:, None] * self._root,
            lambda weights: (self._root.T * (weights * second)) @ self._root,
        )


def upper_limits(counts: Counts, signal: Floats) -> StrengthLimits:
    """Observed and expected limits on the factor that multiplies `signal`, of which some bin must be above 0.

    >>> counts = Counts(np.array([3.0]), background=np.array([4.2]), covariance=np.array([[1.0]]))
    >>> limits = upper_limits(counts, signal=np.array([10.0]))
    >>> print(f"{limits.observed:.2f} {limits.expected_band[2]:.2f} {limits.cls:.3f}")
    0.45 0.55 0.001
    """
    return strength_limits(TabulatedBackground(counts), counts.observed, signal, counts.signal_uncertainty)


def variances(counts: Counts) -> Floats:
    # One event is added because a bin without background still needs about three of signal.
    total: Floats = counts.background + np.diag(counts.covariance) + 1
    return total


def rough_limit(counts: Counts, signal: Floats) -> float:
    """The expected limit in the Gaussian approximation, without correlations."""
    return float(2 / np.sqrt(np.sum(signal**2 / variances(counts))))


def monte_carlo_uncertainty(counts: Counts, signal: Floats, errors: Floats) -> float:
    """The larger of the two limits' relative errors, from the Monte Carlo `errors` of the signal's bins."""
    signal = signal.clip(min=0)
    return max(upper_limits(counts, signal).monte_carlo_errors(signal, errors)) if signal.any() else math.inf
