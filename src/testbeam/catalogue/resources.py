"""A search's published files: found on this machine, or downloaded once."""

from pathlib import Path

from testbeam.catalogue.search import Search
from testbeam.errors import UserError
from testbeam.files import cache_dir
from testbeam.formats.toml_file import users_folders

VARIABLE = "TESTBEAM_RESOURCES"


def find_resource(search: Search, name: str) -> Path:
    """From the search's own folder, from below a folder in TESTBEAM_RESOURCES, or else from its address."""
    for folder in (search.folder, *users_folders(VARIABLE)):
        if found := min((path for path in folder.rglob(name) if path.is_file()), default=None):
            return found
    resource = search.resources[name]
    try:
        from testbeam.download import download

        path = cache_dir("resources", search.id) / name
        return download(resource.url, path, resource.sha256, media_type=resource.media_type)
    except (UserError, ImportError) as error:
        raise UserError(f"{name} is not in a folder that {VARIABLE} names, and {error}") from None
