"""A PDF's sections, paragraphs, tables and figures. Pages count from 1, as a viewer shows them."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import pypdfium2

from testbeam.errors import UserError
from testbeam.files import MIB
from testbeam.retrieval.readers.blocks import Block, Content, Headings
from testbeam.retrieval.readers.pdf_lines import BROKEN_WORD, Line
from testbeam.retrieval.readers.pdf_page import CAPTION, page_lines

MAX_PDF_BYTES = 512 * MIB
_MIN_WORDS = 3  # A scan may carry a stamp or a page number as text.
_NUMBERED = re.compile(r"((?:\d{1,2}|[A-Z]|[IVX]{1,4})(?:\.\d{1,2})*)\.? [A-Z]")
_UNNUMBERED = re.compile(
    r"abstract|introduction|contents|conclusions?|summary|acknowledge?ments?|references|bibliography", re.I
)
_WORD = re.compile(r"\b[^\W\d_]{3,}")


def read_pdf(path: Path) -> Content:
    title, pages = _load(path)
    if not any(len(_WORD.findall(_paragraph(page))) >= _MIN_WORDS for page in pages):
        raise UserError(f"{path}: has no text layer. If it is a scan, pass it through OCR first.")
    if not _stands_on(title, pages[0]):
        title = _largest_text(pages[0]) or title
    sizes: Counter[float] = Counter()
    for page in pages:
        for line in page:
            sizes[line.size] += len(line.text)
    body_size = sizes.most_common(1)[0][0]
    headings = Headings()
    blocks = []
    for number, page in enumerate(_without_running_lines(pages), start=1):
        for level, lines in _sections(page, body_size):
            if level:
                headings.enter(level, lines[0].text)
            blocks += [replace(block, section=headings.section, page=number) for block in _parts(lines)]
    return Content(title, blocks)


def _load(path: Path) -> tuple[str, list[list[Line]]]:
    if path.stat().st_size > MAX_PDF_BYTES:
        raise UserError(f"{path}: is larger than the limit of {MAX_PDF_BYTES:,} bytes.")
    try:
        with pypdfium2.PdfDocument(path) as document:
            pages = []
            for page in document:
                with closing(page):
                    pages.append(page_lines(page))
            return document.get_metadata_value("Title").strip(), pages
    except (pypdfium2.PdfiumError, UnicodeDecodeError) as error:
        raise UserError(f"{path}: is not a readable PDF. {error}") from None


def _stands_on(title: str, page: list[Line]) -> bool:
    """Whether a stored title is the real one, and not a template's, such as "ATLAS document"."""
    words, printed = (set(_WORD.findall(text.lower())) for text in (title, _paragraph(page)))
    return len(words & printed) > 0.7 * len(words)


def _largest_text(lines: list[Line]) -> str:
    """The title as a first page shows it: its largest type, if that stands out."""
    largest = max((line.size for line in lines), default=0)
    title = [line for line in lines if line.size == largest]
    return _paragraph(title) if len(title) <= 4 and len(title) < len(lines) else ""


def _without_running_lines(pages: list[list[Line]]) -> list[list[Line]]:
    """Drop headers and footers, known by a number that keeps step with the page through half of the file."""
    for end in (0, -1):
        offsets = [_number_offsets(page[end], at) if page else set() for at, page in enumerate(pages)]
        for offset, count in Counter(offset for found in offsets for offset in found).most_common(1):
            if count >= max(3, len(pages) / 2):
                rest = slice(-1) if end else slice(1, None)
                pages = [p[rest] if offset in found else p for p, found in zip(pages, offsets, strict=True)]
    return pages


def _number_offsets(line: Line, page: int) -> set[int]:
    words = line.text.split()
    outer_words = words[:1] + words[-1:] if len(words) < 16 and not line.text.endswith(".") else []
    return {int(word) - page for word in outer_words if word.isdecimal() and len(word) < 6}


def _sections(lines: list[Line], body_size: float) -> Iterator[tuple[int, list[Line]]]:
    """A page cut before each heading, with the heading's level. Level 0 continues the page before."""
    level, start = 0, 0
    for at, line in enumerate(lines):
        if found := _heading_level(line, body_size):
            yield level, lines[start:at]
            level, start = found, at
    yield level, lines[start:]


