"""The words that a manuscript has for what results know by an id, and for numbers within a sentence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

STRATEGIES = {
    "linear_retry": "retry",
    "iterative_repair": "iterative repair",
    "ogsr": "OGSR",
    "guided": "guided refinement",
}
SEARCHES = {
    "hybrid": "hybrid search",
    "dense": "dense search",
    "bm25": "BM25 search",
    "run": "an outside retriever",
}
_MEASURES = {
    "mrr": "MRR",
    "ndcg": "nDCG",
    "ndcg_binary": "Binary nDCG",
    "ogas_ndcg": "OGAS's nDCG",
    "grounded": "All terms found",
    "groundedness": "Share of terms found",
}
_TASK = re.compile(r"([a-z]+(?:-[a-z]+)?-[\d-]+)_([a-z]+)-(.+)")


@dataclass(frozen=True)
class PaperTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_widths: Sequence[float] = (0.21,)
    """Of the first columns, as shares of the line. The others hold numbers, and share the rest."""


def measure_name(key: str) -> str:
    """
    >>> measure_name("ndcg@10")
    'nDCG@10'
    """
    name, at, k = key.partition("@")
    return _MEASURES.get(name, label_name(name)) + at + k


def label_name(label: str) -> str:
    return capitalised(label.replace("_", " "))


def task_name(task_id: str) -> str:
    """
    >>> task_name("sus-16-047_sim-T5Wg_highHT")
    'SUS-16-047, T5Wg highHT'
    """
    parts = _TASK.fullmatch(task_id)
    if not parts:
        return task_id
    return f"{parts[1].upper()}, {parts[3].replace('_', ' ')}" + f" ({parts[2]})" * (parts[2] != "sim")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(number: float, noun: str, plural: str = "") -> str:
    return f"{number:,g} {noun if number == 1 else plural or noun + 's'}"


def between(low: float, high: float, form: str = ".2f") -> str:
    return f"95% interval {low:{form}} to {high:{form}}".replace("-", "−")


def place_name(found: dict[str, Any]) -> str:
    return f"{found['path']}, p. {found['page']}" if found["page"] else str(found["path"])
