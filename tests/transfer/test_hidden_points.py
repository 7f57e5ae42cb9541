"""Which points of a map a task uses, how they are drawn and scored, and the tasks made from them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbeam.errors import UserError
from testbeam.tasks import find_task, prompt_for, score_values, select_tasks
from testbeam.tasks.transfer_scoring import PointResult, score_points


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_pool_leaves_out_the_example_artefacts_and_small_efficiencies(search):
    rows = (path := search / "maps" / "T2bb_limits.csv").read_text().splitlines()
    rows = ["T2bb_600_0,90000" if row.startswith("T2bb_600_0,") else row for row in rows]
    path.write_text("\n".join([*rows, "T2bb_400_199.5,", "T2bb_1000_150,0"]))
    everything = {f"T2bb_{a}_{b}" for a in range(400, 1200, 100) for b in (0, 100, 200)}
    assert everything - set(find_task("limits").transfer.answers) == {"T2bb_800_0", "T2bb_600_0"}
    assert set(find_task("limits").transfer.answers) < everything
    efficiencies = find_task("efficiencies").transfer.answers
    assert "T2bb_400_0" in efficiencies
    assert "T2bb_400_100" not in efficiencies


def test_points_follow_from_the_seed_and_no_constant_passes(search):
    task = find_task("limits")
    assert task.transfer.draw(1) == find_task("limits").transfer.draw(1) != task.transfer.draw(2)

    @given(st.integers(0, 10**9), st.floats(0, 1000))
    def check(seed, constant):
        results = [PointResult(point=point, values=(constant,)) for point in task.transfer.draw(seed)]
        assert len({each.point for each in results}) == 5
        assert not score_points(task, results).accepted

    check()


def test_a_range_in_which_a_constant_would_pass_is_refused(search):
    edit(
        search / "tasks" / "limits.toml",
        "[[400, 1100], [0, 200]]",
        "[[800, 1100], [0, 200]]\ngap = [800, 900]",
    )
    with pytest.raises(UserError, match="constant answer to fail"):
        find_task("limits").transfer.draw(1)


def test_on_a_flat_map_the_examples_answer_still_fails(search):
    rows = (f"T2bb_{a}_{b},{25 if a <= 500 else 10}" for a in range(400, 1200, 100) for b in (0, 100, 200))
    (search / "maps" / "T2bb_limits.csv").write_text("\n".join(["point,observed_fb", *rows]))
    task = find_task("limits")
    for seed in range(20):
        score = score_points(
            task, [PointResult(point=name, values=(10,)) for name in task.transfer.draw(seed)]
        )
        assert not score.accepted
        assert "so flat" in score.notes[0]


@pytest.mark.parametrize("task", select_tasks(["transfer"]), ids=lambda task: task.id)
def test_a_task_of_the_suite_hides_its_points_and_fails_a_constant(task):
    for seed in range(3):
        results = [
            PointResult(point=name, values=tuple(value or 0 for value in task.reference.values))
            for name in task.transfer.draw(seed)
        ]
        assert not score_points(task, results).accepted
    told = prompt_for(task) + task.template_text
    assert not set(re.findall(r"\w+_[\d.]*\d", told)) & set(task.transfer.answers)


@pytest.mark.parametrize(
    ("factors", "distance"),
    [([1, 1.1, 0.8, 3, 9], 0.2), ([1, 1.1, 1.5, None, None], 0.5), ([1, 1, None, None, None], None)],
)
def test_the_score_is_the_median_and_a_failure_is_a_miss(search, factors, distance):
    task = find_task("efficiencies")
    results = [
        PointResult(point=point, values=tuple(factor * (v or 7) for v in task.transfer.answers[point]))
        if factor
        else PointResult(point=point, problem="It crashed.")
        for point, factor in zip(task.transfer.draw(3), factors, strict=True)
    ]
    score = score_points(task, results)
    assert (score.distance, score.valid) == (pytest.approx(distance), distance is not None)
    assert score.accepted == (distance == 0.2)
    assert [each.ratio for each in score.points] == pytest.approx(factors)


def test_the_prompt_states_the_range_and_a_file_is_not_scored(search):
    task = find_task("limits")
    for words in (
        "POINT=T2bb_800_0 sh run.sh",
        "| 400 | 1100 |",
        "within 10 minutes",
        "in fb",
        "5 mass points",
    ):
        assert words in prompt_for(task)
    with pytest.raises(UserError, match="scores a program"):
        score_values(task, [1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("T2bb_limits", "T1_limits", "Its maps are: T2bb_limits"),
        ("T2bb_800_0", "T2bb_801_0", "must be a point of the map"),
        ("T2bb_800_0", "T2bb_1200_0", "outside the task's range"),
        (", [0, 200]", "", "needs a range for each"),
        ("[0, 200]", "[200, 0]", "lowest, highest"),
    ],
)
def test_a_wrong_file_names_its_fault(search, old, new, message):
    edit(search / "tasks" / "limits.toml", old, new)
    with pytest.raises(UserError, match=message):
        find_task("limits")


@pytest.mark.parametrize(
    ("flags", "source", "columns"),
    [
        ((), "efficiencies", slice(2)),
        (("--kind", "limits"), "limits", slice(1)),
        (("--region", "HIGH"), "efficiencies", slice(1, 2)),
    ],
)
def test_official_tasks_have_the_maps_numbers(cli, search, tmp_path, flags, source, columns):
    command = (
        "tasks",
        "new",
        "mine",
        "t2bb",
        "--official",
        "--seed",
        4,
        "--out",
        tmp_path / "private",
        *flags,
    )
    few, more = (cli(*command, "--count", count, "--json").json for count in (2, 6))
    assert more[:2] == few
    for made in more:
        task = find_task(made["id"], tmp_path / "private")
        assert task.reference.values == find_task(source).transfer.answers[task.point][columns]
        assert score_values(task, [value or 0 for value in task.reference.values]).distance == 0
        assert "POINT" not in prompt_for(task)
        assert (tmp_path / "private" / f"{task.id}.toml").stat().st_mode & 0o077 == 0
    assert "has" in cli(*command, "--count", 99).stderr


def test_check_knows_the_units_and_asks_for_a_program(cli, search, tmp_path):
    task = find_task("efficiencies")
    (tmp_path / "results").mkdir()

    def causes(value):
        (tmp_path / task.result_path).write_text(task.template_text.replace("null", value))
        return {
            each["cause"] for each in cli("check", tmp_path, "--task", task.id, "--json").json["findings"]
        }

    assert causes("15") == {"above_production", "no_program"}
    (tmp_path / "run.sh").write_text("python main.py T2bb_800_0")
    assert causes("0.15") == {"ignores_point"}
    (tmp_path / "run.sh").write_text("python main.py $POINT")
    assert causes("0.15") == set()
