"""Find a task's paper, check that it is the pinned version, and cache the solver's copy."""

import hashlib
import os
import re
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from testbeam import __version__
from testbeam.catalogue import Search, known_search
from testbeam.catalogue.search import Redaction
from testbeam.download import checksum_of, download
from testbeam.errors import UserError
from testbeam.files import MIB, atomic_path, cache_dir

MAX_PAPER_BYTES = 100 * MIB
# PDFium may be used by one thread at a time.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Paper:
    """The solver's copy."""

    path: Path
    sha256: str
    redacted: bool
    """Whether anything was removed."""
    is_whole: bool = False
    """Whether it may hold the answers: nothing was removed, and nobody has found that it prints none."""


def paper_for(
    paper: str,
    papers_dir: Path | None = None,
    *,
    full: bool = False,
    own_file: Path | None = None,
    search: Search | None = None,
    purpose: Literal["transfer"] | None = None,
) -> Paper:
    """The PDF that a solver gets, without the answers unless `full`.

    It comes from `papers_dir`, else from the task's `own_file`, else from arXiv. With `papers_dir`
    nothing is downloaded. For the `purpose` of a transfer task, the figures of limits go too.
    """
    search = search or known_search(paper)
    entry = search.model_dump(include={"arxiv", "sha256"}) if search and search.arxiv else {}
    with _ONE_AT_A_TIME:
        source = _local_file(paper, entry, papers_dir, own_file) or _from_arxiv(paper, entry)
        redactions = (
            [] if full or search is None else [r for r in search.redactions if r.only_for in (None, purpose)]
        )
        recipe = hashlib.sha256(f"{checksum_of(source)} {redactions} {__version__}".encode()).hexdigest()
        copy = cache_dir("papers", "prepared") / f"{recipe[:32]}.pdf"
        if not copy.is_file():
            _prepare(source, copy, redactions)
    if purpose:
        is_cleared = any(redaction.only_for == purpose for redaction in redactions)
    else:
        is_cleared = bool(redactions) or (search is not None and search.prints_no_answer and not full)
    return Paper(copy, checksum_of(copy).removeprefix("sha256:"), bool(redactions), not is_cleared)


def _prepare(source: Path, copy: Path, redactions: list[Redaction]) -> None:
    if not redactions:
        with atomic_path(copy) as scratch:
            shutil.copyfile(source, scratch)
        return
    from pikepdf import PdfError

    from testbeam.papers.redaction import redact

    try:
        redact(source, copy, redactions)
    except PdfError as error:
        raise UserError(f"{source}: is a damaged PDF ({error}).") from None


def _local_file(paper: str, entry: dict[str, Any], folder: Path | None, own_file: Path | None) -> Path | None:
    path = own_file
    if folder is not None:
        if not folder.is_dir():
            raise UserError(f"{folder}: is not a folder of papers.")
        stems = [paper, entry["arxiv"], entry["arxiv"].partition("v")[0]] if entry else [paper]
        names = [f"{stem}.pdf" for stem in stems]
        present = {file.name.lower(): file for file in folder.iterdir() if file.is_file()}
        path = next((present[name.lower()] for name in names if name.lower() in present), own_file)
        if path is None:
            raise UserError(f"{folder}: has no paper {paper}. Add it as {' or '.join(names)}.")
    if path is not None:
        stamp = _arxiv_stamp(path)
        if entry and stamp and stamp != entry["arxiv"]:
            raise UserError(
                f"{path}: is arXiv:{stamp}, but the tasks of {paper} need arXiv:{entry['arxiv']}."
            )
    return path


def _from_arxiv(paper: str, entry: dict[str, Any]) -> Path:
    mend = f"Put the paper in a folder as {paper}.pdf, and pass --papers DIR."
    if not entry:
        raise UserError(f"{paper} is not a paper that testbeam can download. {mend}")
    version = entry["arxiv"]
    url = f"{os.environ.get('TESTBEAM_ARXIV_URL', 'https://arxiv.org').rstrip('/')}/pdf/{version}"
    path = cache_dir("papers") / f"{version}.pdf"
    try:
        download(url, path, entry.get("sha256"), max_bytes=MAX_PAPER_BYTES)
        if _arxiv_stamp(path) != version:
            raise UserError(f"{url}: does not carry the stamp arXiv:{version}.")
    except UserError as error:
        path.unlink(missing_ok=True)
        raise UserError(f"{error} {mend}") from None
    return path


def _arxiv_stamp(path: Path) -> str | None:
    """The id and version in the first page's margin. A file that is not a whole PDF is refused."""
    import pypdfium2

    if path.stat().st_size > MAX_PAPER_BYTES:
        raise UserError(f"{path}: is larger than the limit of {MAX_PAPER_BYTES:,} bytes.")
    # Readers mend a cut-off PDF silently, and would give the solver part of a paper.
    if b"%%EOF" not in path.read_bytes()[-1024:]:
        raise UserError(f"{path}: is not a PDF, or is cut off.")
    try:
        with pypdfium2.PdfDocument(path) as document:
            text = document[0].get_textpage().get_text_range()
    except pypdfium2.PdfiumError as error:
        raise UserError(f"{path}: is not a readable PDF ({error})") from None
    match = re.search(r"arXiv:(\d{4}\.\d{4,5}v\d+)\s*\[", text)
    return match[1] if match else None
