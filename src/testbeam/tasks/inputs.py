"""The files that a task gives its solver."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Self

from testbeam.catalogue import Search
from testbeam.catalogue.resources import find_resource


class Inputs(Mapping[str, Path]):
    """By their path in the workspace.

    A search's resource is looked for, and perhaps downloaded, only when its file is asked for. So a task can
    be listed, shown and scored without it.
    """

    def __init__(self, sources: Mapping[str, Path | tuple[Search, str]]) -> None:
        self._sources = sources

    @classmethod
    def of(cls, files: Iterable[Path], search: Search | None, region: str) -> Self:
        """These files, and the resources that the region needs."""
        sources: dict[str, Path | tuple[Search, str]] = {}
        for name, resource in search.resources.items() if search else ():
            if search and region.casefold() in map(str.casefold, resource.regions):
                sources[f"inputs/{name}"] = search, name
        return cls(sources | {f"inputs/{file.name}": file for file in files})

    def __getitem__(self, name: str) -> Path:
        source = self._sources[name]
        return source if isinstance(source, Path) else find_resource(*source)

    def __contains__(self, name: object) -> bool:
        return name in self._sources

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __repr__(self) -> str:
        return f"Inputs({list(self)})"
