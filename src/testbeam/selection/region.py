"""A region: one count, a histogram, or a list of named bins."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise

from testbeam.errors import UserError
from testbeam.selection.focus import Focus


@dataclass(frozen=True)
class Region:
    """With a name alone it is one count, with `edges` a histogram, and with `bins` a list of named bins.

    >>> Region("SR", "pTmiss", [200, 400]).bin_names
    ['pTmiss 200 to 400', 'pTmiss 400 and above']
    """

    name: str
    observable: str = ""
    edges: Sequence[float] = ()
    """Lower edges."""
    _: KW_ONLY
    upper: float | None = None
    """Where the last bin ends. Without it, that bin is open."""
    bins: Sequence[str] = ()
    view_of: str | None = None
    """Another region, whose events this one shows in the variable `observable`. `select` does not fill it."""
    without: Sequence[str] = ()
    """In a view, the variables whose cuts are left out."""
    observed: Sequence[float] | None = None
    background: Sequence[float] | None = None
    background_error: Sequence[float] | None = None
    focus: Focus | None = None

    def __post_init__(self) -> None:
        edges = [*self.edges, *([] if self.upper is None else [self.upper])]
        if self.bins and (edges or len(set(self.bins)) < len(self.bins)):
            raise UserError(f"Region {self.name}: named bins need different names, and take no edges.")
        rising = all(low < high for low, high in pairwise(edges)) and all(map(math.isfinite, edges))
        if (edges or (self.observable and not self.bins)) and not (len(self.edges) and rising):
            raise UserError(f"Region {self.name}: give the bins' lower edges, finite and rising.")
        for column in ("observed", "background", "background_error"):
            counts = getattr(self, column)
            if counts is not None and len(counts) != self.size:
                raise UserError(f"Region {self.name}: `{column}` needs one value for each lower edge.")

    @property
    def size(self) -> int:
        return len(self.edges) or len(self.bins) or 1

    @property
    def lower_edges(self) -> list[float]:
        """For bins that are no histogram's, their numbers from 0."""
        return [float(edge) for edge in (self.edges if len(self.edges) else range(self.size))]

    @property
    def bin_names(self) -> list[str]:
        if not len(self.edges):
            return list(self.bins) or ["all"]
        ends = [f"to {edge:g}" for edge in self.edges[1:]]
        ends.append("and above" if self.upper is None else f"to {self.upper:g}")
        return [f"{self.observable} {low:g} {end}" for low, end in zip(self.edges, ends, strict=True)]
