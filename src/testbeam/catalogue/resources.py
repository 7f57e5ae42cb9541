"""A search's published files: found on this machine, or downloaded once."""

import hashlib
import tarfile
import zlib
from pathlib import Path, PurePosixPath

from testbeam.catalogue.search import Search
from testbeam.errors import UserError
from testbeam.files import MIB, atomic_path, cache_dir
from testbeam.formats.toml_file import users_folders

VARIABLE = "TESTBEAM_RESOURCES"
_MOST_BYTES = 1024 * MIB


def find_resource(search: Search, name: str) -> Path:
    """From the search's own folder, from below a folder in TESTBEAM_RESOURCES, or else from its address."""
    for folder in (search.folder, *users_folders(VARIABLE)):
        if found := min((path for path in folder.rglob(name) if path.is_file()), default=None):
            return found
    resource = search.resources[name]
    try:
        from testbeam.download import download

        path = cache_dir("resources", search.id) / name
        if resource.member is None:
            return download(resource.url, path, resource.sha256, media_type=resource.media_type)
        if not path.is_file():
            archive = path.with_name(f"{hashlib.sha256(resource.url.encode()).hexdigest()[:16]}.tar")
            download(resource.url, archive, resource.sha256, media_type=resource.media_type)
            _unpack(archive, resource.member, path)
        return path
    except (UserError, ImportError) as error:
        raise UserError(f"{name} is not in a folder that {VARIABLE} names, and {error}") from None


def _unpack(archive: Path, member: str, path: Path) -> None:
    try:
        with tarfile.open(archive) as files:
            for entry in files:
                if entry.offset_data + entry.size > _MOST_BYTES:
                    raise UserError(
                        f"its archive unpacks to more than the limit of {_MOST_BYTES // MIB} MiB."
                    )
                is_wanted = entry.isfile() and PurePosixPath(entry.name).match(member)
                if is_wanted and (stream := files.extractfile(entry)):
                    with atomic_path(path) as scratch:
                        scratch.write_bytes(stream.read())
                    return
    except (tarfile.TarError, EOFError, zlib.error):
        # A server's error page must not stay in the cache as the archive.
        archive.unlink()
        raise UserError("its address gave no whole tar archive.") from None
    raise UserError(f"its archive holds no {member}.")
