"""Where conda-forge's packages come from."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from testbeam.errors import UserError
from testbeam.files import atomic_path, cache_dir, read_text

VARIABLE = "TESTBEAM_CONDA_MIRROR"
CONDA_FORGE = "conda-forge"


class _Remembered(BaseModel):
    format_version: int = 1
    channel: str


def channel_of(mirror: str) -> str:
    """A copy of the channel: the URL, or the folder, that holds `noarch` and `linux-64`."""
    mirror = mirror.strip().rstrip("/")
    if mirror == CONDA_FORGE or urlsplit(mirror).scheme in ("http", "https", "file"):
        return mirror
    if (Path(mirror) / "noarch").is_dir():
        return Path(mirror).resolve().as_uri()
    raise UserError(
        f"{without_secrets(mirror)}: is no mirror. Give the URL or folder that holds conda-forge's `noarch`."
    )


def current_channel() -> str:
    """TESTBEAM_CONDA_MIRROR, else the mirror that `setup` was last given, else conda-forge itself."""
    if mirror := os.environ.get(VARIABLE):
        return channel_of(mirror)
    if not _file().is_file():
        return CONDA_FORGE
    try:
        return _Remembered.model_validate_json(read_text(_file())).channel
    except ValidationError:
        raise UserError(f"{_file()}: is damaged. Run: testbeam setup --conda-mirror URL") from None


@contextmanager
def using_mirror(mirror: str | None) -> Iterator[None]:
    """If the block succeeds the mirror is remembered: later installs, such as Node.js, need it too."""
    if mirror is None:
        yield
        return
    before, os.environ[VARIABLE] = os.environ.get(VARIABLE, ""), channel_of(mirror)
    try:
        yield
        _remember(os.environ[VARIABLE])
    finally:
        os.environ[VARIABLE] = before


def _remember(channel: str) -> None:
    with atomic_path(_file()) as scratch:
        # The URL may hold a password.
        scratch.touch(0o600)
        scratch.write_text(_Remembered(channel=channel).model_dump_json(), encoding="utf-8")


def without_secrets(channel: str) -> str:
    parts = urlsplit(channel)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _file() -> Path:
    return cache_dir("conda") / "mirror.json"
