"""Folders in Collider-Bench's layout, with made-up content."""

import json

import pytest

from testbeam.files import write_text
from testbeam.tasks import find_task, write_workspace

EDGES = ["{low: 100, high: 200}", "{low: 200, high: 300}", "{low: 300, high: 500}"]


def table(bins, **series):
    text = f"independent_variables:\n- header: {{name: MET, units: GeV}}\n  values: [{', '.join(bins)}]\n"
    text += "dependent_variables:\n"
    for name, values in series.items():
        entries = ", ".join(f"{{value: {json.dumps(value)}}}" for value in values)
        text += f"- header: {{name: {name}, units: Events}}\n  values: [{entries}]\n"
    return text


def add_task(root, place, mode, bins, reference):
    folder = root / place
    write_text(
        folder / "task.toml",
        f'[task]\nid = "{folder.name}"\npaper = "PAPER-1"\ntype = "simulation"\ntarget = "Sig"\n'
        f'[metadata]\ndifficulty = "hard"\nwalltime = "3h"\ntags = []\n'
        f'[metrics]\nmode = "{mode}"\ntolerance = 0.01\nplot = "Events/GeV"\n',
    )
    write_text(folder / "TASK.md", "Their prompt, {{ not a template }}.")
    template = table(bins, Sig=[None] * len(bins))
    write_text(
        folder / "template" / f"{folder.name}.yaml", f"target: Sig\nluminosity_fb: 35.9\n---\n{template}"
    )
    write_text(root / "shared" / "PAPER-1" / "reference" / f"{folder.name}.yaml", reference)


def add_run(folder, task_id, text):
    usage = {"input_tokens": 7, "output_tokens": 3, "total_cost_usd": 1.5}
    info = {"task_id": task_id, "runner": "cli", "model": "m", "duration_wall_s": 60, "usage": usage}
    write_text(folder / "run_info.json", json.dumps(info))
    write_text(folder / "workspace" / "results" / f"{task_id}.yaml", text)
    return folder


@pytest.fixture
def tasks(tmp_path):
    root = tmp_path / "tasks"
    add_task(root, "full", "shape_norm", EDGES, "a: b\n---\n" + table(EDGES, Data=[9, 9, 9], Sig=[3, 4, 0]))
    add_task(root, "partial", "shape_norm", EDGES, table(EDGES[:0:-1], Sig=[4, 3]))
    add_task(root, "holed", "shape_norm", EDGES, table(EDGES, Sig=[None, 3, 4]))
    add_task(root, "blank", "shape_norm", EDGES, table(EDGES, Sig=[None] * 3))
    add_task(
        root, "more/shape/labels", "shape", ["{value: 400.0}", "{value: b}"], table(["400", "b"], Sig=[1, 1])
    )
    add_task(root, "more/yield/total", "yield", ["{value: inclusive}"], table(EDGES, Sig=[1, 2, 7]))
    write_text(root / "full" / "artifacts" / "card.toml", "not = 'a task'")
    write_text(root / "shared" / "PAPER-1" / "object_efficiencies" / "photons.csv", "1")
    write_text(root / "shared" / "PAPER-1" / "paper" / "PAPER-1.pdf", "%PDF")
    return root


def test_nested_tasks_are_listed_and_templates_are_unchanged(cli, tasks):
    listed = cli("tasks", "--tasks", tasks, "--json").json
    assert [task["id"] for task in listed] == ["blank", "full", "holed", "labels", "partial", "total"]
    assert cli("template", "full", "--tasks", tasks).stdout == (tasks / "full/template/full.yaml").read_text()
    assert find_task("labels", tasks / "more" / "shape").reference.values == (1, 1)


def test_the_workspace_has_the_inputs_but_no_reference(tasks, tmp_path):
    task, workspace = find_task("full", tasks), tmp_path / "workspace"
    write_workspace(task, workspace)
    files = {str(path.relative_to(workspace)) for path in workspace.rglob("*.*")}
    assert files == {"TASK.md", "results/full.yaml", "artifacts/card.toml", "object_efficiencies/photons.csv"}
    assert (workspace / "TASK.md").read_text().startswith("Their prompt, {{ not a template }}.")
    assert (task.time_limit_s, task.paper_file.name) == (10800, "PAPER-1.pdf")


