"""A retrieval evaluation that OGAS stored, as one of ours.

OGAS ranks chunks. Its recall is our success. Its nDCG takes the relevant chunks that it retrieved for all
that there are, so it keeps a name of its own.
"""

from typing import Any

from pydantic import BaseModel, Field

from testbeam.retrieval.corpus import text_hash
from testbeam.retrieval.evaluation import FORMAT_VERSION
from testbeam.retrieval.gold import Gold, Query
from testbeam.retrieval.measures import summarise, summarise_groups


class _Row(Query):
    has_gold: bool = True
    recall: dict[int, float | None] = Field(default_factory=dict)
    ndcg: dict[int, float | None] = Field(default_factory=dict)
    mrr: float | None = None
    lexical_grounded_topk: dict[int, bool | None] = Field(default_factory=dict)
    path_hit_rank: int | None = None
    top_metadata_preview: list[str] = Field(default_factory=list)

    @property
    def values(self) -> dict[str, float]:
        by_k: dict[str, Any] = {
            "success": self.recall,
            "ogas_ndcg": self.ndcg,
            "grounded": self.lexical_grounded_topk,
        }
        found = {f"{name}@{k}": value for name, own in by_k.items() for k, value in own.items()}
        return {
            name: float(value) for name, value in (found | {"mrr": self.mrr}).items() if value is not None
        }

    @property
    def record(self) -> dict[str, Any]:
        # A preview is a file's name, and then its absolute path.
        names = [preview.partition(" /")[0] for preview in self.top_metadata_preview]
        return {
            **self.model_dump(include={"id", "query", "difficulty"}),
            "segment": self.benchmark_segment,
            "first_relevant_rank": self.path_hit_rank,
            **self.values,
            "expected": [{"path": name, "page": None} for name in self.relevant_path_patterns],
            "retrieved": [{"path": name, "page": None} for name in names],
        }


class _Stored(BaseModel):
    embedding_model: str
    rag_chunk_count: int | None = None
    k_values: list[int] = Field(min_length=1)
    per_query: list[_Row]


def is_ogas_evaluation(stored: Any) -> bool:
    return isinstance(stored, dict) and "kind" not in stored and {"recall_mean", "per_query"} <= stored.keys()


def from_ogas(stored: Any) -> dict[str, Any]:
    """Means and intervals come from its queries' values. Raises ValueError if it scored none."""
    run = _Stored.model_validate(stored)
    gold = Gold(
        [Query.model_validate(row.model_dump(include=set(Query.model_fields))) for row in run.per_query]
    )
    no_answer = [row for row in run.per_query if gold.has_no_answer(row)]
    scored = [row for row in run.per_query if row.has_gold and not gold.has_no_answer(row)]
    if not scored:
        raise ValueError("it scored no query")
    cluster_of = gold.clusters()
    values, clusters = [row.values for row in scored], [cluster_of[row.id] for row in scored]
    aggregate, intervals = summarise(values, clusters)
    return {
        "format_version": FORMAT_VERSION,
        "kind": "retrieval_evaluation",
        "imported_from": "OGAS",
        "index": {
            "collection": None,
            "embedding_model": run.embedding_model,
            "documents": None,
            "chunks": run.rag_chunk_count,
        },
        "settings": {
            "mode": "dense",
            "level": "chunk",
            "k_list": sorted(run.k_values),
            "split": None,
            "queries_sha256": text_hash(gold.sha256),
        },
        "counts": {"queries": len(run.per_query), "scored": len(scored), "unanswerable": len(no_answer)},
        "clusters": len(set(clusters)),
        "aggregate": aggregate,
        "intervals": intervals,
        "by_difficulty": summarise_groups(values, clusters, [row.difficulty for row in scored]),
        "by_segment": summarise_groups(values, clusters, [row.benchmark_segment for row in scored]),
        "per_query": [row.record for row in scored],
        "failures": [row.record for row in scored if not row.values.get(f"success@{max(run.k_values)}")],
        "gold": gold.records(),
        "warnings": [],
        "ragas": None,
    }
