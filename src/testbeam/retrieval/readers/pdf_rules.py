"""The straight lines drawn on a PDF page, which frame its tables and their cells."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

TOUCH = 1.5  # Points within which two strokes meet.
_THICKEST = 3.0
_MAX_STROKES = 5000  # More than any table has: a page with more is a drawing.


class Rule(NamedTuple):
    """A line at the height or abscissa `at`, which runs from `start` to `end`."""

    at: float
    start: float
    end: float

    def crosses(self, place: float) -> bool:
        return self.start <= place <= self.end


@dataclass(frozen=True)
class Rules:
    across: list[Rule]
    down: list[Rule]


def page_rules(page: Any, turn: int) -> Rules:
    """The rules, turned as the page's glyphs were. Those of included figures are left out."""
    across, down = [], []
    for item in page.get_objects(max_depth=1):
        if item.type not in (pdfium.FPDF_PAGEOBJ_PATH, pdfium.FPDF_PAGEOBJ_IMAGE):
            continue
        left, bottom, right, top = item.get_bounds()
        if turn:
            (left, right), (bottom, top) = (
                sorted((turn * bottom, turn * top)),
                sorted((-turn * left, -turn * right)),
            )
        if top - bottom <= _THICKEST < right - left:
            across.append(Rule((bottom + top) / 2, left, right))
        elif right - left <= _THICKEST < top - bottom:
            down.append(Rule((left + right) / 2, bottom, top))
    if len(across) + len(down) > _MAX_STROKES:
        return Rules([], [])
    return Rules(_joined(across), _joined(down))


def enclosure(rules: Iterable[Rule], place: float, along: float) -> tuple[float, float]:
    """The nearest rules on each side of `place` that pass `along`; infinite where there is none."""
    passing = [rule.at for rule in rules if rule.crosses(along)]
    return (
        max((at for at in passing if at < place), default=float("-inf")),
        min((at for at in passing if at > place), default=float("inf")),
    )


def _joined(strokes: list[Rule]) -> list[Rule]:
    """TeX draws a rule cell by cell."""
    in_line: list[list[Rule]] = []
    for stroke in sorted(strokes):
        if not in_line or stroke.at - in_line[-1][0].at > TOUCH / 2:
            in_line.append([])
        in_line[-1].append(stroke)
    rules = []
    for group in in_line:
        first, *rest = sorted(group, key=lambda stroke: stroke.start)
        rules.append(first._replace(at=group[0].at))
        for stroke in rest:
            if stroke.start - rules[-1].end <= TOUCH:
                rules[-1] = rules[-1]._replace(end=max(rules[-1].end, stroke.end))
            else:
                rules.append(stroke._replace(at=group[0].at))
    return rules
