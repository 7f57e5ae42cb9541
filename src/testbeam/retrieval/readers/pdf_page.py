"""A PDF page as lines of text, in which each row of a ruled table reads `cell | cell | cell`."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from typing import Any

from testbeam.retrieval.readers.pdf_grid import Cell, Row, arrange, text_lines
from testbeam.retrieval.readers.pdf_lines import Glyph, Line, glyph_runs, line_of
from testbeam.retrieval.readers.pdf_rules import TOUCH, Rule, Rules, page_rules

CELL_SEPARATOR = " | "
CAPTION = re.compile(r"(Table|Figure|Fig\.) ?(?:[A-Z]?\.?\d+(?:\.\d+)?|[IVX]+)(?:[.:](?!\d)|$)", re.I)
_SECTION_NUMBER = re.compile(r"(\d{1,2}|[A-Z])(\.\d{1,2})*")
_CELL_GAP = 0.75  # In units of the type's size. Words are closer, even in a justified line.
_SHORTEST_TABLE_RULE = 80  # Points. A fraction's bar is shorter.
_FEWEST_CELLS, _MAX_CELLS = 4, 3000


def page_lines(page: Any) -> list[Line]:
    """The lines of a pypdfium2 page, in reading order."""
    with closing(page.get_textpage()) as text_page:
        runs = glyph_runs(text_page)
    if not runs:
        return []
    turn = Counter(glyph.turn for run in runs for glyph in run).most_common(1)[0][0]
    rules = page_rules(page, turn)
    plain = [line_of(run) for run in runs]
    # A plot's frame and ticks look like a table's rules.
    captioned = {caption[1].lower() for line in plain if (caption := CAPTION.match(line.text))}
    only_figures = captioned and "table" not in captioned
    if only_figures or not any(rule.end - rule.start >= _SHORTEST_TABLE_RULE for rule in rules.across):
        return plain
    pieces = [
        {_cell(part): part for part in _split(run, rules)} if run[0].turn == turn else {} for run in runs
    ]
    tables = list(_tables([cell for run in pieces for cell in run], rules))
    table_of = {cell: number for number, (cells, _) in enumerate(tables, 1) for cell in cells}
    lines, written = [], set[int]()
    for line, cells in zip(plain, pieces, strict=True):
        rest = [glyph for cell, part in cells.items() if cell not in table_of for glyph in part]
        if table_of.keys().isdisjoint(cells):
            lines.append(line)
        elif rest:
            lines.append(line_of(rest))
        for number in sorted({table_of[cell] for cell in cells if cell in table_of} - written):
            written.add(number)
            members, rows = tables[number - 1]
            lines += [
                Line(_text(row), row.baseline, members[0].size, False, number, row.is_header) for row in rows
            ]
    return lines


def _text(row: Row) -> str:
    """A title over the whole table is written once."""
    return row.cells[0] if len(set(row.cells)) == 1 else CELL_SEPARATOR.join(row.cells).strip()


def _split(run: list[Glyph], rules: Rules) -> Iterator[list[Glyph]]:
    """A line cut at its wide gaps and at the rules that cross it."""
    size = max(glyph.size for glyph in run)
    walls = [rule.at for rule in rules.down if rule.crosses(run[0].baseline + 0.3 * size)]
    start, reach = 0, run[0].right
    for at, (previous, glyph) in enumerate(pairwise(run), 1):
        gap = 2 * _CELL_GAP if previous.text == "," else _CELL_GAP
        apart = glyph.left - reach > gap * size or glyph.right < run[start].left - size
        if apart or any(previous.left < wall < glyph.left for wall in walls):
            yield run[start:at]
            start, reach = at, glyph.right
        reach = max(reach, glyph.right)
    yield run[start:]


def _cell(glyphs: list[Glyph]) -> Cell:
    line = line_of(glyphs)
    left, right = min(glyph.left for glyph in glyphs), max(glyph.right for glyph in glyphs)
    return Cell(line.text, left, right, line.baseline, line.size, line.bold)


def _tables(cells: list[Cell], rules: Rules) -> Iterator[tuple[list[Cell], list[Row]]]:
    """Grow a table from each long rule, the longest first."""
    free = list(cells) if len(cells) <= _MAX_CELLS else []
    for seed in sorted(rules.across, key=lambda rule: (round(rule.start - rule.end), -rule.at)):
        if seed.end - seed.start < _SHORTEST_TABLE_RULE:
            return
        lines = text_lines([cell for cell in free if cell.left < seed.end and seed.start < cell.right])
        above = [line for line in reversed(lines) if line[0].y > seed.at]
        below = [line for line in lines if line[0].y <= seed.at]
        members = [cell for side in (above, below) for cell in _grow(seed, side, rules)]
        if len(members) >= _FEWEST_CELLS and (rows := arrange(members, _rules_around(members, seed, rules))):
            taken = set(members)
            free = [cell for cell in free if cell not in taken]
            yield members, rows


def _grow(seed: Rule, lines: list[list[Cell]], rules: Rules) -> list[Cell]:
    """The cells on one side of a rule, up to the last rule of its width or the last line of several cells."""
    if not lines:
        return []
    wide = [rule for rule in rules.across if rule.crosses((seed.start + seed.end) / 2)]
    wide = [rule for rule in wide if rule.end - rule.start >= _SHORTEST_TABLE_RULE]
    outwards = 1 if lines[0][0].y > seed.at else -1
    kept, edge = 0, seed.at - outwards * TOUCH / 10
    for count, line in enumerate([*lines, []]):
        size = (line or lines[-1])[0].size
        height = line[0].y if line else outwards * math.inf
        crossed = sorted(rule for rule in wide if min(edge, height) < rule.at < max(edge, height))[::outwards]
        if crossed and _same_width(crossed[0], seed) and abs(crossed[0].at - edge) < 2 * size:
            kept = count
        steps = [abs(b - a) for a, b in pairwise([edge, *(rule.at for rule in crossed), height])]
        if max(steps) > 2.5 * size or _parts_two_tables(crossed, seed, size) or _is_text(line, seed):
            break
        edge = height
        if len(line) > 1:
            kept = count + 1
    return [cell for line in lines[:kept] for cell in line]


def _same_width(rule: Rule, other: Rule) -> bool:
    return max(abs(rule.start - other.start), abs(rule.end - other.end)) < TOUCH


def _parts_two_tables(rules: list[Rule], seed: Rule, size: float) -> bool:
    """Whether rules with no text between them end one table and start another, unlike a double rule."""
    return any(
        abs(a.at - b.at) > 0.6 * size
        or (_same_width(a, seed) != _same_width(b, seed) and abs(a.at - b.at) > 2 * TOUCH)
        for a, b in pairwise(rules)
    )


def _is_text(line: list[Cell], seed: Rule) -> bool:
    """Whether a line is a caption or a heading, sticks out of the table, or fills it as running text does."""
    heading = len(line) == 2 and line[0].bold and _SECTION_NUMBER.fullmatch(line[0].text)
    sticks_out = line[0].left < seed.start - 2 * TOUCH or line[-1].right > seed.end + 2 * TOUCH
    fills = len(line) == 1 and line[0].right - line[0].left > 0.97 * (seed.end - seed.start)
    return bool(heading or CAPTION.match(line[0].text)) or sticks_out or fills


def _rules_around(cells: list[Cell], seed: Rule, rules: Rules) -> Rules:
    """The table's rules. One that lies within a cell's text belongs to a root or a fraction."""
    margin = 2 * cells[0].size
    bottom, top = min(cell.y for cell in cells), max(cell.y for cell in cells)
    left, right = seed.start - 2 * TOUCH, seed.end + 2 * TOUCH
    across = [
        rule
        for rule in rules.across
        if bottom - margin < rule.at < top + margin and left < rule.start and rule.end < right
        if not any(
            c.left - TOUCH < rule.start and rule.end < c.right + TOUCH and abs(rule.at - c.y) < c.size
            for c in cells
        )
    ]
    down = [rule for rule in rules.down if left < rule.at < right and rule.start < top and bottom < rule.end]
    return Rules(across, down)
