import json
import math
from collections import Counter

import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbeam.agents.tools.inside.read_paper import page_text
from testbeam.errors import UserError
from testbeam.retrieval import GOLD_SET, SEARCHES_GOLD_SET, evaluate, index_files, index_texts, read_gold
from testbeam.retrieval.measures import measure
from testbeam.retrieval.qrels import read_qrels
from testbeam.retrieval.spelling import mentions

TEXTS = {
    "gold/a.txt": "muon chambers",
    "gold/b.txt": "beta",
    "gold/c.txt": "crystal",
    "gold/d.txt": "dipole",
    "long.md": "".join(f"# Part {n}\n\ntracker tracker {n}\n\n" for n in range(12)),
    "short.txt": "the tracker of the experiment lies inside the solenoid",
}


@pytest.fixture
def score(jsonl, tmp_path):
    def run(*queries, qrels=None, **options):
        rows = [{"id": f"q{number}", **query} for number, query in enumerate(queries)]
        (tmp_path / "qrels").write_text(qrels or "")
        gold = read_gold(jsonl("q.jsonl", rows), tmp_path / "qrels" if qrels else None)
        return evaluate(index_texts(TEXTS), gold, mode="bm25", **options)

    return run


def ask(query, *patterns, **more):
    return {"query": query, "relevant_path_patterns": patterns, **more}


@pytest.mark.parametrize(
    "gold",
    [
        {"query": ask("muon", "GOLD/")},
        {"query": ask("muon", "a.txt", "b.txt", "c.txt", "d.txt", "gold/a")},
        {"query": ask("muon", "a.txt", "gone-1", "gone-2", "gone-3")},
        {"query": ask("muon"), "qrels": "q0 0 gold/a.txt 1\nq0 0 b.txt 1\nq0 0 c 1\nq0 0 gone 1\nq0 0 d 0"},
    ],
)
def test_one_of_four_relevant_documents_at_rank_one(score, gold):
    found = score(gold["query"], qrels=gold.get("qrels"))["aggregate"]
    assert (found["recall@5"], round(found["ndcg@5"], 3), found["success@5"], found["mrr"]) == (
        0.25,
        0.390,
        1,
        1,
    )


def test_a_document_with_many_chunks_takes_one_rank(score):
    assert score(ask("tracker", "short"))["aggregate"]["mrr"] == 0.5
    assert score(ask("tracker", "long"))["aggregate"]["ndcg@10"] == 1


def test_queries_with_no_answer_are_reported_apart(score):
    result = score(
        ask("muon", "a.txt"), ask("crystal ball", "c.txt", benchmark_segment="negative_absent"), ask("beta")
    )
    assert result["counts"] == {"queries": 3, "scored": 1, "unanswerable": 1, "unjudged": 1, "repeated": 0}
    assert result["aggregate"]["success@5"] == 1
    assert [(row["id"], row["retrieved"][0]["path"]) for row in result["unanswerable"]] == [
        ("q1", "gold/c.txt")
    ]
    assert result["warnings"][:-1] == ["Queries without gold, which are not scored (1): q2"]


def test_repeated_queries_are_counted_and_flagged_and_do_not_narrow_the_interval(score):
    hit, miss = ask("muon chambers", "a.txt"), ask("dipole", "b.txt")
    result = score(hit, miss, *[ask("Muon  chambers?", "a.txt")] * 8)
    assert result["counts"]["repeated"] == 8
    assert [row["repeat_of"] for row in result["per_query"][:3]] == [None, None, "q0"]
    assert (result["aggregate"]["success@5"], result["aggregate_distinct"]["success@5"]) == (0.9, 0.5)
    assert "repeat" in result["warnings"][0]
    assert result["intervals"]["success@5"][0] < 0.25


def test_failures_difficulties_and_groundedness(score):
    result = score(
        ask("muon", "a.txt", difficulty="Easy", required_terms=["Muon", "solenoid"]),
        ask("dipole", "b.txt", difficulty="hard"),
        ask("unheard", "/home/someone/gone.txt", difficulty="hard"),
    )
    assert {name: (row["queries"], row["mrr"]) for name, row in result["by_difficulty"].items()} == {
        "easy": (1, 1),
        "hard": (2, 0),
    }
    assert (result["aggregate"]["groundedness"], result["per_query"][0]["missing_terms"]) == (
        0.5,
        ["solenoid"],
    )
    first, second = result["failures"]
    assert (first["expected"][0]["path"], first["retrieved"][0]["path"]) == ("gold/b.txt", "gold/d.txt")
    assert (second["retrieved"], result["warnings"][0][-17:]) == ([], "(1): .../gone.txt")
    assert all(low < high for low, high in result["by_difficulty"]["easy"]["intervals"].values())


