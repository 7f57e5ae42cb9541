"""The background of a HistFactory model, with pyhf's interpolations, bounds and constraints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from testbeam.errors import UserError
from testbeam.formats.histfactory import Channel, Modifier, ParameterSettings, Sample
from testbeam.recast.fits.profile import Floats, Nuisances

_SMALLEST_FACTOR = 1e-8
_POWERS = np.arange(7)
# From 1, x, …, x⁶ to their values, first and second derivatives.
_DERIVE = np.diag(_POWERS[1:].astype(float), k=1)
_DERIVATIVES = np.array([np.eye(7), _DERIVE, _DERIVE @ _DERIVE])
# The polynomial with a given value at 0, and a given value and two derivatives at +1 and at -1.
_JOIN = np.linalg.inv(
    np.vstack([0.0**_POWERS, 1.0**_POWERS @ _DERIVATIVES, (-1.0) ** _POWERS @ _DERIVATIVES])
)


@dataclass(frozen=True)
class _Parameter:
    start: float
    lower: float
    upper: float
    centre: float = 0.0
    precision: float = 0.0


_PULL = _Parameter(0, -5, 5, 0, 1)
_FACTOR = _Parameter(1, _SMALLEST_FACTOR, 10)


class _Effects:
    """Modifiers of one kind. Each row has a parameter, a cell (one sample's bin), and the two variations."""

    def __init__(self, rows: Sequence[tuple[int, int, float, float]]) -> None:
        table = np.array(rows, dtype=float).reshape(-1, 4)
        self.parameter, self.cell = table[:, :2].T.astype(int)
        self.up, self.down = table[:, 2:].T

    def joined(self, pulls: Floats, inner: Floats, outer: Floats) -> Floats:
        """Values and two derivatives: of the polynomials `inner` within ±1, and `outer` beyond."""
        powers = (pulls[:, None] ** _POWERS @ _DERIVATIVES)[:, self.parameter]
        return np.where(np.abs(pulls[self.parameter]) < 1, np.einsum("dep,ep->de", powers, inner), outer)


class HistFactoryBackground:
    """Each cell holds (nominal + shifts) × factors.

    The bins are those of the channels in order, and then one for each Poisson constraint, whose counts are
    `auxiliary_counts`.
    """

    def __init__(self, channels: Sequence[Channel], settings: Sequence[ParameterSettings]) -> None:
        self._settings = {each.name: each for each in settings}
        self._index: dict[tuple[str, int], int] = {}
        self._parameters: list[_Parameter] = []
        self._cells: list[tuple[int, float]] = []
        self._rows: dict[str, list[tuple[int, int, float, float]]] = {"shift": [], "scale": [], "factor": []}
        self._poisson: list[tuple[int, float, float]] = []
        self._bins = 0
        for channel in channels:
            for sample in channel.samples:
                self._add_sample(channel, sample)
            self._bins += channel.size
        for offset, (parameter, rate, _) in enumerate(self._poisson):
            self._rows["factor"].append((parameter, len(self._cells), 0, 0))
            self._cells.append((self._bins + offset, rate))
        self.auxiliary_counts = np.array([count for *_, count in self._poisson], dtype=float)
        columns = np.array([list(vars(each).values()) for each in self._parameters], dtype=float)
        self.nuisances = Nuisances(*columns.reshape(-1, 5).T)
        bins, self._nominal = np.array(self._cells, dtype=float).T
        self._sum = (np.arange(self._bins + len(self._poisson))[:, None] == bins).astype(float)
        self._shifts, self._scales, self._factors = map(_Effects, self._rows.values())
        up, down = self._shifts.up, self._shifts.down
        zero = np.zeros_like(up)
        self._shift_polynomials = (_JOIN @ [zero, up, up, zero, down, -down, zero]).T
        up, down = self._scales.up, self._scales.down
        ends = [np.exp(up) * up**n for n in range(3)] + [np.exp(down) * (-down) ** n for n in range(3)]
        self._scale_polynomials = (_JOIN @ [np.ones_like(up), *ends]).T

    def _add_sample(self, channel: Channel, sample: Sample) -> None:
        for index, nominal in enumerate(sample.data):
            cell = len(self._cells)
            self._cells.append((self._bins + index, nominal))
            for modifier in sample.modifiers:
                if modifier.type == "histosys":
                    up, down = modifier.data.hi_data[index] - nominal, modifier.data.lo_data[index] - nominal
                    self._rows["shift"].append((self._parameter(modifier.name, 0, _PULL), cell, up, down))
                elif modifier.type == "normsys":
                    up, down = np.log([modifier.data.hi, modifier.data.lo])
                    self._rows["scale"].append((self._parameter(modifier.name, 0, _PULL), cell, up, down))
                elif (parameter := self._factor(channel, sample, modifier, index)) is not None:
                    self._rows["factor"].append((parameter, cell, 0, 0))

    def _factor(self, channel: Channel, sample: Sample, modifier: Modifier, index: int) -> int | None:
        """The parameter that multiplies this bin, or None if its error is 0."""
        name = modifier.name
        if modifier.type == "staterror":
            sharing = [
                (other.data[index], each.data[index])
                for other in channel.samples
                for each in other.modifiers
                if each.type == "staterror" and each.name == name
            ]
            total, variance = sum(rate for rate, _ in sharing), sum(error**2 for _, error in sharing)
            if total <= 0 or variance == 0:
                return None
            constrained = replace(_FACTOR, centre=1, precision=total**2 / variance)
            return self._parameter(name, index, constrained, channel.name)
        if modifier.type == "shapesys":
            if sample.data[index] <= 0 or modifier.data[index] <= 0:
                return None
            given = self._settings.get(name, ParameterSettings(name=name))
            rate = (sample.data[index] / modifier.data[index]) ** 2
            parameter = self._parameter(name, index, _FACTOR)
            factor, count = (each[index] if each else rate for each in (given.factors, given.auxdata))
            self._poisson.append((parameter, factor, count))
            return parameter
        if modifier.type == "lumi" and not (name in self._settings and self._settings[name].sigmas):
            raise UserError(f"The workspace's measurement must give `{name}` its `sigmas` and `auxdata`.")
        return self._parameter(name, index if modifier.type == "shapefactor" else 0, _FACTOR)

    def _parameter(self, name: str, index: int, default: _Parameter, channel: str = "") -> int:
        key = (f"{channel}/{name}", index)
        if key not in self._index:
            self._index[key] = len(self._parameters)
            given = self._settings.get(name)
            self._parameters.append(_configured(default, given, index) if given else default)
        return self._index[key]

    def _terms(self, parameters: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """Each cell's sum and product, and the derivatives of the shifts and of the factors' logarithms."""
        shifts, scales, factors, size = self._shifts, self._scales, self._factors, len(self._nominal)
        pull = parameters[shifts.parameter]
        slope = np.where(pull > 0, shifts.up, -shifts.down)
        shift = shifts.joined(parameters, self._shift_polynomials, np.array([slope * pull, slope, 0 * slope]))
        pull = parameters[scales.parameter]
        slope = np.where(pull > 0, scales.up, -scales.down)
        outer = np.exp(slope * pull) * slope ** np.arange(3)[:, None]
        scale, first, second = scales.joined(parameters, self._scale_polynomials, outer)
        factor = parameters[factors.parameter]
        sums = self._nominal + np.bincount(shifts.cell, shift[0], size)
        logs = np.bincount(scales.cell, np.log(scale), size) + np.bincount(factors.cell, np.log(factor), size)
        scale_logs = np.array([first / scale, second / scale - (first / scale) ** 2])
        return sums, np.exp(logs), shift[1:], scale_logs, np.array([1 / factor, -1 / factor**2])

    def rates(self, parameters: Floats) -> Floats:
        sums, products, *_ = self._terms(parameters)
        rates: Floats = self._sum @ (sums * products)
        return rates

    def derivatives(self, parameters: Floats) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
        sums, products, shift, scale, factor = self._terms(parameters)
        added, logs = np.zeros((2, 2, len(sums), len(parameters)))
        added[:, self._shifts.cell, self._shifts.parameter] = shift
        logs[:, self._scales.cell, self._scales.parameter] = scale
        logs[:, self._factors.cell, self._factors.parameter] = factor

        def curvature(weights: Floats) -> Floats:
            weight = (weights @ self._sum) * products
            mixed = (added[0].T * weight) @ logs[0]
            diagonal = np.diag(weight @ added[1] + (weight * sums) @ logs[1])
            total: Floats = mixed + mixed.T + (logs[0].T * (weight * sums)) @ logs[0] + diagonal
            return total

        jacobian = (self._sum * products) @ (added[0] + sums[:, None] * logs[0])
        return self._sum @ (sums * products), jacobian, curvature


def _configured(default: _Parameter, given: ParameterSettings, index: int) -> _Parameter:
    try:
        start = given.inits[index] if given.inits else default.start
        lower, upper = given.bounds[index] if given.bounds else (default.lower, default.upper)
        centre = given.auxdata[index] if given.auxdata else default.centre
        precision = given.sigmas[index] ** -2 if given.sigmas else default.precision
    except IndexError:
        raise UserError(
            f"The workspace's measurement needs a value of `{given.name}` for each bin."
        ) from None
    if given.fixed:
        lower = upper = start
    if default is not _PULL:
        start, lower, upper = (max(each, _SMALLEST_FACTOR) for each in (start, lower, upper))
    return _Parameter(start, lower, upper, centre, precision)
