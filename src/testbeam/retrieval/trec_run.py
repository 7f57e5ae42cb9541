"""Another retriever's rankings, in TREC's six columns: QUERY Q0 DOCUMENT RANK SCORE NAME."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import MIB, read_text
from testbeam.retrieval.gold import Target
from testbeam.retrieval.qrels import split_cells

_PAGE = re.compile(r"(.+)#page=([1-9]\d{0,5})")
_FORM = "Write 'QUERY Q0 DOCUMENT RANK SCORE NAME', with DOCUMENT#page=N for a page."


@dataclass(frozen=True)
class Run:
    name: str
    rankings: dict[str, list[Target]]


def read_run(path: Path) -> Run:
    """As in trec_eval, the score orders the documents, and the name breaks a tie. The rank is not used."""
    scored: dict[str, list[tuple[float, str]]] = defaultdict(list)
    names = set()
    for number, line in enumerate(read_text(path, 512 * MIB).split("\n"), start=1):
        if not line.strip(' \t,;"') or line.startswith("#"):
            continue
        cells = line.split()
        if separator := next((mark for mark in "\t;," if line.strip().count(mark) >= 5), None):
            cells = split_cells(line, separator, path)
        if len(cells) != 6:
            raise UserError(f"{path}, line {number}: has {len(cells)} columns, not 6. {_FORM}")
        query, _, document, rank, score, name = cells
        if not scored and (rank.lower(), score.lower()) == ("rank", "score"):
            continue
        scored[query].append((_score(score, f"{path}, line {number}"), document))
        names.add(name)
    if not names:
        raise UserError(f"{path}: ranks no document. {_FORM}")
    if len(names) > 1:
        raise UserError(f"{path}: holds {len(names)} runs by its last column. Give one. {_FORM}")
    rankings = {
        query: [_target(name) for _, name in sorted(rows, reverse=True)] for query, rows in scored.items()
    }
    return Run(names.pop(), rankings)


def _score(text: str, place: str) -> float:
    try:
        score = float(text.replace("−", "-"))
    except ValueError:
        score = math.nan
    if math.isnan(score):
        raise UserError(f"{place}: the score {text[:30]!r} is not a number with a decimal point. {_FORM}")
    return score


def _target(name: str) -> Target:
    page = _PAGE.fullmatch(name)
    return Target(page[1], int(page[2])) if page else Target(name)
