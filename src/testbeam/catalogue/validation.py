"""A search's `validation.json`: our predictions beside the collaboration's numbers, and its status."""

import json
from statistics import fmean, median
from typing import Literal

from testbeam.catalogue.search import Search
from testbeam.errors import UserError
from testbeam.files import read_text
from testbeam.formats.toml_file import File, Section, validated

VALIDATION_FILE = "validation.json"
AGREEMENT = 0.2
"""A search is validated if each median deviation, and its tasks' mean distance, is at most this."""
# Below these, the collaborations' own numbers are too noisy or too rounded to compare with.
LEAST_REFERENCE = {"limits": 0.0, "efficiencies": 0.01, "yields": 0.5}

Kind = Literal["tasks", "limits", "efficiencies", "yields"]
Status = Literal["validated", "deviates", "blind", "unvalidated"]


class Prediction(Section):
    values: list[float | None]
    errors: list[float | None]
    digest: str
    """Of the analysis, counts, model and detector that made it."""


class Comparison(Section):
    kind: Kind
    group: str
    """The map's name, or the kind."""
    name: str
    """A task's id, or a point."""
    labels: list[str]
    reference: list[float | None]
    blind: Prediction | None = None
    """The last one that was made while the reference was sealed."""
    final: Prediction

    def ratios(self, prediction: Prediction | None) -> list[float]:
        """Ours over theirs. A limit that we could not set counts as infinitely weak."""
        pairs = zip(prediction.values, self.reference, strict=True) if prediction else ()
        least = LEAST_REFERENCE[self.kind]
        return [(float("inf") if ours is None else ours) / ref for ours, ref in pairs if ref and ref > least]

    def distance(self, prediction: Prediction | None) -> float | None:
        """A task's relative_l2."""
        from testbeam.metrics.distances import relative_l2

        if prediction is None or not any(self.reference):
            return None
        pairs = [
            (ours or 0, ref)
            for ours, ref in zip(prediction.values, self.reference, strict=True)
            if ref is not None
        ]
        return relative_l2([ours for ours, _ in pairs], [ref for _, ref in pairs])


class Agreement(Section):
    """Of one group: the tasks' mean distance, or else the median of |ours / theirs − 1|."""

    group: str
    compared: int
    blind: float | None
    final: float | None
    median_ratio: float | None = None


class Validation(File):
    search: str
    comparisons: list[Comparison]

    def agreements(self) -> list[Agreement]:
        groups = dict.fromkeys(each.group for each in self.comparisons)
        return [
            _agreement(name, [each for each in self.comparisons if each.group == name]) for name in groups
        ]

    @property
    def status(self) -> Status:
        figures = [each.final for each in self.agreements() if each.final is not None]
        if not figures:
            return "blind" if self.comparisons else "unvalidated"
        return "validated" if max(figures) <= AGREEMENT else "deviates"


def _agreement(group: str, members: list[Comparison]) -> Agreement:
    if members[0].kind == "tasks":
        blind, final = (
            [found for each in members if (found := each.distance(getattr(each, stage))) is not None]
            for stage in ("blind", "final")
        )
        return Agreement(
            group=group,
            compared=len(final),
            blind=fmean(blind) if blind else None,
            final=fmean(final) if final else None,
        )
    blind, final = (
        [min(ratio, 1e6) for each in members for ratio in each.ratios(getattr(each, stage))]
        for stage in ("blind", "final")
    )
    return Agreement(
        group=group,
        compared=len(final),
        blind=median(abs(ratio - 1) for ratio in blind) if blind else None,
        final=median(abs(ratio - 1) for ratio in final) if final else None,
        median_ratio=median(final) if final else None,
    )


def read_validation(search: Search) -> Validation:
    """An empty one where the search has none."""
    path = search.folder / VALIDATION_FILE
    if not path.is_file():
        return Validation(search=search.id, comparisons=[])
    try:
        return validated(Validation, json.loads(read_text(path)), path)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: is not valid JSON ({error}).") from None
