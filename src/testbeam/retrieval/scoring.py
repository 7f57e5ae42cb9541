"""One query's ranking and measures."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

from testbeam.errors import UserError
from testbeam.retrieval.chance import chance_level
from testbeam.retrieval.gold import Level, Query, Target
from testbeam.retrieval.measures import measure
from testbeam.retrieval.rankers import Ranker
from testbeam.retrieval.search import first_of_each
from testbeam.retrieval.spelling import mentions


@dataclass(frozen=True)
class Scored:
    query: Query
    level: Level
    expected: list[Target]
    ranking: list[Target]
    first_relevant_rank: int | None
    passages: list[str]
    values: dict[str, float]
    chance: dict[str, float]
    missing_terms: list[str]
    found_itself: bool


@dataclass(frozen=True)
class Scorer:
    ranker: Ranker
    k_list: Sequence[int]
    depth: int
    level: Level | None
    """None ranks pages for a query whose gold names pages, and documents for the others."""
    graded: bool

    def score(self, query: Query, expected: dict[Target, int]) -> Scored:
        resolver = self.ranker.resolver
        level = self.level or ("page" if any(target.page for target in expected) else "document")
        relevant = resolver.at_level(expected, level)
        # BEIR's rule: a query that is a document of the corpus does not retrieve itself.
        skips_itself = self.ranker.is_a_document(query) and all(
            target.path != query.id for target in expected
        )
        itself = {part.at(level) for part in resolver.chunks_of(query.id)} if skips_itself else set()
        hits = (hit for hit in self.ranker.rank(query) if hit.at(level) not in itself)
        top = list(islice(hits, self.k_list[-1]))
        self._check_pages(top, level, expected)
        targets = (hit.at(level) for hit in chain(top, hits))
        ranking = list(islice(first_of_each(targets, lambda target: target), self.depth))
        values = measure(ranking, relevant, self.k_list, graded=self.graded)
        present = [grade for target, grade in relevant.items() if resolver.has(target)]
        absent = [grade for target, grade in relevant.items() if not resolver.has(target)]
        chance = chance_level(present, absent, resolver.sizes[level] - len(itself), self.k_list, self.depth)
        chance = {name: chance[name] for name in values}
        passages = [self.ranker.index.chunks[hit.chunk].text for hit in top if hit.chunk is not None]
        terms = [] if self.ranker.mode == "run" else query.required_terms
        missing = _missing(terms, passages)
        if terms:
            values["groundedness"] = 1 - len(missing) / len(terms)
        if terms and level == "chunk":
            values |= {f"grounded@{k}": float(not _missing(terms, passages[:k])) for k in self.k_list}
        rank = next((rank for rank, target in enumerate(ranking, 1) if target in relevant), None)
        return Scored(
            query, level, list(expected), ranking, rank, passages, values, chance, missing, skips_itself
        )

    def _check_pages(self, hits: list[Target], level: Level, expected: dict[Target, int]) -> None:
        has_pages = {target.path for target in self.ranker.resolver.at_level(expected, "page") if target.page}
        if level == "page" and any(hit.page is None and hit.path in has_pages for hit in hits):
            raise UserError("The run names no pages. Write DOCUMENT#page=N, or use --level document.")


def _missing(terms: list[str], passages: list[str]) -> list[str]:
    return [term for term in terms if not any(mentions(text, term) for text in passages)]
