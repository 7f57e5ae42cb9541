"""The points of a collaboration's map at which a transfer task can be scored, and the draw among them."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from statistics import median

from testbeam.catalogue.maps import scrambled
from testbeam.catalogue.validation import LEAST_REFERENCE
from testbeam.errors import UserError
from testbeam.models.lookup import point_of
from testbeam.models.model import Point
from testbeam.tasks.quantity import Kind

HIDDEN_POINTS = 5
DEFAULT_POINT_LIMIT_S = 600.0
# The draw must not change with --tau, so this is the default τ for good.
_TAU = 0.33
_NEIGHBOURS, _ARTEFACT_FACTOR = 4, 3
_MOST_SHUFFLES = 50
_MINORITY = HIDDEN_POINTS // 2

Values = tuple[float | None, ...]


@dataclass(frozen=True)
class MassRange:
    """In GeV, with both ends."""

    masses: tuple[tuple[float, float], ...]
    """In the order of a point's name."""
    gap: tuple[float, float] | None = None
    """Of the first mass less the last."""

    def holds(self, masses: Sequence[float]) -> bool:
        low, high = self.gap or (-math.inf, math.inf)
        pairs = zip(masses, self.masses, strict=True)
        return low <= masses[0] - masses[-1] <= high and all(a <= mass <= b for mass, (a, b) in pairs)


@dataclass(frozen=True)
class Transfer:
    """A map, and the part of it that a task uses."""

    kind: Kind
    example: Point
    range: MassRange
    rows: Mapping[str, Values] = field(repr=False)
    """The whole map, by point, in the order of the template's bins."""
    point_limit_s: float = DEFAULT_POINT_LIMIT_S

    @cached_property
    def answers(self) -> dict[str, Values]:
        """The sound points in the range, without the example."""
        known: dict[str, tuple[float, ...]] = {}
        for name, values in self.rows.items():
            # A map has points at which the model's decays are closed.
            with suppress(UserError):
                if _size(values):
                    known[name] = point_of(self.example.model, name).masses
        return {
            name: self.rows[name]
            for name, masses in known.items()
            if masses != self.example.masses and self.range.holds(masses) and self._is_sound(name, known)
        }

    def _is_sound(self, name: str, known: Mapping[str, tuple[float, ...]]) -> bool:
        """Small efficiencies are mostly noise, and a smoothed map has artefacts at its edges."""
        values = self.rows[name]
        if max(value or 0 for value in values) <= LEAST_REFERENCE[self.kind]:
            return False
        nearest = sorted(known, key=lambda other: math.dist(known[other], known[name]))[1 : _NEIGHBOURS + 1]
        usual = median(_size(self.rows[other]) for other in nearest or [name])
        return usual / _ARTEFACT_FACTOR <= _size(values) <= usual * _ARTEFACT_FACTOR

    @cached_property
    def is_flat(self) -> bool:
        """Whether the answers vary so little that one constant may be close to most points of any draw."""
        return not self._drawn(0, self._defeats_every_constant)

    def draw(self, seed: int) -> list[str]:
        """A run's hidden points. A constant fails most of them; on a flat map, one that fits the example."""
        drawn = [] if self.is_flat else self._drawn(seed, self._defeats_every_constant)
        if not (drawn := drawn or self._drawn(seed, self._defeats_the_example)):
            raise UserError(
                f"The range of {self.example.model.name} has {len(self.answers)} sound points, and too few "
                "differ from the example for a constant answer to fail. Widen the range, or move the example."
            )
        return drawn

    def _drawn(self, seed: int, may_join: Callable[[Values, list[Values]], bool]) -> list[str]:
        for shuffle in range(_MOST_SHUFFLES):
            drawn: list[str] = []
            for name in scrambled(list(self.answers), f"{seed} {shuffle} "):
                if may_join(self.answers[name], [self.answers[each] for each in drawn]):
                    drawn.append(name)
                if len(drawn) == HIDDEN_POINTS:
                    return drawn
        return []

    @staticmethod
    def _defeats_every_constant(new: Values, drawn: list[Values]) -> bool:
        return not any(_alike([new, *group]) for group in combinations(drawn, _MINORITY))

    def _defeats_the_example(self, new: Values, drawn: list[Values]) -> bool:
        return sum(_alike([self.example_answer, each]) for each in (new, *drawn)) <= _MINORITY

    @property
    def example_answer(self) -> Values:
        return self.rows[self.example.name]


def _size(values: Values) -> float:
    return math.hypot(*(value or 0.0 for value in values))


def _alike(answers: Sequence[Values]) -> bool:
    """False if no values can be within τ of them all, as two are further apart than their margins."""
    for first, second in combinations(answers, 2):
        gaps = (a - b for a, b in zip(first, second, strict=True) if a is not None and b is not None)
        if math.hypot(*gaps) > _TAU * (_size(first) + _size(second)):
            return False
    return True
