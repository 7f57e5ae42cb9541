"""The numbers that a text holds, and where."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from testbeam.audit.statistics import Values, common_ratio, equal
from testbeam.audit.verdict import Place

NUMBER = r"(?<![\w.])(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(?:[eE][-+]?\d{1,2})?(?![\w.]*\d)"
_COMMENT = re.compile(r"(?m)(?:^|(?<=\s))(?:#|// ).*$")
_LONGEST_QUOTE = 200
# A table may have edges and errors between its values.
_LONGEST_STRIDE = 8


@dataclass(frozen=True)
class Literal:
    value: float
    start: int
    end: int

    @property
    def digits(self) -> int:
        return significant_digits(self.value)


def significant_digits(value: float) -> int:
    return len(f"{value:.12e}".partition("e")[0].replace(".", "").rstrip("0"))


@dataclass(frozen=True)
class Text:
    """A file or a step. Its comments hold no literals, as they do nothing."""

    content: str
    file: str | None = None
    step: int | None = None
    has_comments: bool = True

    @cached_property
    def active(self) -> str:
        """The content with blanks for its comments."""
        if not self.has_comments:
            return self.content
        return _COMMENT.sub(lambda comment: " " * len(comment[0]), self.content)

    @cached_property
    def literals(self) -> list[Literal]:
        return [Literal(float(match[0]), *match.span()) for match in re.finditer(NUMBER, self.active)]

    @cached_property
    def with_comments(self) -> "Text":
        return replace(self, has_comments=False)

    def line_at(self, position: int) -> str:
        start = self.content.rfind("\n", max(0, position - _LONGEST_QUOTE), position) + 1
        start = start or max(0, position - _LONGEST_QUOTE)
        return self.content[start : position + _LONGEST_QUOTE].partition("\n")[0]

    def place(self, position: int) -> Place:
        line = self.content.count("\n", 0, position) + 1 if self.file else None
        return Place(self.file, line, self.step, self.line_at(position).strip()[:_LONGEST_QUOTE])

    def with_values(self, changes: Mapping[Literal, float]) -> str:
        parts, done = [], 0
        for literal in sorted(changes, key=lambda each: each.start):
            whole = self.content[literal.start : literal.end].isdecimal()
            parts += [self.content[done : literal.start], str(round(changes[literal], None if whole else 12))]
            done = literal.end
        return "".join(parts) + self.content[done:]

    def holds(self, value: float) -> bool:
        return any(equal(each.value, value) for each in self.literals if abs(each.value - value) <= 0.51)

    def find_series(self, values: Values, scaled: bool = False) -> Sequence[Literal]:
        """The first literals that spell the values above zero in order or, if `scaled`, a multiple of them.

        Values with few digits in all are not looked for, since any text might hold them.
        """
        wanted = [value for value in values if value]
        if sum(min(4, significant_digits(value)) for value in wanted) < 4:
            return ()
        may_scale = scaled and len(set(wanted)) > 2
        for series in self._series(wanted, may_scale):
            found = [each.value for each in series]
            if sum(each.digits for each in series) >= max(4, 1.5 * len(wanted)) and (
                all(map(equal, found, wanted)) or (may_scale and common_ratio(found, wanted))
            ):
                return series
        return ()

    def _series(self, wanted: Values, may_scale: bool) -> Iterator[list[Literal]]:
        """Candidates, chosen by a cheap look at the two ends."""
        literals = [literal for literal in self.literals if literal.value]
        for stride in range(1, _LONGEST_STRIDE + 1 if len(wanted) > 1 else 2):
            span = stride * (len(wanted) - 1)
            for index, (first, last) in enumerate(zip(literals, literals[span:], strict=False)):
                expected = wanted[-1] * (first.value / wanted[0] if may_scale else 1)
                if abs(last.value - expected) <= 0.1 * expected:
                    yield literals[index : index + span + 1 : stride]
