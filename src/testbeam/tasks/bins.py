"""A task's bins as a reader should see them."""

from testbeam.formats.hepdata import Interval, bin_name
from testbeam.tasks.task import Task


def quantity_of(task: Task) -> str:
    """What the bins divide, with its unit, such as "pTmiss (GeV)"."""
    headers = task.template.variables
    return ", ".join(f"{header.name} ({header.units})" if header.units else header.name for header in headers)


def has_open_last_bin(task: Task) -> bool:
    """HEPData has no open bins, so our templates give the last an upper edge, and say that it is none."""
    last, *others = task.template.bins[-1]
    instructions = str(task.template.metadata.get("instructions", ""))
    return isinstance(last, Interval) and not others and "last bin also takes" in instructions


def bin_labels(task: Task) -> list[str]:
    """Such as "600–800", and "≥ 1300" for an open last bin."""
    labels = [
        f"{key[0].low:g}–{key[0].high:g}" if len(key) == 1 and isinstance(key[0], Interval) else bin_name(key)
        for key in task.template.bins
    ]
    if has_open_last_bin(task):
        labels[-1] = f"≥ {labels[-1].partition('–')[0]}"
    return labels
