import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import typer

from testbeam.bench import plan, runner
from testbeam.bench.digests import digest_of_folder, digest_of_mount
from testbeam.bench.identity import public_url
from testbeam.bench.record import read_record
from testbeam.cli.app import build_app
from testbeam.errors import UserError
from testbeam.files import write_text
from testbeam.tasks import Reference, write_task

RELEASED = Path(__file__).parents[1] / "released"
FILL = "sed -i s/null/30/ results/yields.yaml"

# Every flag of `run` and `start` is in one of these two. A new one must be put where it belongs.
CHANGES_A_RESULT = {
    "--agent": ["--agent", "react"],
    "--command": ["--command", "false"],
    "--files": ["--files", "own"],
    "--option": ["--option", "files=own"],
    "--model": ["--model", "mockllm/other"],
    "--model-base-url": ["--model-base-url", "http://localhost:8000/v1"],
    "--model-arg": ["--model-arg", "temperature=1"],
    "--tasks": ["--tasks", "tasks"],
    "--papers": ["--papers", "papers"],
    "--full-paper": ["--full-paper"],
    "--network": ["--network"],
    "--mount": ["--mount", "own"],
    "--without": ["--without", "xsec"],
    "--with": ["--with", "check"],
    "--time-limit": ["--time-limit", "5m"],
    "--token-limit": ["--token-limit", 10],
    "--cost-limit": ["--cost-limit", 1, "--prices", "prices.json"],
    "--cores": ["--cores", 1],
    "--memory-gb": ["--memory-gb", 1],
    "--sandbox": ["--sandbox", "podman"],
    "--seed": ["--seed", 2],
}
CHANGES_NO_RESULT = {
    "--out": ["--out", "elsewhere"],
    "--epochs": ["--epochs", 2],
    "--jobs": ["--jobs", 2],
    "--retries": ["--retries", 0],
    "--prices": ["--prices", "prices.json"],
    "--audit": ["--no-audit"],
    "--json": ["--json"],
    # These only say where to look. The task and the solver's files that come of it count by their content.
    "--searches": ["--searches", "nothing"],
    "--models": ["--models", "nothing"],
    # What a file sets counts as its flags do.
    "--config": ["--config", "empty.toml"],
    "--slurm": ["--slurm"],
    "--slurm-option": ["--slurm", "--slurm-option", "qos=long"],
}
# `start --name` is stored as the agent.
ONLY_OF_START = {"--name"}


def own_task(folder, task_id="own", **keys):
    write_task(
        folder, task_id, paper="CMS-SUS-16-046", point="TChiWg_700", region="SR", observable="STgamma",
        edges=(600, 800), reference=Reference((30.0, 30.0), "invented"), **keys,
    )  # fmt: skip


@pytest.fixture
def identity(cli, task, monkeypatch, tmp_path):
    """The identity that `testbeam run` gives its run with some more flags. Nothing is installed or run."""
    found = []

    def plan_only(request, out, **_):
        found.append(plan.make_plans(request, out)[0].new_record(1).identity)
        raise UserError("planned")

    def paper_for(name, folder, **_):
        return type("Paper", (), {"sha256": str(folder), "is_whole": False})

    monkeypatch.setattr(runner, "run_request", plan_only)
    monkeypatch.setattr(plan, "_install", lambda *_: {})
    monkeypatch.setattr(plan, "paper_for", paper_for)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: {0, 1})
    monkeypatch.setattr("testbeam.bench.slurm.Slurm", lambda *_: None)
    write_text(tmp_path / "empty.toml", "")
    (tmp_path / "nothing").mkdir()
    write_text(tmp_path / "own" / "go.sh", "echo one")
    own_task(tmp_path / "tasks", task)
    prices = dict.fromkeys(["input", "output", "input_cache_read", "input_cache_write"], 1)
    write_text(tmp_path / "prices.json", json.dumps({"mockllm/model": prices}))

    def of(*flags):
        usual = ["--agent", "command", *([] if "--agent" in flags else ["--command", "true"])]
        usual += ["--model", "mockllm/model", "--without", "toolchain", "--out", "runs"]
        outcome = cli("run", task, *usual, *flags)
        assert "planned" in outcome.stderr, outcome.stderr
        return found[-1]

    return of


def test_every_flag_is_known_to_change_a_result_or_not():
    commands = typer.main.get_command(build_app()).commands
    flags = {option.opts[0] for name in ("run", "start") for option in commands[name].params}
    unlisted = flags - {*CHANGES_A_RESULT, *CHANGES_NO_RESULT, *ONLY_OF_START}
    assert {flag for flag in unlisted if flag.startswith("--")} == set()


def test_a_flag_changes_the_identity_if_it_can_change_the_result(identity):
    usual = identity()
    assert [flag for flag, flags in CHANGES_A_RESULT.items() if identity(*flags) == usual] == []
    assert [flag for flag, flags in CHANGES_NO_RESULT.items() if identity(*flags) != usual] == []


@pytest.mark.parametrize("flag", ["--files", "--mount"])
def test_a_folder_counts_by_its_content_and_not_its_path(identity, tmp_path, flag):
    def of(name):
        return identity(flag, name, "--command", f"sh {tmp_path / name if flag == '--mount' else '.'}/go.sh")

    shutil.copytree("own", "moved")
    first = of("own")
    assert of("moved") == first
    write_text(tmp_path / "own" / "go.sh", "echo two")
    assert of("own") != first


def test_a_tasks_prompt_and_inputs_count(identity, task, tmp_path):
    seen = {identity("--tasks", "tasks")}
    for text, convention in ("1", "Count one."), ("1", "Count two."), ("2", "Count two."):
        write_text(tmp_path / "tasks" / "table.csv", text)
        own_task(tmp_path / "tasks", task, convention=convention, inputs=["table.csv"])
        seen.add(identity("--tasks", "tasks"))
    assert len(seen) == 4


