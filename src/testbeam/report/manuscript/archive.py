"""The manuscript's sources as one zip file, which Overleaf opens as a project."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

ARCHIVE = "overleaf.zip"
_NAMED_FILES = re.compile(
    r"\\(?:input|include|includegraphics|documentclass|usepackage|RequirePackage|LoadClass|bibliography"
    r"|bibliographystyle|addbibresource)\*?\s*(?:\[[^\]]{0,500}\])?\s*\{([^{}]{1,500})\}"
)
_SOURCES = (".tex", ".cls", ".sty")
_SUFFIXES = ("", *_SOURCES, ".bib", ".bst", ".pdf", ".png", ".jpg", ".jpeg")


def write_archive(source: Path, folders: list[Path]) -> None:
    """The source at the top, and each file that it names, from the first of `folders` that has it."""
    files, unread = {source.name: source}, [source]
    while unread:
        for name, path in _named_in(unread.pop(), [source.parent, *folders]):
            if name not in files:
                files[name] = path
                unread += [path] * (path.suffix in _SOURCES)
    with zipfile.ZipFile(
        source.with_name(ARCHIVE), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
    ) as archive:
        for name, path in files.items():
            archive.write(path, name)


def _named_in(source: Path, folders: list[Path]) -> Iterator[tuple[str, Path]]:
    for names in _NAMED_FILES.findall(source.read_text(errors="replace")):
        for name in (Path(stem.strip() + suffix) for stem in names.split(",") for suffix in _SUFFIXES):
            if not name.is_absolute() and ".." not in name.parts:
                found = (folder / name for folder in folders if (folder / name).is_file())
                yield from ((name.as_posix(), path) for path in found)
