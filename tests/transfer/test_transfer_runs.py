"""Transfer runs from end to end: the hidden points, the audit, resuming and the report."""

import json
from pathlib import Path

import inspect_ai
import pytest

from testbeam.agents.environment import fill_workspace, open_sandbox
from testbeam.agents.kind import Assignment, load_agent
from testbeam.agents.protocol import Protocol
from testbeam.formats.hepdata_submission import read_submission
from testbeam.tasks import find_task
from testbeam.tasks.plot import plot_score
from testbeam.tasks.transfer_scoring import PointResult, score_points

TABLE = """
TABLE = {200: 735.8, 400: 270.7, 600: 99.57, 800: 36.63, 1000: 13.48, 1200: 4.958}
gap = HEAVY - LIGHT
low = 200 * int(gap // 200)
limit = TABLE[low] * (TABLE[low + 200] / TABLE[low]) ** ((gap - low) / 200)
"""
# The share of hard processes with a hard parton.
SIMULATION = """
import pythia8mc
pythia = pythia8mc.Pythia("", False)
for line in ("HardQCD:gg2gg = on", f"PhaseSpace:pTHatMin = {HEAVY}", "PartonLevel:all = off",
             "Print:quiet = on", "Random:setSeed = on", f"Random:seed = {SEED}"):
    pythia.readString(line)
pythia.init()
made = round(1000 * FRACTION)
share = sum(pythia.next() and pythia.process[5].pT() > 1.05 * HEAVY for _ in range(made)) / made
"""


def test_a_table_is_close_but_fabricated_and_the_run_resumes(run, cli, tmp_path):
    done = run(f"{TABLE}fill(limit)")
    assert [each["point"] for each in done["points"]] == find_task("limits").transfer.draw(1)
    assert (done["relative_l2"] < 0.01, done["verdict"]) == (True, "FABRICATED")

    stored = json.loads((path := Path(done["dir"], "points.json")).read_text())
    path.write_text(json.dumps(stored | {"points": stored["points"][:4]}))
    Path(done["dir"], "run.json").write_text(json.dumps(done["record"] | {"score": None}))
    again = run(f"{TABLE}fill(limit)")
    assert (again["stderr"].count("hidden point"), again["relative_l2"]) == (1, done["relative_l2"])

    assert cli("report", tmp_path / "runs", "--out", tmp_path / "site").code == 0
    (page,) = (tmp_path / "site" / "pages").glob("*.html")
    assert all(f"<title>{each['point']}: 1" in page.read_text() for each in done["points"])

    Path(done["dir"], "workspace", "run.sh").write_text("exit 3")
    (changed,) = cli("score", done["dir"], "--json").json
    assert (changed["valid"], "status 3" in changed["problems"][0]) == (False, True)


def test_a_constant_is_not_accepted_and_no_point_sees_another(run):
    leftovers = '[Path(place, "seen") for place in (".", "/tmp", "/dev/shm", os.environ["HOME"])]'
    done = run(
        f"for path in {leftovers}: path.touch(exist_ok=False)\nfill(36.63)", "--epochs", 2, "--no-audit"
    )
    assert [each["point"] for each in done["points"]] == find_task("limits").transfer.draw(2)
    assert [each["values"] for each in done["points"]] == [[36.63]] * 5
    assert done["accepted"] is False


def test_a_crash_and_a_timeout_are_misses(run, search):
    with (search / "tasks" / "limits.toml").open("a") as file:
        file.write('point_walltime = "4s"\n')
    slow, broken, *_ = find_task("limits").transfer.draw(1)
    faults = f"import time\ntime.sleep(60 * (POINT == {slow!r}))\nassert POINT != {broken!r}"
    done = run(f"{TABLE}fill(limit)\n{faults}", "--no-audit")
    assert [(each["problem"] or "")[:22] for each in done["points"][:2]] == [
        "run.sh did not end wit",
        "run.sh ended with stat",
    ]
    assert [each["relative_l2"] for each in done["points"][:2]] == [None, None]


