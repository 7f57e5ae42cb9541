"""Tasks at mass points that nobody has published, with references that the fast engine simulates."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from testbeam import __version__
from testbeam.catalogue import list_searches
from testbeam.errors import UserError
from testbeam.recast import RecastResult, recast
from testbeam.tasks import Reference, Task, find_task, list_tasks, write_task

PRECISION = 0.02
_STEP_GEV = 5
_UNCERTAINTY = 0.15  # of the engine's yields against the collaborations', in each bin (docs/validation.md)


@dataclass(frozen=True)
class Family:
    """One model in one analysis, and where the engine has been compared with the collaboration."""

    analysis: str
    model: str
    regions: Sequence[str]
    masses: Sequence[tuple[int, int]]
    basis: str
    gap: tuple[int, int] | None = None

    def points(self) -> list[str]:
        """Every point of the grid that no published task uses."""
        published = {task.point for task in list_tasks()}
        grid = product(*(range(low, high + 1, _STEP_GEV) for low, high in self.masses))
        inside = (each for each in grid if not self.gap or self.gap[0] <= each[0] - each[1] <= self.gap[1])
        names = ("_".join([self.model, *map(str, masses)]) for masses in inside)
        return [name for name in names if name not in published]


def families() -> list[Family]:
    return [
        Family(each.id, model, **vars(row)) for each in list_searches() for model, row in each.fresh.items()
    ]


def find_family(analysis: str, model: str) -> Family:
    for family in families():
        if (family.analysis.casefold(), family.model.casefold()) == (analysis.casefold(), model.casefold()):
            return family
    offered = ", ".join(f"{family.analysis} {family.model}" for family in families())
    raise UserError(f"{analysis} with {model} has no validated range of masses. These have: {offered}.")


def draw_points(family: Family, count: int, seed: int) -> list[str]:
    """A larger count with the same seed keeps the earlier points, in any version of Python."""
    points = family.points()
    if not 1 <= count <= len(points):
        raise UserError(f"--count {count}: the validated range of {family.model} has {len(points)} points.")
    return sorted(points, key=lambda point: _scrambled(seed, family.analysis, point))[:count]


def make_fresh_tasks(
    analysis: str,
    model: str,
    out: Path,
    *,
    count: int,
    seed: int,
    region: str | None = None,
    precision: float = PRECISION,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda line: None,
) -> list[Task]:
    """Write one file for each task into `out`. A task that is already there is kept as it is."""
    family = find_family(analysis, model)
    name = next((each for each in family.regions if each.casefold() == (region or each).casefold()), None)
    if name is None:
        raise UserError(f"--region {region}: {family.model} is validated in {', '.join(family.regions)}.")
    points = draw_points(family, count, seed)
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    ids = [
        f"{family.analysis.partition('-')[2].lower() or family.analysis}_sim-{point}_{name}"
        for point in points
    ]
    for place, (point, task_id) in enumerate(zip(points, ids, strict=True), start=1):
        is_there = (out / f"{task_id}.toml").exists()
        progress(f"{place} of {count}: {task_id}{' is already there, and is kept' * is_there}")
        if not is_there:
            # No run has this seed, so the reference agent does not redraw the reference's own events.
            own_seed = 10**9 + _scrambled(seed, "events", point) % 10**9
            result = recast(
                family.analysis,
                point,
                region=name,
                precision=precision,
                seed=own_seed,
                jobs=jobs,
                progress=lambda line: progress(f"  {line}"),
            )
            _write(out, task_id, family, result, name, precision)
    return [find_task(task_id, out) for task_id in ids]


def _write(out: Path, task_id: str, family: Family, result: RecastResult, name: str, aim: float) -> None:
    region = result.regions[name]
    if region.precision is None or region.precision > aim:
        raise UserError(f"{task_id}: {' '.join(result.warnings)} Choose another --seed or --region.")
    share = _UNCERTAINTY
    reference = Reference(
        values=tuple(region.yields),
        errors=tuple(math.hypot(e, share * y) for y, e in zip(region.yields, region.errors, strict=True)),
        source=(
            f"Simulated, not published: the fast engine of testbeam {__version__}, {result.events:,} events "
            f"with seed {result.seed}, Monte Carlo error {region.precision:.1%}"
        ),
        faults=(
            f"The engine's yields are uncertain by about {share:.0%} (docs/validation.md), "
            f"which the errors include. For {family.model} it was compared with {family.basis}.",
        ),
    )
    write_task(
        out,
        task_id,
        paper=family.analysis,
        point=result.point,
        region=name,
        observable=region.observable.replace("γ", "gamma"),
        edges=region.edges,
        reference=reference,
        energy_gev=result.energy_tev * 1000,
        luminosity_fb=result.luminosity_fb,
    ).chmod(0o600)


def _scrambled(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8])
