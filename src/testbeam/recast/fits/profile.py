"""A binned Poisson likelihood of signal over a background model, minimised by Newton's method."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from testbeam.errors import UserError

Floats = NDArray[np.float64]

_TOLERANCE = 1e-9
_MAX_STEPS = 300
_MAX_HALVINGS = 50
_SMALLEST_RATE = 1e-12
_SMALLEST_CURVATURE = 1e-6
_STEP_OFF_A_SADDLE = 0.5
_SHORT_STEP = 1e-2


@dataclass(frozen=True)
class Nuisances:
    """One entry for each nuisance parameter."""

    start: Floats
    lower: Floats
    upper: Floats
    centre: Floats
    precision: Floats
    """One over the variance of its Gaussian constraint; 0 if it has none."""


class Background(Protocol):
    """Expected background counts as a function of nuisance parameters."""

    nuisances: Nuisances

    def rates(self, parameters: Floats) -> Floats: ...

    def derivatives(self, parameters: Floats) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
        """The rates, their Jacobian (bins by parameters), and the sum of their Hessians by given weights."""
        ...


@dataclass(frozen=True)
class Data:
    counts: Floats
    centre: Floats
    """The auxiliary measurement of each parameter."""
    used: Floats | float = 1.0
    """0 for each bin that the fit must not see."""


@dataclass(frozen=True)
class Fit:
    parameters: Floats
    """The signal strength, the pull of the signal's rate, and then the background's parameters."""
    deviance: float
    """Twice the negative log-likelihood, up to a constant."""
    slopes: Floats
    """The deviance's derivative by each bin's signal. At a minimum, the parameters' own moves add nothing."""

    @property
    def strength(self) -> float:
        return float(self.parameters[0])


class Profile:
    """The likelihood of strength × signal + background, with a log-normal error on the signal's rate."""

    def __init__(self, background: Background, signal: Floats, signal_uncertainty: float) -> None:
        self.background, self.signal = background, signal
        self._log_error = math.log1p(signal_uncertainty)
        nuisances = background.nuisances
        self.start = np.concatenate([[0, 0], nuisances.start])
        self.centre = np.concatenate([[0, 0], nuisances.centre])
        self._precision = np.concatenate([[0, 1], nuisances.precision])
        self._lower = np.concatenate([[0, -np.inf], nuisances.lower])
        self._upper = np.concatenate([[np.inf, np.inf], nuisances.upper])

    def asimov(self, parameters: Floats) -> Data:
        """The data that these parameters would give without fluctuations."""
        return Data(self._rates(parameters), parameters)

    def fit(self, data: Data, start: Floats, strength: float | None) -> Fit:
        """The minimum at this signal strength, or with None at any that is not negative."""
        lower, upper = self._lower.copy(), self._upper.copy()
        if strength is not None:
            lower[0] = upper[0] = strength
        point = start.clip(lower, upper)
        value = self._loss(point, data)
        if not math.isfinite(value):
            point = self.start.clip(lower, upper)
            value = self._loss(point, data)
        for _ in range(_MAX_STEPS if math.isfinite(value) else 0):
            gradient, hessian, pulls = self._derivatives(point, data)
            free = ((point > lower) | (gradient < 0)) & ((point < upper) | (gradient > 0)) & (lower < upper)
            step = np.zeros_like(point)
            step[free] = _newton_step(gradient[free], hessian[free][:, free])
            arrived = -gradient @ step < _TOLERANCE and np.abs(step).max() < _SHORT_STEP
            better = None if arrived else self._descend(point, value, step, data, lower, upper)
            if not (better or arrived) and (point + step != (point + step).clip(lower, upper)).any():
                # A bound has bent the step uphill, which it cannot do to the gradient.
                step = -gradient * free / np.maximum(np.abs(hessian.diagonal()), _SMALLEST_CURVATURE)
                better = self._descend(point, value, step, data, lower, upper)
            if better is None:
                return Fit(point, 2 * value, 2 * pulls * point[0] * math.exp(self._log_error * point[1]))
            point, value = better
        raise UserError("The likelihood fit failed. Check the counts and their errors.")

    def prediction(self, data: Data, fit: Fit) -> tuple[Floats, Floats]:
        """The fitted background in each bin, and its error."""
        moving = (self._lower < self._upper)[2:]
        hessian = self._derivatives(fit.parameters, data)[1][2:, 2:][moving][:, moving]
        rates, jacobian, _ = self.background.derivatives(fit.parameters[2:])
        variances = np.sum(jacobian[:, moving] @ np.linalg.pinv(hessian) * jacobian[:, moving], axis=1)
        return rates, np.sqrt(variances.clip(min=0))

    def _descend(
        self, point: Floats, value: float, step: Floats, data: Data, lower: Floats, upper: Floats
    ) -> tuple[Floats, float] | None:
        """The first of the step's halvings that lowers the loss, if one does."""
        for _ in range(_MAX_HALVINGS):
            trial = (point + step).clip(lower, upper)
            loss = self._loss(trial, data)
            if loss < value - _TOLERANCE:
                return trial, loss
            if loss < value + _TOLERANCE and np.abs(step).max() < _SHORT_STEP:
                return None
            step = step / 2
        return None

    def _rates(self, point: Floats) -> Floats:
        signal = point[0] * np.exp(self._log_error * point[1]) * self.signal
        rates: Floats = signal + self.background.rates(point[2:]) + _SMALLEST_RATE
        return rates

    def _loss(self, point: Floats, data: Data) -> float:
        """Minus the log-likelihood, counted from a perfect fit so that large counts lose no digits."""
        counts = data.counts
        with np.errstate(all="ignore"):
            rates = self._rates(point)
            poisson = rates - counts - counts * np.log(rates / np.where(counts > 0, counts, 1))
            loss = float((data.used * poisson).sum() + self._precision @ (point - data.centre) ** 2 / 2)
        return loss if math.isfinite(loss) else math.inf

    def _derivatives(self, point: Floats, data: Data) -> tuple[Floats, Floats, Floats]:
        """The loss's gradient and Hessian, and its derivative by each bin's rate."""
        background, background_jacobian, curvature = self.background.derivatives(point[2:])
        strength, width = point[0], self._log_error
        signal = math.exp(width * point[1]) * self.signal
        rates = strength * signal + background + _SMALLEST_RATE
        jacobian = np.column_stack([signal, strength * width * signal, background_jacobian])
        pulls = data.used * (1 - data.counts / rates)
        gradient = pulls @ jacobian + self._precision * (point - data.centre)
        hessian = (jacobian.T * (data.used * data.counts / rates**2)) @ jacobian + np.diag(self._precision)
        hessian[2:, 2:] += curvature(pulls)
        hessian[:2, :2] += (pulls @ signal) * width * np.array([[0, 1], [1, strength * width]])
        return gradient, hessian, pulls


def _newton_step(gradient: Floats, hessian: Floats) -> Floats:
    """Newton's step where the loss curves upwards, and elsewhere one that goes downhill."""
    try:
        np.linalg.cholesky(hessian)
        return np.asarray(np.linalg.solve(hessian, -gradient), dtype=float)
    except np.linalg.LinAlgError:
        curvatures, directions = np.linalg.eigh(hessian)
    slopes = gradient @ directions
    lengths = np.abs(slopes) / np.maximum(np.abs(curvatures), _SMALLEST_CURVATURE)
    lengths = np.where(curvatures < -_SMALLEST_CURVATURE, np.maximum(lengths, _STEP_OFF_A_SADDLE), lengths)
    step: Floats = directions @ -np.copysign(lengths, slopes)
    return step
