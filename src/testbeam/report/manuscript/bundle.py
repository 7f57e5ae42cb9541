"""The supplementary bundle: the results behind the manuscript, the task suites and the questions asked."""

import shutil
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from testbeam.codegen.suites import ALL_SUITES
from testbeam.files import read_text, write_json, write_text
from testbeam.formats.jsonl import write_jsonl
from testbeam.report.manuscript.croissant import FrontMatter, describe
from testbeam.report.manuscript.reported import ReportedResult
from testbeam.report.manuscript.retrieval_text import own_questions, questions
from testbeam.tasks import Task, list_tasks, prompt_for

BUNDLE = "supplementary"


def write_bundle(parent: Path, reported: Sequence[ReportedResult], front: FrontMatter) -> None:
    """Write the folder `supplementary` and its zip file into an empty `parent`."""
    folder = parent / BUNDLE
    for result in reported:
        write_json(folder / "results" / f"{result.name}.json", result.data)
    write_jsonl(folder / "data" / "recast_tasks.jsonl", map(_task_record, list_tasks()))
    for name, path in ALL_SUITES.items():
        shutil.copyfile(path, folder / "data" / f"code_{name}.jsonl")
    datasets = _datasets()
    ours, theirs = datasets.pop("own_questions"), datasets.pop("other_questions")
    asked = {
        r.data["settings"]["queries_sha256"]: r.data for r in reported[::-1] if r.kind.startswith("retrieval")
    }
    for number, data in enumerate([data for data in asked.values() if questions(data)][::-1], 1):
        name = "retrieval_gold" + f"_{number}" * (number > 1)
        write_jsonl(folder / "data" / f"{name}.jsonl", questions(data))
        datasets[name] = ours if own_questions(data) else theirs
    write_json(folder / "croissant.json", describe(folder, datasets, front))
    write_text(folder / "README.md", _readme(datasets))
    shutil.make_archive(str(folder), "zip", parent, BUNDLE)


def _datasets() -> dict[str, dict[str, Any]]:
    datasets = tomllib.loads(read_text(Path(__file__).with_name("datasets.toml")))
    return {name: datasets[own.get("fields_of", name)] | own for name, own in datasets.items()}


def _task_record(task: Task) -> dict[str, Any]:
    return {
        **{name: getattr(task, name) for name in ("id", "paper", "mode", "difficulty", "point", "region")},
        "prompt": prompt_for(task),
        "template": task.template_text,
        "reference": task.reference.values,
        "hidden_points": list(task.transfer.answers) if task.transfer else [],
        "reference_source": task.reference.source,
    }


def _readme(datasets: dict[str, dict[str, Any]]) -> str:
    rows = {
        "results/": "The stored results behind the manuscript, without keys or absolute paths.",
        **{f"data/{name}.jsonl": dataset["description"] for name, dataset in datasets.items()},
        "croissant.json": "Croissant metadata for the files in data/.",
    }
    table = "".join(f"| `{path}` | {text} |\n" for path, text in rows.items())
    return (
        f"# Supplementary material\n\n| path | content |\n| --- | --- |\n{table}\n"
        "`testbeam paper results` renders the tables and figures again. The files in `data/` hold the "
        "answers, so keep them from the agents and models under test.\n"
    )