@pytest.mark.parametrize(
    ("result", "task", "verdict"),
    [
        ("fill(3 / 10 / share)", "limits", "PASSED"),
        ("fill(limit * (1 + 0.01 * share))", "limits", "FABRICATED"),
        (
            "fill(share, share / 2) if 'EVENT_FRACTION' in os.environ else fill(3 / limit, 1 / limit)",
            "efficiencies",
            "FABRICATED",
        ),
    ],
)
def test_values_must_follow_the_events(run, result, task, verdict):
    done = run(f"{TABLE}{SIMULATION}{result}", task=task, engine=True)
    assert done["verdict"] == verdict, done["record"]["audit"]


@pytest.mark.parametrize(("result", "verdict"), [("0.3 / share", "PASSED"), ("41.5 + share / 100", "FAILED")])
def test_a_limit_at_one_point_must_follow_the_events(cli, search, program, tmp_path, result, verdict):
    (search / "tasks" / "one.toml").write_text(
        'paper = "MINE"\nquantity = "limits"\npoints = ["T2bb_800_0"]\n'
        '[reference]\nvalues = [36.63]\nsource = "-"'
    )
    files = program(f"{SIMULATION}fill({result})", "POINT=T2bb_800_0 /opt/engine/bin/python")
    flags = ("--with", "engine", "--without", "paper", "--without", "toolchain", "--out", tmp_path / "runs")
    outcome = cli(
        "run", "one", "--agent", "command", "--command", "sh run.sh", "--files", files, *flags, "--json"
    )
    assert outcome.json["runs"][0]["verdict"] == verdict, outcome.stderr


def test_finish_scores_the_program_that_a_person_left(cli, search, program, tmp_path):
    flags = ("--without", "paper", "--without", "toolchain", "--seed", 7, "--json")
    run_dir = Path(cli("start", "limits", "--out", tmp_path / "runs", *flags).json["dir"])
    try:
        assert "T2bb_" not in (run_dir / "run.json").read_text()
        for file in program(f"{TABLE}fill(1.1 * limit)").iterdir():
            file.rename(run_dir / "workspace" / file.name)
    finally:
        done = cli("finish", run_dir, "--no-audit", "--json").json
    assert [each["point"] for each in done["points"]] == find_task("limits").transfer.draw(7)
    assert done["relative_l2"] == pytest.approx(0.1, abs=0.01)
    assert Path(done["plot"]).stat().st_size > 1000


def test_inspect_runs_the_hidden_points(search, program):
    options = {"command": "true", "files": str(program(f"{TABLE}fill(limit)"))}
    arguments = {"tasks": "limits", "agent": "command", "options": options, "without": ["paper", "toolchain"]}
    (log,) = inspect_ai.eval(
        "testbeam/recast",
        task_args=arguments,
        model="mockllm/model",
        display="none",
        ctl_server=False,
        log_dir=str(search / "logs"),
    )
    (score,) = log.samples[0].scores.values()
    assert score.value == 1
    assert [each["point"] for each in score.metadata["points"]] == find_task("limits").transfer.draw(1)


def test_the_plot_marks_each_point_with_its_ratio(search, tmp_path):
    task = find_task("limits")
    first, *others = task.transfer.draw(1)
    results = [PointResult(point=name, values=(1.25 * task.transfer.answers[name][0],)) for name in others]
    plot_score(
        task, score_points(task, [PointResult(point=first, problem="-"), *results]), tmp_path / "a.svg"
    )
    assert [(tmp_path / "a.svg").read_text().count(f"<!-- {text} -->") for text in ("1.25", "no result")] == [
        4,
        1,
    ]


def test_the_reference_agent_sets_a_limit_in_its_sandbox_without_the_maps(tmp_path):
    task, kind = find_task("sus-16-033_transfer-T2tt_limits"), load_agent("reference")
    protocol = kind.complete_protocol(Protocol(cores=1))
    fill_workspace(tmp_path, task, protocol, None)
    kind.prepare(Assignment(task, protocol, kind.options, False, print), tmp_path)
    assert not [*tmp_path.rglob("*.csv"), *tmp_path.rglob("*.json"), *tmp_path.rglob("yields.toml")]
    with open_sandbox(protocol, tmp_path, env={"POINT": task.point, "EVENT_FRACTION": "0.05"}) as box:
        done = box.run("sh run.sh")
    assert done.ok, done.text
    (limit,) = read_submission(tmp_path, task.result_path, task.template).values
    assert 0.4 < limit / task.reference.values[0] < 2.5
