"""Write each tutorial as a notebook. Its `python` and `bash` blocks become cells; `sh` blocks stay text.

python scripts/manual/notebooks.py
"""

import re
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

TUTORIALS = Path(__file__).resolve().parents[2] / "docs" / "tutorials"


def notebook_of(page):
    notice = f"<!-- Generated from {page.name} by scripts/manual/notebooks.py. Edit that page. -->\n"
    pieces = re.split(r"^```(python|bash)\n(.*?)^```\n", notice + page.read_text(), flags=re.DOTALL | re.M)
    cells = [new_markdown_cell(pieces[0].strip())]
    for language, code, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        cells.append(new_code_cell(("%%bash -e\n" if language == "bash" else "") + code.strip()))
        cells += [new_markdown_cell(text.strip())] if text.strip() else []
    for number, cell in enumerate(cells):
        cell.id = str(number)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernel})


if __name__ == "__main__":
    for page in TUTORIALS.glob("*.md"):
        nbformat.write(notebook_of(page), page.with_suffix(".ipynb"))
