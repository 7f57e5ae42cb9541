"""Queries with known answers, and which of an index's documents or pages those answers are."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    StringConstraints,
)

from testbeam.errors import UserError
from testbeam.formats.jsonl import read_records
from testbeam.retrieval.corpus import text_hash
from testbeam.retrieval.manifest import one_or_many
from testbeam.retrieval.qrels import Qrels, read_qrels
from testbeam.retrieval.search import MAX_QUERY_CHARACTERS, Index

GOLD_SET = Path(__file__).parent / "data" / "papers_gold.jsonl"
SEARCHES_GOLD_SET = GOLD_SET.with_name("searches_gold.jsonl")
_Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_QUERY_CHARACTERS)
]
_Texts = Annotated[list[_Text], BeforeValidator(one_or_many)]
_Label = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)] | None


class Query(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: _Text = Field(validation_alias=AliasChoices("id", "_id", "query_id"))
    query: _Text = Field(validation_alias=AliasChoices("query", "text", "prompt"))
    relevant_path_patterns: _Texts = []
    relevant_pages: Annotated[list[PositiveInt], BeforeValidator(one_or_many)] = []
    required_terms: _Texts = []
    difficulty: _Label = None
    benchmark_segment: _Label = None
    split: _Label = None
    seed_id: str | None = None
    """Shared by paraphrases of one question."""

    @property
    def wording(self) -> str:
        """The same for two queries that differ only in case, spacing or final punctuation."""
        return " ".join(self.query.casefold().split()).rstrip("?.! ")


@dataclass(frozen=True)
class Gold:
    queries: list[Query]
    qrels: Qrels | None = None
    split: str | None = None

    @property
    def sha256(self) -> str:
        judgements = sorted((query, sorted(grades.items())) for query, grades in (self.qrels or {}).items())
        # Without seeds, the hash is that of results from before there were any.
        dumps = (q.model_dump_json(exclude=None if q.seed_id else {"seed_id"}) for q in self.queries)
        return text_hash("".join(dumps) + repr(judgements))

    def records(self) -> list[dict[str, Any]]:
        """The queries as a result holds them, each with its grades if those come from qrels."""
        records = []
        for query in self.queries:
            record = query.model_dump(exclude_defaults=True)
            record["relevant_path_patterns"] = [shareable(name) for name in query.relevant_path_patterns]
            if self.qrels is not None:
                record["qrels"] = {shareable(name): n for name, n in self.qrels.get(query.id, {}).items()}
            records.append(record)
        return records

    def clusters(self) -> dict[str, str]:
        """A label for each query's id, shared by queries with the same wording or seed."""
        parents: dict[str, str] = {}

        def root(label: str) -> str:
            while (parent := parents.setdefault(label, label)) != label:
                parents[label] = parents[parent]
                label = parent
            return label

        for query in self.queries:
            # A seed is often the id of the original question.
            for label in (f"wording {query.wording}", f"id {query.seed_id or query.id}"):
                parents[root(label)] = root(f"id {query.id}")
        return {query.id: root(f"id {query.id}") for query in self.queries}

    def has_no_answer(self, query: Query) -> bool:
        grades = (self.qrels or {}).get(query.id)
        return query.benchmark_segment == "negative_absent" or bool(grades and max(grades.values()) <= 0)


class Target(NamedTuple):
    """What is ranked and judged: a document, one of its pages, or a chunk by its place in the index."""

    path: str
    page: int | None = None
    chunk: int | None = None

    def at(self, level: "Level") -> "Target":
        return Target(
            self.path, None if level == "document" else self.page, self.chunk if level == "chunk" else None
        )

    def __str__(self) -> str:
        return f"{self.path} p. {self.page}" if self.page else self.path


Level = Literal["document", "page", "chunk"]


