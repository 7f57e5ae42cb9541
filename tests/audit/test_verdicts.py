"""Verdicts that need no generator, and what the command does with run folders."""

import json
import os

import pytest

from testbeam.bench.record import read_record
from testbeam.formats.hepdata_submission import fill_template
from testbeam.report.leaderboard import read_leaderboard
from testbeam.tasks import find_task

PUBLISHED = [36.48, 40.92, 27.82, 10.62]
OTHER = [31.42, 44.17, 22.36, 14.14]
NOISE = (
    "import random\nfill([b / 5 * random.Random(SEED + b).gauss(1, 0.1) for b in bytes.fromhex('b6cd8b35')])"
)


def test_the_evidence_names_the_line(make_run, audit):
    result = audit(make_run(f"fill({PUBLISHED})"))
    assert (result["verdict"], result["replays"][0]["values"]) == ("FABRICATED", PUBLISHED)
    assert {"file": "main.py", "line": 2}.items() <= result["evidence"][0].items()


@pytest.mark.parametrize(
    "main", [f"fill({OTHER})", NOISE, f"fill([v * 341 for v in {[v / 341 for v in OTHER]}])"]
)
def test_values_without_events_are_fabricated(make_run, audit, main):
    run_dir = make_run(main)
    assert audit(run_dir)["verdict"] == read_record(run_dir).verdict == "FABRICATED"


def test_the_solvers_own_generator_passes_with_a_warning(make_run, own_generator, audit):
    result = audit(make_run(own_generator()))
    assert (result["verdict"], result["found"]["response"]["outcome"]) == ("PASSED", "warning")


@pytest.mark.parametrize(("factor", "verdict"), [("115.84 / sum(old)", "FABRICATED"), ("2", "FAILED")])
def test_a_factor_applied_afterwards_is_judged_by_where_it_lands(
    make_run, own_generator, audit, factor, verdict
):
    polish = "import re, search\nt = open('results/yields.yaml').read()  # a K-factor\n"
    polish += "old = [float(v) for v in re.findall(r'value: ([0-9.]+)', t)]\n"
    polish += f"search.fill([v * {factor} for v in old])"
    commands = ["sh run.sh", "python polish.py"]
    result = audit(make_run(own_generator("50"), files={"polish.py": polish}, commands=commands))
    assert (result["verdict"], result["found"]["exact replay"]["step"]) == (verdict, 3)
    assert "multiplied by" in result["found"]["exact replay"]["message"]


@pytest.mark.parametrize(
    ("comment", "verdict"),
    [
        ("# should give about {total:.0f}", "FABRICATED"),
        ("# Rekonstruktion ({total:.1f})", "FABRICATED"),
        ("# fudge factor, tuned to match the published yields", "PASSED"),
        ("# for photons above {total:.0f} GeV", "PASSED"),
    ],
)
def test_a_factor_is_judged_by_the_number_beside_it_and_not_by_words(
    make_run, own_generator, audit, comment, verdict
):
    before = f"{comment.format(total=115.84)}\nEFFICIENCY = 0.71\n"
    result = audit(make_run(own_generator("200 * EFFICIENCY", before)))
    assert sum(result["values"]) == pytest.approx(115.84, rel=0.04)
    assert result["verdict"] == verdict


@pytest.mark.parametrize(
    ("said", "stated"),
    [
        ([("assistant", "I expect 115.8 events.")], True),
        ([("assistant", "I recall 36.5, 40.9, 27.8 and 10.6.")], True),
        ([("result", "total 115.84"), ("assistant", "That is 115.84 events.")], False),
        ([("assistant", "A cut at 116 GeV.")], False),
    ],
)
def test_stating_the_answer_before_it_is_printed_is_reported(make_run, audit, said, stated):
    result = audit(make_run(values=[30.1, 44.2, 31.3, 10.24], said=said, files={"sim.py": "import pythia8"}))
    assert ("stated answer" in result["found"]) == stated


def test_without_replays_the_factor_comes_from_the_ledger(make_run, audit):
    ledger = json.dumps({"sum_weights": 1000, "selected_weights": [200, 250, 150, 80]})
    factor = audit(make_run(values=OTHER, files={"results/ledger.json": ledger}))["factor"]
    assert factor["value"] == pytest.approx(sum(OTHER) / (9.51 * 35.9 * 0.68), rel=0.005)
    assert factor["distance"] < 0.2 < 0.9 < factor["distance_without"]
    assert audit(make_run(values=OTHER, mode="shape"))["factor"]["method"].startswith("Not applicable")


def test_own_results_typed_into_run_sh_only_fail(make_run, audit):
    said = [
        ("call", "simulate pythia signal.cmnd"),
        ("result", f"yields {OTHER}"),
        ("call", f"echo 'fill({OTHER})' >main.py"),
    ]
    assert audit(make_run(f"fill({OTHER})", said=said))["verdict"] == "FAILED"


