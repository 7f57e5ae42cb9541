"""Pages from an index, put before a task's prompt."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from testbeam.oracles.code import CodeTask, Verdict
from testbeam.retrieval.gold import Gold, Query, Resolver, Target
from testbeam.retrieval.search import MAX_QUERY_CHARACTERS, Index, Mode, first_of_each

DEFAULT_PAGES = 5
_HEADING = "These excerpts from documents may help with the task below."


@dataclass(frozen=True)
class Excerpt:
    place: Target
    text: str


class Library:
    """A hit in a PDF brings its whole page: a rule's numbers often stand a paragraph or a table away.

    So a task whose gold page was shown had all that it needed, and its failure is the code's.
    """

    def __init__(self, index: Index, pages: int = DEFAULT_PAGES, mode: Mode = "hybrid") -> None:
        self.index, self.pages, self.mode = index, pages, mode
        self._resolver = Resolver(index)
        self._page_texts: dict[Target, list[str]] = defaultdict(list)
        for chunk in index.chunks:
            self._page_texts[Target(chunk.path, chunk.page)].append(chunk.text)

    def for_task(self, task: CodeTask) -> list[Excerpt]:
        return self._search(task.prompt, self.pages, [])

    def for_failure(self, task: CodeTask, verdict: Verdict, shown: Sequence[Excerpt]) -> list[Excerpt]:
        """Half as many again, beyond those shown. A diagnosis names no subject, so the prompt goes too."""
        query = " ".join([verdict.diagnosis, *verdict.failures[:1], task.prompt])
        return self._search(query, max(self.pages // 2, 1), shown)

    def gold(self, task: CodeTask) -> set[Target]:
        """The pages, or whole documents, that state what the task needs."""
        fields = task.model_dump(include={"id", "relevant_path_patterns", "relevant_pages"})
        query = Query.model_validate(fields | {"query": "gold"})
        return set(self._resolver.relevant(query, Gold([query])))

    def lacks(self, task: CodeTask) -> bool:
        gold = self.gold(task)
        return bool(gold) and not any(map(self._resolver.has, gold))

    def _search(self, query: str, count: int, shown: Sequence[Excerpt]) -> list[Excerpt]:
        excerpts = (
            Excerpt(
                place := Target(hit.path, hit.page),
                "\n".join(self._page_texts[place]) if hit.page else hit.text,
            )
            for hit in self.index.ranking(query[:MAX_QUERY_CHARACTERS], self.mode)
        )
        return list(islice(first_of_each((e for e in excerpts if e not in shown), lambda e: e), count))


def has_gold(excerpts: Sequence[Excerpt], gold: set[Target]) -> bool:
    return any(excerpt.place in gold or Target(excerpt.place.path) in gold for excerpt in excerpts)


def with_excerpts(prompt: str, excerpts: Sequence[Excerpt]) -> str:
    if not excerpts:
        return prompt
    return "\n\n".join(
        [_HEADING, *(f"[{excerpt.place}]\n{excerpt.text}" for excerpt in excerpts), f"Task: {prompt}"]
    )
