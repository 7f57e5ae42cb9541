"""What a manuscript says of a retrieval evaluation: findings, limitations and tables."""

import re
from typing import Any

from testbeam.report.manuscript.wording import (
    SEARCHES,
    PaperTable,
    between,
    capitalised,
    counted,
    label_name,
    measure_name,
    place_name,
)
from testbeam.retrieval import GOLD_SET, SEARCHES_GOLD_SET, read_gold

Data = dict[str, Any]
_MOST_ROWS = 300
_LONGEST_QUERY = 200
_FEW_QUERIES = 50


def own_questions(data: Data) -> list[Data] | None:
    """testbeam's questions, if they are what was asked."""
    sets = [
        *(read_gold(GOLD_SET, split=split) for split in (None, "tune", "report")),
        read_gold(SEARCHES_GOLD_SET),
    ]
    return next((gold.records() for gold in sets if gold.sha256 == data["settings"]["queries_sha256"]), None)


def questions(data: Data) -> list[Data]:
    """The questions that were asked. Release 0.1 stored their text, but not their gold."""
    rows = [*data.get("per_query", ()), *data.get("unanswerable", ())]
    found = (
        data.get("gold")
        or own_questions(data)
        or [{key: row[key] for key in ("id", "query")} for row in rows]
    )
    return list({row["id"]: row for row in found}.values())


def findings(data: Data) -> list[str]:
    k, level = data["settings"]["k_list"][0], data["settings"].get("level", "result")
    success, chance = f"success@{k}", data.get("chance", {}).get(f"success@{k}")
    against = "" if chance is None else f"; {chance:.2f} by chance"
    search = "OGAS's dense search" if data.get("imported_from") else SEARCHES[data["settings"]["mode"]]
    means, spans = data["aggregate"], data["intervals"]
    found = [
        f"On {counted(data['counts']['scored'], 'query', 'queries')}, {search} puts a relevant {level} in "
        f"its top {k} for a share of {means[success]:.2f} ({between(*spans[success])}{against}), "
        f"with a mean reciprocal rank of {means['mrr']:.3f} ({between(*spans['mrr'])})."
    ]
    if chance is not None and spans[success][0] <= chance:
        found[0] += " That is not shown to be better than a random ranking."
    if len(groups := data["by_difficulty"]) > 1:
        name = min(groups, key=lambda name: groups[name][success])
        own = groups[name]
        found.append(
            f"The share is lowest on the {name} queries, at {own[success]:.2f} "
            f"({between(*own['intervals'][success])})."
        )
    return found


def sweep_findings(data: Data) -> list[str]:
    success = f"success@{data['settings']['k_list'][0]}"
    values = [row["aggregate"][success] for row in data["rows"]]
    return [
        f"Over {counted(len(values), 'set-up')} of retrieval, {success} ranges from {min(values):.2f} to "
        f"{max(values):.2f}."
    ]


def limitations(data: Data) -> list[str]:
    found = []
    if own_questions(data):
        found.append(
            "The retrieval questions are model-labelled: a language model wrote them and chose their pages."
        )
    if (clusters := data.get("clusters", data["counts"]["scored"])) < _FEW_QUERIES:
        found.append(
            f"An evaluation of retrieval rests on "
            f"{counted(clusters, 'independent query', 'independent queries')}."
        )
    if "chance" not in data:
        found.append(
            "An evaluation of retrieval was stored without its chance level, which is high in a small corpus."
        )
    if "rows" in data:
        found.append("The set-ups were compared on the same queries, so the best one's score is optimistic.")
    # A warning's list of ids and its advice are for whoever ran the command.
    return found + [
        re.sub(r"(\(\d+\)): .*|: use a smaller k.*", r"\1.", warning) for warning in data["warnings"]
    ]


def tables(data: Data) -> dict[str, PaperTable]:
    chance = data.get("chance", {})
    overall = [
        [
            measure_name(key),
            f"{value:.3f}",
            _span(data["intervals"][key]),
            f"{chance[key]:.3f}" if key in chance else None,
        ]
        for key, value in data["aggregate"].items()
    ]
    found = {
        "overall": PaperTable(
            "Retrieval over all scored queries", ["Measure", "Mean", "95% interval", "Chance"], overall, [0.3]
        ),
        "difficulty": _groups(data, "difficulty"),
        "segment": _groups(data, "segment"),
        "errors": _errors(data),
        "queries": _queries(data),
    }
    return {name: table for name, table in found.items() if table.rows}


def _span(ends: list[float]) -> str:
    return f"[{ends[0]:.2f}, {ends[1]:.2f}]"


def _groups(data: Data, label: str) -> PaperTable:
    keys = [*(f"success@{k}" for k in sorted({data["settings"]["k_list"][at] for at in (0, -1)})), "mrr"]
    groups = data.get(f"by_{label}", {})
    rows = [
        [
            label_name(name),
            own["queries"],
            *(f"{own[key]:.2f} {_span(own['intervals'][key])}" for key in keys),
        ]
        for name, own in groups.items()
        if list(groups) != ["unlabelled"]
    ]
    header = [capitalised(label), "Queries", *map(measure_name, keys)]
    return PaperTable(f"Retrieval by {label}, with 95% intervals", header, rows)


def _errors(data: Data) -> PaperTable:
    rows = [
        [
            _short(row["query"]),
            *("; ".join(map(place_name, row[key][:n])) for key, n in (("expected", 2), ("retrieved", 1))),
            row["first_relevant_rank"],
        ]
        for row in data["failures"][:_MOST_ROWS]
    ]
    title = (
        f"Queries with nothing relevant in the top {data['settings']['k_list'][-1]}{_part(data['failures'])}"
    )
    return PaperTable(title, ["Query", "Wanted", "First result", "Rank"], rows, [0.38, 0.23, 0.23])


def _queries(data: Data) -> PaperTable:
    rows = [
        [_short(row["query"]), row["difficulty"], row["first_relevant_rank"], f"{row['mrr']:.2f}"]
        for row in data["per_query"][:_MOST_ROWS]
    ]
    title = f"Each scored query, with the rank of its first relevant result{_part(data['per_query'])}"
    return PaperTable(title, ["Query", "Difficulty", "Rank", "1/rank"], rows, [0.62, 0.12])


def _part(rows: list[Data]) -> str:
    return f": the first {_MOST_ROWS} of {len(rows):,}" if len(rows) > _MOST_ROWS else ""


def _short(query: str) -> str:
    return query if len(query) <= _LONGEST_QUERY else f"{query[:_LONGEST_QUERY]}…"