def read_gold(queries: Path, qrels: Path | None = None, split: str | None = None) -> Gold:
    """Queries with their answers, for `evaluate`.

    Args:
        queries: A JSON Lines file of queries, or of coding tasks with gold pages.
        qrels: TREC or BEIR judgements, which then say what is relevant in place of the queries' patterns.
        split: Keep only the queries whose `split` is this.

    Returns:
        The queries and the judgements.

    Examples:
        >>> line = '{"id": "1", "query": "radius", "relevant_path_patterns": ["jets"]}'
        >>> _ = Path("gold.jsonl").write_text(line)
        >>> [each.query for each in read_gold(Path("gold.jsonl")).queries]
        ['radius']
    """
    kept = []
    first_with_id: dict[str, Query] = {}
    for line, query in read_records(Path(queries), Query):
        if first_with_id.setdefault(query.id, query).wording != query.wording:
            raise UserError(f"{queries}, line {line}: another query has the id {query.id!r}. Rename one.")
        if query.relevant_pages and len(query.relevant_path_patterns) != 1:
            raise UserError(f"{queries}, line {line}: 'relevant_pages' needs exactly one path pattern.")
        if split is None or query.split == split.lower():
            kept.append(query)
    if not kept:
        raise UserError(f"{queries}: has no query" + (f" whose 'split' is {split!r}." if split else "."))
    return Gold(kept, read_qrels(Path(qrels)) if qrels else None, split)


def gold_of_qrels(qrels: Path) -> Gold:
    """For a run file, which needs no query's text."""
    grades = read_qrels(Path(qrels))
    return Gold([Query.model_validate({"id": name, "query": f"query {name}"}) for name in grades], grades)


class Resolver:
    """Finds gold in an index. Gold that is not there stays relevant, so that it counts as missed."""

    def __init__(self, index: Index) -> None:
        self.absent: set[Target] = set()
        self._pages: dict[str, set[int | None]] = defaultdict(set)
        self._chunks: dict[str, list[Target]] = defaultdict(list)
        for number, chunk in enumerate(index.chunks):
            self._pages[chunk.path].add(chunk.page)
            self._chunks[chunk.path].append(Target(chunk.path, chunk.page, number))
        self.sizes = {
            "document": len(self._pages),
            "page": sum(map(len, self._pages.values())),
            "chunk": len(index.chunks),
        }
        self._origin = index.origin
        self._by_short_name: dict[str, set[str]] = defaultdict(set)
        for path in self._pages:
            file = PurePosixPath(path)
            for name in (file.name, file.stem, path.removesuffix(file.suffix)):
                self._by_short_name[name].add(path)

    def relevant(self, query: Query, gold: Gold, level: Level | None = None) -> dict[Target, int]:
        if gold.qrels is not None:
            grades = gold.qrels.get(query.id, {})
            found = {Target(self.named(name)): grade for name, grade in grades.items() if grade > 0}
        else:
            paths = [path for pattern in query.relevant_path_patterns for path in self._matching(pattern)]
            pages = [] if level == "document" else query.relevant_pages
            found = {Target(path, page): 1 for path in paths for page in self._checked(pages, query, path)}
        self.absent |= {target for target in found if not self.has(target)}
        return found

    def at_level(self, relevant: dict[Target, int], level: Level) -> dict[Target, int]:
        """Every page or chunk of a relevant document is relevant, as is every chunk of a relevant page."""
        found: dict[Target, int] = {}
        for target, grade in relevant.items():
            parts = [part for part in self.chunks_of(target.path) if target.page in (None, part.page)]
            found |= {part.at(level): grade for part in parts or [target]}
        return found

    def chunks_of(self, path: str) -> list[Target]:
        return self._chunks.get(path, [])

    def has(self, target: Target) -> bool:
        return target.path in self._pages and (not target.page or target.page in self._pages[target.path])

    def _checked(self, pages: list[int], query: Query, path: str) -> list[int | None]:
        if pages and self._pages.get(path) == {None}:
            raise UserError(
                f"Query {query.id} names pages, but this index has none for {path}. Use --level document."
            )
        return [*pages] or [None]

    def named(self, name: str) -> str:
        """A document of qrels or of a run: its id or path, or its file's name with or without the suffix."""
        paths = {name} if name in self._pages else self._by_short_name.get(name, {shareable(name)})
        if len(paths) > 1:
            raise UserError(f"The document {name} may be {' or '.join(sorted(paths))}. Give its path.")
        return next(iter(paths))

    def _matching(self, pattern: str) -> list[str]:
        part = pattern.replace("\\", "/").casefold()
        paths = [path for path in self._pages if part in path.casefold()]
        # A bare word is not looked for in our root: the name of a home folder must not match everything.
        if self._origin.chunking is None or (not paths and "/" in part):
            paths = [path for path in self._pages if part in f"{self._origin.root}/{path}".casefold()]
        return paths or [shareable(pattern)]


def shareable(name: str) -> str:
    """A name that matches nothing goes into the result, which holds no absolute path."""
    path = name.replace("\\", "/")
    return f".../{PurePosixPath(path).name}" if path.startswith("/") or path[1:3] == ":/" else name
