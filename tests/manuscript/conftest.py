"""One stored result of every kind, from toy inputs. All but the sweep come from the product's own code."""

import json

import numpy as np
import pytest

from testbeam import retrieval
from testbeam.bench.record import RunRecord, write_record
from testbeam.bench.scoring import describe_task
from testbeam.cli.app import main
from testbeam.files import write_json
from testbeam.formats.jsonl import write_jsonl
from testbeam.higgs import training
from testbeam.higgs.peak import find_peak
from testbeam.report.leaderboard import read_leaderboard
from testbeam.tasks import find_task, score_values

HOSTILE = r"\input{x} 100% $a_b^c & #1 ~ <γ> [é] 中"


def store_leaderboard(inputs, path):
    task = find_task("sus-16-046_sim-TChiWg")
    for epoch, factor in enumerate([1.1, 2.0], 1):
        record = RunRecord(
            task=task.id,
            task_details=describe_task(task),
            agent="command",
            model=HOSTILE,
            agent_options={"files": str(inputs), "api_key": "planted-secret"},
            status="finished",
            score=score_values(task, [factor * value for value in task.reference.values]).to_json(),
        )
        write_record(inputs / "runs" / str(epoch), record)
    write_json(path, read_leaderboard([inputs / "runs"]))


def store_retrieval(inputs, path):
    index = retrieval.index_texts({"photons.md": "Photons are isolated.", "jets.md": "Jets use anti-kT."})
    questions = {"Are photons isolated?": "photons", f"{HOSTILE} photons": "jets"}
    write_jsonl(
        inputs / "gold.jsonl",
        (
            {
                "id": str(number),
                "query": query,
                "relevant_path_patterns": [name],
                "difficulty": "easy",
                "benchmark_segment": name,
            }
            for number, (query, name) in enumerate(questions.items())
        ),
    )
    gold = retrieval.read_gold(inputs / "gold.jsonl")
    write_json(path, retrieval.evaluate(index, gold, k_list=(1,), mode="bm25"))


@pytest.fixture(scope="session")
def challenge_csv(tmp_path_factory):
    masses = np.random.default_rng(0).normal(np.tile([100, 125], 60), 15)
    rows = [f"{mass},1,{'bs'[row % 2]}" for row, mass in enumerate(masses)]
    path = tmp_path_factory.mktemp("challenge") / "training.csv"
    path.write_text("\n".join(["DER_mass_MMC,Weight,Label", *rows]))
    return path


@pytest.fixture(scope="session")
def stored(tmp_path_factory, challenge_csv):
    inputs, results = tmp_path_factory.mktemp("inputs"), tmp_path_factory.mktemp("results")
    store_leaderboard(inputs, results / "leaderboard.json")
    store_retrieval(inputs, results / "retrieval.json")
    swept = json.loads((results / "retrieval.json").read_text())
    row = swept["index"] | {"mode": "bm25", "aggregate": swept["aggregate"]}
    write_json(results / "sweep.json", swept | {"kind": "retrieval_sweep", "rows": [row]})
    arguments = ["codegen", "run", "--generator", "dummy", "--max-tasks", "2"]
    with pytest.raises(SystemExit, match=r"^0$"):
        main([*arguments, "--output", str(results / "codegen.json")])
    training.train(challenge_csv, results / "higgs", cv_folds=2, full_train=False)
    (inputs / "masses.csv").write_text("\n".join(map(str, ["M", *range(100, 170), *[124, 125, 126] * 9])))
    find_peak([inputs / "masses.csv"], results / "peak")
    return results