def test_pages_are_ranked_where_gold_names_them(tmp_path, write_files, pdf_bytes, jsonl):
    pages = [[(700, 10, text)] for text in ("muon muon muon", "one muon among many other things")]
    index = index_files([write_files(tmp_path, {"a.pdf": pdf_bytes(*pages)}) / "a.pdf"])
    queries = [ask("muon", "a.pdf", id=1, relevant_pages=[2]), ask("muons", "a.pdf", id=2)]
    result = evaluate(index, read_gold(jsonl("q.jsonl", queries)), mode="bm25")
    assert [row["mrr"] for row in result["per_query"]] == [0.5, 1]


def test_grades_are_gains_and_the_binary_ndcg_stands_beside_them(score):
    found = score(ask("muon"), qrels="q0 0 a 1\nq0 0 b 3")["aggregate"]
    assert found["ndcg@5"] == pytest.approx(1 / (3 + 1 / math.log2(3)))
    assert found["ndcg_binary@5"] == pytest.approx(1 / (1 + 1 / math.log2(3)))


@pytest.mark.parametrize(
    ("queries", "options", "message"),
    [
        ([ask("muon", "elsewhere")], {}, "none of the gold"),
        ([ask("muon")], {"qrels": "other 0 a 1"}, "No query has"),
        ([ask("muon", "")], {}, "line 1: 'relevant_path_patterns.0'"),
        ([ask("muon", "a.txt", relevant_pages=[1])], {}, "names pages"),
        ([ask("muon", "a.txt", id="x"), ask("beta", "b.txt", id="x")], {}, "line 2: another query"),
        ([ask("muon", "a.txt")], {"max_k": 3}, "--max-k"),
    ],
)
def test_gold_that_would_give_a_wrong_number_is_refused(score, queries, options, message):
    with pytest.raises(UserError, match=message):
        score(*queries, **options)


@given(st.permutations(range(15)), st.dictionaries(st.integers(0, 20), st.integers(1, 3), min_size=1))
def test_measures_equal_their_definitions(ranking, grades):
    def dcg(gains):
        return sum(gain / math.log2(rank + 2) for rank, gain in enumerate(gains[:5]))

    gains = [grades.get(item, 0) for item in ranking]
    assert measure(ranking, grades, [5]) == pytest.approx(
        {
            "recall@5": sum(map(bool, gains[:5])) / len(grades),
            "success@5": float(any(gains[:5])),
            "ndcg@5": dcg(gains) / dcg(sorted(grades.values(), reverse=True)),
            "mrr": next((1 / rank for rank, gain in enumerate(gains, 1) if gain), 0),
        }
    )


@pytest.mark.parametrize(
    "text",
    [
        "1 0 a 2\n1 0 b 0\n",
        "1\tQ0\ta\t2\r\n\r\n1\tQ0\tb\t0",
        "\ufeffquery-id\tcorpus-id\tscore\n1\ta\t2\n1\tb\t0\n",
        "query_id\tdoc_id\tcleverdon_code\tgain\n1\ta\t3\t2\n1\tb\t-1\t0\n",
        'Doc ID;QID;Relevance\n"a";1;2,0\n;;\nb;1;0\n',
        "1 0.5 a 2\n1 4 b 0",
        "My judgements\nqid,docid,rel\n1,a,2E+00\n1,b,0",
        "1,a,2\n1,b,0\n1,a,2\n",
    ],
)
def test_qrels_as_they_are_saved(tmp_path, text):
    (tmp_path / "qrels").write_bytes(text.encode())
    assert read_qrels(tmp_path / "qrels") == {"1": {"a": 2, "b": 0}}


