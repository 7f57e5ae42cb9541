"""Print a PDF's text by page, search it, or save its pages or one figure as PNG images."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

import pypdfium2 as pdfium

from testbeam.agents.tools.inside.command import positive, run_reporting_errors
from testbeam.errors import UserError
from testbeam.retrieval.readers.pdf_lines import BROKEN_WORD, UNKNOWN_GLYPH
from testbeam.retrieval.readers.pdf_page import page_lines

_CONTEXT_CHARACTERS = 160
_POINTS_PER_INCH = 72
_CAPTION_POINTS = 70
_MARGIN_POINTS = 8
_CAPTION = re.compile(r"(?m)^(?:Figure|Fig\.|FIG\.) ?(\d+)(:|\. )")


def page_numbers(wanted: str | None, count: int) -> list[int]:
    numbers: list[int] = []
    for part in (wanted or f"1-{count}").split(","):
        span = re.fullmatch(r"\s*(\d{1,6})(?:\s*-\s*(\d{1,6}))?\s*", part)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= count:
            raise UserError(f"--pages takes numbers from 1 to {count}, as in 2,5-7, not '{part}'.")
        numbers += range(int(span[1]), int(span[2] or span[1]) + 1)
    return numbers


def page_text(page: pdfium.PdfPage) -> str:
    text = "\n".join(line.text for line in page_lines(page))
    # A mark after a digit may be a range's dash, and must not join two numbers.
    return re.sub(rf"(?<=[^\W\d]){BROKEN_WORD}\s?", "", text).replace(BROKEN_WORD, "-")


def print_checked(text: str) -> None:
    print(text)
    if UNKNOWN_GLYPH in text:
        print(
            f"[{UNKNOWN_GLYPH} is a symbol that the PDF does not name, such as − or ≥. Look with --images.]"
        )


def matches(text: str, words: str) -> Iterator[str]:
    """Passages with these words, in any letter case and over line ends."""
    flowing = " ".join(text.split())
    for match in re.finditer(re.escape(" ".join(words.split())), flowing, re.IGNORECASE):
        yield flowing[max(match.start() - _CONTEXT_CHARACTERS, 0) : match.end() + _CONTEXT_CHARACTERS]


def captions(page: pdfium.PdfPage) -> dict[int, float]:
    """The height of each figure's caption. "Figure 3." may only end a sentence, so a colon wins."""
    text = page.get_textpage()
    found = sorted(_CAPTION.finditer(text.get_text_range()), key=lambda match: match[2] == ":")
    index = pdfium.raw.FPDFText_GetCharIndexFromTextIndex
    return {int(match[1]): text.get_charbox(index(text, match.start()))[3] for match in found}


def figure_crop(page: pdfium.PdfPage, number: int) -> tuple[float, float, float, float] | None:
    """The margins to cut away around the drawings between a caption and the one above it."""
    heights = captions(page)
    if number not in heights:
        return None
    caption = heights[number]
    ceiling = min((height for height in heights.values() if height > caption), default=page.get_height())
    drawings = [item for item in page.get_objects(max_depth=1) if item.type != pdfium.raw.FPDF_PAGEOBJ_TEXT]
    spans = [(bottom, top) for _, bottom, _, top in (item.get_bounds() for item in drawings)]
    # Neither a rule nor the page's background is a drawing.
    spans = [(bottom, top) for bottom, top in spans if 2 < top - bottom < 0.98 * page.get_height()]
    tops = [top for bottom, top in spans if caption < (bottom + top) / 2 < ceiling]
    if not tops:
        return None
    return 0, max(caption - _CAPTION_POINTS, 0), 0, max(page.get_height() - max(tops) - _MARGIN_POINTS, 0)


def save(page: pdfium.PdfPage, name: str, options: Namespace, crop: tuple[float, ...] = (0, 0, 0, 0)) -> None:
    options.out.mkdir(parents=True, exist_ok=True)
    path = options.out / f"{name}.png"
    page.render(scale=options.dpi / _POINTS_PER_INCH, crop=crop).to_pil().save(path)
    print(path)


def save_figure(pages: dict[int, pdfium.PdfPage], options: Namespace) -> None:
    for page in pages.values():
        if crop := figure_crop(page, options.figure):
            return save(page, f"figure-{options.figure}", options, crop)
    raise UserError(f"Found no drawing above a caption of Figure {options.figure}. Try --pages N --images.")


def run(options: Namespace) -> None:
    try:
        document = pdfium.PdfDocument(options.file.read_bytes())
    except pdfium.PdfiumError as error:
        raise UserError(f"{options.file}: cannot be read as a PDF. {error}") from None
    pages = {number: document[number - 1] for number in page_numbers(options.pages, len(document))}
    if options.figure:
        save_figure(pages, options)
    elif options.search:
        hits = [(n, hit) for n, page in pages.items() for hit in matches(page_text(page), options.search)]
        print_checked("\n\n".join(f"page {number}: {hit}" for number, hit in hits) or "No match.")
    elif options.images:
        for number, page in pages.items():
            save(page, f"page-{number}", options)
    else:
        for number, page in pages.items():
            print_checked(f"--- page {number} of {len(document)} ---\n{page_text(page)}")


def main() -> None:
    parser = ArgumentParser(prog="read-paper", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--pages", help="such as 2,5-7, counted from the file's first page; default: all")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--search", metavar="WORDS", help="print the passages that hold these words")
    action.add_argument("--images", action="store_true", help="save the pages as page-N.png")
    action.add_argument("--figure", type=positive, metavar="N", help="save a figure as figure-N.png")
    parser.add_argument("--out", type=Path, default=Path("images"), help="their folder (default: images)")
    parser.add_argument("--dpi", type=positive, default=130)
    run_reporting_errors(run, parser.parse_args())


if __name__ == "__main__":
    main()