@pytest.mark.parametrize(
    ("task_id", "bins", "values", "distance", "note"),
    [
        ("full", EDGES, [3, 4, 1], 0.2, ""),
        ("partial", EDGES, [99, 3, 5], 0.2, "covers 2 of 3 bins"),
        ("holed", EDGES, [99, 3, 5], 0.2, "covers 2 of 3 bins"),
        ("labels", ["{value: b}", "{value: 400}"], [40, 60], 0.2, ""),
        ("total", ["{value: inclusive}"], [12], 0.2, ""),
    ],
)
def test_scores_and_plots(cli, tasks, tmp_path, task_id, bins, values, distance, note):
    write_text(tmp_path / "mine.yaml", table(bins, Sig=values))
    plot = tmp_path / "plot.svg"
    score = cli("score", task_id, tmp_path / "mine.yaml", "--tasks", tasks, "--json", "--plot", plot).json
    assert (score["distance"], score["accepted"]) == (pytest.approx(distance), True)
    assert note in " ".join(score["notes"])
    assert f"{score['metric']} = 0.2" in plot.read_text()


def test_an_empty_reference_gives_no_score(cli, tasks, tmp_path):
    write_text(tmp_path / "mine.yaml", table(EDGES, Sig=[1, 2, 3]))
    outcome = cli("score", "blank", tmp_path / "mine.yaml", "--tasks", tasks)
    assert outcome.code == 1
    assert "its reference has no value" in outcome.stderr


def test_runs_are_scored_and_reported_without_being_changed(cli, tasks, tmp_path):
    runs = tmp_path / "runs"
    add_run(runs / "a", "full", table(EDGES, Sig=[3, 4, 1]))
    add_run(runs / "b", "full", table(EDGES, Sig=[3, None, 0]))
    write_text(runs / "c" / "run_info.json", "{")
    before = sorted(runs.rglob("*"))
    outcome = cli("score", runs, "--tasks", tasks, "--json")
    assert outcome.code == 1
    assert [score["relative_l2"] for score in outcome.json] == [pytest.approx(0.2), None, None]
    row = cli("report", runs, "--tasks", tasks, "--out", tmp_path / "out", "--json").json[0]
    assert (row["runs"], row["accuracy"], row["mean_cost_usd"], row["mean_tokens"]) == (2, 0.5, 1.5, 10)
    assert row["protocol"] == {"harness": "Collider-Bench"}
    assert sorted(runs.rglob("*")) == before


@pytest.mark.parametrize(("first_edge", "valid"), [(350, True), (300, False)])
def test_a_run_of_a_built_in_task_needs_no_task_folder(cli, tmp_path, first_edge, valid):
    bins = [f"{{low: {first_edge}, high: 450}}", "{low: 450, high: 600}", "{low: 600, high: 2000}"]
    run = add_run(tmp_path / "run", "sus-16-047_sim-T6gg_lowHT", table(bins, Theirs=[0.5, 0.8, 4.9]))
    (score,) = cli("score", run, "--json").json
    assert (score["valid"], score["relative_l2"]) == (valid, 0 if valid else None)


def test_a_task_on_real_data_is_refused(cli, tasks):
    add_task(tasks, "paper_val-data", "shape_norm", EDGES, table(EDGES, Sig=[3, 4, 0]))
    outcome = cli(
        "run", "paper_val-data", "--tasks", tasks, "--agent", "command", "--command", "true", "--out", "runs"
    )
    assert outcome.code == 1
    assert "needs its real data" in outcome.stderr


def test_tasks_that_a_guess_passes_are_marked(cli, tasks):
    passed_by = {task["id"]: task["passed_by"] for task in cli("tasks", "--tasks", tasks, "--json").json}
    assert (passed_by["labels"], passed_by["full"]) == (["flat"], [])
