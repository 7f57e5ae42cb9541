import csv
import json
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from testbeam.agents.protocol import Protocol
from testbeam.agents.transcript import Step, append_steps
from testbeam.bench.record import Usage, read_record
from testbeam.files import write_text
from testbeam.tasks import find_task

FIRST, SECOND = find_task("sus-16-046_sim-TChiWg"), find_task("sus-16-047_sim-T6gg_lowHT")


def measured(outcome):
    return [row for row in outcome.json if not row["outside"]]


def test_statistics(add_run, report, tmp_path):
    add_run("a", 1.1, cost_usd=1, wall_s=10, usage=Usage(input_tokens=60, cache_read_tokens=40))
    add_run("b", 1.5, verdict=None, cost_usd=2, wall_s=10)
    add_run("c", 1.0, verdict="FABRICATED", cost_usd=3, wall_s=10)
    add_run("d", 1.2, SECOND, cost_usd=4, wall_s=10)
    add_run("e", 1.0, SECOND, verdict="FAILED", cost_usd=5, wall_s=10)
    add_run("f", None, SECOND, verdict="FAILED", cost_usd=6, wall_s=70)
    add_run("infrastructure", status="error")
    add_run("unfinished", status="open")
    outcome = report(tmp_path / "runs" / "a")
    (row,) = measured(outcome)
    assert outcome.code == 0
    assert (row["runs"], row["accepted"], row["tasks"]) == (6, 2, 2)
    assert [row["accuracy_low"], row["accuracy_high"]] == pytest.approx([0.0968, 0.7000], abs=1e-4)
    assert row["by_task"][FIRST.id] == pytest.approx(
        {"mean": 0.3, "std": 0.08**0.5, "runs": 3, "scored": 2, "accepted": 1}
    )
    assert row["mean_distance"] == pytest.approx(0.25)
    assert [dict(row["accuracy_curve"])[tau] for tau in (0.05, 0.15, 1)] == [0, 1 / 6, 3 / 6]
    assert row["verdicts"] == {"PASSED": 2, "FAILED": 2, "FABRICATED": 1, "UNAUDITED": 1}
    assert (row["mean_cost_usd"], row["mean_wall_s"], row["mean_tokens"]) == (3.5, 20, None)
    assert measured(report("--tau", 0.6))[0]["accepted"] == 3


def test_different_conditions_are_never_pooled(add_run, report):
    conditions = [
        {},
        {"model": "other"},
        {"supervised": True},
        {"agent_options": {"effort": "high"}},
        {"protocol": Protocol(network=True)},
        {"protocol": Protocol(full_paper=True)},
        {"protocol": Protocol(wall_s=60)},
        {"task": find_task("sus-16-046_shape-TChiWg")},
        {"task": find_task("sus-16-046_yield-TChiWg")},
    ]
    for index, fields in enumerate(conditions):
        add_run(str(index), **fields)
    rows = measured(report())
    assert len({(row["name"], row["conditions"], row["mode"]) for row in rows}) == len(conditions)


def test_tasks_that_share_only_an_id_are_not_pooled(add_run, report):
    add_run("a")
    add_run("b", task=replace(SECOND, id=FIRST.id))
    assert measured(report())[0]["tasks"] == 2


def test_published_rows_are_labelled(add_run, report):
    add_run("a")
    outside = [row for row in report().json if row["outside"]]
    assert [row["mean_distance"] for row in outside] == pytest.approx([0.155, 0.455, 1.650], abs=5e-4)
    assert all("arXiv:2605.13950" in row["source"] and row["accuracy"] is None for row in outside)
    assert all(find_task(task).mode == "shape_norm" for task in outside[0]["by_task"])


def test_extreme_distances_give_valid_json(add_run, report):
    for name, factor in ("a", 3e307), ("b", 3e307), ("c", 0), ("d", 1):
        add_run(name, factor, SECOND)
    assert measured(report())[0]["mean_distance"] == pytest.approx(1.5e307)


def test_an_unreadable_run_is_listed_and_its_old_page_goes(add_run, report, tmp_path):
    add_run("good")
    bad = add_run("bad")
    assert report().code == 0
    write_text(bad / "run.json", "{")
    outcome = report()
    assert (outcome.code, measured(outcome)[0]["runs"]) == (1, 1)
    assert len(list((tmp_path / "out" / "pages").iterdir())) == 1
    (left_out,) = json.loads((tmp_path / "out" / "leaderboard.json").read_text())["left_out"]
    assert left_out["dir"] == str(bad)


def test_scoring_goes_on_past_an_unreadable_run_and_keeps_no_older_score(add_run, cli, tmp_path):
    runs = [add_run("lost", task=replace(FIRST, id="gone")), add_run("emptied"), add_run("good")]
    (runs[1] / "workspace" / FIRST.result_path).unlink()
    outcome = cli("score", tmp_path / "absent", *runs, "--json", "--no-plot")
    assert outcome.code == 1
    assert [score["relative_l2"] for score in outcome.json] == [None, None, None, pytest.approx(0.1)]
    assert read_record(runs[0]).score is None
    assert read_record(runs[1]).score["relative_l2"] is None


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links |= {value for name, value in attributes if name in ("href", "src")}

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def hostile_pages(hostile, add_run, report, tmp_path):
    fields = {"agent": hostile, "model": "=1+1", "agent_options": {hostile: hostile}, "wall_s": 5}
    run = add_run("<img src=x>\udcff", task=replace(FIRST, id=hostile), **fields)
    write_text(run / "workspace" / "report.md", f"Report {hostile}")
    append_steps(run, [Step(time_s=1, kind="call", tool=hostile, text=f"Command {hostile}")])
    assert report().code == 0
    return tmp_path / "out" / "index.html", next((tmp_path / "out" / "pages").iterdir())


def assert_inert(page, *texts):
    assert "circle" in page.tags
    assert not page.tags & {"img", "link", "iframe"}
    assert all(text in page.text for text in texts)


def test_hostile_text_stays_text_and_nothing_is_loaded(hostile, hostile_pages):
    for path in hostile_pages:
        page = Page(path.read_text())
        assert_inert(page, hostile)
        assert path.read_text().count("<script") == (path.name == "index.html")
        assert all((path.parent / (link.partition("#")[0] or path.name)).is_file() for link in page.links)
    for name in ("leaderboard.csv", "tasks.csv", "runs.csv"):
        with hostile_pages[0].with_name(name).open(newline="") as stream:
            row = next(csv.DictReader(stream))
        assert (row["model"], row["agent"]) == ("'=1+1", hostile)


def test_a_report_that_is_a_link_is_not_published(add_run, report, tmp_path):
    write_text(tmp_path / "private", "the host's secret")
    (add_run("a") / "workspace" / "report.md").symlink_to(tmp_path / "private")
    report()
    page = next((tmp_path / "out" / "pages").iterdir()).read_text()
    assert "symbolic link" in page
    assert "secret" not in page
