"""Ranking measures as trec_eval defines them, and their means with intervals."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from testbeam.errors import require_extra
from testbeam.metrics.intervals import cluster_bootstrap_mean, clustered_share


def measure(
    ranking: Sequence[Hashable], relevant: Mapping[Any, int], k_list: Sequence[int], *, graded: bool = False
) -> dict[str, float]:
    """One query's measures, for a ranking without repeats. `graded` adds nDCG with every gain set to 1."""
    require_extra("retrieval", "ir_measures")
    from ir_measures import RR, R, Success, nDCG

    names = {item: str(number) for number, item in enumerate(dict.fromkeys([*ranking, *relevant]))}
    # Scores are ranks, because trec_eval would break a tie by the documents' names.
    run = {names[item]: float(-rank) for rank, item in enumerate(ranking)}
    grades = {names[item]: grade for item, grade in relevant.items()}
    kinds = {"recall": R, "success": Success, "ndcg": nDCG}
    wanted = {f"{name}@{k}": kind @ k for k in k_list for name, kind in kinds.items()} | {"mrr": RR}
    values = _trec_eval(wanted, grades, run)
    if graded:
        values |= _trec_eval({f"ndcg_binary@{k}": nDCG @ k for k in k_list}, dict.fromkeys(grades, 1), run)
    return values


def summarise(rows: Sequence[Mapping[str, float]], clusters: Sequence[str]) -> tuple[dict[str, float], Any]:
    """Each measure's mean over the rows that have it, and its 95% interval. A cluster counts as one draw."""
    means, intervals = {}, {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row[name] for row in rows if name in row]
        draws = [cluster for row, cluster in zip(rows, clusters, strict=True) if name in row]
        # A bootstrap of equal values has no width. Wilson's interval bounds any mean of values in [0, 1].
        if name.startswith(("success", "grounded@")) or len(set(values)) == 1 or len(set(draws)) == 1:
            interval = clustered_share(values, draws)  # type: ignore[arg-type]
        else:
            interval = cluster_bootstrap_mean(values, draws, resamples=4000)
        means[name], intervals[name] = interval.value, [interval.low, interval.high]
    return means, intervals


def summarise_groups(
    rows: Sequence[Mapping[str, float]], clusters: Sequence[str], labels: Sequence[str | None]
) -> dict[str, Any]:
    """The same for each label's rows. Difficulties come in their order."""
    groups: dict[str, list[int]] = {"easy": [], "medium": [], "hard": []}
    for at, label in enumerate(labels):
        groups.setdefault(label or "unlabelled", []).append(at)
    summaries = {}
    for name, members in groups.items():
        if members:
            means, intervals = summarise([rows[at] for at in members], [clusters[at] for at in members])
            summaries[name] = {"queries": len(members), **means, "intervals": intervals}
    return summaries


def _trec_eval(wanted: dict[str, Any], grades: dict[str, int], run: dict[str, float]) -> dict[str, float]:
    from ir_measures import pytrec_eval

    if not run:
        return dict.fromkeys(wanted, 0.0)
    values = pytrec_eval.calc_aggregate(list(wanted.values()), {"query": grades}, {"query": run})
    return {name: float(values[kind]) for name, kind in wanted.items()}
