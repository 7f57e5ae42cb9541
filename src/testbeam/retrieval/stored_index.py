"""Open an index for searching: one of ours, or another program's Chroma folder."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from testbeam.errors import UserError
from testbeam.retrieval import store
from testbeam.retrieval.chunks import Chunk
from testbeam.retrieval.corpus import corpus_hash, text_hash
from testbeam.retrieval.embedding import DEFAULT_MODEL, Embedder, full_name
from testbeam.retrieval.search import Index, Origin

_PATH_KEYS = ("file", "doc_path", "source")
_PROBES = 5
# The same model gives above 0.98 across runtimes and quantisation; its siblings give below 0.8.
_SAME_MODEL_COSINE = 0.95


def open_index(rag_db: Path, collection: str | None = None, embedding_model: str | None = None) -> Index:
    """The index in a Chroma folder.

    Args:
        rag_db: The folder, written by `build_index` or by another program.
        collection: Its name, if there are several.
        embedding_model: Needed for another program's index, unless it is MiniLM. A wrong one is refused.

    Returns:
        The index, ready to search.

    Examples:
        >>> from testbeam.retrieval import build_index
        >>> _ = Path("jets.md").write_text("Jets have a radius of 0.4.")
        >>> _ = build_index(Path("jets.md"), Path("db"))
        >>> [hit.path for hit in open_index(Path("db")).search("How wide is a jet?")]
        ['jets.md']
    """
    rag_db = Path(rag_db)
    if not (rag_db / store.DATABASE_FILE).is_file():
        raise UserError(
            f"{rag_db}: holds no index. Make one with: testbeam retrieval index SOURCE --rag-db DIR"
        )
    model = full_name(embedding_model) if embedding_model else None
    ours = store.catalogued_collections(rag_db)
    if collection in ours or (ours and not collection):
        return _open_ours(rag_db, _choose(rag_db, collection, ours), model)
    return _open_foreign(rag_db, collection, model or DEFAULT_MODEL)


def _choose(rag_db: Path, asked: str | None, names: list[str]) -> str:
    if asked in names or (not asked and len(names) == 1):
        return asked or names[0]
    raise UserError(f"{rag_db}: name one of its collections with --collection: {', '.join(names) or 'none'}.")


def _open_ours(rag_db: Path, name: str, model: str | None) -> Index:
    catalogue = store.read_catalogue(rag_db, name)
    unfinished = UserError(
        f"{rag_db}: the index is unfinished. Run the same `retrieval index` command again."
    )
    if not catalogue or not catalogue.complete:
        raise unfinished
    if model and model != catalogue.embedding_model and not Path(model).is_absolute():
        raise _other_model(rag_db, catalogue.embedding_model, model)
    ids = catalogue.chunk_ids
    with store.chroma_client(rag_db, rag_db) as client:
        records = store.stored_records(client.get_collection(name, embedding_function=None), ids)
    if len(records) != len(ids):
        raise unfinished

    def vectors(embedder: Embedder) -> np.ndarray:
        if not catalogue.was_embedded_by(embedder):
            raise _other_model(
                rag_db, catalogue.embedding_model, f"the weights now at {origin.embedding_model}"
            )
        return np.stack([records[chunk_id][2] for chunk_id in ids])

    digest = corpus_hash({path: entry.sha256 for path, entry in catalogue.documents.items()})
    origin = Origin(model or catalogue.embedding_model, catalogue.chunking, digest, name, catalogue.root)
    return Index([store.to_chunk(*records[chunk_id][:2]) for chunk_id in ids], origin, vectors)


def _other_model(rag_db: Path, made_with: str, asked: str) -> UserError:
    return UserError(
        f"{rag_db}: was embedded with {made_with}, and cannot be searched with {asked}. "
        "Give its own model as --embedding-model, or index again with --rebuild."
    )


def _open_foreign(rag_db: Path, collection: str | None, model: str) -> Index:
    name, records = _read_copy(rag_db, collection)
    if not records:
        raise UserError(f"{rag_db}: the collection {name} is empty.")
    records.sort(key=lambda record: (_foreign_path(rag_db, record[1]), record[0]))
    root, paths = _without_root([_foreign_path(rag_db, metadata) for _, metadata, _ in records])
    chunks = [Chunk(path, None, "", text) for path, (text, _, _) in zip(paths, records, strict=True)]

    def vectors(embedder: Embedder) -> np.ndarray:
        """Such a folder does not name its model, so embed a few chunks again and compare."""
        stored = np.stack([vector for _, _, vector in records])
        stored /= np.maximum(np.linalg.norm(stored, axis=1, keepdims=True), 1e-12)
        probes = np.unique(np.linspace(0, len(chunks) - 1, _PROBES).astype(int))
        fresh = embedder.passages([chunks[at].text for at in probes])
        comparable = fresh.shape[1] == stored.shape[1]
        if not comparable or np.median((fresh * stored[probes]).sum(axis=1)) < _SAME_MODEL_COSINE:
            raise _other_model(rag_db, "another model", model)
        return stored

    digest = text_hash("".join(text_hash(f"{chunk.path}\n{chunk.text}") for chunk in chunks))
    return Index(chunks, Origin(model, None, digest, name, root), vectors)


def _read_copy(
    rag_db: Path, collection: str | None
) -> tuple[str, list[tuple[str, dict[str, Any], np.ndarray]]]:
    """Chroma upgrades whatever it opens, which would lock out the folder's owner: read a copy."""
    with tempfile.TemporaryDirectory() as scratch:
        for entry in rag_db.iterdir():
            if entry.name.startswith(store.DATABASE_FILE):
                shutil.copyfile(entry, Path(scratch, entry.name))
            elif (entry / "header.bin").is_file():
                shutil.copytree(entry, Path(scratch, entry.name), copy_function=shutil.copyfile)
        with store.chroma_client(Path(scratch), rag_db) as client:
            name = _choose(rag_db, collection, sorted(found.name for found in client.list_collections()))
            found = client.get_collection(name, embedding_function=None)
            return name, list(store.stored_records(found, store.stored_ids(found)).values())


def _foreign_path(rag_db: Path, metadata: dict[str, Any]) -> str:
    for key in _PATH_KEYS:
        if metadata.get(key):
            return str(metadata[key]).replace("\\", "/")
    raise UserError(f"{rag_db}: a chunk has no path in its metadata, under {', '.join(_PATH_KEYS)}.")


def _without_root(paths: list[str]) -> tuple[str, list[str]]:
    """Results are shared, so absolute paths lose the folder that they have in common."""
    folders = [path.split("/")[:-1] for path in set(paths) if path.startswith("/") or path[1:3] == ":/"]
    if not folders:
        return "", paths
    root = "/".join(os.path.commonprefix(folders))  # noqa: RUF071 (these are lists of parts)
    return root, [path.removeprefix(f"{root}/") for path in paths]
