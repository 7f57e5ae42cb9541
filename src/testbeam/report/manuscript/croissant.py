"""Croissant 1.0 metadata for the bundle's task suites and questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from testbeam import __version__
from testbeam.download import checksum_of

_TERMS = (
    "citeAs column equivalentProperty extract field fileProperty fileObject fileSet format includes "
    "isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace "
    "samplingRate separator source subField transform"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}


@dataclass(frozen=True)
class FrontMatter:
    """What only the authors know. Whatever is not given is left out, never made up."""

    title: str = "Measuring AI agents in particle physics with testbeam"
    authors: Sequence[str] = ()
    license: str | None = None
    url: str | None = None
    published: date = field(default_factory=date.today)


def describe(folder: Path, datasets: Mapping[str, Mapping[str, Any]], front: FrontMatter) -> dict[str, Any]:
    """`datasets` is `datasets.toml`, and `folder` holds `data/NAME.jsonl` for each of its entries."""
    metadata = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": "testbeam",
        "description": " ".join(dataset["description"] for dataset in datasets.values()),
        "version": __version__,
        "datePublished": front.published.isoformat(),
        "citeAs": ", ".join([*front.authors, front.title, str(front.published.year)]),
        "creator": [{"@type": "sc:Person", "name": name} for name in front.authors],
        "license": front.license,
        "url": front.url,
        "distribution": [_file(folder, f"data/{name}.jsonl") for name in datasets],
        "recordSet": [_record_set(name, dataset) for name, dataset in datasets.items()],
    }
    return {key: value for key, value in metadata.items() if value}


def _file(folder: Path, relative: str) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": Path(relative).name,
        "name": Path(relative).name,
        "contentUrl": relative,
        "contentSize": f"{(folder / relative).stat().st_size} B",
        "encodingFormat": "application/jsonlines",
        "sha256": checksum_of(folder / relative).removeprefix("sha256:"),
    }


def _record_set(name: str, dataset: Mapping[str, Any]) -> dict[str, Any]:
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{name}/{column}",
            "name": column,
            "description": description,
            "dataType": f"sc:{kind.removesuffix('[]')}",
            **({"repeated": True} if kind.endswith("[]") else {}),
            "source": {"fileObject": {"@id": f"{name}.jsonl"}, "extract": {"column": column}},
        }
        for column, (kind, description) in dataset["fields"].items()
    ]
    return {
        "@type": "cr:RecordSet",
        "@id": name,
        "name": name,
        "description": dataset["description"],
        "key": {"@id": f"{name}/id"},
        "field": fields,
    }
