import pytest

from testbeam.recast import recast_file

PTMISS_ANALYSIS = """
from testbeam.selection import Analysis, Cutflow, Region

def select(events):
    return {"SR": Cutflow(events).cut("pTmiss > 200 GeV", events.ptmiss.pt > 200).fill(events.ptmiss.pt)}

region = Region("SR", "pTmiss", [200], observed=[10], background=[10], background_error=[2])
ANALYSIS = Analysis(id="mine", luminosity_fb=1, regions=[region], select=select)
"""


@pytest.fixture
def analysis(tmp_path, monkeypatch):
    """It counts events with pTmiss above 200 GeV in 1/fb, so 1 pb at full efficiency is 1,000 events."""
    monkeypatch.setenv("TESTBEAM_CACHE", str(tmp_path / "cache"))
    (path := tmp_path / "mine.py").write_text(PTMISS_ANALYSIS)
    return path


@pytest.fixture
def run(analysis, tmp_path):
    """Recast files with these contents, given as slha=, lhe=, hepmc= or pythia=."""

    def recast_texts(**options):
        for kind in options.keys() & {"slha", "lhe", "hepmc", "pythia"}:
            texts = options[kind] if isinstance(options[kind], list) else [options[kind]]
            paths = [tmp_path / f"file_{index}.{kind}" for index in range(len(texts))]
            for path, text in zip(paths, texts, strict=True):
                path.write_text(text)
            options[kind] = paths[0] if kind in ("slha", "pythia") else paths
        return recast_file(analysis, **{"jobs": 1} | options)

    return recast_texts
