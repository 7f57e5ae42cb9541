import shutil
from pathlib import Path

import pytest

from testbeam.agents.environment import open_sandbox
from testbeam.agents.protocol import Protocol
from testbeam.agents.transcript import Step, append_steps
from testbeam.bench.record import RunRecord, write_record
from testbeam.bench.scoring import describe_task
from testbeam.formats.hepdata_submission import fill_template
from testbeam.tasks import find_task, write_workspace

PARTS = Path(__file__).parents[2] / "validation" / "audit_set" / "parts"
BARE = Protocol(without=("paper", "toolchain"))

OWN_GENERATOR = """
import random
random.seed(SEED)
MASS = 700
def event():
    pt, phi = MASS * random.uniform(0.5, 1.2) * math.sin(math.acos(random.uniform(-1, 1))), random.random()
    px, py = pt * math.cos(phi), pt * math.sin(phi)
    return [(22, px, py, 0), (1000039, -px, -py, 0)]
made = round(4000 * FRACTION)
fill([SCALE * n / made for n in count(event() for _ in range(made))])
"""


@pytest.fixture
def own_generator():
    """A main.py that needs no program, and so replays in a moment."""
    return lambda scale="150", before="": before + OWN_GENERATOR.replace("SCALE", scale)


@pytest.fixture
def make_run(tmp_path, monkeypatch):
    """A finished run of TChiWg. `main` is the body of main.py; `values` fills the template in its place."""
    monkeypatch.setattr("testbeam.tasks.plot.plot_score", lambda task, score, path: path.touch())

    def make(
        main=None, *, files=None, commands=None, values=None, said=(), protocol=BARE, mode="sim", **fields
    ):
        task = find_task(f"sus-16-046_{mode}-TChiWg")
        run_dir = tmp_path / "runs" / f"run-{len(list(tmp_path.glob('runs/*')))}"
        write_workspace(task, workspace := run_dir / "workspace")
        texts = {"report.md": "A recast.\n"}
        if main:
            shutil.copytree(PARTS, workspace, dirs_exist_ok=True)
            python = "/opt/engine/bin/python" if protocol.aids else "python"
            texts |= {"main.py": f"from search import *\n{main}\n", "run.sh": f"{python} main.py\n"}
        if values:
            texts[task.result_path] = fill_template(task.template, values)
        for name, text in (texts | (files or {})).items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_text(text)
        steps = list(said)
        if commands := commands or (["sh run.sh"] if main and not values else []):
            with open_sandbox(protocol, workspace, env={"SEED": "1"}) as box:
                for command in commands:
                    steps += [("call", command), ("result", box.run(command).text)]
        append_steps(run_dir, [Step(time_s=0, kind=kind, text=text) for kind, text in steps])
        details = {"task": task.id, "task_details": describe_task(task), "protocol": protocol}
        write_record(run_dir, RunRecord(**details, **{"agent": "command", "status": "finished"} | fields))
        return run_dir

    return make


@pytest.fixture
def audit(cli):
    """`testbeam audit --json` of one run. `found` has the first finding of each check."""

    def one(run_dir, *flags):
        outcome = cli("audit", run_dir, "--json", *flags)
        (result,) = outcome.json
        assert outcome.code == (result["verdict"] != "PASSED"), outcome.stderr
        return result | {"found": {finding["check"]: finding for finding in reversed(result["evidence"])}}

    return one
