import json

import pytest

from testbeam.retrieval import build_index

NOTES = {
    "detector/muons.md": "# Muon system\n\nDrift tubes and cathode strip chambers measure muons.",
    "detector/ecal.txt": "Lead tungstate crystals absorb electrons and measure their energy.",
    "analysis/limits.tex": r"\section{Limits} Upper limits follow the CLs criterion.",
    "analysis/cuts.py": "def select(events):\n    return events[events.n_jets >= 4]\n",
}


@pytest.fixture(scope="session")
def write_files():
    def write(folder, files):
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder

    return write


@pytest.fixture
def notes(tmp_path, write_files):
    return write_files(tmp_path / "notes", NOTES)


@pytest.fixture(scope="session")
def notes_db(tmp_path_factory, write_files):
    """An index of NOTES, which tests must not change."""
    folder = tmp_path_factory.mktemp("indexed")
    build_index(write_files(folder / "notes", NOTES), folder / "db")
    return folder / "db"


@pytest.fixture
def jsonl(tmp_path):
    def write(name, rows):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def pdf_bytes():
    """A PDF from pages of (y, size, text) lines, or of drawing operators. Text above 10 points is bold."""

    def build(*pages):
        fonts = "/R<</Subtype/Type1/BaseFont/Helvetica>>/B<</Subtype/Type1/BaseFont/Helvetica-Bold>>"
        kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
        objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
        for lines in pages:
            stream = (
                lines
                if isinstance(lines, str)
                else "".join(
                    f"BT /{'RB'[size > 10]} {size} Tf 50 {y} Td ({text}) Tj ET\n" for y, size, text in lines
                )
            )
            objects += [
                f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 800 800]/Resources<</Font<<{fonts}>>>>"
                f"/Contents {len(objects) + 2} 0 R>>",
                f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
            ]
        body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
        return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()

    return build
