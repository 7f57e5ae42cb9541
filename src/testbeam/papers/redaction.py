"""Remove the answers from a paper. If anything is not as expected, no copy is made."""

import re
from collections.abc import Sequence
from pathlib import Path

import pikepdf
import pypdfium2

from testbeam.catalogue.search import Redaction
from testbeam.errors import UserError
from testbeam.files import atomic_path
from testbeam.papers.content import Eraser, add_footnote
from testbeam.papers.figures import figure_places, match_ends, remove_figure

_SUBSCRIPT_POINTS = 7
# Tall letters of the next line reach this far into a box.
_ASCENDER_POINTS = 3
FOOTNOTE = "Signal yields, efficiencies or limits have been removed from this page for the benchmark."


def redact(source: Path, target: Path, redactions: Sequence[Redaction]) -> None:
    """Write a copy of `source` that holds none of the rows, curves and figures, in any form."""
    with atomic_path(target) as scratch:
        with pypdfium2.PdfDocument(source) as document, pikepdf.open(source) as pdf:
            pages = [page.get_textpage() for page in document]
            numbers = [number for redaction in redactions for number in redaction.figures]
            changed = {_remove_whole(pdf, pages, number, source) for number in dict.fromkeys(numbers)}
            redactions = [redaction for redaction in redactions if redaction.caption]
            places = [_locate(pages, redaction, source) for redaction in redactions]
            for redaction, (index, boxes) in zip(redactions, places, strict=True):
                eraser = Eraser(boxes, redaction.colours)
                eraser.erase(pdf, pdf.pages[index])
                if eraser.curves_removed < redaction.curves:
                    found = f"{eraser.curves_removed} signal curves, not {redaction.curves},"
                    raise _unexpected(source, f"has {found} at {redaction.caption!r}")
            for index in sorted(changed | {index for index, _ in places}):
                add_footnote(pdf.pages[index], FOOTNOTE)
            # Saving writes only what the pages still refer to, so the old commands are gone.
            pdf.save(scratch, deterministic_id=True)
        _require_empty(scratch, places, source)


def _remove_whole(pdf: pikepdf.Pdf, pages: Sequence[pypdfium2.PdfTextPage], number: int, source: Path) -> int:
    """The index of the figure's page."""
    places = figure_places(pages, number)
    if len(places) != 1:
        raise _unexpected(source, f"has {len(places)} captions of Figure {number}")
    if not remove_figure(pdf, *places[0]):
        raise _unexpected(source, f"has no picture above the caption of Figure {number}")
    return places[0][0]


def _locate(
    pages: Sequence[pypdfium2.PdfTextPage], redaction: Redaction, source: Path
) -> tuple[int, list[pikepdf.Rectangle]]:
    """The page's index, and a box from the end of each row's label to the edge of the page."""
    indices = [index for index, page in enumerate(pages) if _label_ends(page, redaction.caption)]
    if len(indices) != 1:
        raise _unexpected(source, f"has {len(indices)} pages with {redaction.caption!r}")
    page = pages[indices[0]]
    boxes = []
    for row in redaction.rows:
        _, bottom, right, top = _only_box(page, row, redaction.caption, source)
        boxes.append(pikepdf.Rectangle(right + 1, bottom - 2, page.page.get_width(), top))
    if redaction.lines:
        first, last = (_only_box(page, words, redaction.caption, source) for words in redaction.lines)
        boxes.append(pikepdf.Rectangle(0, last[1] - _SUBSCRIPT_POINTS, page.page.get_width(), first[3] + 1))
    return indices[0], boxes


def _only_box(page: pypdfium2.PdfTextPage, label: str, caption: str, source: Path) -> tuple[float, ...]:
    """Of the label's last character."""
    ends = _label_ends(page, label)
    if len(ends) != 1:
        raise _unexpected(source, f"has {len(ends)} rows {label!r} at {caption!r}")
    return tuple(page.get_charbox(ends[0]))


def _label_ends(page: pypdfium2.PdfTextPage, label: str) -> list[int]:
    """The index of the last character of each occurrence. Where spaces fall depends on the PDF's writer."""
    return match_ends(page, r"\s*".join(map(re.escape, label.replace(" ", ""))))


def _require_empty(copy: Path, places: Sequence[tuple[int, list[pikepdf.Rectangle]]], source: Path) -> None:
    """Read the copy back with the other PDF library."""
    with pypdfium2.PdfDocument(copy) as document:
        for index, boxes in places:
            page = document[index].get_textpage()
            left = (page.get_text_bounded(b.llx, b.lly + _ASCENDER_POINTS, b.urx, b.ury) for b in boxes)
            if any(text.strip() for text in left):
                raise _unexpected(source, f"keeps text in a signal row on page {index + 1}")


def _unexpected(source: Path, problem: str) -> UserError:
    return UserError(
        f"{source}: {problem}, so its answers cannot be removed. "
        "Use the pinned arXiv version, or pass --full-paper to leave the answers in."
    )
