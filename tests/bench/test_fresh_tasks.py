import pytest

from testbeam.bench.fresh_tasks import draw_points, families
from testbeam.models.cross_sections import cross_section
from testbeam.models.lookup import parse_point
from testbeam.recast.loading import load_analysis
from testbeam.tasks import find_task, list_tasks, prompt_for

NEW = ("tasks", "new", "cms-sus-16-046", "t5wg", "--out", "private")


@pytest.mark.parametrize("family", families(), ids=lambda family: f"{family.analysis}-{family.model}")
def test_every_point_of_a_range_is_new_and_can_be_simulated(family):
    points = family.points()
    assert not set(points) & {task.point for task in list_tasks()}
    for point in map(parse_point, points[::7] + points[-1:]):
        assert cross_section(point.model.production, point.masses[0]).xsec_pb > 0
    assert set(family.regions) <= {region.name for region in load_analysis(family.analysis).regions}


def test_the_seed_decides_the_points():
    family = families()[1]
    assert (
        draw_points(family, 3, seed=1) == draw_points(family, 5, seed=1)[:3] != draw_points(family, 3, seed=2)
    )


def test_a_fresh_task_is_private_labelled_and_kept(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TESTBEAM_CACHE", str(tmp_path / "cache"))
    flags = (*NEW, "--seed", 1, "--precision", 0.1, "--jobs", 1, "--json")
    (row,) = cli(*flags).json
    assert [row] == cli("tasks", "--tasks", "private", "--json").json
    task = find_task(row["id"], tmp_path / "private")
    assert task.reference.source.startswith("Simulated")
    assert all(e >= 0.15 * y for y, e in zip(task.reference.values, task.reference.errors, strict=True))
    assert task.point.split("_")[1] in prompt_for(task)
    assert (tmp_path / "private").stat().st_mode & 0o077 == 0
    assert "already there" in cli(*flags).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("tasks", "new", "CMS-SUS-16-034", "T2tt", "--out", "private"), "no validated range"),
        ((*NEW, "--count", 10**6), "the validated range of T5Wg has"),
        ((*NEW, "--region", "G"), "is validated in SR"),
        ((*NEW, "--precision", 2), "2.0 is not between"),
    ],
)
def test_what_is_not_validated_is_refused(cli, arguments, message):
    outcome = cli(*arguments)
    assert (outcome.code, message in outcome.stderr) == (1, True)
