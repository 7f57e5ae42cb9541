"""What a random ranking scores on average: the level that a measure must beat to mean anything."""

from collections.abc import Sequence

import numpy as np


def chance_level(
    grades: Sequence[int], absent: Sequence[int], size: int, k_list: Sequence[int], depth: int
) -> dict[str, float]:
    """The expectations of one query's measures.

    Args:
        grades: Those of the relevant items that can be retrieved.
        absent: Those of the relevant items that the index lacks.
        size: How many items there are to rank.
        k_list: The cut-offs.
        depth: How far the ranking goes.

    Examples:
        >>> chance_level([1], [], 10, [5], 100)["success@5"]
        0.5
    """
    size = max(size, len(grades), 1)
    ranks = np.arange(1, min(depth, size) + 1)
    # The chance that nothing relevant stands at or above each rank.
    missed = np.cumprod(np.maximum(size - len(grades) - ranks + 1, 0) / (size - ranks + 1))
    best = np.sort([*grades, *absent])[::-1]
    values = {}
    for k in k_list:
        shown = min(k, len(ranks))
        values[f"recall@{k}"] = shown / size * len(grades) / len(best)
        values[f"success@{k}"] = 1 - missed[shown - 1]
        reach = _gain(np.ones(shown)) / size
        values[f"ndcg@{k}"] = reach * sum(grades) / _gain(best[:k])
        values[f"ndcg_binary@{k}"] = reach * len(grades) / _gain(np.ones(len(best[:k])))
    values["mrr"] = (-np.diff(missed, prepend=1) / ranks).sum()
    return {name: round(float(value), 12) for name, value in values.items()}


def _gain(grades: np.ndarray) -> float:
    return float((grades / np.log2(np.arange(len(grades)) + 2)).sum())
