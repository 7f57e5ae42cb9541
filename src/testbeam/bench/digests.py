"""Short digests of content. None depends on where a file lies, or on when it was written."""

import hashlib
import json
import os
import stat
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from testbeam.files import MIB

MAX_MOUNTED_FILES = 200_000
_READ_WHOLE_BYTES = 64 * MIB
_LENGTH = 16


def digest_of(value: object) -> str:
    """Of any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:_LENGTH]


def digest_of_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:_LENGTH]


def digest_of_folder(folder: Path) -> str:
    """Of the names, contents and links below a folder, and of which files can be executed."""
    return digest_of([_describe(folder, path) for path in _files_below(folder, ())])


def digest_of_mount(folder: Path, hidden: Collection[Path]) -> str | None:
    """As `digest_of_folder`, made affordable for a live software area. None if it has too many files.

    Empty files, such as locks, do not count. A large file counts by its size and its first and last MiB.
    """
    paths = list(islice(_files_below(folder, hidden), MAX_MOUNTED_FILES + 1))
    if len(paths) > MAX_MOUNTED_FILES:
        return None
    return digest_of([_describe(folder, path, _READ_WHOLE_BYTES) for path in paths if path.lstat().st_size])


def _files_below(folder: Path, hidden: Collection[Path]) -> Iterator[Path]:
    """Bytecode is left out: it holds its source's path and time."""
    for parent, children, names in os.walk(folder):
        children[:] = sorted(
            name for name in children if name != "__pycache__" and Path(parent, name) not in hidden
        )
        links = [name for name in children if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in sorted([*names, *links]))


def _describe(folder: Path, path: Path, read_whole_bytes: float = float("inf")) -> list[object]:
    name, status = str(path.relative_to(folder)), path.lstat()
    if stat.S_ISLNK(status.st_mode):
        return [name, str(path.readlink())]
    if not stat.S_ISREG(status.st_mode) or not os.access(path, os.R_OK):
        return [name]
    content = digest_of_file(path) if status.st_size <= read_whole_bytes else _digest_of_ends(path)
    return [name, status.st_size, bool(status.st_mode & stat.S_IXUSR), content]


def _digest_of_ends(path: Path) -> str:
    with path.open("rb") as stream:
        start = stream.read(MIB)
        stream.seek(-MIB, os.SEEK_END)
        return hashlib.sha256(start + stream.read()).hexdigest()
