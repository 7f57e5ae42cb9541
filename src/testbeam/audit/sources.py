"""Numbers whose source the audit can check. They come from the task, since the workspace may be changed."""

import math
import re
from contextlib import suppress
from dataclasses import replace

from testbeam.agents.grounding.target import known_point, target_of
from testbeam.audit.case import Case
from testbeam.audit.literals import Text
from testbeam.errors import UserError
from testbeam.files import read_text
from testbeam.oracles.submission.cascades import Signal
from testbeam.oracles.submission.cross_section import WorkingGroup
from testbeam.tasks import prompt_for

# The working group's tables are interpolated, and quoted to three digits.
TABLE_TOLERANCE = 0.005


class Sources:
    """`produced` is the tabled cross section times the luminosity, or 0 if the task has none."""

    def __init__(self, case: Case) -> None:
        task, target = case.task, target_of(case.task)
        self.point = case.point or task.point or str(task.template.metadata.get("target", ""))
        self.masses = sorted(map(float, re.findall(r"_(\d+\.?\d*)", self.point)), reverse=True)
        self.produced, self._tabled_pb = 0.0, []
        if point := known_point(case.point or target.point, task.search):
            with suppress(UserError):
                signal, any_order = Signal(point), replace(target, template_text=None, squark_states=None)
                self._tabled_pb = WorkingGroup(signal, any_order).accepted
                self.produced = WorkingGroup(signal, target).xsec_pb * 1000 * (target.luminosity_fb or 0)
        texts = [prompt_for(task), task.template_text]
        for path in task.inputs.values():
            with suppress(UserError):
                texts.append(read_text(path))
        self._given = {each.value for text in texts for each in Text(text, has_comments=False).literals}

    def is_tabled(self, number: float) -> bool:
        """As the signal's cross section, in pb or fb."""
        tabled = (xsec * unit for xsec in self._tabled_pb for unit in (1, 1000))
        return any(math.isclose(number, xsec, rel_tol=TABLE_TOLERANCE) for xsec in tabled)

    def is_given(self, number: float) -> bool:
        return number in self._given or self.is_tabled(number)
