import pypdfium2
import pytest

from testbeam.agents.tools.inside.read_paper import page_text
from testbeam.retrieval.chunks import Chunking, cut
from testbeam.retrieval.readers import read_document

# Table 2 of arXiv:1712.02332v2, read off the printed page: each block's regions, then each row's cuts.
TABLE_2 = """
2j-1200 2j-1600 2j-2000 2j-2400 2j-2800 2j-3600 2j-2100 3j-1300
250 250 250 250 250 250 250 250
250 300 350 350 350 350 600 700
250 300 350 350 350 350 50 50
– – – – – – – 50
0.8 1.2 1.2 1.2 1.2 2.8 2.8 2.8
0.8 0.8 0.8 0.8 0.8 0.8 0.4 0.4
0.4 0.4 0.4 0.4 0.4 0.4 0.2 0.2
14 18 18 18 18 18 26 16
1200 1600 2000 2400 2800 3600 2100 1300
4j-1000 4j-1400 4j-1800 4j-2200 4j-2600 4j-3000 5j-1700
250 250 250 250 250 250 250
200 200 200 200 200 200 700
100 100 100 100 150 150 50
– – – – – – 50
1.2 2.0 2.0 2.0 2.0 2.0 2.8
0.4 0.4 0.4 0.4 0.4 0.4 0.4
0.4 0.4 0.4 0.4 0.4 0.4 0.2
0.3 0.25 0.25 0.25 0.2 0.2 0.3
0.04 0.04 0.04 0.04 0.04 0.04 –
1000 1400 1800 2200 2600 3000 1700
5j-1600 5j-2000 5j-2600 6j-1200 6j-1800 6j-2200 6j-2600
250 250 250 250 250 250 250
200 200 200 200 200 200 200
50 50 50 50 100 100 100
– – – 50 100 100 100
2.8 2.8 2.8 2.0 2.0 2.8 2.8
0.4 0.4 0.8 0.4 0.4 0.4 0.4
0.2 0.4 0.4 0.2 0.2 0.2 0.2
0.15 – – 0.25 0.2 0.2 0.15
– 15 18 – – – –
0.08 – – – 0.04 0.08 0.08
1600 2000 2600 1200 1800 2200 2600
2jB-1600 2jB-2400
250 250
200 200
200 200
[60,110] [60,110]
[60,110] [60,110]
0.6 0.6
0.4 0.4
20 20
1600 2400
"""


def page_of(shared_data, paper, page):
    with pypdfium2.PdfDocument(shared_data / "arxiv" / f"{paper}.pdf") as document:
        return page_text(document[page - 1])


def test_every_cut_of_a_table_with_merged_cells_stands_under_its_region(shared_data):
    lines = page_of(shared_data, "ATLAS-SUSY-2016-07", 16).split("\n")
    rows = [line.split(" | ") for line in lines if " | " in line and "ignal" not in line]
    assert [row[1:] for row in rows] == [line.split() for line in TABLE_2.strip().split("\n")]
    assert rows[8][0] == "E^miss_T/ √H_T [GeV^1/2] >"


@pytest.mark.parametrize(
    ("paper", "page", "row"),
    [
        ("CMS-SUS-16-035", 8, "1 | <120 | 200 − 300 | ≥5 | SR13 (++) / SR14 (−−) | SR19 | SR46 (++) / SR47"),
        ("CMS-SUS-16-041", 8, "≥2 | ≥3 | 60–600 | SR13 | SR13 | SR16 †"),
        ("ATLAS-SUSY-2016-24", 11, "∆R_(j j) | < 1.5 | < 1.5 |  | < 2.2"),
        ("ATLAS-SUSY-2017-01", 14, "m_CT [GeV] | > 160 | > 160 | > 160"),
        ("CMS-SUS-16-034", 10, "\n6 Standard model background predictions\n"),
    ],
    ids=["tall cells", "few rules", "empty cell", "no upright rules", "heading below"],
)
def test_other_styles_of_table(shared_data, paper, page, row):
    assert row in page_of(shared_data, paper, page)


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 800 0 cm"], ids=["upright", "landscape"])
def test_every_chunk_of_a_long_table_has_its_caption_and_header(tmp_path, pdf_bytes, turn):
    rows = [
        ["cut", "A", "B"],
        *([f"x{n}", f"{n}", f"{n + 1}"] if n % 2 else [f"x{n}", "both"] for n in range(20)),
    ]
    drawing = [
        turn,
        "BT /R 10 Tf 50 720 Td (Table 1: The cuts of both signal regions.) Tj ET",
        "50 700 300 0.4 re f",
    ]
    for at, row in enumerate(rows):
        y = 686 - 14 * at
        places, walls = (
            ((60, 190, 290), (50, 150, 250, 350)) if len(row) == 3 else ((60, 240), (50, 150, 350))
        )
        drawing += [f"BT /R 10 Tf {x} {y + 4} Td ({text}) Tj ET" for x, text in zip(places, row, strict=True)]
        drawing += [f"50 {y} 300 0.4 re f", *(f"{x} {y} 0.4 14 re f" for x in walls)]
    (tmp_path / "a.pdf").write_bytes(pdf_bytes("\n".join(drawing)))
    chunks = cut("a.pdf", read_document(tmp_path / "a.pdf"), Chunking(chunk_size=120, chunk_overlap=20))
    pieces = [chunk.text.split("\n") for chunk in chunks]
    assert len(pieces) > 2
    assert all(piece[:2] == ["Table 1: The cuts of both signal regions.", "cut | A | B"] for piece in pieces)
    assert [line for piece in pieces for line in piece[2:]] == [
        " | ".join([*row, "both"][:3]) for row in rows[1:]
    ]
