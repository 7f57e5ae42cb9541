"""Event files as streams of lines, plain or gzipped."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import MIB

MAX_LINE_CHARACTERS = MIB
MAX_EVENT_LINES = 200_000


def event_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number.

    Compressed data that stop early just end the stream: the caller misses its closing line, and knows how
    many events it has read.
    """
    opener = gzip.open if _is_gzipped(path) else open
    number = 0
    try:
        # Generators copy users' comments into headers in any encoding; the numbers are ASCII.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as stream:
            while line := stream.readline(MAX_LINE_CHARACTERS):
                number += 1
                if len(line) == MAX_LINE_CHARACTERS:
                    raise UserError(f"{path}, line {number}: is over the limit of {len(line):,} characters.")
                if content := line.strip():
                    yield number, content
    except EOFError:
        return
    except (OSError, zlib.error) as error:
        raise _unreadable(path, error) from None


def last_bytes(path: Path, count: int) -> bytes:
    """At least the last `count` bytes of the content, or nothing if compressed data stop early."""
    previous = latest = b""
    try:
        with gzip.open(path) if _is_gzipped(path) else path.open("rb") as stream:
            if not _is_gzipped(path):
                stream.seek(max(path.stat().st_size - count, 0))
            while block := stream.read(count):
                previous, latest = latest, block
    except EOFError:
        return b""
    except (OSError, zlib.error) as error:
        raise _unreadable(path, error) from None
    return previous + latest


def _is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _unreadable(path: Path, error: Exception) -> UserError:
    return UserError(f"{path}: cannot be read ({getattr(error, 'strerror', None) or error}).")


def cut_short(path: Path, events: int, closing: str) -> UserError:
    return UserError(
        f"{path}: is cut short after {events:,} complete events, without {closing}. "
        "Copy or generate the file again."
    )
