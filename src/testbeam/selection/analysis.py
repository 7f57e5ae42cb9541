"""An analysis: its regions, and a stateless function from events to what each region selects."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise

from testbeam.errors import UserError
from testbeam.events.schema import Events, Floats
from testbeam.generation.focus import Focus
from testbeam.selection.cutflow import Selected


@dataclass(frozen=True)
class Region:
    name: str
    observable: str
    edges: Sequence[float]
    """Lower edges. The last bin is open."""
    _: KW_ONLY
    observed: Sequence[float] | None = None
    background: Sequence[float] | None = None
    background_error: Sequence[float] | None = None
    focus: Focus | None = None
    """Takes over from the analysis's focus when a precision is asked in this region and it proves rare."""

    def __post_init__(self) -> None:
        rising = all(low < high for low, high in pairwise(self.edges))
        if not (len(self.edges) and rising and all(map(math.isfinite, self.edges))):
            raise UserError(f"Region {self.name}: give the bins' lower edges, finite and rising.")
        for column in ("observed", "background", "background_error"):
            counts = getattr(self, column)
            if counts is not None and len(counts) != len(self.edges):
                raise UserError(f"Region {self.name}: `{column}` needs one value for each lower edge.")


@dataclass(frozen=True, kw_only=True)
class Analysis:
    id: str
    luminosity_fb: float
    regions: Sequence[Region]
    select: Callable[[Events], Mapping[str, Selected]]
    energy_tev: float = 13
    reweight: Callable[[Events], Floats] | None = None
    """Weights that change the events' mix but not the cross section: they are scaled to a mean of 1."""
    focus: Focus | None = None
    squark_states: int = 10
    """How many degenerate light squarks the paper's squark models have."""
    covariance: Sequence[Sequence[float]] | None = None
    """Of the background, over the bins of all regions in order."""

    def __post_init__(self) -> None:
        names = [region.name.casefold() for region in self.regions]
        if not names or len(set(names)) < len(names):
            raise UserError(f"Analysis {self.id}: give at least one region, each with a name of its own.")
        if not 0 < self.luminosity_fb < math.inf:
            raise UserError(f"Analysis {self.id}: luminosity_fb must be a positive number.")

    def region(self, name: str) -> Region:
        for region in self.regions:
            if region.name.casefold() == name.casefold():
                return region
        known = ", ".join(region.name for region in self.regions)
        raise UserError(f"{self.id} has no region '{name}'. Its regions are {known}.")
