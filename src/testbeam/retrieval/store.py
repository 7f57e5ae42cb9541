"""An index on disk: chunks and vectors in an embedded Chroma database, and a catalogue beside it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from testbeam.errors import UserError, require_extra
from testbeam.files import MIB, read_text, write_text
from testbeam.formats.jsonl import describe_invalid
from testbeam.retrieval.chunks import Chunk, Chunking
from testbeam.retrieval.embedding import Embedder

FORMAT_VERSION = 1
DATABASE_FILE = "chroma.sqlite3"
_CATALOGUE_SUFFIX = ".testbeam.json"
_COLLECTION_NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9._-]{1,200}[a-zA-Z0-9]")
_IDS_PER_CALL = 2000


class Entry(BaseModel):
    sha256: str
    chunk_ids: list[str]


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class Catalogue(_Versioned):
    """What a collection holds. `complete` is false while Chroma is being written to."""

    testbeam_version: str
    reader_version: int = 1
    complete: bool
    embedding_model: str
    model_fingerprint: list[float]
    chunking: Chunking
    root: str
    documents: dict[str, Entry]

    @property
    def chunk_ids(self) -> list[str]:
        return [chunk_id for entry in self.documents.values() for chunk_id in entry.chunk_ids]

    @property
    def cutting(self) -> tuple[object, ...]:
        """All that decides how a file's bytes become chunks."""
        return self.chunking, self.testbeam_version, self.reader_version

    def was_embedded_by(self, embedder: Embedder) -> bool:
        return bool(np.allclose(self.model_fingerprint, embedder.fingerprint, atol=1e-3))


def catalogue_path(rag_db: Path, collection: str) -> Path:
    if not _COLLECTION_NAME.fullmatch(collection):
        raise UserError(
            f"{collection!r} cannot name a collection. Use at least 3 letters, digits, dots, dashes or "
            "underscores, with a letter or digit at each end."
        )
    return rag_db / f"{collection}{_CATALOGUE_SUFFIX}"


def catalogued_collections(rag_db: Path) -> list[str]:
    return sorted(path.name.removesuffix(_CATALOGUE_SUFFIX) for path in rag_db.glob(f"*{_CATALOGUE_SUFFIX}"))


def read_catalogue(rag_db: Path, collection: str) -> Catalogue | None:
    path = catalogue_path(rag_db, collection)
    if not path.exists():
        return None
    text = read_text(path, 512 * MIB)
    try:
        if _Versioned.model_validate_json(text).format_version > FORMAT_VERSION:
            raise UserError(f"{path}: was written by a newer testbeam. Upgrade to use this index.")
        return Catalogue.model_validate_json(text)
    except ValidationError as error:
        raise UserError(f"{path}: is damaged: {describe_invalid(error)} Index into a new folder.") from None


def write_catalogue(rag_db: Path, collection: str, catalogue: Catalogue) -> None:
    write_text(catalogue_path(rag_db, collection), catalogue.model_dump_json() + "\n")


@contextmanager
def chroma_client(folder: Path, name: Path) -> Iterator[Any]:
    """A client of the database in `folder`, which errors call `name`."""
    require_extra("retrieval", "chromadb")
    import chromadb
    from chromadb.config import Settings
    from chromadb.errors import ChromaError

    settings = Settings(anonymized_telemetry=False)
    try:
        with chromadb.PersistentClient(folder, settings) as client:  # type: ignore[attr-defined]
            yield client
    except ChromaError as error:
        raise UserError(
            f"{name}: Chroma cannot use this database ({error}). Index into a new folder."
        ) from None


def stored_ids(collection: Any) -> list[str]:
    return list(collection.get(include=[])["ids"])


def stored_records(collection: Any, ids: Sequence[str]) -> dict[str, tuple[str, dict[str, Any], np.ndarray]]:
    """The text, metadata and vector of each of these ids that the collection has."""
    records = {}
    for batch in _batches(ids):
        found = collection.get(batch, include=["documents", "metadatas", "embeddings"])
        vectors = np.asarray(found["embeddings"], dtype=np.float32)
        for chunk_id, text, metadata, vector in zip(
            found["ids"], found["documents"], found["metadatas"], vectors, strict=True
        ):
            records[chunk_id] = text or "", metadata or {}, vector
    return records


def add_chunks(collection: Any, ids: list[str], chunks: list[Chunk], vectors: np.ndarray) -> None:
    metadatas = [
        {"source": chunk.path, "page": chunk.page or 0, "section": chunk.section, "title": chunk.title}
        for chunk in chunks
    ]
    collection.upsert(ids, vectors, metadatas, [chunk.text for chunk in chunks])


def to_chunk(text: str, metadata: dict[str, Any]) -> Chunk:
    return Chunk(metadata["source"], metadata["page"] or None, metadata["section"], text, metadata["title"])


def delete_chunks(collection: Any, ids: Sequence[str]) -> None:
    for batch in _batches(ids):
        collection.delete(batch)


def _batches(ids: Sequence[str]) -> Iterator[list[str]]:
    return (list(ids[start : start + _IDS_PER_CALL]) for start in range(0, len(ids), _IDS_PER_CALL))
