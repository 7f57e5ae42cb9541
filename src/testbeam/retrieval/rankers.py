"""What an evaluation scores: the search of an index, or the rankings of a run file."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from testbeam.errors import UserError
from testbeam.retrieval.chunks import Chunk
from testbeam.retrieval.corpus import corpus_hash
from testbeam.retrieval.gold import Gold, Query, Resolver, Target
from testbeam.retrieval.search import Index, Mode, Origin
from testbeam.retrieval.trec_run import Run


class Ranker(Protocol):
    index: Index
    resolver: Resolver
    mode: str
    warnings: list[str]

    def rank(self, query: Query) -> Iterator[Target]:
        """Best first. A document or a page may come more than once."""

    def is_a_document(self, query: Query) -> bool:
        """Whether the query is itself the document with its id, as in BEIR's ArguAna."""


class SearchRanker:
    def __init__(self, index: Index, mode: Mode) -> None:
        self.index, self.resolver = index, Resolver(index)
        self._mode = mode
        self.mode: str = mode
        self.warnings: list[str] = []

    def rank(self, query: Query) -> Iterator[Target]:
        chunks = self.index.chunks
        return (
            Target(chunks[at].path, chunks[at].page, at)
            for at, _ in self.index.ranked_chunks(query.query, self._mode)
        )

    def is_a_document(self, query: Query) -> bool:
        # The id alone does not say so: Cranfield numbers both its queries and its documents from 1.
        for first in self.resolver.chunks_of(query.id)[:1]:
            start = " ".join(self.index.chunks[first.chunk or 0].text.casefold().split()).rstrip("?.! ")
            return start in query.wording or query.wording in start
        return False


class RunRanker:
    def __init__(self, run: Run, gold: Gold, index: Index | None) -> None:
        self.index = index or _named_documents(run, gold)
        self.resolver = Resolver(self.index)
        self.mode = "run"
        self._rankings = {
            query: [Target(self.resolver.named(target.path), target.page) for target in ranking]
            for query, ranking in run.rankings.items()
        }
        asked = [query.id for query in gold.queries]
        if self._rankings.keys().isdisjoint(asked):
            raise UserError(f"The run has none of the queries' ids, such as {asked[0]!r}.")
        ranked = {target for ranking in self._rankings.values() for target in ranking}
        unknown = sorted(str(target) for target in ranked if not self.resolver.has(target))
        if len(unknown) == len(ranked):
            raise UserError(f"The index holds none of the run's documents, such as {unknown[0]}.")
        self.warnings = [
            *listed(
                "Queries that the run lacks, which score 0",
                [id_ for id_ in asked if id_ not in self._rankings],
            ),
            *listed("Documents of the run that are not in the index", unknown),
        ]
        if index is None:
            self.warnings.append(
                f"Without an index, the corpus is taken to be the {self.resolver.sizes['document']} "
                "documents that the run and the qrels name. If it is larger, the chance level is lower."
            )
        own_first = sum(ranking[0].path == query for query, ranking in self._rankings.items())
        self._queries_are_documents = own_first > len(self._rankings) / 2

    def rank(self, query: Query) -> Iterator[Target]:
        return iter(self._rankings.get(query.id, []))

    def is_a_document(self, query: Query) -> bool:
        return self._queries_are_documents and bool(self.resolver.chunks_of(query.id))


def listed(what: str, names: list[str]) -> list[str]:
    """A warning that names the first few, or none if there are none."""
    return [f"{what} ({len(names)}): {', '.join(names[:5])}{', ...' * (len(names) > 5)}"] if names else []


def _named_documents(run: Run, gold: Gold) -> Index:
    """An index without text, of all that a run and its qrels name."""
    targets = dict.fromkeys(target for ranking in run.rankings.values() for target in ranking)
    resolver = Resolver(_textless(list(targets)))
    judged = (Target(resolver.named(name)) for grades in (gold.qrels or {}).values() for name in grades)
    return _textless([*targets, *dict.fromkeys(target for target in judged if not resolver.has(target))])


def _textless(targets: list[Target]) -> Index:
    origin = Origin("unknown", None, corpus_hash({target.path: "" for target in targets}))
    return Index(
        [Chunk(target.path, target.page, "", "") for target in targets], origin, lambda _: np.empty(0)
    )
