import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel

from testbeam.report.leaderboard.markdown import render_markdown
from testbeam.report.leaderboard.ranking import paired
from testbeam.report.leaderboard.rows import TaskResult
from testbeam.tasks import find_task, select_tasks

CMS = select_tasks(["cms"])


@pytest.fixture
def boards(report, tmp_path):
    """Each board as its suite, its mode, and its rows in the order shown."""

    def read():
        assert report().code == 0
        content = json.loads((tmp_path / "out" / "leaderboard.json").read_text())
        for board in content["boards"]:
            pairs = zip(board["rows"], board["mean_distances"], strict=True)
            yield board["suite"], board["mode"], [content["rows"][n] | {"shown": shown} for n, shown in pairs]

    return lambda: list(read())


def test_a_published_row_is_compared_on_the_same_tasks(add_run, boards):
    for task in (*CMS[:3], CMS[6]):
        add_run(task.id, 1.086, task, agent="reference", model=None)
    ((_, _, rows),) = boards()
    assert [(row["label"], row["rank"]) for row in rows[:2]] == [
        ("Collider-Bench / Opus 4.7 / supervised", None),
        ("testbeam's baseline", 1),
    ]
    assert [row["shown"] for row in rows[:2]] == pytest.approx([(0.085 + 0.048 + 0.036 + 0.055) / 4, 0.086])
    difference = rows[0]["distance_difference"]
    assert (difference["tasks"], difference["value"]) == (4, pytest.approx(-0.03))
    assert difference["low"] < -0.03 < 0 < difference["high"]


def test_skipping_hard_tasks_gives_no_rank_and_repeating_easy_ones_gains_nothing(add_run, boards):
    runs = {
        "steady": [(0, 1.2), (1, 1.2), (2, 2)],
        "twin": [(0, 1.2), (1, 1.2), (2, 2)],
        "repeater": [*[(0, 1.01)] * 8, (1, 2), (2, 2)],
        "skipper": [(0, 1.01), (1, 1.01)],
    }
    for model, results in runs.items():
        for number, (task, factor) in enumerate(results):
            add_run(f"{model}{number}", factor, CMS[task], model=model)
    rows = [row for row in boards()[0][2] if not row["outside"]]
    assert [(row["model"], row["rank"]) for row in rows] == list(zip(runs, [1, 1, 3, None], strict=True))
    assert (rows[2]["accuracy"], rows[2]["task_accuracy"]) == pytest.approx((0.8, 1 / 3))
    assert (rows[3]["distance_difference"]["tasks"], rows[3]["accuracy_difference"]["value"]) == (2, 0)
    assert rows[1]["accuracy_difference"]["high"] > 0.5, "three ties are no certainty"


def test_suites_and_modes_are_ranked_apart(add_run, boards):
    for task in replace(CMS[0], id="mine"), find_task("sus-16-046_yield-TChiWg"), CMS[0]:
        add_run(task.id, task=task)
    assert [board[:2] for board in boards()] == [
        ("cms", "shape_norm"),
        ("other", "shape_norm"),
        ("cms", "yield"),
    ]


@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 999)), min_size=2, max_size=30))
def test_a_paired_interval_is_students(pairs):
    ours, theirs = (
        {str(n): TaskResult(float(pair[side])) for n, pair in enumerate(pairs)} for side in (0, 1)
    )
    found = paired(ours | {"unshared": TaskResult(5.0)}, theirs, lambda result: result.mean)
    assert found.tasks == len(pairs)
    if len({first - second for first, second in pairs}) == 1:
        assert (found.low, found.high) == (None, None)
    else:
        assert (found.low, found.high) == pytest.approx(
            ttest_rel(*zip(*pairs, strict=True)).confidence_interval()
        )


PIECES = [*'<>[]()!`*|-&"\n ', "script", "javascript:x", "http://x", "<img src=x>", "```", "&#60;", "\n\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_markdown_can_link_load_or_run(text):
    html = render_markdown(text)
    assert not any(tag in html for tag in ("<a", "<img", "<script"))
