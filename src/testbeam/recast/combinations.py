"""A search's likelihoods, each over bins that share no event, and the most sensitive of them."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from testbeam.recast.likelihood import Counts, Floats, StrengthLimits, rough_limit, upper_limits
from testbeam.recast.workspaces import Bin, WorkspaceLikelihood

NOTABLE_ERROR = 0.2
# For one bin, the rough limit ranks to well within this factor.
_ROUGH_FACTOR = 2.5

Yields = Callable[[str], tuple[Sequence[float] | Floats, Sequence[float] | Floats]]
"""A region's signal in each bin, and its Monte Carlo errors."""


@dataclass(frozen=True)
class Likelihood:
    name: str
    bins: Sequence[Bin]
    source: str
    backgrounds: Counts | WorkspaceLikelihood
    signal_uncertainty: float
    signal_share: float
    """What is left of the signal once the background estimate has absorbed some."""
    model: str | None = None
    mass_splitting: tuple[float, float] = (0, math.inf)
    """With `model`, the points for which the paper uses it."""
    warnings: tuple[str, ...] = ()

    @property
    def regions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for name, _ in self.bins))

    @cached_property
    def table(self) -> Counts:
        if isinstance(self.backgrounds, Counts):
            return replace(self.backgrounds, signal_uncertainty=self.signal_uncertainty)
        observed, background, errors = self.backgrounds.table()
        return Counts(observed, background, np.diag(errors**2), self.signal_uncertainty)

    @property
    def digest(self) -> str:
        """Text that changes with the counts."""
        if isinstance(self.backgrounds, WorkspaceLikelihood):
            return self.backgrounds.digest
        content = b"".join(
            np.asarray(each, dtype=float).tobytes() for each in vars(self.backgrounds).values()
        )
        return hashlib.sha256(content).hexdigest()

    def signal(self, yields: Yields) -> tuple[Floats, Floats]:
        by_region = {name: yields(name) for name in self.regions}
        signal, errors = np.array([[each[index] for each in by_region[name]] for name, index in self.bins]).T
        # Negative weights can leave a bin below zero, which no signal does.
        return signal.clip(min=0) * self.signal_share, errors * self.signal_share

    def fit(self, yields: Yields) -> "Fitted":
        signal, errors = self.signal(yields)
        if isinstance(self.backgrounds, Counts):
            limits = upper_limits(self.table, signal)
        else:
            limits = self.backgrounds.upper_limits(signal, self.signal_uncertainty)
        return Fitted(self, limits, *limits.monte_carlo_errors(signal, errors))


@dataclass(frozen=True)
class Fitted:
    likelihood: Likelihood
    limits: StrengthLimits
    observed_error: float
    expected_error: float


def noise_factor(error: float) -> float:
    """How much weaker a limit from very few simulated events may really be."""
    return 1 / max(1 - error, 0.01) if error > NOTABLE_ERROR else 1.0


def most_sensitive(likelihoods: Sequence[Likelihood], yields: Yields) -> Fitted | None:
    """Chosen by the expected limit, since choosing by the observed one would exclude too much."""
    rough = {}
    filled = []
    for index, each in enumerate(likelihoods):
        signal, errors = each.signal(yields)
        if signal.any():
            filled.append(index)
            if len(signal) == 1:
                rough[index] = rough_limit(each.table, signal) * noise_factor(errors[0] / signal[0])
    reach = _ROUGH_FACTOR * min(rough.values(), default=math.inf)
    fits = [likelihoods[index].fit(yields) for index in filled if rough.get(index, 0) <= reach]
    return min(
        fits, key=lambda fit: fit.limits.expected_band[2] * noise_factor(fit.expected_error), default=None
    )
