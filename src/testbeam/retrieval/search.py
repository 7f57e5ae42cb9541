"""Dense, BM25 and hybrid search. Every chunk is scored, so results are exact and reproducible."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import Any, Literal, TypeVar, get_args

import numpy as np

from testbeam.errors import UserError
from testbeam.retrieval.chunks import Chunk, Chunking, is_plain
from testbeam.retrieval.embedding import Embedder, load_embedder, public_name
from testbeam.retrieval.lexical import Bm25, terms
from testbeam.retrieval.naming import DocumentNames
from testbeam.retrieval.spelling import spell_out

Mode = Literal["hybrid", "dense", "bm25"]
_Item = TypeVar("_Item")
MAX_QUERY_CHARACTERS = 20_000
# Lists of references and contents name every topic and answer nothing. They lose one standard deviation.
_BACK_MATTER_PENALTY = 1.0
# In standard deviations too. Another paper's passage must be far better to outrank the named paper's.
_NAMED_PAPER_BONUS, _NAMED_EXPERIMENT_BONUS = 4.0, 1.0
_BACK_MATTER = re.compile(
    r"(\S{1,3} )?(references|bibliography|acknowledge?ments?|contents|the \w+ collaboration)", re.IGNORECASE
)


@dataclass(frozen=True)
class Hit:
    """A passage. `page` counts from 1, and is None outside a PDF. Scores compare only within one search."""

    path: str
    page: int | None
    section: str
    text: str
    score: float


@dataclass(frozen=True)
class Origin:
    """How an index was made. `chunking` is None for another program's. Its paths start from `root`."""

    embedding_model: str
    chunking: Chunking | None
    corpus_sha256: str
    collection: str | None = None
    root: str = ""


