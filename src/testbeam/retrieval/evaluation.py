"""Score a search, or another retriever's run, against gold queries."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

from testbeam.errors import UserError
from testbeam.retrieval.gold import Gold, Level, Query, Resolver, Target
from testbeam.retrieval.judging import DEFAULT_JUDGED_QUERIES, PASSAGES_PER_QUERY, Case, Judge, judge_sample
from testbeam.retrieval.measures import summarise, summarise_groups
from testbeam.retrieval.rankers import Ranker, RunRanker, SearchRanker, listed
from testbeam.retrieval.scoring import Scored, Scorer
from testbeam.retrieval.search import Index, Mode, first_of_each
from testbeam.retrieval.trec_run import read_run

FORMAT_VERSION = 1
DEFAULT_K_LIST = (5, 10)
DEFAULT_MAX_K = 100
MAX_DEPTH = 1_000_000
_HIGH_CHANCE = 0.5


def evaluate(
    index: Index,
    gold: Gold,
    k_list: Sequence[int] = DEFAULT_K_LIST,
    mode: Mode = "hybrid",
    *,
    max_k: int | None = None,
    judge: Judge | None = None,
    judged_queries: int = DEFAULT_JUDGED_QUERIES,
    level: Level | None = None,
) -> dict[str, Any]:
    """Score the search of an index.

    Args:
        index: What is searched.
        gold: From `read_gold`.
        k_list: The cut-offs.
        mode: How passages are scored.
        max_k: The depth of the ranking, and so of MRR.
        judge: A model that judges the passages of a sample of the queries.
        judged_queries: The size of that sample.
        level: What is ranked. By default pages where a query's gold names pages, and else documents.

    Returns:
        What `retrieval eval --json` prints.

    Examples:
        >>> from testbeam.retrieval import index_texts, read_gold
        >>> line = '{"id": "1", "query": "radius", "relevant_path_patterns": ["jets"]}'
        >>> _ = Path("gold.jsonl").write_text(line)
        >>> index = index_texts({"jets.md": "Jets have a radius of 0.4.", "cuts.md": "We need four b tags."})
        >>> evaluate(index, read_gold(Path("gold.jsonl")), [1], "bm25")["aggregate"]["mrr"]
        1.0
    """
    result, distinct = _evaluate(SearchRanker(index, mode), gold, k_list, max_k, level)
    cases = [Case(row.query.id, row.query.query, row.passages[:PASSAGES_PER_QUERY]) for row in distinct]
    return result | {"ragas": judge and judge_sample(judge, cases, judged_queries)}


def evaluate_run(
    run: Path,
    gold: Gold,
    k_list: Sequence[int] = DEFAULT_K_LIST,
    *,
    index: Index | None = None,
    max_k: int | None = None,
    level: Level | None = None,
) -> dict[str, Any]:
    """Score a TREC run file, from any retriever.

    Args:
        run: The file.
        gold: From `read_gold`.
        k_list: The cut-offs.
        index: Tells which documents there are. Without it, they are those that the run and the qrels name.
        max_k: As for `evaluate`.
        level: As for `evaluate`, but not chunks.

    Returns:
        As `evaluate`.

    Examples:
        >>> from testbeam.retrieval import read_gold
        >>> line = '{"id": "1", "query": "radius", "relevant_path_patterns": ["jets"]}'
        >>> _ = Path("gold.jsonl").write_text(line)
        >>> _ = Path("mine.run").write_text("1 Q0 cuts.md 1 0.9 mine\\n1 Q0 jets.md 2 0.4 mine")
        >>> evaluate_run(Path("mine.run"), read_gold(Path("gold.jsonl")), [2])["aggregate"]["mrr"]
        0.5
    """
    if level == "chunk":
        raise UserError("A run file names documents or pages, and no chunks. Choose another --level.")
    rankings = read_run(Path(run))
    result, _ = _evaluate(RunRanker(rankings, gold, index), gold, k_list, max_k, level)
    result["settings"]["run"] = rankings.name
    return result


def checked_depths(k_list: Sequence[int], max_k: int | None) -> tuple[list[int], int]:
    cutoffs = sorted(set(k_list))
    depth = max([DEFAULT_MAX_K, *cutoffs]) if max_k is None else max_k
    if not cutoffs or cutoffs[0] < 1 or not cutoffs[-1] <= depth <= MAX_DEPTH:
        raise UserError(f"Each of --k-list must be between 1 and --max-k, which is at most {MAX_DEPTH:,}.")
    return cutoffs, depth


def _evaluate(
    ranker: Ranker, gold: Gold, k_list: Sequence[int], max_k: int | None, level: Level | None
) -> tuple[dict[str, Any], list[Scored]]:
    """The result, and the first scored query of each wording."""
    if level not in (None, *get_args(Level)):
        raise UserError(f"There is no level {level!r}. Choose from {', '.join(get_args(Level))}.")
    k_list, depth = checked_depths(k_list, max_k)
    k, resolver, clusters = k_list[-1], ranker.resolver, gold.clusters()
    answered = [(q, resolver.relevant(q, gold, level)) for q in gold.queries if not gold.has_no_answer(q)]
    _require_some_gold(answered, resolver)
    graded = any(grade > 1 for _, relevant in answered for grade in relevant.values())
    scorer = Scorer(ranker, k_list, depth, level, graded)
    scored = [scorer.score(query, relevant) for query, relevant in answered if relevant]
    unjudged = [query.id for query, relevant in answered if not relevant]
    firsts: dict[str, Scored] = {}
    rows = [_row(row, firsts.setdefault(row.query.wording, row), k) for row in scored]
    distinct = list(firsts.values())

    def summary(group: list[Scored]) -> tuple[dict[str, float], dict[str, list[float]]]:
        return summarise([row.values for row in group], [clusters[row.query.id] for row in group])

    def by(labels: list[str | None]) -> dict[str, Any]:
        return summarise_groups(
            [row.values for row in scored], [clusters[row.query.id] for row in scored], labels
        )

    aggregate, intervals = summary(scored)
    chance = {name: fmean(row.chance[name] for row in scored) for name in scored[0].chance}
    no_answer = [_unanswerable(ranker, query, k) for query in gold.queries if gold.has_no_answer(query)]
    levels = {row.level for row in scored}
    return {
        "format_version": FORMAT_VERSION,
        "kind": "retrieval_evaluation",
        "index": ranker.index.describe(),
        "settings": {
            "mode": ranker.mode,
            "level": levels.pop() if len(levels) == 1 else "page or document",
            "k_list": k_list,
            "max_k": depth,
            "split": gold.split,
            "queries_sha256": gold.sha256,
        },
        "counts": {
            "queries": len(gold.queries),
            "scored": len(scored),
            "unanswerable": len(no_answer),
            "unjudged": len(unjudged),
            "repeated": len(scored) - len(distinct),
        },
        "clusters": len({clusters[row.query.id] for row in scored}),
        "aggregate": aggregate,
        "chance": chance,
        "intervals": intervals,
        "aggregate_distinct": summary(distinct)[0] if len(distinct) < len(scored) else aggregate,
        "by_difficulty": by([row.query.difficulty for row in scored]),
        "by_segment": by([row.query.benchmark_segment for row in scored]),
        "per_query": rows,
        "failures": [_failure(row, k) for row in scored if not row.values[f"success@{k}"]],
        "unanswerable": no_answer,
        "gold": gold.records(),
        "warnings": [
            *_gold_warnings(gold, unjudged, rows, resolver),
            *listed(
                "Queries that are documents, which do not retrieve themselves",
                [r.query.id for r in scored if r.found_itself],
            ),
            *ranker.warnings,
            *_chance_warning(chance, k_list),
        ],
        "ragas": None,
    }, distinct


def _require_some_gold(answered: list[tuple[Query, dict[Target, int]]], resolver: Resolver) -> None:
    targets = [target for _, relevant in answered for target in relevant]
    if not targets:
        raise UserError(
            "No query has a relevant document. Give 'relevant_path_patterns', or --qrels with the same ids."
        )
    if not any(map(resolver.has, targets)):
        raise UserError(
            f"The index holds none of the gold documents, such as {targets[0]}. "
            "Check that these queries belong to this corpus."
        )


def _about(query: Query) -> dict[str, Any]:
    return {"id": query.id, "query": query.query, "difficulty": query.difficulty}


def _places(targets: Iterable[Target]) -> list[dict[str, Any]]:
    return [{"path": target.path, "page": target.page} for target in targets]


def _row(row: Scored, first: Scored, k: int) -> dict[str, Any]:
    return {
        **_about(row.query),
        "segment": row.query.benchmark_segment,
        "repeat_of": None if first is row else first.query.id,
        "first_relevant_rank": row.first_relevant_rank,
        **row.values,
        "missing_terms": row.missing_terms,
        "retrieved": _places(row.ranking[:k]),
    }


def _failure(row: Scored, k: int) -> dict[str, Any]:
    return {
        **_about(row.query),
        "first_relevant_rank": row.first_relevant_rank,
        "expected": _places(row.expected),
        "retrieved": _places(row.ranking[:k]),
    }


def _unanswerable(ranker: Ranker, query: Query, k: int) -> dict[str, Any]:
    pages = first_of_each(ranker.rank(query), lambda hit: hit.at("page"))
    return {**_about(query), "retrieved": _places(islice(pages, k))}


def _gold_warnings(
    gold: Gold, unjudged: list[str], rows: list[dict[str, Any]], resolver: Resolver
) -> list[str]:
    unasked = set(() if gold.split else gold.qrels or ()) - {query.id for query in gold.queries}
    return [
        *listed("Queries without gold, which are not scored", unjudged),
        *listed(
            "Queries that repeat an earlier one, which are scored again",
            [r["id"] for r in rows if r["repeat_of"]],
        ),
        *listed("Gold that is not in the index, which counts as missed", sorted(map(str, resolver.absent))),
        *listed("Queries that only the qrels have, which are not scored", sorted(unasked)),
    ]


def _chance_warning(chance: dict[str, float], k_list: Sequence[int]) -> list[str]:
    high = [
        f"success@{k} = {chance[f'success@{k}']:.2f}"
        for k in k_list
        if chance[f"success@{k}"] >= _HIGH_CHANCE
    ]
    advice = "Such a score says little: use a smaller k, more documents, or gold that names pages."
    return [f"A random ranking reaches {' and '.join(high)} by chance. {advice}"] if high else []
