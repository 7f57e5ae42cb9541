"""A container's image: a bare root that the layout's programs are bound into. No registry is needed."""

import io
import os
import shutil
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from testbeam.sandbox.layout import Layout
from testbeam.sandbox.spec import SCRATCH_FOLDERS, WORKSPACE

_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")


@dataclass(frozen=True)
class Image:
    root: Path
    read_only: dict[str, Path]
    """The host's files and folders by their place, parents first."""

    def blank(self, place: str) -> Path:
        """The image's own `place`, to be bound there. It is a copy: engines mount over `root` as they go."""
        return self.root.with_name("blanks") / place.lstrip("/")


def build_image(root: Path, layout: Layout, user: int, group: int) -> Image:
    """It holds every mount point, so that no engine has to write to it."""
    blank, files = Image(root, {}).blank, layout.files(user, group)
    places: dict[str, Path] = {}
    for bind in layout.binds:
        places = {place: source for place, source in places.items() if not _within(place, bind.place)}
        places |= {bind.place: bind.source} | {mask: blank(mask) for mask in bind.masks}
    # Bound too, because engines would put their own in place of these.
    places |= {place: blank(place) for place in files}
    for link, target in _relative_links(layout).items():
        blank(link).parent.mkdir(parents=True, exist_ok=True)
        blank(link).symlink_to(target)
    for folder in (*_KERNEL_FOLDERS, *SCRATCH_FOLDERS, WORKSPACE, "/etc"):
        blank(folder).mkdir(parents=True, exist_ok=True)
    for place, source in places.items():
        _make_mount_point(blank(place), source.is_file() or place in files)
    for place, text in files.items():
        blank(place).write_text(text, encoding="utf-8")
    _open_to_all([blank("/"), *blank("/").rglob("*")])
    shutil.copytree(blank("/"), root, symlinks=True)
    return Image(root, dict(sorted(places.items(), key=lambda item: Path(item[0]).parts)))


def as_archive(layout: Layout) -> bytes:
    """For an engine that imports images, and makes mount points itself: the same bytes for every sandbox."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        links = _relative_links(layout)
        for folder in sorted({parent for link in links for parent in Path(link).parents[:-1]}):
            entry = tarfile.TarInfo(str(folder).lstrip("/"))
            entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            archive.addfile(entry)
        for link, target in links.items():
            entry = tarfile.TarInfo(link.lstrip("/"))
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
    return content.getvalue()


def _within(place: str, folder: str) -> bool:
    return place == folder or place.startswith(f"{folder}/")


def _relative_links(layout: Layout) -> dict[str, str]:
    """An absolute link would lead out of the image while it is being built."""
    folders = {link: Path(link).parent for link in layout.links}
    return {link: os.path.relpath(folder / layout.links[link], folder) for link, folder in folders.items()}


def _make_mount_point(path: Path, is_file: bool) -> None:
    (path.parent if is_file else path).mkdir(parents=True, exist_ok=True)
    if is_file:
        path.touch()


def _open_to_all(paths: Iterable[Path]) -> None:
    """Under root the sandbox has another user, and the umask may be strict."""
    for path in paths:
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() else 0o644)
