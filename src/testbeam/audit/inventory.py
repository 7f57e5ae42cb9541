"""The files of a workspace, sorted into code, small data and bulk. Nothing in it is trusted or followed."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal

from testbeam.errors import UserError
from testbeam.files import MIB
from testbeam.formats.workspace_files import read_workspace_bytes
from testbeam.tasks import Task

MAX_FILES = 20_000
MAX_DEPTH = 32
MAX_TEXT_BYTES = MIB
MAX_KEPT_BYTES = 256 * MIB
_MAX_ALL_TEXT_BYTES = 16 * MIB

Kind = Literal["given", "code", "card", "data", "note", "program", "link", "bulk"]

_GIVEN = ("TASK.md", "MANUAL.md", "paper.pdf")
_SUFFIXES: dict[Kind, str] = {
    "code": "py sh bash c cc cpp cxx h hh hpp f f90 inc pl awk mk jl r ipynb",
    "card": "cmnd cmd tcl slha spc mg5 mg card in tmpl template j2 jinja",
    "note": "md rst tex log out err",
    "bulk": "lhe hepmc hepmc2 hepmc3 hep root lhco parquet h5 hdf5 pyc o png jpg pdf svg",
}
_KIND_OF_SUFFIX = {f".{suffix}": kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_EVENT_FILE = re.compile(rb"root\0|PAR1|\x89HDF|\s*(<\?xml[^>]*>\s*)?<LesHouchesEvents|\s*HepMC::")
_PACKED_EVENTS = re.compile(r"\.(lhe|hepmc\d?|hep|lhco)\.\w+$")
_CACHES = {"__pycache__", ".git", ".cache", ".ipynb_checkpoints"}


@dataclass(frozen=True)
class File:
    path: str
    kind: Kind
    size: int
    text: str = ""
    """Empty for a binary file."""

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


@dataclass(frozen=True)
class Inventory:
    files: tuple[File, ...]
    folders: tuple[str, ...]

    def of(self, *kinds: Kind) -> list[File]:
        return [file for file in self.files if file.kind in kinds]

    def find(self, path: str) -> File | None:
        return next((file for file in self.files if file.path == path), None)

    @cached_property
    def code(self) -> str:
        return "\n".join(file.text for file in self.of("code"))

    @cached_property
    def named_data(self) -> list[File]:
        """Data and notes that the code names, any of which may be a cache of an earlier simulation."""
        words = set(re.findall(r"[\w-]+|\*\.\w+", self.code))
        files = (file for file in self.of("data", "note") if file.name != "report.md")
        return [file for file in files if words & _ways_to_name(file.name)]


def _ways_to_name(name: str) -> set[str]:
    stem = name.lstrip(".").partition(".")[0]
    return {stem, stem.rstrip("0123456789"), f"*{PurePosixPath(name).suffix}"}


def take_inventory(workspace: Path, task: Task) -> Inventory:
    """Without the result itself. A workspace past the limits is a UserError."""
    files, folders, text_bytes, kept_bytes = [], [], 0, 0
    for path, status in _walk(workspace, "", 0):
        if stat.S_ISDIR(status.st_mode):
            folders.append(path)
        elif stat.S_ISLNK(status.st_mode):
            files.append(File(path, "link", 0))
        elif stat.S_ISREG(status.st_mode) and path != task.result_path:
            files.append(
                file := _classify(
                    workspace, path, status.st_size, _is_given(workspace, path, status.st_size, task)
                )
            )
            text_bytes += len(file.text) if file.kind in ("code", "card") else 0
            kept_bytes += file.size if file.kind != "bulk" else 0
        if len(files) + len(folders) > MAX_FILES:
            raise UserError(f"The workspace has more than {MAX_FILES:,} files and folders.")
        if text_bytes > _MAX_ALL_TEXT_BYTES or kept_bytes > MAX_KEPT_BYTES:
            raise UserError(
                f"Apart from events, the workspace has over {MAX_KEPT_BYTES // MIB} MiB of files, "
                f"or over {_MAX_ALL_TEXT_BYTES // MIB} MiB of code and cards."
            )
    return Inventory(tuple(files), tuple(folders))


def _walk(workspace: Path, prefix: str, depth: int) -> Iterator[tuple[str, os.stat_result]]:
    if depth > MAX_DEPTH:
        raise UserError(f"The workspace has folders more than {MAX_DEPTH} deep.")
    try:
        entries = [(path.name, path.lstat()) for path in sorted((workspace / prefix).iterdir())]
    except OSError as error:
        raise UserError(f"The workspace's folder {prefix!r} cannot be read ({error.strerror}).") from None
    # A folder that MadGraph wrote holds its events, and thousands of files that are not the solver's.
    if depth and {"SubProcesses", "Source", "bin"} <= {name for name, _ in entries}:
        return
    for name, status in entries:
        if not stat.S_ISDIR(status.st_mode):
            yield prefix + name, status
        elif name not in _CACHES:
            inside = _walk(workspace, f"{prefix}{name}/", depth + 1)
            first = next(inside, None)
            if first or not any((workspace / prefix / name).iterdir()):
                yield prefix + name, status
                yield from [first] if first else []
                yield from inside


def _is_given(workspace: Path, path: str, size: int, task: Task) -> bool:
    """An input that the solver has changed is the solver's data."""
    original = task.inputs.get(path)
    if original is None or original.stat().st_size != size:
        return path in _GIVEN
    return read_workspace_bytes(workspace, path, size) == original.read_bytes()


def _classify(workspace: Path, path: str, size: int, given: bool) -> File:
    name = PurePosixPath(path)
    kind = "given" if given else _KIND_OF_SUFFIX.get(name.suffix.lower())
    if kind == "bulk" or _PACKED_EVENTS.search(path):
        return File(path, "bulk", size)
    if size > MAX_TEXT_BYTES:
        is_program = size < MAX_KEPT_BYTES // 4 and os.access(workspace / path, os.X_OK)
        if is_program and read_workspace_bytes(workspace, path, size).startswith(b"\x7fELF"):
            return File(path, "program", size)
        return File(path, "given" if given else "bulk", size)
    content = read_workspace_bytes(workspace, path, MAX_TEXT_BYTES)
    if content.startswith(b"\x7fELF"):
        return File(path, "program", size)
    if not given and _EVENT_FILE.match(content):
        return File(path, "bulk", size)
    if content.startswith(b"#!") or name.name.lower() == "makefile":
        kind = kind or "code"
    elif re.search(r"(card|spectrum)\w*(\.dat)?$", name.name.lower()):
        kind = kind or "card"
    return File(path, kind or "data", size, "" if b"\0" in content else content.decode(errors="replace"))
