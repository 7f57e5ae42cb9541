"""A task as the checks see it: without its reference."""

from testbeam.analyses import analysis_ids
from testbeam.errors import UserError
from testbeam.formats.hepdata import parse_number
from testbeam.models.model import parse_point
from testbeam.oracles.submission import Target
from testbeam.tasks import Task, list_tasks


def target_of(task: Task) -> Target:
    # A Collider-Bench folder names no model point, but the built-in task with the same id does.
    namesakes = (each for each in [task, *list_tasks()] if each.id == task.id)
    point = known_point(next((each.simulated_point for each in namesakes if each.simulated_point), None))
    metadata = task.template.metadata
    return Target(
        point=point,
        energy_tev=(parse_number(str(metadata.get("cm_energy_gev"))) or 13000) / 1000,
        luminosity_fb=parse_number(str(metadata.get("luminosity_fb"))),
        squark_states=squark_states(task.paper, point),
        result_path=task.result_path,
        template_text=task.template_text,
        shape_only=task.mode == "shape",
    )


def known_point(name: str | None) -> str | None:
    """A user's task may have a signal that is none of the simplified models."""
    try:
        return parse_point(name).name if name else None
    except UserError:
        return None


def squark_states(paper: str, point: str | None) -> int | None:
    if not point or parse_point(point).model.production != "squark" or paper.upper() not in analysis_ids():
        return None
    from testbeam.recast.loading import load_analysis

    return load_analysis(paper).squark_states
