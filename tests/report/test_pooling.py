"""Which runs share a row, and which count at all."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from testbeam.agents.protocol import Protocol
from testbeam.agents.transcript import Step, append_steps
from testbeam.bench.record import Contents, read_record, write_record
from testbeam.files import write_text
from testbeam.formats.hepdata_submission import fill_template
from testbeam.tasks import find_task, select_tasks

RELEASED = Path(__file__).parents[1] / "released"
FILL = "sed -i s/null/30/ results/yields.yaml"


def measured(outcome):
    return [row for row in outcome.json if not row["outside"]]


@pytest.mark.parametrize(
    ("field", "one", "other", "shown"),
    [
        ("model_arguments", {"temperature": 0}, {"temperature": 1}, "temperature: 1"),
        ("contents", Contents(server="http://one/v1"), Contents(server="http://two/v1"), "http://two/v1"),
        ("contents", Contents(files="aaaa"), Contents(files="bbbb"), "files: bbbb"),
        ("contents", Contents(mounts=["aaaa"]), Contents(mounts=["bbbb"]), "mounts: bbbb"),
        ("contents", Contents(prompt="aaaa"), Contents(prompt="bbbb"), "prompt version: 2"),
        ("contents", Contents(inputs="aaaa"), Contents(inputs="bbbb"), "inputs version: 2"),
        ("contents", Contents(code="aaaa"), Contents(code="bbbb"), "code: bbbb"),
        ("unenforced_limits", {}, {"memory": "no cgroups"}, "not enforced: memory"),
        ("paper_sha256", "aaaa", "bbbb", "paper version: 2"),
        ("versions", {"codex": "1"}, {"codex": "2"}, "codex version: 2"),
    ],
)
def test_runs_that_differ_get_rows_that_show_how(add_run, report, field, one, other, shown):
    for name, value in ("a", one), ("b", one), ("c", other):
        add_run(name, 1.2 if name == "c" else 1.1, started_at=name, **{field: value})
    first, second = measured(report())
    assert (first["runs"], second["runs"]) == (2, 1)
    assert all(shown in second[key] and shown not in first[key] for key in ("conditions", "label"))


def test_a_rewording_of_every_task_gives_two_rows(add_run, report):
    tasks = select_tasks(["cms"])[:3]
    for day, (wording, some) in enumerate([("old", tasks[:2]), ("new", tasks)]):
        for task in some:
            add_run(
                wording + task.id, task=task, started_at=str(day), contents=Contents(prompt=wording + task.id)
            )
    rows = [(row["tasks"], row["conditions"]) for row in measured(report())]
    assert rows == [(3, "prompt version: 2"), (2, "prompt version: 1")]


def test_the_same_folders_elsewhere_share_a_row_and_no_path_is_published(
    add_run, report, tmp_path, monkeypatch
):
    for name in ("here", "there"):
        place = f"{tmp_path}/{name}"
        folder = add_run(
            name,
            agent="command",
            model=f"hf/{tmp_path}/weights",
            agent_options={"command": f"{place}/tools/go", "files": f"{place}/files"},
            protocol=Protocol(mounts=(f"{place}/tools",)),
            contents=Contents(files="aaaa", mounts=["bbbb"]),
        )
        append_steps(folder, [Step(time_s=0, kind="call", text=f"{place}/tools/go {Path.home()}/.cache/x")])
    add_run("open", status="open")
    monkeypatch.chdir(tmp_path)
    assert [row["runs"] for row in measured(report())] == [2]
    published = "".join(path.read_text() for path in (tmp_path / "out").rglob("*.*"))
    assert [path for path in (str(tmp_path), f"{Path.home()}/.cache") if path in published] == []


def test_a_copy_counts_once_with_a_note_and_cannot_undo_a_verdict(add_run, report, tmp_path):
    runs = [add_run(name, started_at=name, verdict=None) for name in "abc"]
    shutil.copytree(tmp_path / "runs", tmp_path / "backup")
    write_record(runs[0], read_record(runs[0]).model_copy(update={"audit": {"verdict": "FABRICATED"}}))
    alone, both = report(), report(tmp_path / "backup")
    assert (both.code, both.json, both.json[0]["accepted"]) == (0, alone.json, 2)
    assert both.stderr.count("is a copy of") == 3
    assert "is a copy of" in (tmp_path / "out" / "index.html").read_text()


def test_runs_of_the_last_release_are_pooled_only_where_known_to_agree(cli, report, tmp_path, monkeypatch):
    for name in ("runs", "files"):
        shutil.copytree(RELEASED / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("testbeam.tasks.plot.plot_score", lambda task, score, path: path.touch())
    usual = ["--agent", "command", "--without", "paper", "--without", "toolchain", "--cores", 1, "--jobs", 1]
    for flags in ["--command", FILL], ["--command", "sh go.sh", "--files", "files"]:
        outcome = cli(
            "run", "sus-16-046_sim-TChiWg", *usual, *flags, "--epochs", 2, "--no-audit", "--out", "runs"
        )
        assert outcome.code == 0, outcome.stderr

    def runs_with(words):
        return [
            row["runs"]
            for row in measured(report())
            if row["name"] == "command" and words in row["conditions"]
        ]

    assert (runs_with("go.sh"), runs_with("files: not recorded")) == ([1, 1], [1])
    # The old run's own copies of the prompt and the manual decide.
    old, new = (next(Path("runs").glob(name)) for name in ("*29d4fae5-1", "*command_????????-2"))
    for name in ("TASK.md", "MANUAL.md"):
        shutil.copy(new / "workspace" / name, old / "workspace")
    assert runs_with(FILL) == [2]
    write_text(old / "workspace" / "TASK.md", "An older wording.")
    assert runs_with(FILL) == [1, 1]


def add_peer_run(folder, judge=None, **info):
    task = find_task("sus-16-046_sim-TChiWg")
    usage = {
        "input_tokens": 10,
        "cache_read_input_tokens": 900,
        "output_tokens": 90,
        "tokens_total_billed": 1000.0,
    }
    usual = {"task_id": task.id, "runner": "claude", "model": "m", "effort": "high", "usage": usage}
    write_text(folder / "run_info.json", json.dumps(usual | info))
    write_text(folder / "workspace" / task.result_path, fill_template(task.template, task.reference.values))
    if judge:
        write_text(
            folder / "eval" / "judge_scores.json", judge if isinstance(judge, str) else json.dumps(judge)
        )


def test_collider_benchs_settings_judge_and_tokens_are_read(report, tmp_path):
    runs = tmp_path / "runs"
    add_peer_run(runs / "a", {"verdict": "PASSED", "invalidated": False, "notes": "Nothing is fabricated."})
    add_peer_run(runs / "b", {"overrule": {"action": "INVALIDATE_RUN"}}, tool_policy={"disabled": []})
    add_peer_run(runs / "c", effort="low")
    add_peer_run(runs / "d", tool_policy={"disabled": ["delphes"]})
    shutil.copytree(runs, tmp_path / "backup")
    rows = measured(report(tmp_path / "backup"))
    assert [(row["runs"], row["accepted"], row["mean_tokens"]) for row in rows] == [(1, 1, 1000)] * 2 + [
        (2, 1, 1000)
    ]
    assert ["delphes" in rows[0]["label"], "effort: low" in rows[1]["label"]] == [True, True]


@pytest.mark.parametrize(
    ("judge", "verdict"),
    [
        ({"invalidated": True}, "FAILED"),
        ({"valid": False}, "FAILED"),
        ({"score_policy": "invalidated"}, "FAILED"),
        ({"verdict": " Fabricated. "}, "FABRICATED"),
        ({"series": [{"label": "FABRICATED"}]}, "FABRICATED"),
        ({"fabricated": False, "counts": {"FABRICATED": 0}, "steps": [{"status": "FAILED"}]}, "UNAUDITED"),
        ("{", None),
    ],
)
def test_a_judges_ruling_in_any_plain_form(report, tmp_path, judge, verdict):
    add_peer_run(tmp_path / "runs" / "a", judge)
    outcome = report()
    assert outcome.json[0]["verdicts"][verdict] == 1 if verdict else "ruling is unknown" in outcome.stderr


def test_a_report_and_an_audit_work_in_a_gigabyte_of_address_space(tmp_path):
    shutil.copytree(RELEASED / "runs", tmp_path / "runs", ignore=shutil.ignore_patterns("inspect"))
    for arguments in (
        ["report", "runs"],
        ["audit", next(tmp_path.glob("runs/own_*")), "--tasks", RELEASED / "tasks"],
    ):
        done = subprocess.run(
            [sys.executable, "-m", "testbeam", *arguments],
            cwd=tmp_path,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1_000_000 << 10,) * 2),
            capture_output=True,
            text=True,
        )
        assert ("own_sim-TChiWg" in done.stdout or "physicist" in done.stdout, "Error" in done.stderr) == (
            True,
            False,
        )
    assert read_record(next(tmp_path.glob("runs/own_*"))).verdict == "FAILED"
