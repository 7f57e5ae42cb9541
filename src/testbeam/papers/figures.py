"""Take whole figures out of a paper, and leave their captions."""

import re
from collections.abc import Sequence

import pikepdf
import pypdfium2

from testbeam.papers.content import erase_drawing, erase_pictures

_CAPTION = r"(?m)^\s*(?:Figure|Table) ?(?:{})\s*:"


def figure_places(pages: Sequence[pypdfium2.PdfTextPage], number: int) -> list[tuple[int, pikepdf.Rectangle]]:
    """Each page with this figure's caption, and the part of it between that and the caption above, if any."""
    places = []
    for index, page in enumerate(pages):
        for bottom in _heights(page, _CAPTION.format(number).replace("|Table", "")):
            above = [height for height in _heights(page, _CAPTION.format(r"\d+")) if height > bottom + 1]
            top = min(above, default=page.page.get_height())
            places.append((index, pikepdf.Rectangle(0, bottom, page.page.get_width(), top)))
    return places


def match_ends(page: pypdfium2.PdfTextPage, pattern: str) -> list[int]:
    """The index of the last character of each match. PDFium counts a mathematical letter as two."""
    text = page.get_text_range()
    ends = (len(text[: match.end() - 1].encode("utf-16-le")) // 2 for match in re.finditer(pattern, text))
    return [pypdfium2.raw.FPDFText_GetCharIndexFromTextIndex(page, end) for end in ends]


def _heights(page: pypdfium2.PdfTextPage, pattern: str) -> list[float]:
    return [page.get_charbox(end)[3] for end in match_ends(page, pattern)]


def remove_figure(pdf: pikepdf.Pdf, index: int, place: pikepdf.Rectangle) -> int:
    """How many pictures, or else drawing commands, went. Their data leave the file when it is saved."""
    removed = erase_pictures(pdf, pdf.pages[index], place) or erase_drawing(pdf, pdf.pages[index], place)
    pdf.pages[index].remove_unreferenced_resources()
    return removed
