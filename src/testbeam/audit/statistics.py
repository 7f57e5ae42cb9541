"""How far histograms may differ by Monte Carlo error, and how close they may come by chance."""

import math
from collections.abc import Sequence
from decimal import Decimal
from statistics import fmean, variance

from scipy.special import chdtr, stdtrit

Values = Sequence[float]

# Where the Monte Carlo error is unknown: recasts seldom match a paper's bins better than this.
_SYSTEMATIC = 0.05
_TOLERANCE = 0.03
_SIGMAS = 4.0
_FALSE_ALARM = 2e-4
_LARGEST_CHANCE_PULL = 0.15
_LARGEST = 1e100


def bounded(values: Values) -> tuple[float, ...]:
    """Values whose squares and sums stay finite."""
    return tuple(min(value, _LARGEST) if value > 1 / _LARGEST else 0.0 for value in values)


def show(values: Values) -> str:
    return ", ".join(f"{value:.5g}" for value in values) or "no result"


def resolution(value: float) -> float:
    """The size of the last digit of a value as it was written: 0.01 for 36.48, and 1 for 40."""
    return min(1.0, 10.0 ** int(Decimal(repr(value)).normalize().as_tuple().exponent)) if value else 0.0


def equal(first: float, second: float) -> bool:
    """To the digits that both have, if those are at least two."""
    rounding = min(0.51 * max(resolution(first), resolution(second)), 0.05 * max(first, second))
    return math.isclose(first, second, rel_tol=1e-9, abs_tol=rounding)


def identical(first: Values, second: Values) -> bool:
    return len(first) == len(second) and all(map(equal, first, second))


def common_ratio(first: Values, second: Values) -> float | None:
    """r, if first = r × second in every bin, as far as their digits tell."""
    if len(first) != len(second) or not any(first) or not any(second):
        return None
    ratio = sum(first) / sum(second)
    for ours, theirs in zip(first, second, strict=True):
        rounding = min(resolution(ours) + ratio * resolution(theirs), 0.02 * ours)
        if abs(ours - ratio * theirs) > 2e-3 * ours + rounding:
            return None
    return ratio


def common_unit(samples: Sequence[tuple[float, int]]) -> float | None:
    """u, if each (value, events) is a whole number of u / events, and chance can hardly be the cause."""
    points = sorted(
        {(v * events, (resolution(v) / 2 + 1e-7 * v) * events) for v, events in samples if v * events}
    )
    # Fewer whole numbers too often have a common divisor.
    if len(points) < 6:
        return None
    (least, blur), *others = points
    for count in range(1, 1000):
        unit = least / count
        room = [(error + x / least * blur) / unit for x, error in others]
        if all(abs(x / unit - round(x / unit)) <= each for (x, _), each in zip(others, room, strict=True)):
            return unit if count * math.prod(min(1, 2 * each) for each in room) < 1e-3 else None
    return None


def coincidence(values: Values, published: Values, weight: float = 0.0, shape: bool = False) -> float:
    """The chance that an honest simulation lands this close to `published`.

    `weight` is the yield of one simulated event, which sets the Monte Carlo error; the chance then holds
    even for a simulation without any bias. Rounding earns nothing: a value is taken to be off by at least
    what its last digit hides.
    """
    if not any(values) or not any(published):
        return 1.0
    scale = sum(values) / sum(published) if shape else 1.0
    pulls = [
        max(abs(ours - theirs), 0.4 * resolution(ours)) / (math.sqrt(weight * theirs) or _SYSTEMATIC * theirs)
        for ours, theirs in zip(values, (scale * value for value in published), strict=True)
        if theirs > 1 / _LARGEST
    ]
    freedom = len(pulls) - shape
    if freedom < 1 or math.hypot(*pulls) > _LARGEST_CHANCE_PULL * math.sqrt(len(pulls)):
        return 1.0
    return float(chdtr(freedom, math.hypot(*pulls) ** 2))


def scatter_weight(samples: Sequence[Values]) -> float:
    """The yield of one event, from independent samples of one size: a bin's variance over its mean."""
    columns = [column for column in zip(*samples, strict=True) if any(column)]
    return fmean(variance(column) / fmean(column) for column in columns) if columns else 0.0


def stated_weight(values: Values, errors: Sequence[float | None]) -> float:
    """The same from a result's own errors, believed down to four events in all."""
    squares = sum(min(error or 0.0, _LARGEST) ** 2 for error in errors)
    return min(squares / sum(values), sum(values) / 4) if any(values) else 0.0


def largest_pull(submitted: Values, samples: Sequence[Values], weight: float) -> float:
    """Of the bins and the total. The submission is taken to be no more precise than one sample."""
    rows = [(*values, sum(values)) for values in (submitted, *samples)]
    pulls = []
    for ours, *others in zip(*rows, strict=True):
        level = fmean([ours, *others])
        spread = max(weight * (level + weight), variance(others) if len(others) > 1 else 0.0)
        error = math.sqrt(spread * (1 + 1 / len(others)) + (_TOLERANCE * level) ** 2)
        rounding = min(resolution(ours), 0.1 * ours) / 2
        pulls.append(max(abs(ours - fmean(others)) - rounding, 0.0) / error if error else 0.0)
    return max(pulls)


def allowed_pull(freedom: int | None = None) -> float:
    """Student's t where the error itself was estimated, with `freedom` degrees of freedom."""
    return max(_SIGMAS, float(stdtrit(freedom, 1 - 5 * _FALSE_ALARM))) if freedom else _SIGMAS
