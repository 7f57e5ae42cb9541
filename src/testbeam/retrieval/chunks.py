"""Cut a document into passages that stay within one section and one page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import PurePosixPath
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from testbeam.errors import UserError
from testbeam.retrieval.readers.blocks import MAX_HEADING, Block, Content
from testbeam.retrieval.spelling import spell_out

Chunker = Literal["sections", "fixed"]
_SCIENTIFIC_SUFFIXES = (".pdf", ".tex")
# Where a passage may end, best first: a paragraph, a line, a sentence, a word.
_BREAKS = [re.compile(pattern) for pattern in (r"\n\n", r"\n", r"[.?!] (?=[^a-z\d\[(])", r"\. ", r"\s")]


class Chunking(BaseModel):
    """Sizes in characters. The scientific ones, where given, hold for PDF and LaTeX files."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    chunker: Chunker = "sections"
    chunk_size: int = Field(default=1000, ge=50)
    chunk_overlap: int = Field(default=200, ge=0)
    scientific_chunk_size: int | None = Field(default=None, ge=50)
    scientific_chunk_overlap: int | None = Field(default=None, ge=0)

    def size_and_overlap(self, path: str) -> tuple[int, int]:
        if not path.lower().endswith(_SCIENTIFIC_SUFFIXES):
            return self.chunk_size, self.chunk_overlap
        overlap = self.scientific_chunk_overlap
        return (
            self.scientific_chunk_size or self.chunk_size,
            self.chunk_overlap if overlap is None else overlap,
        )

    @model_validator(mode="after")
    def _check_overlaps(self) -> "Chunking":
        for size, overlap in map(self.size_and_overlap, ("", _SCIENTIFIC_SUFFIXES[0])):
            if overlap > size // 2:
                raise ValueError(f"an overlap of {overlap} is more than half of the chunk size, {size}")
        return self


@dataclass(frozen=True)
class Chunk:
    path: str
    page: int | None
    section: str
    text: str
    title: str = ""

    @property
    def source_name(self) -> str:
        """The file's name, as people cite it: CMS-SUS-16-046. A BEIR id has no suffix and says nothing."""
        path = PurePosixPath(self.path)
        return path.stem if path.suffix else ""


def cut(path: str, content: Content, chunking: Chunking) -> list[Chunk]:
    """A document's distinct chunks, in reading order."""
    size, overlap = chunking.size_and_overlap(path)
    if chunking.chunker == "fixed":
        title, passages = "", _fixed_passages(content.blocks, size, overlap)
    else:
        title, passages = content.title[:MAX_HEADING], _section_passages(content.blocks, size, overlap)
    chunks = (Chunk(path, passage.page, passage.section, passage.text, title) for passage in passages)
    distinct = list(dict.fromkeys(chunk for chunk in chunks if chunk.text.strip()))
    if not distinct:
        raise UserError("has no text.")
    return distinct


def is_plain(chunking: Chunking | None) -> bool:
    """Whether text is embedded as it stands, as other programs and the fixed baseline do."""
    return chunking is None or chunking.chunker == "fixed"


def text_to_embed(chunk: Chunk, chunking: Chunking) -> str:
    if is_plain(chunking):
        return chunk.text
    return spell_out(f"{chunk.section.rpartition(' > ')[2] or chunk.title}. {chunk.text}")


def _fixed_passages(blocks: list[Block], size: int, overlap: int) -> Iterator[Block]:
    """The usual baseline: windows of equal length over each page, blind to its structure."""
    for page, group in groupby(blocks, lambda block: block.page):
        text = "\n".join(_joined(block.caption, block.header, block.text) for block in group)
        for start in range(0, max(len(text) - overlap, 1), size - overlap):
            yield Block(text[start : start + size], page=page)


def _section_passages(blocks: list[Block], size: int, overlap: int) -> Iterator[Block]:
    for (page, section), group in groupby(blocks, lambda block: (block.page, block.section)):
        members = list(group)
        prose = "\n\n".join(block.text for block in members if not (block.caption or block.header))
        if prose != section.rpartition(" > ")[2] or len(blocks) == 1:  # A bare heading answers nothing.
            yield from (Block(text, section, page) for text in _split(prose, size, overlap))
        for block in members:
            if block.caption or block.header:
                yield from _captioned_passages(block, size)


def _captioned_passages(block: Block, size: int) -> Iterator[Block]:
    """A table's rows, up to `size` at a time, each lot under the caption and the header."""
    caption, *overflow = list(_split(block.caption, max(size, 1000), 0)) or [""]
    for rows in list(_split("\n".join([*overflow, block.text]), size, 0)) or [""]:
        yield replace(block, text=_joined(caption, block.header, rows))


def _joined(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _split(text: str, size: int, overlap: int) -> Iterator[str]:
    """Pieces of at most `size`. After a cut inside a paragraph, up to `overlap` is repeated."""
    start = 0
    while len(text) - start > size:
        end = next((ends[-1] for ends in _breaks(text, start + size // 2, start + size)), start + size)
        yield text[start:end].strip("\n ")
        repeats = overlap and not text.endswith("\n\n", 0, end)
        earliest = max(end - overlap, start + size // 4)
        start = next((ends[0] for ends in _breaks(text, earliest, end - 1)), end) if repeats else end
    if rest := text[start:].strip("\n "):
        yield rest


def _breaks(text: str, start: int, end: int) -> Iterator[list[int]]:
    """The places in a range where a piece may end, for each kind of break that has any, best kind first."""
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(text, start, end)]:
            yield ends
