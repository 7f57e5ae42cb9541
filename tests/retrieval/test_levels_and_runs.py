"""What is ranked, what chance would score, and other retrievers' runs."""

from itertools import permutations
from statistics import fmean

import pytest

from testbeam.errors import UserError
from testbeam.retrieval import evaluate, evaluate_run, index_files, index_texts, read_gold
from testbeam.retrieval.chance import chance_level
from testbeam.retrieval.gold import gold_of_qrels
from testbeam.retrieval.measures import measure

RUN = "1 Q0 b 1 2.5 mine\n1 Q0 a 2 1.5 mine\n2 Q0 c 1 9 mine\n"
QRELS = "1 0 a 1\n2 0 c 1\n2 0 d 1\n"


def ask(id_, query, pattern, **more):
    return {"id": id_, "query": query, "relevant_path_patterns": [pattern], **more}


@pytest.mark.parametrize(("grades", "absent"), [([1], []), ([3, 1], [2]), ([1] * 5, []), ([], [1])])
def test_the_chance_level_is_the_mean_over_every_ranking(grades, absent):
    relevant = dict(enumerate(grades)) | dict(enumerate(absent, 100))
    scores = [measure(order[:4], relevant, [2, 4], graded=True) for order in permutations(range(5), 4)]
    means = {name: fmean(score[name] for score in scores) for name in scores[0]}
    assert chance_level(grades, absent, 5, [2, 4], 4) == pytest.approx(means)


def test_nonsense_on_a_small_corpus_is_shown_to_be_chance(jsonl):
    index = index_texts({f"note{n}.md": f"Muon chambers of sector {n}." for n in range(7)})
    gold = read_gold(jsonl("q.jsonl", [ask(n, f"lemon cake {20 + n}", f"note{n}") for n in range(3)]))
    result = evaluate(index, gold)
    assert (result["aggregate"]["success@10"], result["chance"]["success@10"]) == (1, 1)
    assert "success@5 = 0.71 and success@10 = 1.00 by chance" in result["warnings"][0]
    assert evaluate(index, gold, k_list=[1])["warnings"] == []


def test_queries_that_share_a_seed_are_one_cluster(jsonl):
    index = index_texts({"a.md": "muon", "b.md": "jet"})

    def lowest(**seed):
        rows = [ask("first", "muon", "a.md"), *(ask(n, f"muon {n}", "a.md", **seed) for n in range(19))]
        result = evaluate(index, read_gold(jsonl("q.jsonl", rows)), [1], "bm25")
        return result["clusters"], round(result["intervals"]["success@1"][0], 2)

    assert (lowest(), lowest(seed_id="first")) == ((20, 0.84), (1, 0.21))


@pytest.mark.parametrize(
    ("text", "ndcg"), [("Gluinos need missing momentum.", 1), ("gluino momentum need", 0.631)]
)
def test_a_query_that_is_a_document_does_not_find_itself_but_a_shared_id_is_not_enough(
    jsonl, tmp_path, text, ndcg
):
    index = index_texts(
        {"1": "Gluinos need missing momentum.", "2": "Gluinos may decay to jets.", "3": "Taus."}
    )
    (tmp_path / "qrels").write_text("1 0 2 1")
    gold = read_gold(jsonl("q.jsonl", [{"_id": 1, "text": text}]), tmp_path / "qrels")
    assert round(evaluate(index, gold, mode="bm25")["aggregate"]["ndcg@10"], 3) == ndcg


def test_documents_pages_and_chunks_are_ranked_as_asked(tmp_path, write_files, pdf_bytes, jsonl):
    loud = [(740, 12, "1 First"), (710, 10, "muon muon muon"), (600, 12, "2 Second"), (570, 10, "muon muon")]
    quiet = [[(700, 10, text)] for text in ("nothing of interest here", "one muon among many other things")]
    index = index_files(
        write_files(
            tmp_path, {"a.pdf": pdf_bytes(loud, [(700, 10, "muon muon again")]), "b.pdf": pdf_bytes(*quiet)}
        ).glob("*.pdf")
    )
    gold = read_gold(
        jsonl("q.jsonl", [ask(1, "muon", "b.pdf", relevant_pages=[2], required_terms=["among"])])
    )
    results = [evaluate(index, gold, [1, 5], "bm25", level=level) for level in ("document", "page", "chunk")]
    assert [result["per_query"][0]["first_relevant_rank"] for result in results] == [2, 3, 4]
    assert [result["chance"]["success@1"] for result in results] == [1 / 2, 1 / 4, 1 / 5]
    assert [results[2]["aggregate"][f"grounded@{k}"] for k in (1, 5)] == [0, 1]
    (tmp_path / "run").write_text("1 Q0 b.pdf#page=1 1 2 x\n1 Q0 b#page=2 2 1 x")
    by_level = [
        evaluate_run(tmp_path / "run", gold, index=index, level=level) for level in (None, "document")
    ]
    assert [result["aggregate"]["mrr"] for result in by_level] == [0.5, 1]
    (tmp_path / "run").write_text("1 Q0 b.pdf 1 2 x")
    with pytest.raises(UserError, match="names no pages"):
        evaluate_run(tmp_path / "run", gold, index=index)


@pytest.mark.parametrize(
    "run",
    [
        RUN,
        "\ufeff" + RUN.replace(" ", "\t").replace("\n", "\r\n\r\n"),
        "qid,Q0,docid,rank,score,tag\n" + RUN.replace(" ", ","),
        "2 Q0 c 0 9 mine\n1 Q0 a 0 1.5e0 mine\n1 Q0 b 0 2.5 mine\n1 Q0 a 0 0 mine",
    ],
)
def test_a_run_file_is_scored_without_an_index(cli, tmp_path, write_files, run):
    write_files(tmp_path, {"run": run, "qrels": QRELS})
    result = cli("retrieval", "eval", "--run", tmp_path / "run", "--qrels", tmp_path / "qrels", "--json").json
    assert [result["aggregate"][name] for name in ("mrr", "recall@5", "success@5")] == [0.75, 0.75, 1]
    assert (result["settings"]["run"], result["index"]["documents"]) == ("mine", 4)


def test_a_run_s_missing_queries_score_nothing_and_its_self_hits_are_dropped(tmp_path, write_files):
    write_files(tmp_path, {"run": "a Q0 a 1 2 x\na Q0 b 2 1 x", "qrels": "a 0 b 1\nc 0 b 1"})
    result = evaluate_run(tmp_path / "run", gold_of_qrels(tmp_path / "qrels"))
    assert [row["mrr"] for row in result["per_query"]] == [1, 0]
    assert "Queries that the run lacks, which score 0 (1): c" in result["warnings"]


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("1 a 1", "line 1: has 3 columns"),
        ("1 Q0 a 1 nan x", "not a number"),
        ("1 Q0 a 1 1 x\n1 Q0 a 1 1 y", "holds 2 runs"),
        ("q1 Q0 a 1 1 x", "none of the queries' ids"),
    ],
)
def test_a_run_that_would_give_a_wrong_number_is_refused(tmp_path, write_files, run, message):
    write_files(tmp_path, {"run": run, "qrels": QRELS})
    with pytest.raises(UserError, match=message):
        evaluate_run(tmp_path / "run", gold_of_qrels(tmp_path / "qrels"))
