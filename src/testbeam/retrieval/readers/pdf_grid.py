"""Put a table's pieces of text into rows and columns. A merged cell fills every place that it covers."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from testbeam.retrieval.readers.pdf_rules import Rules, enclosure

_CENTRED = 0.2  # How far off centre a centred text may be, in units of its size.
_EXACT = 0.3  # Points. A typesetter aligns to better than this.
_MAX_HEADER_ROWS = 4


@dataclass(eq=False)
class Cell:
    text: str
    left: float
    right: float
    baseline: float
    size: float
    bold: bool
    columns: range = range(0)
    rows: range = range(0)

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return self.baseline + 0.3 * self.size


@dataclass(frozen=True)
class Row:
    baseline: float
    cells: list[str]
    is_header: bool


Extent = tuple[float, float]


def arrange(cells: list[Cell], rules: Rules) -> list[Row]:
    """The table's rows from the top, or none if the cells form no two rows and two columns."""
    lines = text_lines(cells)
    columns = _find_columns(lines, rules)
    heights = _find_rows(lines, rules)
    if len(columns) < 2 or len(heights) < 2:
        return []
    for line in lines:
        _place_in_columns(line, columns, rules)
    _place_in_rows(cells, heights, rules)
    places: dict[tuple[int, int], list[str]] = defaultdict(list)
    for cell in (cell for line in lines for cell in line):
        for row in cell.rows:
            for column in cell.columns:
                places[row, column].append(cell.text)
    # The header ends with the first row that names columns one by one.
    merged = {row for cell in cells if len(cell.columns) > 1 for row in cell.rows}
    last_header = next((row for row in range(_MAX_HEADER_ROWS) if row not in merged), 0)
    return [
        Row(height, [" ".join(places[row, column]) for column in range(len(columns))], row <= last_header)
        for row, height in enumerate(heights)
    ]


def text_lines(cells: list[Cell]) -> list[list[Cell]]:
    """Cells that share a baseline, from the top and from the left."""
    lines: list[list[Cell]] = []
    for cell in sorted(cells, key=lambda cell: -cell.baseline):
        if not lines or lines[-1][0].baseline - cell.baseline > 0.25 * cell.size:
            lines.append([])
        lines[-1].append(cell)
    return [sorted(line, key=lambda cell: cell.left) for line in lines]


def _overlapped(cell: Cell, columns: list[Extent]) -> list[int]:
    return [at for at, (left, right) in enumerate(columns) if left < cell.right and cell.left < right]


def _between(extent: Extent, columns: list[Extent]) -> list[int]:
    return [at for at, column in enumerate(columns) if extent[0] < sum(column) / 2 < extent[1]]


def _find_columns(lines: list[list[Cell]], rules: Rules) -> list[Extent]:
    """The fullest lines found the columns. A later cell widens its column, unless it may be a merged one."""
    columns: list[Extent] = []
    for line in sorted(lines, key=len, reverse=True):
        taken = {at for cell in line for at in _overlapped(cell, columns)}
        new = []
        for cell in line:
            own = _overlapped(cell, columns)
            boxed = _between(enclosure(rules.down, cell.x, cell.y), columns)
            if not own:
                after = sum(right <= cell.left for _, right in columns)
                if not {after - 1, after} <= set(boxed) - taken:
                    new.append((cell.left, cell.right))
            elif len(own) == 1 and _misalignment(cell, columns[own[0]]) <= _CENTRED * cell.size:
                left, right = columns[own[0]]
                columns[own[0]] = min(left, cell.left), max(right, cell.right)
        columns = sorted(columns + new)
    joined = columns[:1]
    for column in columns[1:]:
        if _are_one_column(joined[-1], column, lines, rules):
            joined[-1] = joined[-1][0], column[1]
        else:
            joined.append(column)
    return joined


def _are_one_column(first: Extent, second: Extent, lines: list[list[Cell]], rules: Rules) -> bool:
    """Short entries on the left, under a centred heading, look like two columns. No line fills both."""
    touched = [[found for cell in line if (found := _overlapped(cell, [first, second]))] for line in lines]
    ruled = any(first[1] < rule.at < second[0] for rule in rules.down)
    return not ruled and [[0, 1]] in touched and all(len(line) < 2 for line in touched)


def _misalignment(cell: Cell, column: Extent) -> float:
    return min(abs(cell.left - column[0]), abs(cell.right - column[1]), abs(cell.x - sum(column) / 2))


def _place_in_columns(line: list[Cell], columns: list[Extent], rules: Rules) -> None:
    for cell in line:
        own = _overlapped(cell, columns) or [
            min(range(len(columns)), key=lambda at: abs(sum(columns[at]) / 2 - cell.x))
        ]
        cell.columns = range(own[0], own[-1] + 1)
    for cell in line:
        box = enclosure(rules.down, cell.x, cell.y)
        taken = {at for other in line if other is not cell for at in other.columns}
        boxed = _between(box, columns)
        if boxed and taken.isdisjoint(boxed) and _fills_box(cell, box, [columns[at] for at in boxed], rules):
            cell.columns = range(boxed[0], boxed[-1] + 1)
        elif len(cell.columns) > 1 or _misalignment(cell, columns[cell.columns[0]]) > _EXACT:
            cell.columns = _centred_span(cell, columns, set(boxed) - taken, rules)


