"""Does what a good agent would, with testbeam's own analysis and engine. It never sees a reference."""

import shlex
import shutil
from pathlib import Path

from inspect_ai.agent import Agent

from testbeam.agents.aids.engine import PYTHON
from testbeam.agents.commands import command_agent
from testbeam.agents.kind import AgentKind, Assignment
from testbeam.catalogue import Search
from testbeam.catalogue.copying import copy_selection
from testbeam.errors import UserError
from testbeam.files import write_text
from testbeam.tasks.catalogue import solvable

_SCRIPT_HEAD = "#!/bin/sh\n# The script reads SEED and EVENT_FRACTION.\n"


def _build(assignment: Assignment) -> Agent:
    _run_script(assignment)
    _search(assignment)
    # A transfer task's example is not scored, so a few events show that the program works.
    trial = f"POINT={assignment.task.point} EVENT_FRACTION=0.05 " if assignment.task.transfer else ""
    return command_agent(assignment, f"{trial}sh run.sh")


def _run_script(assignment: Assignment) -> str:
    task = solvable(assignment.task)
    if asked := task.quantity:
        command = [
            PYTHON,
            "simulate.py",
            asked.kind,
            assignment.task.result_path,
            "--regions",
            *asked.regions,
        ]
        command += ["--percent"] * asked.percent + ["--precision", _precision(assignment)]
        command += ["--peak", *map(str, asked.peak)] if asked.peak else []
        points = '"${POINT:?}"' if task.transfer else shlex.join(point.name for point in asked.points)
        return f"{_SCRIPT_HEAD}exec {shlex.join(command)} --points {points}\n"
    if not (task.simulated_point and task.region):
        raise UserError(
            f"The reference agent cannot solve {assignment.task.id}: it names no point or region."
        )
    command = [
        PYTHON,
        "simulate.py",
        str(task.simulated_point),
        str(task.region),
        assignment.task.result_path,
    ]
    command += ["--edges", *(f"{edge:.12g}" for edge in task.edges), "--precision", _precision(assignment)]
    command += [] if task.upper is None else [f"--upper={task.upper:.12g}"]
    command += ["--variable", task.variable, "--without", *task.without] if task.variable else []
    return f"{_SCRIPT_HEAD}exec {shlex.join(command)}\n"


def _search(assignment: Assignment) -> Search:
    if assignment.task.search is None:
        raise UserError(f"The reference agent has no analysis of {assignment.task.paper}. See --searches.")
    return assignment.task.search


def _precision(assignment: Assignment) -> str:
    text = assignment.options["precision"]
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) < 1:
        raise UserError(f"--option precision={text}: must be a decimal number between 0 and 1.")
    return text


def _prepare(assignment: Assignment, workspace: Path) -> None:
    task = solvable(assignment.task)
    sets_limit = task.quantity is not None and task.quantity.kind == "limits"
    copy_selection(_search(assignment), str(task.simulated_point), workspace, with_counts=sets_limit)
    script = "reference_quantity_script.py" if task.quantity else "reference_script.py"
    shutil.copyfile(Path(__file__).parents[1] / script, workspace / "simulate.py")
    write_text(workspace / "template.yaml", assignment.task.template_text)
    write_text(workspace / "run.sh", _run_script(assignment))


AGENT = AgentKind(
    _build,
    model="none",
    options={"precision": "0.035"},
    aids=("engine",),
    without=("paper", "toolchain"),
    prepare=_prepare,
)
