"""Relevance judgements: TREC's four columns, BEIR's three, or any table whose header names them."""

import csv
import re
from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import MIB, read_text

Qrels = dict[str, dict[str, int]]
_COLUMN_NAMES = (
    ("queryid", "qid", "query", "topic"),
    ("corpusid", "docid", "docno", "documentid", "doc", "document", "pid"),
    ("gain", "relevance", "rel", "score", "label", "grade"),
)
_WITHOUT_HEADER = {3: [0, 1, 2], 4: [0, 2, 3]}
_GRADE = re.compile(r"([-+]?\d{1,4})(?:[.,]0*)?(?:[eE]\+?0+)?")
_FORMS = "Write 'QUERY 0 DOCUMENT GRADE', or a table with the header 'query-id corpus-id score'."


def read_qrels(path: Path) -> Qrels:
    """Each query's documents with their grades. A grade above 0 is relevant."""
    lines = enumerate(read_text(path, 256 * MIB).split("\n"), start=1)
    rows = [(number, line) for number, line in lines if line.strip(' \t,;"') and not line.startswith("#")]
    start, separator, columns = _layout(path, rows)
    table = [(number, split_cells(line, separator, path)) for number, line in rows[start:]]
    first = table[0][1]
    header = first if _named_columns(first) else None
    qrels: Qrels = {}
    for number, cells in table:
        place = f"{path}, line {number}"
        if len(cells) != len(first):
            raise UserError(
                f"{place}: has {len(cells)} columns, not {len(first)}. Fill in or remove the line."
            )
        if cells != header:
            _enter(qrels, place, *(cells[column] for column in columns))
    if not qrels:
        raise UserError(f"{path}: has a header but no judgements.")
    # Four other columns without a header would pass for TREC's, with the wrong one as the document.
    if not header and len(first) == 4 and len({c[1] for _, c in table}) > len({c[2] for _, c in table}):
        raise UserError(f"{path}: the second column varies more than the third, unlike TREC's. {_FORMS}")
    return qrels


def _layout(path: Path, rows: list[tuple[int, str]]) -> tuple[int, str | None, list[int]]:
    """The table's first row, below any title; its separator; and the columns of query, document and grade."""
    separators = [
        next((mark for mark in "\t;," if line.strip().count(mark) >= 2), None) for _, line in rows[:10]
    ]
    top = [split_cells(line, separator, path) for (_, line), separator in zip(rows, separators, strict=False)]
    for start, cells in enumerate(top):
        if columns := _named_columns(cells):
            # Judgements above a header, as in joined files, are no title.
            if any(len(above) == len(cells) and above[-1].isdecimal() for above in top[:start]):
                break
            return start, separators[start], columns
    if not top or len(top[0]) not in _WITHOUT_HEADER:
        raise UserError(f"{path}: starts with neither a header nor a judgement. {_FORMS}")
    return 0, separators[0], _WITHOUT_HEADER[len(top[0])]


def split_cells(line: str, separator: str | None, path: Path) -> list[str]:
    if not separator:
        return line.split()
    try:
        cells = next(csv.reader([line.strip(f"{separator} ")], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise UserError(f"{path}: {error}.") from None
    return [cell.strip() for cell in cells]


def _named_columns(cells: list[str]) -> list[int] | None:
    header = [re.sub(r"[\s_-]", "", cell.lower()) for cell in cells]
    found = [[header.index(name) for name in names if name in header] for names in _COLUMN_NAMES]
    return [columns[0] for columns in found] if all(found) else None


def _enter(qrels: Qrels, place: str, query: str, document: str, grade: str) -> None:
    whole = _GRADE.fullmatch(grade.replace("−", "-"))
    if not whole or not query or not document:
        raise UserError(f"{place}: needs a query, a document and a whole grade, not {grade[:30]!r}. {_FORMS}")
    if qrels.setdefault(query, {}).setdefault(document, int(whole[1])) != int(whole[1]):
        raise UserError(f"{place}: gives document {document} a second grade for query {query}. Keep one.")