def _fills_box(cell: Cell, box: Extent, boxed: list[Extent], rules: Rules) -> bool:
    """Whether the rules that part these columns in other rows were left out for this cell."""
    ruled = [any(sum(a) / 2 < rule.at < sum(b) / 2 for rule in rules.down) for a, b in pairwise(boxed)]
    centred = abs(cell.x - (boxed[0][0] + boxed[-1][1]) / 2) < cell.size
    return (all(ruled) and math.isfinite(box[1] - box[0])) or (any(ruled) and centred)


def _centred_span(cell: Cell, columns: list[Extent], free: set[int], rules: Rules) -> range:
    """The free columns that a heading's own rule underlines, or else those that the cell is centred on."""
    for rule in rules.across:
        under = _between((rule.start, rule.end), columns)
        heads = (
            0 < cell.baseline - rule.at < cell.size and abs((rule.start + rule.end) / 2 - cell.x) < cell.size
        )
        if heads and 1 < len(under) < len(columns) and free.issuperset(under):
            return range(under[0], under[-1] + 1)
    first, last = cell.columns[0], cell.columns[-1]
    while first - 1 in free:
        first -= 1
    while last + 1 in free:
        last += 1
    spans = [
        range(a, b + 1) for a in range(first, cell.columns[0] + 1) for b in range(cell.columns[-1], last + 1)
    ]
    offsets = {span: abs((columns[span[0]][0] + columns[span[-1]][1]) / 2 - cell.x) for span in spans}
    own = _misalignment(cell, columns[cell.columns[0]]) if len(cell.columns) == 1 else math.inf
    centred = [span for span in spans if offsets[span] < min(own, 2 * _CENTRED * cell.size)]
    return max(centred, key=len, default=cell.columns)


def _find_rows(lines: list[list[Cell]], rules: Rules) -> list[float]:
    """The baselines of the rows. A line that stands between two rows holds cells merged over them."""

    usual_size = median(line[0].size for line in lines)

    def doubt(line: list[Cell]) -> tuple[bool, int]:
        boxes = [enclosure(rules.across, cell.y, cell.x) for cell in line]
        tightest = min(1000, *(top - bottom for bottom, top in boxes))
        return line[0].size < 0.85 * usual_size, round(tightest / usual_size)

    heights: list[float] = []
    for line in sorted(lines, key=doubt):
        if all(abs(line[0].baseline - height) > 0.9 * usual_size for height in heights):
            heights.append(line[-1].baseline)
    return sorted(heights, reverse=True)


def _place_in_rows(cells: list[Cell], heights: list[float], rules: Rules) -> None:
    boxes: dict[tuple[range, Extent], list[Cell]] = defaultdict(list)
    for cell in cells:
        boxes[cell.columns, enclosure(rules.across, cell.y, cell.x)].append(cell)
    for (columns, (bottom, top)), members in boxes.items():
        inside = [row for row, height in enumerate(heights) if bottom < height + 0.3 * members[0].size < top]
        inside = inside or list(range(len(heights)))
        for cell in members:
            distances = {row: abs(heights[row] - cell.baseline) for row in inside}
            nearest = min(distances.values())
            near = [row for row in inside if distances[row] <= nearest + 0.45 * cell.size]
            cell.rows = range(near[0], near[-1] + 1)
        alone = not any(
            other not in members and other.columns[0] in columns and bottom < other.y < top for other in cells
        )
        if (
            alone
            and len(inside) > 1
            and _is_one_tall_cell(members, [heights[row] for row in inside], (bottom, top), rules)
        ):
            for cell in members:
                cell.rows = range(inside[0], inside[-1] + 1)


def _is_one_tall_cell(members: list[Cell], rows: list[float], box: Extent, rules: Rules) -> bool:
    """Whether these lines, all that a column has between two rules, are one text that holds for each row."""
    bottom, top = box
    first = members[0]
    heights = sorted(cell.y for cell in members)
    if not math.isfinite(top - bottom):
        return False
    rules_left_out = len({round(rule.at) for rule in rules.across if bottom + 1 < rule.at < top - 1})
    if rules_left_out >= len(rows) - 1 and len(members) <= 3:
        return True
    if len(members) >= len(rows) or any(b - a > 1.5 * first.size for a, b in pairwise(heights)):
        return False
    centred = abs((heights[0] + heights[-1]) / 2 - (bottom + top) / 2) < first.size
    # Elsewhere than in the first column, a lone entry exactly on the middle row may be just that row's.
    is_label = len(members) == 1 and (
        first.columns[0] == 0 or min(abs(first.baseline - row) for row in rows) > _EXACT
    )
    return (rules_left_out > 0 and (centred or len(members) == 1)) or (centred and is_label)
