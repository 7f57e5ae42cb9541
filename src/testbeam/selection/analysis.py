"""An analysis: its regions, and a stateless function from events to what each region selects."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from testbeam.detectors.detector import Detector
from testbeam.detectors.lookup import RELEASED_DETECTOR, find_detector
from testbeam.errors import UserError
from testbeam.events.clustering import Jets
from testbeam.events.schema import Events, Floats
from testbeam.selection.cutflow import Selected
from testbeam.selection.focus import Focus
from testbeam.selection.region import Region


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """A search's folder is read into one of these. A single file may also define it, as ANALYSIS."""

    id: str
    luminosity_fb: float
    regions: Sequence[Region]
    select: Callable[[Events], Mapping[str, Selected]]
    energy_tev: float = 13
    detector: Detector | Path | str = RELEASED_DETECTOR
    jets: Mapping[str, Jets] = field(default_factory=dict)
    """Further kinds of jet, by the name of their column in the events."""
    reweight: Callable[[Events], Floats] | None = None
    """Weights that change the events' mix but not the cross section: they are scaled to a mean of 1."""
    focus: Focus | None = None
    squark_states: int = 10
    """How many degenerate light squarks the paper's squark models have."""
    xsec_order: str | None = None
    """That of the paper's cross sections. Without it, the lowest that the working group gives."""
    covariance: Sequence[Sequence[float]] | None = None
    """Of the background, over the bins of all regions in order."""
    signal_uncertainty: float = 0
    """Of the signal's rate in a limit, common to all bins: 0.1 for 10%."""
    folder: Path | None = None
    """The search's folder, if it has one."""
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        names = [region.name.casefold() for region in self.regions]
        if not names or len(set(names)) < len(names):
            raise UserError(f"Analysis {self.id}: give at least one region, each with a name of its own.")
        if not 0 < self.luminosity_fb < math.inf:
            raise UserError(f"Analysis {self.id}: luminosity_fb must be a positive number.")
        if not 0 <= self.signal_uncertainty <= 1:
            raise UserError(f"Analysis {self.id}: signal_uncertainty is from 0 to 1. For 10%, write 0.1.")

    @cached_property
    def apparatus(self) -> Detector:
        """The `detector`, read."""
        return find_detector(self.detector, self.folder)

    def region(self, name: str) -> Region:
        for region in self.regions:
            if region.name.casefold() == name.casefold():
                return region
        known = ", ".join(region.name for region in self.regions)
        raise UserError(f"{self.id} has no region '{name}'. Its regions are {known}.")

    def with_view(
        self,
        region: str,
        variable: str,
        edges: Sequence[float],
        *,
        upper: float | None = None,
        without: Sequence[str] | None = None,
    ) -> "Analysis":
        """This analysis with one more region, its last: the events of `region`, in bins of `variable`.

        The cuts on that variable are left out, or else those on the variables in `without`.
        """
        shown = self.region(region).name
        left_out = (variable,) if without is None else tuple(without)
        view = Region(f"{shown}:{variable}", variable, edges, upper=upper, view_of=shown, without=left_out)
        return replace(self, regions=[*self.regions, view])