def test_a_server_named_by_a_variable_counts_but_its_key_does_not(identity, monkeypatch):
    def of(url, key, headers):
        monkeypatch.setenv("OWN_BASE_URL", url)
        monkeypatch.setenv("OWN_API_KEY", key)
        return identity("--model", "openai-api/own/m", "--model-arg", f"extra_headers={json.dumps(headers)}")

    first = of("http://localhost:1/v1", "one", {"X-Api-Key": "one"})
    assert of("http://me:word@localhost:1/v1/", "two", {"X-Api-Key": "two"}) == first
    assert of("http://localhost:2/v1", "one", {"X-Api-Key": "one"}) != first
    assert of("http://localhost:1/v1", "one", {"X-Api-Key": "one", "X-Beta": "long"}) != first


def test_a_programs_version_counts_but_the_hosts_does_not(identity, monkeypatch):
    def of(versions):
        monkeypatch.setattr(plan, "_install", lambda *_: versions)
        return identity()

    first = of({"pythia8": "8.312", "system": "one"})
    assert of({"pythia8": "8.312", "system": "two"}) == first
    assert of({"pythia8": "8.313", "system": "one"}) != first


def test_credentials_are_not_part_of_an_address():
    assert public_url("https://me:word@Host/v1/?api-version=1&key=k") == "https://host/v1?api-version=1"


def test_what_a_folders_digest_sees(tmp_path):
    folder, seen = tmp_path / "own", set()
    write_text(folder / "a", "1")
    changes = [
        lambda: None,
        lambda: (folder / "a").chmod(0o755),
        lambda: (folder / "a").rename(folder / "b"),
        lambda: (folder / "link").symlink_to("/"),
        lambda: (folder / "empty").touch(),
    ]
    for change in changes:
        change()
        seen.add(digest_of_folder(folder))
    assert len(seen) == len(changes)
    mounted = digest_of_mount(folder, {folder / "runs"})
    write_text(folder / "__pycache__" / "a.pyc", "1")
    assert digest_of_folder(folder) in seen
    write_text(folder / "runs" / "run.json", "1")
    assert digest_of_mount(folder, {folder / "runs"}) == mounted


@pytest.mark.usefixtures("no_plot")
def test_moved_files_resume_and_changed_ones_say_why_they_do_not(run, tmp_path):
    write_text(tmp_path / "own" / "go.sh", "echo one")
    shutil.copytree("own", "moved")
    first, moved = (run("command", "--command", "sh go.sh", "--files", name) for name in ("own", "moved"))
    assert moved["dir"] == first["dir"]
    assert "already finished" in moved["stderr"]
    write_text(tmp_path / "own" / "go.sh", "echo two")
    changed = run("command", "--command", "sh go.sh", "--files", "own")
    assert changed["dir"] != first["dir"]
    assert "Changed since its stored run: files." in changed["stderr"]


@pytest.mark.usefixtures("no_plot")
class TestRunsOfTheLastRelease:
    SERVER = ("--model", "mockllm/model", "--model-arg", "temperature=0", "--model-base-url")

    @pytest.fixture(autouse=True)
    def _stored(self, tmp_path):
        for name in ("runs", "files"):
            shutil.copytree(RELEASED / name, tmp_path / name)

    @pytest.mark.parametrize(
        ("flags", "digest"),
        [
            (["reference", "--option", "precision=0.12"], "a07f0de4"),
            (["command", "--command", FILL], "29d4fae5"),
            (["command", "--command", "sh go.sh", "--files", "files"], "bafe64d2"),
            (["command", "--command", FILL, *SERVER, "http://localhost:8000/v1"], "ff8749c0"),
        ],
    )
    def test_they_keep_their_folders_and_are_not_run_again(self, run, flags, digest):
        summary = run(*flags, "--cores", 1)
        assert summary["dir"].name.endswith(f"{digest}-1")
        assert read_record(summary["dir"]).contents is None
        assert "already finished" in summary["stderr"]

    def test_they_do_not_stand_in_for_other_files_or_another_server(self, cli, task, bare, monkeypatch):
        monkeypatch.setattr(runner, "attempt", lambda *_: None)
        write_text(Path("files/go.sh"), "echo changed")
        for flags in (
            ["--command", "sh go.sh", "--files", "files"],
            ["--command", FILL, *self.SERVER, "http://localhost:9000/v1"],
            ["--command", FILL, *self.SERVER[:-1]],
        ):
            flags += ["--cores", 1, "--retries", 0, "--out", "runs", *bare]
            assert "starts in" in cli("run", task, "--agent", "command", *flags).stderr

    @pytest.mark.parametrize("damage", ["open", "empty"])
    def test_an_unfinished_one_is_run_again_in_its_folder_once(self, run, damage):
        (path,) = Path("runs").glob("*29d4fae5-1/run.json")
        path.write_text(path.read_text().replace('"finished"', '"open"') if damage == "open" else "")
        first, again = (run("command", "--command", FILL, "--cores", 1) for _ in range(2))
        assert first["dir"] == again["dir"] == path.parent
        assert ["already finished" in each["stderr"] for each in (first, again)] == [False, True]

    def test_one_of_a_users_task_stands_only_while_the_task_says_the_same(self, tmp_path):
        from testbeam.bench.earlier_runs import answers_request
        from testbeam.tasks import find_task

        (folder,) = Path("runs").glob("own_*")
        old, task = read_record(folder), find_task("own_sim-TChiWg", RELEASED / "tasks")
        reworded = replace(task, statement=replace(task.statement, convention="Count each event twice."))
        assert [answers_request(folder, old, old, each, None) for each in (task, reworded)] == [True, False]
