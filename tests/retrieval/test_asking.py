"""Questions that name a paper, and answers whose citations are checked."""

import pytest

from testbeam.errors import UserError
from testbeam.retrieval import Hit, answer, index_files

PASSAGES = [
    Hit("a.pdf", 3, "Jets", "Jets need p_T > 250 GeV.", 2.0),
    Hit("b.pdf", 7, "", "Muons: |η| < 2.4.", 1.0),
]


@pytest.fixture(scope="module")
def papers(tmp_path_factory, write_files, pdf_bytes):
    texts = {
        "CMS-SUS-16-046.pdf": "The jet threshold, the jet threshold and the jet radius are given.",
        "CMS-SUS-16-047.pdf": "Among many other things there is one jet in this long line of text.",
        "squarks.pdf": "The ATLAS Collaboration arXiv:1712.02332v2 gives a jet threshold too.",
    }
    files = {name: pdf_bytes([(700, 10, text)]) for name, text in texts.items()}
    return index_files(write_files(tmp_path_factory.mktemp("papers"), files).iterdir())


@pytest.mark.parametrize("mode", ["hybrid", "dense", "bm25"])
@pytest.mark.parametrize(
    ("naming", "first"),
    [
        ("", "CMS-SUS-16-046"),
        ("in sus 16-047", "CMS-SUS-16-047"),
        ("of 1712.02332", "squarks"),
        ("at Atlas", "squarks"),
    ],
)
def test_a_question_prefers_the_paper_or_experiment_that_it_names(papers, mode, naming, first):
    hits = papers.search(f"jet threshold {naming}", mode=mode)
    assert (hits[0].path, len(hits)) == (f"{first}.pdf", 3)


def test_a_search_can_be_held_to_one_paper(papers):
    for paper, found in {"16-047": 1, "cms": 2, "arXiv:1712.02332": 1}.items():
        assert len(papers.search("jet", mode="bm25", paper=paper)) == found
    with pytest.raises(UserError, match="It holds: CMS-SUS-16-046"):
        papers.search("jet", paper="16-048")


def test_a_right_citation_becomes_its_page():
    result = answer("Jet cut?", PASSAGES, lambda *_: "Above 250 GeV [1: “p_T>250  gev”].")
    assert (result.answer, result.holds, result.citations[0].page) == ("Above 250 GeV [a.pdf p. 3].", True, 3)


@pytest.mark.parametrize(
    ("reply", "problem", "numbers"),
    [
        ('Yes [3: "Jets"].', "no such passage", []),
        ("Above 250 GeV [1].", "quotes nothing", ["250"]),
        ('Yes [2: "Jets need"].', "does not have these words", []),
        ('Above 25 GeV [1: "p_T > 25"].', "does not have these words", ["25"]),
        ('Above 300 GeV [1: "Jets need"].', "", ["300"]),
    ],
)
def test_what_the_passages_do_not_bear_out_is_marked(reply, problem, numbers):
    result = answer("Jet cut?", PASSAGES, lambda *_: reply)
    assert (result.holds, result.unsupported_numbers) == (False, numbers)
    assert problem in (result.citations[0].problem or "")
    assert ("[not verified" in result.answer) == bool(problem)


def test_without_a_model_ask_prints_the_passages(cli, notes_db):
    command = ("retrieval", "ask", "What measures muons?", "--rag-db", notes_db, "-k", 1)
    result = cli(*command, "--json").json
    assert (result["answer"], [each["path"] for each in result["citations"]]) == (None, ["detector/muons.md"])
    assert "Drift tubes" in cli(*command).stdout
    assert "Lead tungstate" in cli(*command, "--paper", "ecal").stdout
