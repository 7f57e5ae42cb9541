"""Download a file once, and keep it only if it is whole and has the expected checksum."""

import hashlib
import time
import zlib
from pathlib import Path

from testbeam import __version__
from testbeam.errors import UserError
from testbeam.files import MIB, atomic_path

PAUSES_SECONDS = (1.0, 3.0, 9.0)
_LONGEST_PAUSE_SECONDS = 120
# arXiv answers 406, as well as 429, when it is asked too often.
_BUSY = {406, 408, 429, 500, 502, 503, 504}


class _Passing(UserError):
    """A failure that another try may not meet."""

    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.asked_seconds = min(int(retry_after), _LONGEST_PAUSE_SECONDS) if retry_after.isdecimal() else 0


def checksum_of(path: Path, algorithm: str = "sha256") -> str:
    """`ALGORITHM:HEX`, for any algorithm of hashlib, or adler32, which CERN Open Data publishes."""
    with path.open("rb") as stream:
        if algorithm != "adler32":
            return f"{algorithm}:{hashlib.file_digest(stream, algorithm).hexdigest()}"
        running = zlib.adler32(b"")
        while block := stream.read(MIB):
            running = zlib.adler32(block, running)
        return f"adler32:{running:08x}"


def download(
    url: str, path: Path, checksum: str | None, *, max_bytes: int = 1024 * MIB, media_type: str | None = None
) -> Path:
    """Make `path` hold the file at `url`, and return it.

    `checksum` is `ALGORITHM:HEX`, or bare hex for SHA-256; None only where nobody publishes one.
    A file that is already there and matches costs no request. A failure is a UserError, and leaves
    `path` as it was. `media_type` asks for the file at an address, such as a DOI, that also has a web page.
    A busy server, or a transfer that breaks off, is tried four times.
    """
    if checksum is not None:
        checksum = checksum.lower() if ":" in checksum else f"sha256:{checksum.lower()}"
    if path.is_file() and _mismatch(path, checksum) is None:
        return path
    with atomic_path(path) as scratch:
        _fetch_patiently(url, scratch, max_bytes, media_type)
        if found := _mismatch(scratch, checksum):
            raise UserError(f"{url}: has the checksum {found}, not {checksum}. The file was not kept.")
    return path


def _mismatch(path: Path, checksum: str | None) -> str | None:
    found = checksum and checksum_of(path, checksum.partition(":")[0])
    return None if found == checksum else found


def _fetch_patiently(url: str, path: Path, max_bytes: int, media_type: str | None) -> None:
    for pause in PAUSES_SECONDS:
        try:
            return _fetch(url, path, max_bytes, media_type)
        except _Passing as failure:
            time.sleep(max(pause, failure.asked_seconds))
    return _fetch(url, path, max_bytes, media_type)


def _fetch(url: str, path: Path, max_bytes: int, media_type: str | None) -> None:
    import httpx

    headers = {"User-Agent": f"testbeam/{__version__}", "Accept": media_type or "*/*"}
    try:
        with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=60) as response:
            if response.status_code != httpx.codes.OK:
                message = f"{url}: the server answered {response.status_code} {response.reason_phrase}."
                if response.status_code in _BUSY:
                    raise _Passing(message, response.headers.get("Retry-After", ""))
                raise UserError(message)
            if media_type and response.headers.get("Content-Type", "").startswith("text/html"):
                raise UserError(f"{url}: answered with a web page. Save the file from there in a browser.")
            with path.open("wb") as stream:
                for block in response.iter_bytes():
                    if stream.tell() + len(block) > max_bytes:
                        raise UserError(f"{url}: is larger than the limit of {max_bytes:,} bytes.")
                    stream.write(block)
    except (httpx.RemoteProtocolError, httpx.ReadError, httpx.ReadTimeout) as error:
        raise _Passing(f"{url}: the download was cut off ({error}). Try again.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(f"{url}: cannot be downloaded ({error}). Check the connection.") from None
