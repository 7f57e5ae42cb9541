"""Tasks in testbeam's own form, one TOML file each: read them, and write new ones."""

import json
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from testbeam.catalogue import Search, known_search, read_search
from testbeam.catalogue.search import CARD
from testbeam.errors import UserError
from testbeam.files import write_text
from testbeam.formats.hepdata import Bin, Cell, Header, Interval, Series, Table, format_table
from testbeam.formats.toml_file import FORMAT_VERSION, validated
from testbeam.tasks.descriptions import describe_signal
from testbeam.tasks.inputs import Inputs
from testbeam.tasks.task import Mode, Reference, Statement, Task
from testbeam.tasks.task_file import TaskFile

# What the first release took where a file gave none. Such files still open, with a warning.
_RELEASED_LUMINOSITY_FB = 35.9
_TWINS: tuple[Mode, ...] = ("shape", "yield")


def read_toml_tasks(path: Path, content: Mapping[str, Any]) -> dict[str, Callable[[], Task]]:
    """By id, the task in a file and, if it asks for them, its shape and yield twins."""
    default_id = path.resolve().parent.name if path.name == "task.toml" else path.stem
    file = validated(TaskFile, {"id": default_id, **content}, path)
    modes: dict[str, Mode] = {file.id: file.mode}
    if file.twins:
        modes |= {file.id.replace("_sim-", f"_{mode}-", 1): mode for mode in _TWINS}
    return {task_id: partial(_task, path, file, task_id, mode) for task_id, mode in modes.items()}


def write_task(
    folder: Path,
    task_id: str,
    *,
    paper: str,
    point: str,
    region: str,
    observable: str,
    edges: Sequence[float],
    reference: Reference,
    **keys: str | float | bool | Sequence[str],
) -> Path:
    """Write `folder/ID.toml`, which `--tasks folder` reads.

    Args:
        folder: Where the file goes.
        task_id: The task's id.
        paper: The search's id.
        point: The model and its masses.
        region: The signal region.
        observable: What is binned.
        edges: The lower edges of the bins.
        reference: The hidden answer.
        **keys: Any other keys of the format.

    Returns:
        The file's path.

    Examples:
        >>> answer = Reference((12.0, 20.0), source="My own simulation")
        >>> about = dict(paper="CMS-SUS-16-046", point="TChiWg_800", region="SR", observable="STgamma")
        >>> write_task(Path("tasks"), "mine", **about, edges=[600, 800], reference=answer).name
        'mine.toml'
    """
    content = {"format_version": FORMAT_VERSION, "id": task_id, "paper": paper, "point": point}
    content |= {"region": region, "observable": observable, "edges": list(map(float, edges))} | keys
    answer: dict[str, object] = {"source": reference.source, "faults": list(reference.faults)}
    for key, numbers in ("values", reference.values), ("errors", reference.errors):
        if numbers is not None:
            answer[key] = [math.nan if number is None else float(number) for number in numbers]
    path = folder / f"{task_id}.toml"
    as_read = json.loads(json.dumps(content | {"reference": answer}))
    for load in read_toml_tasks(path, as_read).values():
        load()
    write_text(path, f"{toml_lines(content)}\n[reference]\n{toml_lines(answer)}")
    return path


def toml_lines(content: Mapping[str, object]) -> str:
    """JSON's strings, numbers and lists are also TOML's."""
    return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in content.items())


def _task(path: Path, file: TaskFile, task_id: str, mode: Mode) -> Task:
    search = search_of(path, file.paper)
    template, reference = _template(path, file, search, task_id, mode), _reference(file)
    inputs = [search.folder / name for name in search.inputs] if search else []
    inputs += [_beside(path, "inputs", name) for name in file.inputs]
    return Task(
        id=task_id,
        paper=file.paper,
        mode=mode,
        difficulty=file.difficulty,
        template=template,
        template_text=format_table(template),
        reference=_total(reference) if mode == "yield" else reference,
        statement=Statement(
            signal=file.signal or describe_signal(path, file.point, search),
            selection=file.selection or None,
            convention=file.convention or None,
        ),
        time_limit_s=file.walltime,
        inputs=Inputs.of(inputs, search, file.region),
        paper_file=_beside(path, "paper_file", file.paper_file) if file.paper_file else None,
        point=file.point,
        simulate=file.simulate or None,
        region=file.region,
        observable=file.observable,
        edges=file.edges,
        units=file.units,
        upper=file.upper,
        variable=file.variable,
        without=file.without,
        search=search,
    )


def search_of(path: Path, paper: str) -> Search | None:
    """A task in a search's `tasks` folder belongs to that search."""
    folder = path.absolute().parent.parent
    own = read_search(folder) if (folder / CARD).is_file() else None
    return own if own and own.id.casefold() == paper.casefold() else known_search(paper)


def _beside(path: Path, key: str, name: str) -> Path:
    if not (path.parent / name).is_file():
        raise UserError(f"{path}: {key} names {name!r}, which is not a file in {path.parent}.")
    return (path.parent / name).absolute()


def _template(path: Path, file: TaskFile, search: Search | None, task_id: str, mode: Mode) -> Table:
    instructions = "Replace each null with the expected signal events. Keep everything else as it is."
    edges = file.edges
    if mode == "yield":
        variable = Header("region")
        bins: tuple[Bin, ...] = (("inclusive",),)
    else:
        variable = Header(file.observable, file.units)
        # HEPData has no open bins, so the last one is shown as wide as its neighbour.
        width = edges[-1] - edges[-2] if len(edges) > 1 else abs(edges[-1]) or 1.0
        upper = round(edges[-1] + width, 10) if file.upper is None else file.upper
        bins = tuple((Interval(*pair),) for pair in pairwise([*edges, upper]))
        if file.upper is None:
            instructions += " The last bin also takes all events above its upper edge."
    luminosity_fb = file.luminosity_fb or (search and search.luminosity_fb)
    if not luminosity_fb:
        message = "%s: gives no luminosity_fb, and %s is not a known search. Add it: %s is only assumed."
        logging.getLogger(__name__).warning(message, path, file.paper, _RELEASED_LUMINOSITY_FB)
    return Table(
        variables=(variable,),
        bins=bins,
        series=(Series(Header(file.point, "Events"), (Cell(),) * len(bins)),),
        metadata={
            "instructions": instructions,
            "description": f"{task_id}: {file.paper}, region {file.region}",
            "target": file.point,
            "region": file.region,
            "cm_energy_gev": file.energy_gev or 1000.0 * (search.energy_tev if search else 13),
            "luminosity_fb": luminosity_fb or _RELEASED_LUMINOSITY_FB,
        },
    )


def _reference(file: TaskFile) -> Reference:
    if file.reference is None:
        return Reference((None,) * len(file.edges), "none", faults=("Its file has no [reference].",))
    return Reference(
        file.reference.values, file.reference.source, file.reference.errors, file.reference.faults
    )


def _total(reference: Reference) -> Reference:
    """The sum over bins has no known uncertainty, because their correlations are not known."""
    total = math.fsum(value or 0.0 for value in reference.values)
    return replace(
        reference, values=(total,), errors=reference.errors if len(reference.values) == 1 else None
    )
