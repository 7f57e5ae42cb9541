"""The lines of a PDF page, rebuilt from its glyphs so that sub- and superscripts and Greek letters survive.

PDFium's own text breaks the line at every script: "p", "miss" and "T" come out as three lines.
"""

import ctypes
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

BROKEN_WORD = "\x02"  # PDFium's mark for a hyphen at the end of a line
UNKNOWN_GLYPH = "\ufffd"
_SCRIPT_SIZE = 0.85  # A sub- or superscript is smaller than this share of the text.
_BOLD = re.compile(r"bold|-medi|cmbx|sfbx|\.B$", re.IGNORECASE)

# A TeX mathematics font without a Unicode map yields its glyphs' slots, which read as Latin letters: h for η.
_SYMBOL_SLOTS = dict(
    zip("abcdefghiklmnpqrstuwxyzDFGLPQSUWXY", "αβχδεφγηικλμνπθρστυωξψζΔΦΓΛΠΘΣΥΩΞΨ", strict=True)
)
# Tall brackets, roots and sums. The other slots hold wide accents and pieces of brackets.
_TALL_SIGNS = {"(": "\x00\x10\x12⇣✓", ")": "\x01\x11\x13⌘◆", "[": "h", "]": "i", "√": "pqrs", "Σ": "PX"}
_TALL_SLOTS = dict.fromkeys(map(chr, range(0x7F)), "") | {
    slot: sign for sign, slots in _TALL_SIGNS.items() for slot in slots
}
_ITALIC_SLOTS = {"`": "ℓ", "~": "", "\x0f": "ε"}
_FONT_REPAIRS: dict[str, dict[str, str]] = {
    "PazoMath": _SYMBOL_SLOTS | {"Â": "Σ", "#": "ε"},
    "CMSY": {"!": "→", "p": "√", "0": "′", "⇠": "∼", "⇥": "×", "⌘": "≡", "⇤": "*", "⌥": "∓", "\uf8ff": "≤"},
    "txsyc": {"<": "∉", ",": "≠"},
    "txsy": {"0": "′", "h": "⟨", "i": "⟩", "®": ""},
    **dict.fromkeys(("CMMI", "rtxmi", "rtxbmi"), _ITALIC_SLOTS),
    **dict.fromkeys(("CMEX", "txex"), _TALL_SLOTS),
}


class Glyph(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float
    bold: bool
    after_space: bool
    hangs: bool
    turn: int
    """0 for upright text, and ±1 for text that was turned upright from its side."""


@dataclass(frozen=True)
class Line:
    text: str
    baseline: float
    size: float
    bold: bool
    table: int = 0
    """Counts a page's tables from 1, for a line that is a table's row."""
    is_header: bool = False


def glyph_runs(text_page: Any) -> list[list[Glyph]]:
    """The glyphs of each line, in the file's order."""
    runs: list[list[Glyph]] = []
    anchor = None
    for glyph in _on_their_lines(list(_glyphs(text_page.raw))):
        if not anchor or not _shares_line(glyph, anchor):
            runs.append([])
            anchor = glyph
        elif glyph.size > _SCRIPT_SIZE * anchor.size:
            anchor = glyph
        runs[-1].append(glyph)
    return runs


def _shares_line(glyph: Glyph, anchor: Glyph) -> bool:
    reach = 1.0 if glyph.size < 0.65 * anchor.size else 0.75  # A script's own script stands higher still.
    return abs(glyph.baseline - anchor.baseline) <= reach * max(glyph.size, anchor.size)


def _on_their_lines(glyphs: list[Glyph]) -> list[Glyph]:
    """TeX hangs roots and tall brackets from their tops. Give each the baseline of the text that it holds."""
    for at, glyph in enumerate(glyphs):
        if glyph.hangs:
            nearby = glyphs[max(at - 12, 0) : at][::-1] if glyph.text in ")]" else glyphs[at + 1 : at + 13]
            held = (other for other in nearby if not other.hangs and other.size > _SCRIPT_SIZE * glyph.size)
            glyphs[at] = glyph._replace(baseline=next(held, glyph).baseline)
    return glyphs


def _glyphs(page: Any) -> Iterator[Glyph]:
    name = ctypes.create_string_buffer(128)
    x, y, box, matrix = ctypes.c_double(), ctypes.c_double(), pdfium.FS_RECTF(), pdfium.FS_MATRIX()
    after_space = False
    for index in range(pdfium.FPDFText_CountChars(page)):
        character = chr(min(pdfium.FPDFText_GetUnicode(page, index), 0x10FFFF))
        if character.isspace():
            after_space |= character not in "\r\n"
            continue
        pdfium.FPDFText_GetFontInfo(page, index, name, len(name), None)
        repairs, bold = _font(name.value)
        text = repairs.get(character, character)
        if not text:
            continue
        if not (text.isprintable() or text == BROKEN_WORD or "\ud800" <= text <= "\udfff"):
            text = UNKNOWN_GLYPH  # Dropping it would turn "≥4" into "4".
        pdfium.FPDFText_GetCharOrigin(page, index, x, y)
        pdfium.FPDFText_GetLooseCharBox(page, index, box)
        pdfium.FPDFText_GetMatrix(page, index, matrix)
        size = round(abs(pdfium.FPDFText_GetFontSize(page, index)) * math.hypot(matrix.c, matrix.d), 1)
        hangs = text == "√" or repairs is _TALL_SLOTS
        if abs(matrix.b) <= abs(matrix.a):
            yield Glyph(text, box.left, box.right, y.value, size, bold, after_space, hangs, 0)
        else:  # A landscape table or an axis label: turn it upright.
            turn = 1 if matrix.b > 0 else -1
            left, right = sorted((turn * box.bottom, turn * box.top))
            yield Glyph(text, left, right, -turn * x.value, size, bold, after_space, hangs, turn)
        after_space = False


@cache
def _font(raw_name: bytes) -> tuple[dict[str, str], bool]:
    name = raw_name.decode("latin-1").split("+")[-1]
    repairs = next((table for family, table in _FONT_REPAIRS.items() if name.startswith(family)), {})
    return repairs, _BOLD.search(name) is not None


def line_of(glyphs: list[Glyph]) -> Line:
    size = max(glyph.size for glyph in glyphs)
    base = next(glyph for glyph in glyphs if glyph.size == size)
    baseline, reach = base.baseline, glyphs[0].right
    pieces = []
    previous_mark = ""
    for glyph in glyphs:
        if glyph.size > _SCRIPT_SIZE * size:
            base = glyph
        rise = glyph.baseline - base.baseline
        mark = "" if abs(rise) <= 0.07 * size else "^" if rise > 0 else "_"
        apart = glyph.left - reach > 0.15 * size or (glyph.after_space and mark == previous_mark)
        pieces.append(" " * apart + mark * (mark != previous_mark) + glyph.text)
        reach = max(reach, glyph.right) if mark else glyph.right
        previous_mark = mark
    bold = glyphs[0].bold and sum(glyph.bold for glyph in glyphs) > len(glyphs) / 3
    # PDFium gives a mathematical italic letter as the two halves of its UTF-16 pair.
    text = "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Line(text.strip(), baseline, size, bold)
