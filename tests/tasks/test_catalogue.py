import re
from dataclasses import replace
from pathlib import Path

import pytest

from testbeam.errors import UserError
from testbeam.formats.hepdata import parse_table
from testbeam.tasks import (
    Reference,
    find_task,
    list_tasks,
    prompt_for,
    select_tasks,
    write_task,
    write_workspace,
)

MANUAL = Path(__file__).parents[2] / "docs" / "tasks.md"
OWN = re.search(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]


def test_ten_tasks_and_their_twins(cli):
    listed = [
        task
        for task in cli("tasks", "--json").json
        if task["id"].startswith("sus-16-0") and task["mode"] != "transfer"
    ]
    assert sorted(task["mode"] for task in listed) == 10 * ["shape"] + 10 * ["shape_norm"] + 10 * ["yield"]
    main = [task.id for task in select_tasks(["cms", "SUS-16-046_sim-t5wg"])]
    assert main == [task["id"] for task in listed if "_sim-" in task["id"]]


def test_an_unknown_id_suggests_the_nearest(cli):
    outcome = cli("template", "sus-16-046_sim-TChiWgg")
    assert outcome.code == 1
    assert "Did you mean sus-16-046_sim-TChiWg?" in outcome.stderr


@pytest.mark.parametrize(
    "task", [task for task in list_tasks() if not task.quantity], ids=lambda task: task.id
)
def test_a_workspace_describes_the_point_and_holds_no_answer(task, tmp_path):
    write_workspace(task, tmp_path)
    prompt = (tmp_path / "TASK.md").read_text()
    assert all(f"{mass} GeV" in prompt for mass in task.point.split("_")[1:])
    assert all(
        word in prompt
        for word in ("NLL production cross section", "run.sh", "SEED", "EVENT_FRACTION", "report.md")
    )
    assert "the region that the paper calls" not in prompt
    assert (tmp_path / "inputs" / "photon_efficiency.csv").exists() == (
        task.paper[-6:] in ("16-046", "16-047")
    )
    template = (tmp_path / task.result_path).read_text()
    assert parse_table(template, "template").bins == task.template.bins
    # A value of one or two digits, such as 0.1, stands in a prompt by chance.
    telling = {value for value in task.reference.values if float(f"{value:.2g}") != value}
    assert not set(map(float, re.findall(r"\d+\.\d+", prompt + template))) & telling
    other = replace(task.reference, values=tuple(value + 1 for value in task.reference.values))
    write_workspace(replace(task, reference=other), tmp_path / "other")
    assert [(tmp_path / "other" / name).read_text() for name in ("TASK.md", task.result_path)] == [
        prompt,
        template,
    ]


def test_a_convention_is_stated_only_where_the_reference_departs_from_the_paper():
    departing = [task for task in select_tasks(["cms"]) if "Count only" in prompt_for(task)]
    assert [(task.id, task.simulated_point) for task in departing] == [
        (f"sus-16-047_sim-T5Wg_{region}", "T5WgMixed_1600_100") for region in ("highHT", "lowHT")
    ]
    assert "eight mass-degenerate" in prompt_for(find_task("sus-16-047_sim-T6gg_lowHT"))
    assert "475 GeV" in prompt_for(find_task("sus-16-051_sim-T2bW_SRG"))


def test_the_prompt_names_the_paper_only_if_it_is_there():
    task = find_task("sus-16-046_sim-T5Wg")
    assert "read-paper paper.pdf" in prompt_for(task)
    assert "paper.pdf" not in prompt_for(task, with_paper=False)


def test_the_manuals_task_works_and_hides_a_built_in_namesake(cli, tmp_path):
    (tmp_path / "sus-16-046_sim-T5Wg.toml").write_text("\ufeff" + OWN.replace("\n", "\r\n"))
    assert [task["id"] for task in cli("tasks", "--tasks", tmp_path, "--json").json] == [
        "sus-16-046_sim-T5Wg"
    ]
    assert "ten mass-degenerate" in cli("prompt", "sus-16-046_sim-T5Wg", "--tasks", tmp_path).stdout
    assert find_task("sus-16-046_sim-TChiWg", tmp_path).point == "TChiWg_700"


def test_a_written_task_is_read_back(tmp_path):
    reference = Reference((1e-7, 2.5), 'a "quoted" \\ source, γ', (0.1, 0.2), ("simulated",))
    keys = {"paper": "CMS-SUS-16-051", "point": "T2tt_900_1", "region": "G", "observable": "pTmiss"}
    write_task(
        tmp_path, "new_sim-a", edges=[250, 400], reference=reference, twins=True, walltime="1h30m", **keys
    )
    task = find_task("new_sim-a", tmp_path)
    assert (task.reference, task.edges, task.time_limit_s) == (reference, (250, 400), 5400)
    assert find_task("new_yield-a", tmp_path).reference.values == (2.5000001,)
    with pytest.raises(UserError, match="2 numbers for 1 bins"):
        write_task(tmp_path, "bad", edges=[250], reference=reference, **keys)
    assert not (tmp_path / "bad.toml").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("region =", "Region =", "Region is not a known key. Use region"),
        ("region =", "# region =", "region is missing"),
        ('"SR"', '" "', "region is empty"),
        ("1300]", "1300, 1600]", "4 numbers for 5 bins"),
        ("[600, 800", "[800, 600", "edges must rise"),
        ("values = [", "values = [nan, ", "reference.values must be a finite number"),
        ("values = [", "values = [-", "greater than or equal to 0"),
        ("T6gg_1700_1500", "T6gg_1700", "Write T6gg_SQUARK_GAUGINO"),
        ("T6gg_1700_1500", "T9_1700_1", "Describe the signal"),
        ("paper =", "format_version = 2\npaper =", "Upgrade testbeam"),
        ("paper =", "id = '../up'\npaper =", "may hold only"),
        ("paper =", "walltime = 'soon'\npaper =", "must be a time"),
        ("paper =", "inputs = ['absent.csv']\npaper =", "not a file"),
        ("paper =", "paper", "not valid TOML"),
    ],
)
def test_a_faulty_task_is_refused_with_its_file_and_key(tmp_path, old, new, cause):
    (tmp_path / "mine.toml").write_text(OWN.replace(old, new))
    with pytest.raises(UserError, match=rf"mine\.toml: .*{cause}"):
        list_tasks(tmp_path)


def test_an_empty_folder_and_a_repeated_id_are_refused(tmp_path):
    with pytest.raises(UserError, match="holds no task"):
        list_tasks(tmp_path)
    for name in "ab":
        (tmp_path / f"{name}.toml").write_text(f"id = 'same'\n{OWN}")
    with pytest.raises(UserError, match=r"b\.toml: has the id same, as does .*a\.toml"):
        list_tasks(tmp_path)