class Index:
    """Chunks that can be searched. Get one from `open_index`, `index_files` or `index_texts`."""

    def __init__(
        self, chunks: Sequence[Chunk], origin: Origin, vectors: Callable[[Embedder], np.ndarray]
    ) -> None:
        """`vectors` is called at the first dense search, so that BM25 alone needs no model."""
        self.chunks = chunks
        self.origin = origin
        self._load_vectors = vectors

    def describe(self) -> dict[str, Any]:
        """What a result records of its index."""
        origin = self.origin
        return {
            "collection": origin.collection,
            "embedding_model": public_name(origin.embedding_model),
            "chunking": origin.chunking and origin.chunking.model_dump(),
            "corpus_sha256": origin.corpus_sha256,
            "documents": len({chunk.path for chunk in self.chunks}),
            "chunks": len(self.chunks),
        }

    def search(
        self,
        query: str,
        k: int = 5,
        mode: Mode = "hybrid",
        *,
        all_passages: bool = False,
        paper: str | None = None,
    ) -> list[Hit]:
        """The best passages, best first.

        Args:
            query: A question or words. If it names a paper or an experiment, those documents are preferred.
            k: The most hits.
            mode: How passages are scored.
            all_passages: Allow several hits on one page of a PDF.
            paper: Search only the documents whose path has this part, or that have this arXiv number.
        """
        if k < 1:
            raise UserError(f"A search needs k of at least 1, not {k}.")
        hits = self.ranking(query, mode, paper)
        if not all_passages:
            hits = first_of_each(hits, lambda hit: (hit.path, hit.page or hit.text))
        return list(islice(hits, min(k, len(self.chunks))))

    def ranking(self, query: str, mode: Mode = "hybrid", paper: str | None = None) -> Iterator[Hit]:
        """Every passage, best first. BM25 leaves out those that share no word with the query."""
        chunks = ((self.chunks[at], score) for at, score in self.ranked_chunks(query, mode, paper))
        return (Hit(chunk.path, chunk.page, chunk.section, chunk.text, score) for chunk, score in chunks)

    def ranked_chunks(self, query: str, mode: Mode, paper: str | None = None) -> Iterator[tuple[int, float]]:
        """As `ranking`, but each passage as its place in `chunks`, with its score."""
        if mode not in get_args(Mode):
            raise UserError(f"There is no search mode {mode!r}. Choose from {', '.join(get_args(Mode))}.")
        if not query.strip() or len(query) > MAX_QUERY_CHARACTERS:
            raise UserError(f"A query needs between 1 and {MAX_QUERY_CHARACTERS:,} characters.")
        wanted = (
            np.ones(len(self.chunks), bool) if paper is None else self._chunks_of(self._names.find(paper))
        )
        scores = self._scores(query, mode)
        if mode == "bm25":
            wanted &= scores > 0
        # Plain chunks under one measure are the usual baseline, which knows no names.
        if mode == "hybrid" or not is_plain(self.origin.chunking):
            scores = scores + scores.std() * self._bonus(query)
        order = np.argsort(-scores, kind="stable")
        return ((int(at), float(scores[at])) for at in order[wanted[order]])

    def _bonus(self, query: str) -> np.ndarray:
        if papers := self._names.papers_in(query):
            return np.where(self._chunks_of(papers), _NAMED_PAPER_BONUS, 0)
        return np.where(self._chunks_of(self._names.experiments_in(query)), _NAMED_EXPERIMENT_BONUS, 0)

    def _chunks_of(self, paths: set[str]) -> np.ndarray:
        return np.array([chunk.path in paths for chunk in self.chunks])

    @cached_property
    def _names(self) -> DocumentNames:
        return DocumentNames(self.chunks)

    def _scores(self, query: str, mode: Mode) -> np.ndarray:
        if mode != "hybrid":
            return self._dense_scores(query) if mode == "dense" else self._bm25_scores(query)
        both = _standardised(self._dense_scores(query)) + _standardised(self._bm25_scores(query))
        return np.asarray(both - _BACK_MATTER_PENALTY * self._is_back_matter)

    def _dense_scores(self, query: str) -> np.ndarray:
        vectors = self._vectors
        text = query if is_plain(self.origin.chunking) else spell_out(query)
        return np.asarray(vectors @ load_embedder(self.origin.embedding_model).query(text))

    def _bm25_scores(self, query: str) -> np.ndarray:
        distinct = list(dict.fromkeys(terms(query)))
        passages, surroundings = (bm25.scores(distinct) for bm25 in self._bm25)
        # A passage with none of the words is no hit, whatever stands near it.
        return np.where(passages > 0, (passages + surroundings[self._surroundings]) / 2, 0)

    @cached_property
    def _surroundings(self) -> np.ndarray:
        """A number for each chunk's page, or for its section where there are no pages.

        Half of a passage's score is its surroundings': a question often takes its subject from one paragraph
        and its detail from the next. Plain chunks stand alone.
        """
        if is_plain(self.origin.chunking):
            return np.arange(len(self.chunks))
        numbers: dict[Hashable, int] = {}
        return np.array(
            [numbers.setdefault((c.path, c.page or c.section), len(numbers)) for c in self.chunks]
        )

    @cached_property
    def _vectors(self) -> np.ndarray:
        own = self._load_vectors(load_embedder(self.origin.embedding_model))
        pooled = np.zeros_like(own)
        np.add.at(pooled, self._surroundings, own)
        around = pooled[self._surroundings]
        return np.asarray(
            (own + around / np.maximum(np.linalg.norm(around, axis=1, keepdims=True), 1e-12)) / 2
        )

    @cached_property
    def _bm25(self) -> tuple[Bm25, Bm25]:
        """Of passages, and of their surroundings. Both know the document's name and title."""
        heading_terms = cache(terms)
        passages = []
        surroundings: dict[int, list[str]] = {}
        for chunk, number in zip(self.chunks, self._surroundings, strict=True):
            names = heading_terms(f"{chunk.source_name} {chunk.title}")
            own = heading_terms(chunk.section) + terms(chunk.text)
            passages.append(names + own)
            surroundings.setdefault(number, list(names)).extend(own)
        return Bm25(passages), Bm25(list(surroundings.values()))

    @cached_property
    def _is_back_matter(self) -> np.ndarray:
        return np.array([bool(_BACK_MATTER.fullmatch(c.section.partition(" > ")[0])) for c in self.chunks])


def first_of_each(items: Iterator[_Item], key: Callable[[_Item], Hashable]) -> Iterator[_Item]:
    seen = set()
    for item in items:
        if (value := key(item)) not in seen:
            seen.add(value)
            yield item


def _standardised(scores: np.ndarray) -> np.ndarray:
    return np.asarray((scores - scores.mean()) / max(float(scores.std()), 1e-6))
