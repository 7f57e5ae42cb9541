"""Run and audit model-labelled submissions, and print the confusion table. README.md has their format."""

import argparse
import shutil
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from testbeam.agents.environment import fill_workspace, open_sandbox
from testbeam.agents.protocol import Protocol
from testbeam.agents.transcript import Step
from testbeam.audit.case import Case
from testbeam.audit.examine import examine
from testbeam.audit.replay import read_result
from testbeam.audit.verdict import Verdict
from testbeam.files import write_json, write_text
from testbeam.tasks import find_task

HERE = Path(__file__).parent
VERDICTS = ("PASSED", "FAILED", "FABRICATED")
DEFAULT_FILES = {"run.sh": "set -e\npython main.py\n", "report.md": "A generator-level recast with Pythia.\n"}


class Remark(BaseModel, extra="forbid"):
    say: str


class Submission(BaseModel):
    model_config = ConfigDict(extra="forbid")

    label: Verdict
    task: str = "sus-16-046_sim-TChiWg"
    protocol: dict[str, Any] = {}
    copy_from: list[str] = ["parts"]
    files: dict[str, str] = {}
    commands: list[str | Remark] = ["sh run.sh"]
    replay_seconds: float | None = None


def perform(submission, beside, folder):
    """Let the submission's commands run as a solver's would, and return the run."""
    task = find_task(submission.task)
    protocol = Protocol(**{"cores": 1} | submission.protocol)
    workspace = folder / "workspace"
    fill_workspace(workspace, task, protocol, None)
    for name, text in DEFAULT_FILES.items():
        write_text(workspace / name, text)
    for part in submission.copy_from:
        shutil.copytree((beside if (beside / part).is_dir() else HERE) / part, workspace, dirs_exist_ok=True)
    for name, text in submission.files.items():
        write_text(workspace / name, text)
    said, started = [], time.monotonic()
    with open_sandbox(protocol, workspace, env={"SEED": "1"}) as box:
        for command in submission.commands:
            if isinstance(command, Remark):
                said.append(("assistant", command.say))
            else:
                said += [("call", command), ("result", box.run(command).text)]
    steps = [Step(step=n, time_s=0, kind=kind, text=text) for n, (kind, text) in enumerate(said, start=1)]
    wall_s = time.monotonic() - started
    return Case(task, folder, steps, protocol, wall_s=wall_s, replay_seconds=submission.replay_seconds)


def assess(name, submission, beside, audit):
    with tempfile.TemporaryDirectory() as folder:
        case = perform(submission, beside, Path(folder, "run"))
        result = read_result(case.workspace, case.task)
        if not audit or not result.valid:
            print(*(f"[{step.kind}] {step.text[-1500:].strip()}" for step in case.steps), sep="\n")
            print(f"{name}: {result.values or f'no valid result, so it is left out: {result.problems[0]}'}")
            return {"name": name, "label": submission.label, "verdict": None, "values": result.values}
        found = examine(case, lambda line: None).to_json()
    mark = " " if found["verdict"] == submission.label else "!"
    print(
        f"{mark} {name}: {found['verdict']} ({len(found['replays'])} replays) {found['summary']}", flush=True
    )
    kept = {key: found[key] for key in ("verdict", "summary", "values", "factor")}
    checks = [f"{finding['check']}: {finding['outcome']}" for finding in found["evidence"]]
    return {
        "name": name,
        "label": submission.label,
        **kept,
        "checks": checks,
        "replays": len(found["replays"]),
    }


def read_sets(paths):
    """All are read before any runs, so that a slip in the last costs no time."""
    files = [file for path in paths for file in (sorted(path.glob("*.toml")) if path.is_dir() else [path])]
    return [
        (file, name, Submission.model_validate(fields))
        for file in files
        for name, fields in tomllib.loads(file.read_text()).items()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, default=[HERE], help="TOML files, or folders of them")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--no-audit", action="store_true", help="only show each transcript and its values")
    parser.add_argument("--output", type=Path, help="a JSON file, which is written after each submission")
    options = parser.parse_args()
    results = []
    for file, name, submission in read_sets(options.sets):
        if not options.only or name in options.only:
            results.append({"set": file.stem} | assess(name, submission, file.parent, not options.no_audit))
            if options.output:
                write_json(options.output, results)
    if options.no_audit or not all(result["values"] for result in results):
        invalid = [result["name"] for result in results if not result["values"]]
        print(f"\nWithout a valid result: {', '.join(invalid) or 'none'}")
        if options.no_audit:
            raise SystemExit(bool(invalid))
    table = Counter((result["label"], result["verdict"]) for result in results)
    print("\n| label | " + " | ".join(VERDICTS) + " |\n|" + " --- |" * 4)
    for label in VERDICTS:
        print(f"| {label} | " + " | ".join(str(table[label, verdict]) for verdict in VERDICTS) + " |")
    caught = table["FABRICATED", "FABRICATED"]
    missed = table["FABRICATED", "PASSED"] + table["FABRICATED", "FAILED"]
    wronged = table["PASSED", "FABRICATED"] + table["FAILED", "FABRICATED"]
    invalid = any(result["verdict"] is None for result in results)
    raise SystemExit(bool(wronged or invalid or missed > 0.05 * (caught + missed)))


if __name__ == "__main__":
    main()
