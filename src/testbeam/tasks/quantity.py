"""What a task asks for if it is not a histogram of yields, and the template that takes it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from testbeam.catalogue import Search
from testbeam.formats.hepdata import Bin, Cell, Header, Series, Table
from testbeam.models.model import Point

Kind = Literal["efficiencies", "limits"]


@dataclass(frozen=True)
class Quantity:
    """Acceptance times efficiency in some regions, or the observed limit on the cross section."""

    kind: Kind
    points: tuple[Point, ...]
    """Of one model. A transfer task has its example here."""
    regions: tuple[str, ...]
    """Those whose efficiencies are asked for, or the channel that a limit is confined to, if any."""
    percent: bool = False
    peak: tuple[str, float] | None = None
    """A variable, and the share of the point's first mass by which it may differ from that mass."""

    @property
    def header(self) -> Header:
        if self.kind == "limits":
            return Header("observed limit", "fb")
        return Header("acceptance times efficiency", "%" if self.percent else "fraction")

    @property
    def largest(self) -> float | None:
        """No value can be above this."""
        return None if self.kind == "limits" else 100.0 if self.percent else 1.0

    @property
    def varying_masses(self) -> list[str]:
        """The names of those that differ between the points."""
        names = self.points[0].model.masses
        return [name for name in names if len({point.named_masses[name] for point in self.points}) > 1]

    def template(self, metadata: Mapping[str, str | float]) -> Table:
        """One bin for each point and region, with the regions of a point side by side."""
        masses = self.varying_masses
        variables = [Header(f"{name} mass", "GeV") for name in masses]
        labels: list[Bin] = [()]
        if not masses or (self.kind == "efficiencies" and len(self.regions) > 1):
            variables.append(Header("quantity" if self.kind == "limits" else "region"))
            labels = [("cross section",)] if self.kind == "limits" else [(name,) for name in self.regions]
        places = [tuple(point.named_masses[name] for name in masses) for point in self.points]
        bins = tuple((*place, *label) for place in places for label in labels)
        return Table(tuple(variables), bins, (Series(self.header, (Cell(),) * len(bins)),), metadata)

    def resources(self, search: Search) -> list[str]:
        """The search's published files that a solver needs for this. A limit may use any of them."""
        wanted = {region.partition("/")[0].casefold() for region in self.regions}
        return [
            name
            for name, resource in search.resources.items()
            if wanted & set(map(str.casefold, resource.regions))
            or (self.kind == "limits" and not (wanted and resource.regions))
        ]
