"""A task as the checks see it: without its reference."""

from testbeam.catalogue import Search
from testbeam.errors import UserError
from testbeam.formats.hepdata import parse_number
from testbeam.models.model import Point
from testbeam.oracles.submission import Target
from testbeam.tasks import Task
from testbeam.tasks.catalogue import solvable
from testbeam.tasks.descriptions import point_in


def target_of(task: Task) -> Target:
    search, metadata = task.search, task.template.metadata
    point = known_point(solvable(task).simulated_point, search)
    return Target(
        point=point.name if point else None,
        energy_tev=(parse_number(str(metadata.get("cm_energy_gev"))) or 13000) / 1000,
        luminosity_fb=parse_number(str(metadata.get("luminosity_fb"))),
        squark_states=search.squark_states
        if search and point and point.model.production == "squark"
        else None,
        result_path=task.result_path,
        template_text=task.template_text,
        shape_only=task.mode == "shape",
        xsec_order=search.xsec_order if search else None,
        quantity=task.quantity.kind if task.quantity else None,
        largest=task.quantity.largest if task.quantity else None,
        takes_point=task.transfer is not None,
        model=point.model.model_dump(mode="json") if point else None,
    )


def known_point(name: str | None, search: Search | None = None) -> Point | None:
    """A user's task may have a signal that is none of the simplified models."""
    try:
        return point_in(name, search) if name else None
    except UserError:
        return None
