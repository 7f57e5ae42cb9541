"""What the `retrieval` commands print for a reader."""

from textwrap import indent
from typing import Any

from testbeam.cli.output import print_table


def print_passage(rank: int, passage: dict[str, Any], text: str, remark: str = "") -> None:
    heading = ", ".join(filter(None, [place(passage), passage["section"]]))
    print(printable(f"{rank}. {heading}{remark}\n{indent(text, '   ')}\n"))


def print_evaluation(result: dict[str, Any]) -> None:
    levels = result["by_difficulty"] if len(result["by_difficulty"]) > 1 else {}
    print_table(
        ["measure", f"all ({result['counts']['scored']})", "95% interval", "chance"]
        + [printable(f"{name} ({level['queries']})") for name, level in levels.items()],
        [
            [name, _number(value), _span(result["intervals"][name]), _number(result["chance"].get(name))]
            + [_number(level.get(name)) for level in levels.values()]
            for name, value in result["aggregate"].items()
        ],
    )
    print(f"\nRanked by {result['settings']['level']}. Independent queries: {result['clusters']}.")
    if judged := result["ragas"]:
        print(f"\nJudged by {judged['model']}:")
        for name, count in judged["judged"].items():
            print(f"  {name} {_number(judged[name])} on {count} of {judged['queries']} queries")
    if count := result["counts"]["unanswerable"]:
        print(f"\nQueries with no answer in the corpus, which are not scored: {count}")
    print(f"\nQueries with no gold in the top {result['settings']['k_list'][-1]}: {len(result['failures'])}")
    for failure in result["failures"]:
        wanted, got = ("; ".join(map(place, failure[key][:3])) for key in ("expected", "retrieved"))
        print(printable(f"  {failure['id']}: {failure['query']}\n    wanted {wanted}\n    got    {got}"))


def print_sweep(rows: list[dict[str, Any]]) -> None:
    measures = list(rows[0]["aggregate"])
    success = next(name for name in measures if name.startswith("success"))
    print_table(
        ["model", "chunker", "size", "overlap", "mode", "chunks", *measures, f"{success}, 95% interval"],
        [
            [
                row["embedding_model"],
                row["chunking"]["chunker"],
                *(_chunk_setting(row["chunking"], name) for name in ("chunk_size", "chunk_overlap")),
                row["mode"],
                row["chunks"],
                *(_number(row["aggregate"][name]) for name in measures),
                _span(row["intervals"][success]),
            ]
            for row in rows
        ],
    )


def _chunk_setting(chunking: dict[str, Any], name: str) -> str:
    scientific = chunking[f"scientific_{name}"]
    return str(chunking[name]) + ("" if scientific is None else f" (papers {scientific})")


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _span(interval: list[float]) -> str:
    return " to ".join(map(_number, interval))


def place(found: dict[str, Any]) -> str:
    return f"{found['path']} p. {found['page']}" if found["page"] else str(found["path"])


def printable(text: str) -> str:
    """A document's control characters must not drive the terminal."""
    return "".join(letter if letter.isprintable() or letter in "\n\t" else " " for letter in text)
