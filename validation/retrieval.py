"""Measure the search on testbeam's questions and tasks, and on Cranfield, beside plain baselines.

    python validation/retrieval.py --searches SEARCHES --papers PAPERS --cranfield CRANFIELD --rag-db DIR

The indexes stay in DIR, so a second run embeds nothing. Exits with 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path

from testbeam.cli.output import print_table
from testbeam.codegen.suites import ALL_SUITES
from testbeam.metrics.intervals import bootstrap_mean
from testbeam.retrieval import GOLD_SET, SEARCHES_GOLD_SET, build_index, evaluate, open_index, read_gold

BASELINE_CHUNKS = {"chunker": "fixed", "chunk_size": 1000, "chunk_overlap": 200}
MODES = ("hybrid", "dense", "bm25")


def indexed(source, rag_db, chunking=None):
    build_index(source, rag_db, chunking=chunking)
    return open_index(rag_db)


def show(results, measures):
    def cell(result, name):
        low, high = result["intervals"][name]
        return f"{result['aggregate'][name]:.3f} ({low:.3f} to {high:.3f})"

    rows = [[label, *(cell(result, name) for name in measures)] for label, result in results.items()]
    print_table(["search", *measures], rows)


def searches(folder, rag_db):
    index = indexed(folder, rag_db / "searches")
    reached = []
    for what, path, target in (
        ("questions", SEARCHES_GOLD_SET, 0.85),
        ("coding tasks", ALL_SUITES["papers"], 0.9),
    ):
        results = {mode: evaluate(index, read_gold(path), mode=mode) for mode in MODES}
        hybrid = results["hybrid"]
        print(f"\nThe {hybrid['counts']['scored']} {what} on 17 searches, by page")
        show(results, ["success@5", "success@10", "ndcg@10", "mrr"])
        segments = ", ".join(f"{name} {row['success@5']:.3f}" for name, row in hybrid["by_segment"].items())
        print(f"success@5, hybrid: {segments}; by chance {hybrid['chance']['success@5']:.3f}")
        reached.append(hybrid["aggregate"]["success@5"] >= target)
    return all(reached)


def papers(folder, rag_db):
    ours = indexed(folder, rag_db / "papers")
    baseline = indexed(folder, rag_db / "papers-fixed", BASELINE_CHUNKS)
    for split in ("tune", "report"):
        gold = read_gold(GOLD_SET, split=split)
        results = {mode: evaluate(ours, gold, mode=mode) for mode in MODES}
        results["baseline"] = evaluate(baseline, gold, mode="dense")
        print(f"\nThe {split} half, by page; the baseline is MiniLM alone on windows of 1,000 characters")
        show(results, ["success@5", "success@10", "ndcg@10", "mrr"])
        for name in ("hybrid", "baseline"):
            levels = results[name]["by_difficulty"].items()
            print(f"success@5, {name}:", ", ".join(f"{key} {row['success@5']:.3f}" for key, row in levels))
        pairs = zip(results["hybrid"]["per_query"], results["baseline"]["per_query"], strict=True)
        gain = bootstrap_mean([new["success@5"] - old["success@5"] for new, old in pairs])
        print(f"paired gain in success@5: {gain.value:.3f} ({gain.low:.3f} to {gain.high:.3f})")
    return results["hybrid"]["aggregate"]["success@5"] >= 0.90


def cranfield(folder, rag_db):
    index = indexed(folder / "corpus.jsonl", rag_db / "cranfield")
    gold = read_gold(folder / "queries.jsonl", folder / "qrels.tsv")
    results = {mode: evaluate(index, gold, mode=mode) for mode in MODES}
    print("\nCranfield; ndcg_binary takes every gain above 0 as 1")
    show(results, ["ndcg_binary@10", "ndcg@10", "recall@10", "mrr"])
    return results["hybrid"]["aggregate"]["ndcg_binary@10"] >= 0.42


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--searches", type=Path, help="a folder with the PDFs of the 17 searches")
    parser.add_argument("--papers", type=Path, help="a folder with the gold set's six PDFs")
    parser.add_argument("--cranfield", type=Path, help="a folder with corpus.jsonl, queries.jsonl, qrels.tsv")
    parser.add_argument("--rag-db", type=Path, required=True)
    options = parser.parse_args()
    checks = [(searches, options.searches), (papers, options.papers), (cranfield, options.cranfield)]
    reached = [check(folder, options.rag_db) for check, folder in checks if folder]
    if not reached:
        parser.error("give --searches, --papers or --cranfield")
    sys.exit(not all(reached))
