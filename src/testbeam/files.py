"""Bounded reads, atomic writes and the user's cache folder."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from testbeam.errors import UserError

MIB = 1 << 20


def cache_dir(*parts: str) -> Path:
    """A folder in the user's cache, which TESTBEAM_CACHE moves. It is created if need be."""
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("TESTBEAM_CACHE") or user_cache_path("testbeam"), *parts).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def decode_text(content: bytes | bytearray, name: object) -> str:
    """UTF-8 text without its byte-order mark, with Unix line ends. `name` goes in the error."""
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise UserError(f"{name}: byte {error.start} is not UTF-8. Save the file as UTF-8 text.") from None


def read_text(path: Path, max_bytes: int = 16 * MIB) -> str:
    """The text of a file that the user named, refused at once if it is over `max_bytes`."""
    content = bytearray()
    try:
        with path.open("rb") as stream:
            # One read of `max_bytes` would reserve that much memory, however small the file.
            while len(content) <= max_bytes and (chunk := stream.read(MIB)):
                content += chunk
    except OSError as error:
        raise UserError(f"{path}: cannot be read ({error.strerror}).") from None
    if len(content) > max_bytes:
        raise UserError(f"{path}: is larger than the limit of {max_bytes:,} bytes.")
    return decode_text(content, path)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def to_json(value: object) -> str:
    """Strict JSON. NaN and infinity raise: the caller must decide what they mean, usually null."""
    return json.dumps(value, indent=2, allow_nan=False)


def write_json(path: Path, value: object) -> None:
    write_text(path, to_json(value) + "\n")
