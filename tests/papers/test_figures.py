"""Whole figures and passages leave a paper, and a run knows when nothing did."""

import pikepdf
import pypdfium2
import pytest

from testbeam.catalogue.search import Redaction
from testbeam.errors import UserError
from testbeam.papers import paper_for
from testbeam.papers.redaction import redact
from testbeam.tasks import list_tasks

PAGE = b"""
q 1 0 0 1 100 600 cm /Kept Do Q BT /F 10 Tf 72 580 Td (Figure 1: The backgrounds.) Tj ET
q 1 0 0 1 100 400 cm /Answer Do Q BT /F 10 Tf 72 380 Td (Figure 2: The signal.) Tj
0 -40 Td (As Figure 2 shows, all is well.) Tj 0 -14 Td (The efficiency is 12.5% at first,) Tj
0 -14 Td (and 37.5% at the end.) Tj 0 -14 Td (Then come the limits.) Tj ET
"""


@pytest.fixture
def paper(tmp_path):
    pdf = pikepdf.new()
    page = pdf.add_blank_page()
    fonts = {"/F": {"/Type": pikepdf.Name.Font, "/Subtype": pikepdf.Name.Type1}}
    fonts["/F"]["/BaseFont"] = pikepdf.Name.Helvetica
    forms = {
        f"/{name}": pdf.make_stream(
            b"0 0 m 90 %d l S" % height, Subtype=pikepdf.Name.Form, BBox=[0, 0, 100, 100]
        )
        for name, height in (("Kept", 4321), ("Answer", 8765))
    }
    page.Resources = pikepdf.Dictionary({"/Font": fonts, "/XObject": forms})
    page.Contents = pdf.make_stream(PAGE)
    pdf.save(tmp_path / "paper.pdf")
    return tmp_path / "paper.pdf"


def test_a_figure_and_a_passage_go_and_their_neighbours_stay(paper, tmp_path):
    passage = Redaction(caption="all is well", lines=["The efficiency is", "at the end"])
    redact(paper, tmp_path / "copy.pdf", [Redaction(figures=[2]), passage])
    with pikepdf.open(tmp_path / "copy.pdf") as pdf:
        streams = b"".join(each.read_bytes() for each in pdf.objects if isinstance(each, pikepdf.Stream))
    assert [word in streams for word in (b"8765", b"12.5", b"37.5", b"4321")] == [False, False, False, True]
    text = pypdfium2.PdfDocument(tmp_path / "copy.pdf")[0].get_textpage().get_text_range()
    assert all(words in text for words in ("Figure 2: The signal.", "all is well", "Then come the limits."))


def test_a_figure_that_is_not_found_gives_no_copy(paper, tmp_path):
    with pytest.raises(UserError, match="0 captions of Figure 3"):
        redact(paper, tmp_path / "copy.pdf", [Redaction(figures=[3])])
    assert not (tmp_path / "copy.pdf").exists()


@pytest.mark.parametrize(
    ("search", "purpose"), dict.fromkeys((task.paper, task.quantity and "transfer") for task in list_tasks())
)
def test_every_tasks_paper_is_cleared_of_its_answers(search, purpose, shared_data):
    papers = shared_data / "arxiv"
    assert not paper_for(search, papers, purpose=purpose).is_whole
    assert paper_for(search, papers, full=True).is_whole
