"""A made-up search, whose maps follow from formulae, and scripts that solve or cheat its transfer tasks."""

import json
import math

import pytest

MASSES = [(stop, lsp) for stop in range(400, 1300, 100) for lsp in (0, 100, 200)]
TASK = 'format_version = 1\npaper = "MINE"\nexample = "T2bb_800_0"\nmasses = [[400, 1100], [0, 200]]\n'
FILL = """
import os, re
from pathlib import Path
POINT, SEED = os.environ["POINT"], int(os.environ["SEED"])
FRACTION = float(os.environ.get("EVENT_FRACTION", "1"))
HEAVY, LIGHT = map(float, POINT.split("_")[1:])
def fill(*values):
    (path,), numbers = Path("results").glob("*.yaml"), iter(values)
    path.write_text(re.sub("value: null", lambda _: f"value: {next(numbers)}", path.read_text()))
"""


def limit_fb(heavy, light):
    return 2000 * math.exp(-(heavy - light) / 200)


@pytest.fixture
def search(tmp_path, monkeypatch):
    """The folder of MINE, with the tasks `limits` and `efficiencies`."""
    folder = tmp_path / "searches" / "mine"
    maps = "".join(
        f'[[maps]]\nmodel = "T2bb"\nkind = "{kind}"\nsource = "A formula"\n'
        for kind in ("limits", "efficiencies")
    )
    files = {
        "search.toml": f'id = "MINE"\nsubject = "tests"\nluminosity_fb = 10\ndetector = "cms_2016"\n{maps}',
        "analysis.py": "",
        "maps/T2bb_limits.csv": "point,observed_fb\n"
        + "".join(f"T2bb_{a}_{b},{limit_fb(a, b)}\n" for a, b in MASSES),
        "maps/T2bb_efficiencies.csv": "point,low,high\n"
        + "".join(
            f"T2bb_{a}_{b},{3 / limit_fb(a, b)},{1 / limit_fb(a, b) if b else ''}\n" for a, b in MASSES
        ),
        "tasks/limits.toml": f'{TASK}map = "T2bb_limits"\n',
        "tasks/efficiencies.toml": f'{TASK}map = "T2bb_efficiencies"\n',
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    monkeypatch.setenv("TESTBEAM_SEARCHES", str(folder.parent))
    return folder


@pytest.fixture
def program(tmp_path):
    """A folder for --files. `body` has HEAVY, LIGHT, POINT, SEED, FRACTION and fill(values...)."""

    def write(body, python="python"):
        (folder := tmp_path / "program").mkdir(exist_ok=True)
        (folder / "main.py").write_text(f"{FILL}\n{body}\n")
        (folder / "run.sh").write_text(f"{python} main.py\n")
        (folder / "report.md").write_text("A recast.\n")
        return folder

    return write


@pytest.fixture
def run(cli, search, program, tmp_path, monkeypatch):
    """`testbeam run` of a program, with its record as "record"."""
    monkeypatch.setattr("testbeam.tasks.plot.plot_score", lambda task, score, path: path.touch())

    def one(body, *flags, task="limits", engine=False):
        files = program(body, "/opt/engine/bin/python" if engine else "python")
        flags += ("--with", "engine") * engine + ("--without", "paper", "--without", "toolchain")
        solver = ("--agent", "command", "--command", "true", "--files", files)
        outcome = cli("run", task, *solver, "--out", tmp_path / "runs", "--jobs", 1, "--json", *flags)
        assert outcome.code == 0, outcome.stderr
        summary = outcome.json["runs"][-1]
        record = json.loads((tmp_path / summary["dir"] / "run.json").read_text())
        return summary | {"record": record, "stderr": outcome.stderr}

    return one
