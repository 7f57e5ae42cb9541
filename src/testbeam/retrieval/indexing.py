"""Build an index, or bring it up to date. A run that is killed keeps the vectors that it has stored."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import ValidationError

from testbeam import __version__
from testbeam.errors import UserError
from testbeam.formats.jsonl import describe_invalid
from testbeam.retrieval import store
from testbeam.retrieval.chunks import Chunk, Chunking, cut, text_to_embed
from testbeam.retrieval.corpus import Corpus, corpus_hash, find_corpus, text_hash
from testbeam.retrieval.embedding import DEFAULT_MODEL, full_name, load_embedder, public_name
from testbeam.retrieval.readers import READER_VERSION
from testbeam.retrieval.store import Catalogue, Entry

DEFAULT_COLLECTION = "testbeam"
_CHUNKS_PER_WRITE = 64
Progress = Callable[[str], None]


@dataclass(frozen=True)
class IndexReport:
    collection: str
    embedding_model: str
    chunking: dict[str, Any]
    corpus_sha256: str
    documents: int
    chunks: int
    chunks_embedded: int
    chunks_removed: int
    skipped: list[dict[str, str]]


def build_index(
    source: Path,
    rag_db: Path,
    *,
    collection: str | None = None,
    embedding_model: str | None = None,
    chunking: Mapping[str, Any] | None = None,
    rebuild: bool = False,
    progress: Progress = lambda message: None,
) -> IndexReport:
    """Make the collection mirror `source`. A setting comes from here, else the manifest, else the index.

    Args:
        source: A folder, a manifest, a BEIR corpus or a file.
        rag_db: The database's folder.
        collection: The index's name in it.
        embedding_model: A Hugging Face name, or a folder.
        chunking: Settings that replace the manifest's.
        rebuild: Embed everything again.
        progress: Receives lines of progress.

    Returns:
        What `retrieval index --json` prints.

    Examples:
        >>> _ = Path("jets.md").write_text("Jets have a radius of 0.4.")
        >>> build_index(Path("jets.md"), Path("db")).documents
        1
    """
    rag_db = Path(rag_db)
    corpus = find_corpus(Path(source))
    if unused := corpus.indexing.model_extra:
        progress(f"note: {source}: these settings are not used: {', '.join(unused)}.")
    existing = store.catalogued_collections(rag_db)
    default = existing[0] if len(existing) == 1 else DEFAULT_COLLECTION
    name = collection or corpus.indexing.collection_name or default
    with _locked(rag_db):
        old = store.read_catalogue(rag_db, name)
        new = _empty_catalogue(corpus, old, embedding_model, chunking or {})
        if old and not rebuild and not old.was_embedded_by(load_embedder(new.embedding_model)):
            raise UserError(
                f"{rag_db}: was embedded with {old.embedding_model}, and {new.embedding_model} gives other "
                "vectors. Pass --rebuild to embed everything again, or choose another --rag-db."
            )
        with store.chroma_client(rag_db, rag_db) as client:
            update = _Update(client, rag_db, name, corpus, progress)
            embedded, removed = update.run(old, new, rebuild)
    return IndexReport(
        name,
        public_name(new.embedding_model),
        new.chunking.model_dump(),
        corpus_hash({path: entry.sha256 for path, entry in new.documents.items()}),
        len(new.documents),
        len(new.chunk_ids),
        embedded,
        removed,
        [{"path": path, "reason": reason} for path, reason in sorted(corpus.skipped.items())],
    )


def merge_chunking(*layers: Mapping[str, Any]) -> Chunking:
    """Later layers win. A size or overlap holds for every file, unless its layer has a scientific one."""
    settings: dict[str, Any] = {}
    for layer in layers:
        given = {key: value for key, value in layer.items() if value is not None}
        for prefix in ("", "scientific_"):
            if f"{prefix}chunk_size" in given:
                given.setdefault(f"{prefix}chunk_overlap", given[f"{prefix}chunk_size"] // 5)
        settings |= {
            f"scientific_{key}": None for key in ("chunk_size", "chunk_overlap") if key in given
        } | given
    try:
        return Chunking(**settings)
    except ValidationError as error:
        raise UserError(f"The chunk settings cannot be used: {describe_invalid(error)}") from None


@contextmanager
def _locked(rag_db: Path) -> Iterator[None]:
    rag_db.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(rag_db / ".lock", timeout=0):
            yield
    except Timeout:
        raise UserError(f"{rag_db}: another run is writing to this index. Wait until it ends.") from None


def _empty_catalogue(
    corpus: Corpus, old: Catalogue | None, model: str | None, chunking: Mapping[str, Any]
) -> Catalogue:
    settings = merge_chunking(
        old.chunking.model_dump() if old else {}, corpus.indexing.chunk_settings, chunking
    )
    model = full_name(
        model or corpus.indexing.embedding_model or (old.embedding_model if old else DEFAULT_MODEL)
    )
    return Catalogue(
        testbeam_version=__version__,
        reader_version=READER_VERSION,
        complete=False,
        embedding_model=model,
        model_fingerprint=load_embedder(model).fingerprint,
        chunking=settings,
        root=str(corpus.root),
        documents={},
    )


@dataclass
class _Update:
    client: Any
    rag_db: Path
    name: str
    corpus: Corpus
    progress: Progress

    def run(self, old: Catalogue | None, new: Catalogue, rebuild: bool) -> tuple[int, int]:
        """Fill `new` and the collection. Returns how many chunks were embedded, and how many removed."""
        exists = self.name in [collection.name for collection in self.client.list_collections()]
        if exists and not old:
            raise UserError(
                f"{self.rag_db}: another program wrote the collection {self.name}, so it is left alone. "
                "Choose another --rag-db or --collection."
            )
        stored = set(store.stored_ids(self._collection()) if exists and not rebuild else ())
        cut_alike = old and old.cutting == new.cutting
        missing = self._plan(old.documents if old and cut_alike else {}, new, stored)
        stale = sorted(stored - set(new.chunk_ids))
        if old and exists and rebuild:
            # The old model stays on record until its vectors are gone.
            self._record(old, complete=False)
            self.client.delete_collection(self.name)
        if missing or stale:
            self._record(new, complete=False)
            self._embed(missing, new)
            store.delete_chunks(self._collection(), stale)
        self._record(new, complete=True)
        return len(missing), len(stale)

    def _plan(self, known: dict[str, Entry], new: Catalogue, stored: set[str]) -> dict[str, Chunk]:
        """Enter every readable document in the catalogue, and return the chunks that Chroma lacks."""
        missing: dict[str, Chunk] = {}
        for path, document in sorted(self.corpus.documents.items()):
            entry = known.get(path)
            if not entry or entry.sha256 != document.sha256 or not stored.issuperset(entry.chunk_ids):
                try:
                    chunks = _by_id(cut(path, document.read(), new.chunking), new.chunking)
                except UserError as error:
                    self.corpus.skipped[path] = str(error)
                    continue
                entry = Entry(sha256=document.sha256, chunk_ids=list(chunks))
                missing |= {key: chunk for key, chunk in chunks.items() if key not in stored}
            new.documents[path] = entry
        for path, reason in sorted(self.corpus.skipped.items()):
            self.progress(f"skipped {path}: {reason}")
        if not new.documents:
            raise UserError(f"{self.corpus.root}: no document can be read, so the index is unchanged.")
        return missing

    def _embed(self, chunks: dict[str, Chunk], catalogue: Catalogue) -> None:
        embedder, collection, ids = load_embedder(catalogue.embedding_model), self._collection(), list(chunks)
        for start in range(0, len(ids), _CHUNKS_PER_WRITE):
            batch_ids = ids[start : start + _CHUNKS_PER_WRITE]
            batch = [chunks[chunk_id] for chunk_id in batch_ids]
            vectors = embedder.passages([text_to_embed(chunk, catalogue.chunking) for chunk in batch])
            store.add_chunks(collection, batch_ids, batch, vectors)
            self.progress(f"embedded {start + len(batch)} of {len(ids)} chunks")

    def _collection(self) -> Any:
        return self.client.get_or_create_collection(
            self.name, metadata={"hnsw:space": "cosine"}, embedding_function=None
        )

    def _record(self, catalogue: Catalogue, *, complete: bool) -> None:
        store.write_catalogue(self.rag_db, self.name, catalogue.model_copy(update={"complete": complete}))


def _by_id(chunks: list[Chunk], chunking: Chunking) -> dict[str, Chunk]:
    """An id covers all that is stored for a chunk, so one that Chroma has needs no work."""
    return {text_hash(json.dumps([*astuple(c), text_to_embed(c, chunking)]))[:32]: c for c in chunks}
