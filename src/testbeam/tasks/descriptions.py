"""A prompt's words for a signal and a region, from the files of the model and the search."""

from pathlib import Path

from testbeam.catalogue import Search
from testbeam.errors import UserError
from testbeam.models.lookup import parse_point
from testbeam.models.model import Point

_MEND = "Describe the signal with the key `signal`."
_ORDERS = {"nlo_nll": "NLO+NLL", "nnlo_nnll": "NNLOapprox+NNLL"}
_SQUARK_STATES = {
    1: "a single state",
    8: "eight mass-degenerate states (left- and right-handed u, d, s and c)",
    10: "ten mass-degenerate states (left- and right-handed, five flavours)",
}


def describe_region(search: Search | None, region: str | None) -> str:
    return (search.regions if search else {}).get(str(region), f"the region that the paper calls {region}")


def describe_signal(place: Path, name: str, search: Search | None) -> str:
    """The production and decays of the point in the task's file at `place`."""
    try:
        point = point_in(name, search)
    except UserError as error:
        raise UserError(f"{place}: point: {error} {_MEND}") from None
    order = _ORDERS[(search and search.xsec_order) or "nlo_nll"]
    return f"{describe_model(place, point, search)} Normalise to the {order} production cross section."


def describe_model(place: Path, point: Point, search: Search | None) -> str:
    states = search.squark_states if search else None
    if "$squarks" in point.model.description and not states:
        raise UserError(f"{place}: point needs a number of squark states, unknown for this paper. {_MEND}")
    words = point.describe(_SQUARK_STATES.get(states or 0, f"{states} mass-degenerate states"))
    decoupled = "All other superpartners are heavy and decoupled."
    return f"The simplified model is {point.model.name}. {words}\n{decoupled}"


def point_in(name: str, search: Search | None) -> Point:
    return parse_point(name, search.models_folder if search else None)
