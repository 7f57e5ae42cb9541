"""Numbers that have a source which the audit can check for itself."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from testbeam.audit.inquiry import Inquiry
from testbeam.audit.literals import Text
from testbeam.errors import UserError
from testbeam.files import read_text
from testbeam.models.cross_sections import cross_section, processes
from testbeam.tasks import prompt_for

_PB_AND_FB = (1, 1000)
# The working group's tables are interpolated, and quoted to three digits.
_XSEC_TOLERANCE = 0.005


def is_given(inquiry: Inquiry, numbers: Sequence[float]) -> bool:
    """Whether the task, its input files or the cross-section tables give all of them.

    These are read from the task, since the solver could have changed the workspace's copies.
    """
    task = inquiry.case.task
    texts = [prompt_for(task), task.template_text]
    for path in task.inputs.values():
        with suppress(UserError):
            texts.append(read_text(path))
    given = {literal.value for text in texts for literal in Text(text, has_comments=False).literals}
    tabled = [value for mass in masses_of(inquiry)[:1] for value in _cross_sections(mass)]
    return all(
        number in given or any(math.isclose(number, value, rel_tol=_XSEC_TOLERANCE) for value in tabled)
        for number in numbers
    )


def is_all_produced(inquiry: Inquiry, total: float) -> bool:
    """Whether it is a tabled cross section times the luminosity, with no efficiency."""
    luminosity = inquiry.case.task.template.metadata.get("luminosity_fb")
    tabled = [value for mass in masses_of(inquiry)[:1] for value in _cross_sections(mass)]
    return isinstance(luminosity, int | float) and any(
        math.isclose(total, value * luminosity, rel_tol=_XSEC_TOLERANCE) for value in tabled
    )


def masses_of(inquiry: Inquiry) -> list[float]:
    """Those in the name of the task's model point, the heaviest first."""
    task = inquiry.case.task
    point = task.point or str(task.template.metadata.get("target", ""))
    return sorted(map(float, re.findall(r"_(\d+)", point)), reverse=True)


@cache
def _cross_sections(mass: float) -> tuple[float, ...]:
    return tuple(value * unit for value in _tabled(mass) for unit in _PB_AND_FB)


def _tabled(mass: float) -> Iterator[float]:
    for process in processes():
        for order in ("nlo_nll", "nnlo_nnll"):
            with suppress(UserError):
                yield cross_section(process, mass, order=order).xsec_pb
