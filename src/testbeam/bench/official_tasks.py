"""Single-point tasks whose references are the collaboration's own, from the maps of the transfer tasks."""

import math
from pathlib import Path

from testbeam.catalogue import find_search
from testbeam.catalogue.maps import scrambled
from testbeam.catalogue.validation import LEAST_REFERENCE
from testbeam.errors import UserError
from testbeam.files import atomic_path
from testbeam.formats.toml_file import FORMAT_VERSION
from testbeam.tasks import Task, find_task, list_tasks
from testbeam.tasks.toml_tasks import toml_lines


def make_official_tasks(
    analysis: str,
    model: str,
    out: Path,
    *,
    count: int,
    seed: int,
    region: str | None = None,
    kind: str | None = None,
) -> list[Task]:
    """Write one file for each task into `out`. A larger count with the same seed keeps the earlier ones.

    Args:
        analysis: A search's id.
        model: A model for which the search has a transfer task.
        out: The private folder.
        count: How many tasks.
        seed: Draws the points.
        region: Ask for the efficiency of this region alone.
        kind: "efficiencies" or "limits". By default the former, where the search has both.

    Returns:
        The tasks.
    """
    source = _transfer_task(find_search(analysis).id, model, kind)
    assert source.transfer
    assert source.quantity
    regions, answers = source.quantity.regions, source.transfer.answers
    if region:
        names = [name.casefold() for name in regions] if source.quantity.kind == "efficiencies" else []
        if region.casefold() not in names:
            has = f"the regions {', '.join(regions)}" if names else "limits, and no regions"
            raise UserError(f"--region {region}: the map of {source.id} has {has}.")
        at, least = names.index(region.casefold()), LEAST_REFERENCE["efficiencies"]
        regions = (regions[at],)
        answers = {name: (row[at],) for name, row in answers.items() if (row[at] or 0) > least}
    if not 1 <= count <= len(answers):
        raise UserError(f"--count {count}: the sound part of the map has {len(answers)} points.")
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    ids = []
    for point in scrambled(list(answers), f"official {seed} ")[:count]:
        what = regions[0].replace("/", "-") if region else source.quantity.kind
        ids.append(task_id := f"{source.paper.lower().removeprefix('cms-')}_sim-{point}_{what}")
        about = {"format_version": FORMAT_VERSION, "paper": source.paper, "quantity": source.quantity.kind}
        about |= {"points": [point], "regions": regions, "convention": source.statement.convention or ""}
        values = ", ".join(repr(math.nan if value is None else value) for value in answers[point])
        origin = toml_lines({"source": source.reference.source, "faults": source.reference.faults})
        if not (out / f"{task_id}.toml").exists():
            with atomic_path(out / f"{task_id}.toml") as scratch:
                scratch.touch()
                scratch.chmod(0o600)
                scratch.write_text(
                    f"{toml_lines(about)}\n[reference]\nvalues = [{values}]\n{origin}", "utf-8"
                )
    return [find_task(task_id, out) for task_id in ids]


def _transfer_task(paper: str, model: str, kind: str | None) -> Task:
    maps = {(t.paper, t.transfer.example.model.name, t.transfer.kind): t for t in list_tasks() if t.transfer}
    for key in sorted(maps):
        wanted = (paper, model, kind or key[2])
        if [*map(str.casefold, key)] == [*map(str.casefold, wanted)]:
            return maps[key]
    offered = ", ".join(" ".join(key) for key in sorted(maps))
    raise UserError(
        f"{paper} has no official {kind or 'map'} for {model} in a validated range. See: {offered}."
    )
