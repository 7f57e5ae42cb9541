import random
from dataclasses import replace

import pytest

from testbeam.agents.protocol import Protocol
from testbeam.agents.transcript import Step, append_steps
from testbeam.bench.record import Contents, RunRecord, Usage, write_record
from testbeam.bench.scoring import describe_task, store_score
from testbeam.files import write_text
from testbeam.formats.hepdata_submission import fill_template
from testbeam.report.leaderboard import write_leaderboard
from testbeam.tasks import find_task, score_values, select_tasks
from testbeam.tasks.catalogue import suites

HOSTILE = (
    "\"'></pre></title></svg><script>document.title='broken'</script><img src=x onerror=alert(1)>{{7*7}}"
)
REPORT = """\
# What I did

I showered **20,000** events; see [the card](http://localhost/card) and ![a plot](http://localhost/plot.png).

| cut | events | in the signal region | in the control region | in the validation region | efficiency |
| --- | --- | --- | --- | --- | --- |
| &#124;η&#124; < 1.44 | 120.5 | 100.2 | 10.1 | 10.2 | 0.83 |

```sh
sh run.sh --a-very-long-option-that-cannot-wrap-anywhere-at-all=0123456789012345678901234567890123456789
```
"""


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture
def add_run(tmp_path):
    """Store a run whose answer is the reference times `factor`; None leaves the template empty."""

    def add(name, factor=1.1, task=None, verdict="PASSED", **fields):
        folder, task = tmp_path / "runs" / name, task or find_task("sus-16-046_sim-TChiWg")
        values = [factor and factor * value for value in task.reference.values]
        write_text(folder / "workspace" / task.result_path, fill_template(task.template, values))
        audit = verdict and {"verdict": verdict, "evidence": [{"file": "run.sh", "line": 3, "text": HOSTILE}]}
        fields = {"agent": "react", "model": "m", "status": "finished", "audit": audit} | fields
        record = RunRecord(task=task.id, task_details=describe_task(task), **fields)
        store_score(folder, record, task, 0.33, plot=False)
        return folder

    return add


@pytest.fixture
def report(cli, tmp_path):
    return lambda *options: cli("report", tmp_path / "runs", "--out", tmp_path / "out", "--json", *options)


def agents():
    """Twenty made-up setups, among them our baseline and namesakes that differ in one setting."""
    yield {"agent": "reference", "protocol": Protocol(aids=("engine",), without=("paper", "toolchain"))}
    yield {"agent": "physicist", "supervised": True}
    for script in ("fast.sh", "careful.sh"):
        yield {"agent": "command", "agent_options": {"command": f"sh {script}"}}
    for agent in ("claude-code", "codex", "react", "grounded"):
        for model in ("vendor-one/large-2026-05-01", "vendor-two/small"):
            for effort in ("low", "high"):
                yield {"agent": agent, "model": model, "model_arguments": {"reasoning_effort": effort}}


def sixty_tasks():
    tasks = [task for task in select_tasks(list(suites())) if task.mode == "shape_norm"][:44]
    for mode in ("_shape-", "_yield-"):
        tasks += [find_task(task.id.replace("_sim-", mode)) for task in select_tasks(["cms"])[:3]]
    names = (f"own-search-2016-07_sim-T5WW_{1000 + 25 * n}_800_Meff-4j-2200" for n in range(60 - len(tasks)))
    return tasks + [replace(tasks[3], id=name) for name in names]


def store_run(folder, task, details, fields, spread, draw):
    scale = draw.lognormvariate(0, spread)
    values = [(value or 0) * scale * draw.lognormvariate(0, spread / 2) for value in task.reference.values]
    score = replace(score_values(task, values), errors=tuple(0.1 * value for value in values))
    verdict = draw.choices(["PASSED", "FAILED", "FABRICATED", None], [20, 4 * spread, 3 * spread, 1])[0]
    finding = {"check": "origin", "outcome": "warning", "message": "A factor is typed in.", "step": 2}
    tokens = int(draw.lognormvariate(15 - 4 * spread, 0.5)) if "model" in fields else 0
    record = RunRecord(
        task=task.id,
        task_details=details,
        contents=Contents(),
        status="finished",
        wall_s=draw.uniform(600, 9000),
        usage=Usage(input_tokens=tokens),
        cost_usd=None if fields.get("supervised") else 3e-6 * tokens,
        score=score.to_json(),
        audit=verdict and {"verdict": verdict, "summary": "Made up for this test.", "evidence": [finding]},
        **fields,
    )
    write_record(folder, record)


@pytest.fixture(scope="session")
def large_report(tmp_path_factory):
    """The folder and content of a report of 20 agents on 60 tasks in every mode, with made-up results."""
    root, draw = tmp_path_factory.mktemp("large"), random.Random(1)
    tasks = [(task, describe_task(task)) for task in sixty_tasks()]
    for number, fields in enumerate(agents()):
        # The supervised agent does a few tasks only, and the first three tasks are repeated.
        own = tasks[:4] if fields.get("supervised") else tasks
        for place, (task, details) in enumerate([*own, *own[:3]]):
            folder = root / "runs" / f"{number:02d}-{place:02d}"
            store_run(folder, task, details, fields, 0.08 + 0.03 * number, draw)
    first = root / "runs" / "00-03"
    write_text(first / "workspace" / "report.md", REPORT + HOSTILE)
    output = "a long line of <output> & more " * 8 + "\n" + "x" * 300 + HOSTILE
    steps = [Step(time_s=n, kind=("call", "result")[n % 2], tool="bash", text=output) for n in range(400)]
    append_steps(first, steps)
    return root / "out", write_leaderboard([root / "runs"], root / "out")