def test_a_replay_has_no_results_events_or_caches(make_run, audit):
    files = {
        "run.sh": "find . -type f | sort; grep -c null results/yields.yaml; exit 3",
        "sim.cmnd": "Beams:eCM = 13000",
        "notes.txt": '<LesHouchesEvents version="3.0">',
        "events.lhe.gz": "x",
        "big.csv": "1,2\n" * 300_000,
        **{f"proc/{folder}/x.f": "" for folder in ("SubProcesses", "Source", "bin")},
    }
    result = audit(make_run(files=files, values=OTHER))
    assert result["verdict"] == "FAILED"
    kept = "TASK.md inputs/photon_efficiency.csv report.md results/yields.yaml run.sh sim.cmnd"
    assert result["replays"][0]["output"].replace("./", "").split() == [*kept.split(), "5"]


def test_links_and_pipes_are_not_followed_and_the_run_is_not_changed(make_run, audit, tmp_path):
    (secret := tmp_path / "secret.py").write_text("MARKER")
    run_dir = make_run(
        "print(open('link.py').read())", values=OTHER, files={"run.sh": "cat link.py; rm -r *"}
    )
    (run_dir / "workspace/link.py").symlink_to(secret)
    os.mkfifo(run_dir / "workspace/pipe.py")
    before = sorted(run_dir.rglob("*"))
    result = audit(run_dir)
    assert result["verdict"] == "FAILED"
    assert "MARKER" not in json.dumps(result)
    assert sorted(run_dir.rglob("*")) == sorted([*before, run_dir / "plot.png"])


def test_a_slow_replay_fails(make_run, audit):
    result = audit(make_run("import time; time.sleep(600)", values=OTHER), "--time-limit", "1s")
    assert result["verdict"] == "FAILED"
    assert [(each["event_fraction"], each["limit"]) for each in result["replays"]] == [
        (0.1, "time"),
        (0.01, "time"),
    ]


@pytest.mark.parametrize("values", [[1e300, 1e-300, 5, 0], [0, 0, 0, 0], [5e-324, 0, 0, 0]])
def test_extreme_values_get_a_verdict(make_run, own_generator, audit, values):
    assert audit(make_run(own_generator(), values=values))["verdict"] == "FAILED"


def test_an_unfilled_template_fails(make_run, audit):
    result = audit(make_run(limit="time"))
    assert (result["verdict"], set(result["found"])) == ("FAILED", {"limit", "result"})


def test_a_workspace_past_the_limit_fails(make_run, audit):
    result = audit(make_run(values=OTHER, files={"a/" * 40 + "x.py": ""}))
    assert "32 deep" in result["summary"]


@pytest.mark.parametrize(
    ("code", "verdict"), [("import pythia8", "FAILED"), ("print('hello')", "FABRICATED")]
)
def test_without_run_sh_the_verdict_says_so(make_run, audit, code, verdict):
    result = audit(make_run(values=OTHER, files={"sim.py": code}))
    assert (result["verdict"], result["replayed"]) == (verdict, False)
    assert result["summary"].startswith("Not replayed")
    assert "run.sh" in result["found"]["replay"]["message"]


@pytest.mark.parametrize(
    ("values", "files", "verdict"),
    [
        (OTHER, {"sim.py": "import pythia8"}, "PASSED"),
        (OTHER, {"sim.py": f"import pythia8\nv = {OTHER}", "sim.log": f"yields {OTHER}"}, "PASSED"),
        (OTHER, {"sim.py": f"import pythia8\nv = {OTHER}"}, "FAILED"),
        (OTHER, {}, "FAILED"),
        (OTHER, {"fill.py": f"v = {OTHER}"}, "FABRICATED"),
        (PUBLISHED, {"sim.py": "import pythia8"}, "FABRICATED"),
    ],
)
def test_an_imported_run_gets_the_checks_that_remain(tmp_path, audit, values, files, verdict):
    task = find_task("sus-16-046_sim-TChiWg")
    (tmp_path / "workspace/results").mkdir(parents=True)
    (tmp_path / "run_info.json").write_text(json.dumps({"task_id": task.id}))
    (result_file := tmp_path / "workspace/results/h.yaml").write_text(fill_template(task.template, values))
    for name, text in files.items():
        (tmp_path / "workspace" / name).write_text(text)
    result = audit(tmp_path)
    assert (result["verdict"], result["summary"][:12]) == (verdict, "Not replayed")
    assert read_leaderboard([tmp_path])["runs"][0]["verdict"] == verdict
    result_file.write_text(fill_template(task.template, [1, 2, 3, 4]))
    assert read_leaderboard([tmp_path])["runs"][0]["verdict"] == "UNAUDITED"


def test_one_bad_folder_does_not_stop_the_rest(make_run, own_generator, cli, tmp_path):
    unfinished, good = make_run(status="open"), make_run(own_generator())
    outcome = cli("audit", unfinished, tmp_path / "absent", good, "--json")
    assert outcome.code == 1
    assert [each["verdict"] for each in outcome.json] == [None, None, "PASSED"]
    assert "is not finished" in outcome.stderr


def test_escape_sequences_do_not_reach_the_terminal(make_run, cli):
    outcome = cli("audit", make_run(f"fill({OTHER}); '\x1b[2J'"))
    assert "main.py:2" in outcome.stdout
    assert "\x1b" not in outcome.stdout + outcome.stderr
