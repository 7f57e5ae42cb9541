"""Write a transfer task for each map that has none, with the range in which `validate` reached the map.

    python validation/transfer_ranges.py [SEARCH...]

The range is the smallest box, in the masses and their gap, around the compared points that are within τ.
A map with fewer than half of its points within τ gets no task, unless its search is named.
"""

import math
import sys

from testbeam.catalogue import Search, list_searches
from testbeam.catalogue.maps import read_map
from testbeam.catalogue.search import OfficialMap
from testbeam.catalogue.validation import LEAST_REFERENCE, read_validation
from testbeam.files import write_text
from testbeam.tasks import DEFAULT_TAU
from testbeam.tasks.descriptions import point_in
from testbeam.tasks.hidden_points import MassRange, Transfer
from testbeam.tasks.toml_tasks import toml_lines

STEP_GEV = 25


def masses_of(point: str) -> list[float]:
    return [float(mass) for mass in point.split("_")[1:]]


def distances(search: Search, official: OfficialMap) -> dict[str, float]:
    """Of our solution, at the compared points whose reference is large enough to judge by."""
    return {
        each.name: each.distance(each.final) or 0.0
        for each in read_validation(search).comparisons
        if each.group == official.name
        and max(value or 0 for value in each.reference) > LEAST_REFERENCE[official.kind]
    }


def ends(numbers: list[float]) -> tuple[int, int]:
    return STEP_GEV * math.floor(min(numbers) / STEP_GEV), STEP_GEV * math.ceil(max(numbers) / STEP_GEV)


def task_text(search: Search, official: OfficialMap, found: dict[str, float]) -> str:
    reached = [masses_of(name) for name, distance in found.items() if distance <= DEFAULT_TAU]
    box = MassRange(
        tuple(ends([*each]) for each in zip(*reached, strict=True)), ends([p[0] - p[-1] for p in reached])
    )
    rows = {name: tuple(row.values()) for name, row in read_map(search, official).items()}
    trial = Transfer(official.kind, point_in(next(iter(found)), search), box, rows)
    pool = trial.answers
    example = min(pool, key=lambda name: sum(math.dist(masses_of(name), masses_of(other)) for other in pool))
    if trial.is_flat:
        # Most points must differ from the example, so it is the least typical one.
        example = max(pool, key=lambda name: sum(value or 0 for value in pool[name]))
    keys = {"format_version": 1, "paper": search.id, "map": official.name, "example": example}
    return toml_lines(keys | {"masses": box.masses, "gap": box.gap})


def main() -> None:
    for search in list_searches():
        for official in search.maps:
            stem = f"{search.id.lower().removeprefix('cms-')}_transfer-{official.name}"
            path, found = search.folder / "tasks" / f"{stem}.toml", distances(search, official)
            reached = sum(distance <= DEFAULT_TAU for distance in found.values())
            if reached and not path.exists() and (2 * reached >= len(found) or search.id in sys.argv):
                write_text(path, task_text(search, official, found))
            print(f"{stem}: {reached} of {len(found)} points within τ{'' if path.exists() else '; no task'}")


if __name__ == "__main__":
    main()