@pytest.mark.parametrize(
    "text", ["1 0 a 1\n1 0 a 2", "1 a 1\n1 b 0.5", "1 a 1\n1 b", "1 a 1\nqid docid rel\n1 b 1"]
)
def test_ambiguous_qrels_are_refused_with_their_line(tmp_path, text):
    (tmp_path / "qrels").write_text(text)
    with pytest.raises(UserError, match="line 2"):
        read_qrels(tmp_path / "qrels")


def test_four_columns_that_are_not_trecs_need_a_header(tmp_path):
    (tmp_path / "qrels").write_text("1 184 2 3\n1 29 2 3")
    with pytest.raises(UserError, match="unlike TREC"):
        read_qrels(tmp_path / "qrels")


def test_eval_stores_what_it_prints_and_no_path_of_this_machine(notes_db, jsonl, tmp_path, cli):
    queries = jsonl("q.jsonl", [ask("What measures muons?", "notes/detector/muons", id=1)])
    command = ("retrieval", "eval", "--rag-db", notes_db, "--queries", queries, "--k-list", 1, 10)
    result = cli(*command, "--output", tmp_path / "out.json", "--json").json
    assert result == json.loads((tmp_path / "out.json").read_text())
    assert [result["aggregate"][name] for name in ("recall@1", "success@10", "ndcg@10", "mrr")] == [1] * 4
    assert result["index"]["embedding_model"] == "sentence-transformers/all-MiniLM-L6-v2"
    assert (result["index"]["chunking"]["chunk_size"], len(result["index"]["corpus_sha256"])) == (1000, 64)
    assert '"/' not in json.dumps(result)
    assert "success@1   1.000" in cli(*command).stdout
    assert cli(*command, "--output", queries).code == 2


def test_sweep_has_a_row_for_each_combination(notes, jsonl, tmp_path, cli):
    queries = jsonl("q.jsonl", [ask("Which material stops positrons?", "ecal", id=1)])
    command = ("retrieval", "sweep", notes, "--rag-db", tmp_path / "db", "--queries", queries)
    command += ("--chunk-size", 60, 500, "--mode", "dense", "bm25")
    rows = cli(*command, "--json").json["rows"]
    assert [(row["chunking"]["chunk_size"], row["mode"], row["aggregate"]["success@10"]) for row in rows] == [
        (60, "dense", 1), (60, "bm25", 0), (500, "dense", 1), (500, "bm25", 0),
    ]  # fmt: skip
    assert rows[0]["chunks"] > rows[2]["chunks"]
    again = cli(*command)
    assert (len(again.stdout.splitlines()), "embedded" in again.stderr) == (5, False)


def test_the_gold_set_is_distinct_and_evenly_split():
    queries = read_gold(GOLD_SET).queries
    assert len({query.wording for query in queries}) == len(queries) == 144
    counts = Counter((query.split, query.difficulty) for query in queries)
    for split in ("tune", "report"):
        assert [counts[split, level] for level in ("easy", "medium", "hard", None)] == [21, 27, 18, 6]


def test_a_third_of_the_questions_on_searches_are_on_tables_and_their_pages_hold_their_terms(shared_data):
    queries = read_gold(SEARCHES_GOLD_SET).queries
    assert Counter(query.benchmark_segment for query in queries) == {"table": 20, "text": 40}
    assert len({query.relevant_path_patterns[0] for query in queries}) == 17
    for query in queries:
        with pypdfium2.PdfDocument(shared_data / "arxiv" / f"{query.relevant_path_patterns[0]}.pdf") as paper:
            text = " ".join(page_text(paper[page - 1]) for page in query.relevant_pages)
        assert [term for term in query.required_terms if not mentions(text, term)] == [], query.id


def test_every_gold_page_holds_its_questions_terms(shared_data):
    pages = {}
    for chunk in index_files((shared_data / "papers").glob("*.pdf")).chunks:
        place = chunk.source_name, chunk.page
        pages[place] = f"{pages.get(place, '')} {chunk.text}"
    answerable = [query for query in read_gold(GOLD_SET).queries if query.difficulty]
    assert all(query.relevant_pages and query.required_terms for query in answerable)
    assert [
        (query.id, page, term)
        for query in answerable
        for page in query.relevant_pages
        for term in query.required_terms
        if not mentions(pages[query.relevant_path_patterns[0], page], term)
    ] == []
