"""Turn a file into blocks of text that know their section and page."""

from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import MIB, read_text
from testbeam.retrieval.readers.blocks import Content
from testbeam.retrieval.readers.latex import read_latex
from testbeam.retrieval.readers.markup import read_markdown, read_plain, read_source
from testbeam.retrieval.readers.pdf import read_pdf

# Raise it when a reader gives other text, so that `retrieval index` reads unchanged files again.
READER_VERSION = 2
MAX_TEXT_BYTES = 16 * MIB
_SOURCE = ".py .c .cc .cpp .cxx .h .hh .hpp .icc .f .f90 .jl .rs .go .java .js .ts .sh .tcl .cmake .mac .cmnd"
_TEXT_READERS = {
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".rst": read_markdown,
    ".tex": read_latex,
    ".txt": read_plain,
    **dict.fromkeys(_SOURCE.split(), read_source),
}
KNOWN_SUFFIXES = frozenset({".pdf", *_TEXT_READERS})


def read_document(path: Path) -> Content:
    """A file's content, by its suffix; an unknown one is plain text. Raises UserError if it is unreadable."""
    suffix = path.suffix.lower()
    if suffix == ".pdf":
        return read_pdf(path)
    text = read_text(path, MAX_TEXT_BYTES)
    if "\0" in text:
        raise UserError(f"{path}: is not UTF-8 text.")
    return _TEXT_READERS.get(suffix, read_plain)(text)
