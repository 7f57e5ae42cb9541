"""Compares a returned JSON value with the expected one. This runs outside the sandbox."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

from testbeam.oracles.code.task import CodeTask

DEFAULT_TOLERANCE = 1e-6
_ROUNDING_NOISE = 1e-14


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


@dataclass(frozen=True)
class Comparison:
    tolerance: float = DEFAULT_TOLERANCE
    digits: int | None = None

    @classmethod
    def of(cls, task: CodeTask) -> Self:
        tolerance, digits = task.oracle_payload.tol, task.oracle_payload.round_digits
        if tolerance is None:
            rounding_decides = digits is not None and task.oracle_kind != "numeric_close"
            tolerance = 0.0 if rounding_decides else DEFAULT_TOLERANCE
        return cls(tolerance, digits)

    def agree(self, got: Any, expected: Any) -> bool:
        if is_number(expected):
            return is_number(got) and self._numbers_agree(got, expected)
        if type(got) is not type(expected):
            return False
        if isinstance(expected, list):
            return len(got) == len(expected) and all(map(self.agree, got, expected))
        if isinstance(expected, dict):
            return got.keys() == expected.keys() and all(self.agree(got[key], expected[key]) for key in got)
        return bool(got == expected)

    def credit(self, got: Any, expected: Any) -> float:
        """1 for a right value. A wrong number earns 1 − |got − expected| / max(1, |got|, |expected|), or 0.

        This gives the scores in OGAS's stored results.

        Examples:
            >>> Comparison().credit(2, 1), Comparison().credit([2], [1])
            (0.5, 0.0)
        """
        if self.agree(got, expected):
            return 1.0
        if not (is_number(got) and is_number(expected)):
            return 0.0
        # Fractions, since an integer may be too large for a float.
        first, second = Fraction(got), Fraction(expected)
        return max(0.0, 1 - float(abs(first - second) / max(Fraction(1), abs(first), abs(second))))

    def _numbers_agree(self, got: float, expected: float) -> bool:
        try:
            if abs(got - expected) <= self.tolerance:
                return True
            if self.digits is None:
                return False
            # The last bit of a sum can put a right answer on the other side of a rounding boundary.
            if isinstance(expected, float) and math.isclose(got, expected, rel_tol=_ROUNDING_NOISE):
                return True
            return abs(round(got, self.digits) - round(expected, self.digits)) <= self.tolerance
        except OverflowError:
            return False
