"""Task files that ask for efficiencies or limits: at the points that they list, or anywhere on a map."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, model_validator

from testbeam.catalogue import Search
from testbeam.catalogue.maps import read_map
from testbeam.errors import UserError
from testbeam.formats.hepdata import format_table
from testbeam.formats.toml_file import File, Name, Section, Text, validated
from testbeam.models.model import Point
from testbeam.tasks.descriptions import describe_model, point_in
from testbeam.tasks.hidden_points import DEFAULT_POINT_LIMIT_S, MassRange, Transfer
from testbeam.tasks.inputs import Inputs
from testbeam.tasks.quantity import Kind, Quantity
from testbeam.tasks.task import DEFAULT_TIME_LIMIT_S, Reference, Statement, Task
from testbeam.tasks.task_file import Duration, Words
from testbeam.tasks.toml_tasks import search_of


def _low_to_high(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("must be [lowest, highest]")
    return ends


Ends = Annotated[tuple[NonNegativeFloat, NonNegativeFloat], AfterValidator(_low_to_high)]
Known = Annotated[NonNegativeFloat | None, BeforeValidator(lambda value: None if value != value else value)]
"""`nan` stands for a number that the collaboration does not give."""


class _Answer(Section):
    values: tuple[Known, ...]
    source: Text
    faults: tuple[str, ...] = ()


class _Common(File):
    id: Name
    paper: Name
    difficulty: Words = "unrated"
    walltime: Duration = DEFAULT_TIME_LIMIT_S
    convention: Words = ""


class PointsFile(_Common):
    quantity: Kind
    points: Annotated[tuple[Text, ...], Field(min_length=1)]
    regions: tuple[Text, ...] = ()
    percent: bool = False
    peak: tuple[Text, Annotated[float, Field(gt=0, lt=1)]] | None = None
    reference: _Answer | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.quantity == "efficiencies" and not self.regions:
            raise ValueError("efficiencies need `regions`")
        if self.quantity == "limits" and (self.percent or self.peak):
            raise ValueError("a limit is in fb, and takes no `percent` or `peak`")
        if len(set(self.regions)) < len(self.regions):
            raise ValueError("names a region twice")
        return self


class TransferFile(_Common):
    map: Name
    """One of the search's, such as T1_limits."""
    example: Text
    masses: tuple[Ends, ...]
    gap: Ends | None = None
    point_walltime: Duration = DEFAULT_POINT_LIMIT_S
    faults: tuple[str, ...] = ()


def asks_for_quantity(content: Mapping[str, Any]) -> bool:
    return "map" in content or "quantity" in content or "points" in content


def read_quantity_task(path: Path, content: Mapping[str, Any]) -> dict[str, Callable[[], Task]]:
    """The task in a file, by its id."""
    content = {"id": path.resolve().parent.name if path.name == "task.toml" else path.stem, **content}
    if "map" in content:
        on_map = validated(TransferFile, content, path)
        return {on_map.id: partial(_transfer_task, path, on_map)}
    file = validated(PointsFile, content, path)
    return {file.id: partial(_points_task, path, file)}


def _points_task(path: Path, file: PointsFile) -> Task:
    search = _search(path, file)
    points = tuple(_point(path, "points", name, search) for name in file.points)
    if len({point.model.name for point in points}) > 1 or len({p.masses for p in points}) < len(points):
        raise UserError(f"{path}: points must be different points of one model.")
    quantity = Quantity(file.quantity, points, file.regions, file.percent, file.peak)
    count = len(quantity.template({}).bins)
    if file.reference is None:
        reference = Reference((None,) * count, "none", faults=("Its file has no [reference].",))
    elif len(file.reference.values) != count:
        raise UserError(f"{path}: reference.values has {len(file.reference.values)} numbers, not {count}.")
    else:
        reference = Reference(file.reference.values, file.reference.source, faults=file.reference.faults)
    return _task(path, file, search, quantity, reference)


def _transfer_task(path: Path, file: TransferFile) -> Task:
    search = _search(path, file)
    official = next((each for each in search.maps if each.name.casefold() == file.map.casefold()), None)
    if official is None:
        known = ", ".join(each.name for each in search.maps) or "none"
        raise UserError(f"{path}: {search.id} has no map {file.map}. Its maps are: {known}.")
    rows, example = read_map(search, official), _point(path, "example", file.example, search)
    if example.name not in rows:
        raise UserError(f"{path}: example must be a point of the map, such as {next(iter(rows))}.")
    if len(file.masses) != len(example.masses):
        raise UserError(f"{path}: masses needs a range for each of {', '.join(example.model.masses)}.")
    if not (masses := MassRange(file.masses, file.gap)).holds(example.masses):
        raise UserError(f"{path}: the example {file.example} lies outside the task's range.")
    regions = official.regions if official.kind == "limits" else tuple(rows[example.name])
    values = {name: tuple(row.values()) for name, row in rows.items()}
    return _task(
        path,
        file,
        search,
        Quantity(official.kind, (example,), regions),
        Reference(values[example.name], official.source, faults=file.faults),
        Transfer(official.kind, example, masses, values, file.point_walltime),
    )


def _task(
    path: Path,
    file: _Common,
    search: Search,
    quantity: Quantity,
    reference: Reference,
    transfer: Transfer | None = None,
) -> Task:
    first, header = quantity.points[0], quantity.header
    point = first.name if len(quantity.points) == 1 else first.model.name
    template = quantity.template(
        {
            "instructions": f"Replace each null with the {header.name}. Keep everything else as it is.",
            "description": f"{file.id}: {search.id}",
            "target": first.model.name if transfer else point,
            "cm_energy_gev": 1000.0 * search.energy_tev,
            "luminosity_fb": search.luminosity_fb,
        }
    )
    files = {f"inputs/{name}": search.folder / name for name in search.inputs}
    return Task(
        id=file.id,
        paper=file.paper,
        mode="transfer" if transfer else "shape_norm",
        difficulty=file.difficulty,
        template=template,
        template_text=format_table(template),
        template_name=f"{quantity.kind}.yaml",
        reference=reference,
        statement=Statement(signal=describe_model(path, first, search), convention=file.convention or None),
        time_limit_s=file.walltime,
        inputs=Inputs({f"inputs/{name}": (search, name) for name in quantity.resources(search)} | files),
        point=point,
        region=quantity.regions[0] if len(quantity.regions) == 1 else None,
        search=search,
        quantity=quantity,
        transfer=transfer,
    )


def _search(path: Path, file: _Common) -> Search:
    if (search := search_of(path, file.paper)) is None:
        raise UserError(f"{path}: {file.paper} is not a known search. Give its folder with --searches.")
    return search


def _point(path: Path, key: str, name: str, search: Search) -> Point:
    try:
        return point_in(name, search)
    except UserError as error:
        raise UserError(f"{path}: {key}: {error}") from None
