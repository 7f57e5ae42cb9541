import os
import runpy
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
TUTORIALS = sorted((ROOT / "docs" / "tutorials").glob("*.md"))


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorials_notebook_is_current_and_runs(page, tmp_path, monkeypatch, request):
    notebook = nbformat.read(page.with_suffix(".ipynb"), 4)
    current = runpy.run_path(str(ROOT / "scripts/manual/notebooks.py"))["notebook_of"](page)
    assert notebook.cells == current.cells, "Run scripts/manual/notebooks.py"
    # The published files that a user's first run would download.
    if "TESTBEAM_RESOURCES" in page.read_text():
        folders = [
            request.getfixturevalue("shared_data") / "searches" / name for name in ("bdt", "likelihoods")
        ]
        monkeypatch.setenv("TESTBEAM_RESOURCES", ":".join(map(str, folders)))
    if "HIGGS_CSV" in page.read_text():
        monkeypatch.setenv(
            "HIGGS_CSV", str(next(request.getfixturevalue("shared_data").glob("higgsml/*.gz")))
        )
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / ".jupyter"))
    monkeypatch.chdir(tmp_path)
    NotebookClient(notebook, timeout=3600, startup_timeout=600).execute()
