"""An index of a few files or texts, held in memory alone."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from testbeam.errors import UserError
from testbeam.retrieval.chunks import Chunking, cut, text_to_embed
from testbeam.retrieval.corpus import Corpus, Document, corpus_hash, corpus_of_files, text_hash
from testbeam.retrieval.embedding import DEFAULT_MODEL, full_name
from testbeam.retrieval.readers.markup import read_markdown
from testbeam.retrieval.search import Index, Origin


def index_files(files: Iterable[Path], embedding_model: str = DEFAULT_MODEL) -> Index:
    """An index of these files, embedded at its first dense search. An unreadable file is an error.

    Args:
        files: PDF, LaTeX, Markdown, text or source files.
        embedding_model: A Hugging Face name, or a folder.

    Returns:
        The index, in memory.

    Examples:
        >>> _ = Path("jets.md").write_text("Jets have a radius of 0.4.")
        >>> [hit.path for hit in index_files([Path("jets.md")]).search("radius", mode="bm25")]
        ['jets.md']
    """
    return _in_memory(corpus_of_files(files), embedding_model)


def index_texts(texts: Mapping[str, str], embedding_model: str = DEFAULT_MODEL) -> Index:
    """An index of Markdown or plain texts.

    Args:
        texts: Each document's text, by its name.
        embedding_model: A Hugging Face name, or a folder. BM25 needs none.

    Returns:
        The index, in memory.

    Examples:
        >>> index = index_texts({"cuts.md": "We require ETmiss > 250 GeV.", "jets.md": "Jets have R = 0.4."})
        >>> [hit.path for hit in index.search("missing transverse momentum", mode="bm25")]
        ['cuts.md']
    """
    documents = {name: Document(name, text_hash(t), partial(read_markdown, t)) for name, t in texts.items()}
    return _in_memory(Corpus(Path(), documents=documents), embedding_model)


def _in_memory(corpus: Corpus, model: str) -> Index:
    chunking = Chunking()
    chunks = []
    for path, document in sorted(corpus.documents.items()):
        try:
            chunks += cut(path, document.read(), chunking)
        except UserError as error:
            corpus.skipped[path] = str(error)
    if corpus.skipped or not chunks:
        reasons = [f"{path}: {reason}" for path, reason in corpus.skipped.items()]
        raise UserError(" ".join(reasons) or "There is nothing to index.")
    digest = corpus_hash({path: document.sha256 for path, document in corpus.documents.items()})
    return Index(
        chunks,
        Origin(full_name(model), chunking, digest, root=str(corpus.root)),
        lambda embedder: embedder.passages([text_to_embed(chunk, chunking) for chunk in chunks]),
    )