def _heading_level(line: Line, body_size: float) -> int:
    stands_out = (line.bold and line.size > 0.85 * body_size) or line.size > 1.15 * body_size
    if not stands_out or len(line.text) > 100:
        return 0
    if _UNNUMBERED.fullmatch(line.text):
        return 1
    numbered = _NUMBERED.match(line.text)
    if not numbered or ("." not in numbered[1] and not _WORD.search(line.text)):
        return 0
    # A contents entry ends in its page number, and a plot's label is no larger than the text.
    is_label = numbered[1].isalpha() and line.size <= body_size and "." not in numbered[0]
    return 0 if is_label or re.search(r" \d+$", line.text) else numbered[1].count(".") + 1


def _parts(lines: list[Line]) -> Iterator[Block]:
    """Each paragraph, table and figure."""
    waiting = _groups(lines)[::-1]
    loose: list[Line] = []
    while waiting:
        group = waiting.pop()
        caption = CAPTION.match(group[0].text)
        if caption and caption[1].lower() == "table":
            length = _caption_length(group)
            # A caption between two tables is taken for the upper one's, if that has none yet.
            rows = [] if loose and loose[-1].table else group[length:] + _take_rows(waiting)
            if not rows and group[length:]:
                waiting.append(group[length:])
            if rows:
                yield from _loose_part(loose)
            # Without rows below it, the caption belongs to the rows above.
            yield from _table_parts(_paragraph(group[:length]), rows or loose)
        elif caption:
            labels = {line.text: line for line in loose if _WORD.search(line.text)}
            yield Block(_rows(list(labels.values())), caption=_paragraph(group))
        elif _is_prose(group):
            yield from _loose_part(loose)
            yield Block(_paragraph(group))
        else:
            loose += group
            continue
        loose = []
    yield from _loose_part(loose)


def _groups(lines: list[Line]) -> list[list[Line]]:
    """Runs of lines that follow each other closely. A caption after a finished sentence starts a new one."""
    groups: list[list[Line]] = []
    for line in lines:
        previous = groups[-1][-1] if groups else None
        follows = previous and -line.size < previous.baseline - line.baseline < 1.5 * max(
            line.size, previous.size
        )
        if previous and (line.table or previous.table):
            follows = line.table == previous.table
        if follows and not (CAPTION.match(line.text) and not _is_prose(groups[-1][-1:])):
            groups[-1].append(line)
        else:
            groups.append([line])
    return groups


def _caption_length(group: list[Line]) -> int:
    """A caption ends with its first line that closes a sentence and is followed by no prose."""
    for count in range(1, len(group)):
        if group[count - 1].text.endswith(".") and not _is_prose(group[count : count + 2]):
            return count
    return len(group)


def _take_rows(waiting: list[list[Line]]) -> list[Line]:
    """Pop the groups of a table's body, which ends at prose or a caption, or where the type changes size."""
    rows: list[Line] = []
    while waiting and not CAPTION.match(waiting[-1][0].text):
        group = waiting[-1]
        if _is_prose(group) and (len(group) > 1 or group[0].text.endswith(".")):
            break
        if (
            rows
            and rows[-1].table
            and not group[0].table
            and rows[-1].baseline - group[0].baseline > 2 * group[0].size
        ):
            break
        if (
            len(rows) > 2
            and not group[0].table
            and all(abs(line.size - rows[0].size) > 0.3 * rows[0].size for line in group)
        ):
            break
        rows += waiting.pop()
    return rows


def _is_prose(lines: list[Line]) -> bool:
    """Prose is mostly words, and either fills its lines or ends a sentence."""
    if any(line.table for line in lines):
        return False
    text = " ".join(line.text for line in lines)
    words = _WORD.findall(text)
    mostly_words = sum(map(len, words)) > 0.5 * len(text)
    return mostly_words and (len(words) >= 6 * len(lines) or (len(words) > 3 and text.endswith(".")))


def _loose_part(lines: list[Line]) -> Iterator[Block]:
    if lines:
        yield from _table_parts("", lines)


def _table_parts(caption: str, lines: list[Line]) -> Iterator[Block]:
    """Tables that share a caption each have a header of their own."""
    if not lines:
        yield Block("", caption=caption)
    for _, group in groupby(lines, lambda line: line.table):
        rows = list(group)
        header = [line for line in rows if line.is_header]
        yield Block(_rows(rows[len(header) :]), caption=caption, header=_rows(header))


def _rows(lines: list[Line]) -> str:
    return _mend_words("\n".join(line.text for line in lines))


def _paragraph(lines: list[Line]) -> str:
    return _mend_words(" ".join(line.text for line in lines))


def _mend_words(text: str) -> str:
    return re.sub(f"{BROKEN_WORD}\\s?", "", text)
