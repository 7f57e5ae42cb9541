"""A recast's yields, with the cut flow and the ledger that lead to them."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from testbeam.models.model import Point
from testbeam.recast.tables import Tabular
from testbeam.recast.tally import RegionTally, Tally
from testbeam.selection import Analysis, Region

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1
_FB_PER_PB = 1000


@dataclass(frozen=True)
class Normalisation:
    xsec_pb: float
    """The total production cross section, before any branching fraction."""
    xsec_source: str
    branching: float = 1.0
    """The share of all events that the simulated decays stand for."""
    branching_source: str = "every decay is simulated at its branching fraction"


@dataclass(frozen=True)
class RegionResult:
    observable: str
    edges: list[float]
    """Lower edges. For bins that are no histogram's, their numbers from 0."""
    yields: list[float]
    errors: list[float]
    """Monte Carlo errors. A bin that no event reached has 0 ± 0."""
    entries: list[int]
    """The number of simulated events in each bin."""
    efficiency: float
    precision: float | None
    upper: float | None = None
    """Where the last bin ends, unless it is open."""
    bins: list[str] = field(default_factory=list)
    """The bins' names."""


@dataclass(frozen=True)
class CutflowStep:
    cut: str
    events: float
    error: float


@dataclass(frozen=True)
class RecastResult(Tabular):
    analysis: str
    point: str
    """The model point, or the name of the user's file."""
    engine: str
    seed: int
    events: int
    """Events that went through the detector."""
    generated: int
    """Hard processes that those events were chosen from."""
    energy_tev: float
    luminosity_fb: float
    normalisation: Normalisation
    regions: dict[str, RegionResult]
    cutflow: dict[str, list[CutflowStep]]
    warnings: tuple[str, ...] = ()
    detector: str | None = None
    masses_gev: dict[str, float] = field(default_factory=dict)
    """Of the new particles, by PDG code."""

    @property
    def xsec_pb(self) -> float:
        return self.normalisation.xsec_pb

    @property
    def ledger(self) -> dict[str, Any]:
        """A region's total is xsec_pb × 1000 × branching × luminosity_fb × its efficiency."""
        return asdict(self.normalisation) | {
            "luminosity_fb": self.luminosity_fb,
            "luminosity_source": self.analysis,
            "efficiency": {name: region.efficiency for name, region in self.regions.items()},
            "efficiency_source": f"{self.events:,} events of the {self.engine} engine, by their weights",
        }

    def rows(self) -> list[dict[str, Any]]:
        """The yield of each bin."""
        return [
            {
                "region": name,
                "bin": each,
                "low": low,
                "signal": value,
                "signal_error": error,
                "entries": entries,
            }
            for name, region in self.regions.items()
            for each, low, value, error, entries in zip(
                region.bins, region.edges, region.yields, region.errors, region.entries, strict=True
            )
        ]

    def caption(self) -> list[str]:
        return [f"{self.point} in {self.analysis}, at {self.xsec_pb:.4g} pb", *self.warnings]

    def plot(self, path: Path | str | None = None) -> "Figure":
        """The yields, bin by bin. With a `path`, the figure is also saved there."""
        from testbeam.figures import drawn
        from testbeam.recast.bin_plots import draw_yields, size_for

        rows = self.rows()
        return drawn(lambda figure: draw_yields(figure, rows, self.caption()[0]), path, size_for(len(rows)))

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        del fields["normalisation"]
        extra = {"ledger": self.ledger, "warnings": list(self.warnings)}
        return {"format_version": FORMAT_VERSION, "xsec_pb": self.xsec_pb} | fields | extra


def point_normalisation(analysis: Analysis, point: Point) -> Normalisation:
    """The working group's cross section, at the order and for the squark states that the analysis assumes."""
    model = point.model
    entries = point.cross_sections(analysis.energy_tev, analysis.xsec_order, analysis.squark_states)
    tables: dict[str, float] = {}
    for part in model.produced:
        name = f"{part.table} at {point.spectrum[abs(part.pair[0])]:g} GeV"
        tables[name] = tables.get(name, 0) + part.times
    named = " + ".join(name if times == 1 else f"{times:g} × {name}" for name, times in tables.items())
    source = f"{named}, {entries[0][0].order}: {entries[0][0].source}"
    if any(part.table == "squark" for part in model.produced):
        source += f"; {analysis.squark_states} squark states, as in {analysis.id}"
    xsec_pb = sum(entry.xsec_pb * times for entry, times in entries)
    limits = [f"particles {' and '.join(map(str, model.requires))}"] if model.requires else []
    limits += [f"every {boson} decaying to {' or '.join(map(str, to))}" for boson, to in model.forced.items()]
    if not limits:
        return Normalisation(xsec_pb, source)
    return Normalisation(
        xsec_pb, source, model.branching, f"{model.name}: events with {', and '.join(limits)}"
    )


def make_result(
    analysis: Analysis,
    tally: Tally,
    normalisation: Normalisation,
    *,
    point: str,
    engine: str,
    seed: int,
    warnings: tuple[str, ...] = (),
    masses_gev: Mapping[int, float] | None = None,
) -> RecastResult:
    produced = normalisation.xsec_pb * _FB_PER_PB * normalisation.branching * analysis.luminosity_fb
    return RecastResult(
        analysis=analysis.id,
        point=point,
        engine=engine,
        seed=seed,
        events=tally.events,
        generated=tally.generated,
        energy_tev=analysis.energy_tev,
        luminosity_fb=analysis.luminosity_fb,
        normalisation=normalisation,
        regions={region.name: _region_result(region, tally, produced) for region in analysis.regions},
        cutflow={name: _cutflow(region, tally, produced) for name, region in tally.regions.items()},
        warnings=(*analysis.warnings, *warnings),
        detector=analysis.apparatus.name,
        masses_gev={str(code): mass for code, mass in (masses_gev or {}).items()},
    )


def _region_result(region: Region, tally: Tally, produced: float) -> RegionResult:
    bins = tally.regions[region.name].bins
    efficiency, error = tally.efficiency(bins)
    precision = tally.precision([region.name])
    return RegionResult(
        observable=region.observable,
        edges=region.lower_edges,
        yields=(produced * efficiency).tolist(),
        errors=(produced * error).tolist(),
        entries=bins[2].astype(int).tolist(),
        efficiency=float(efficiency.sum()),
        precision=precision if math.isfinite(precision) else None,
        upper=region.upper,
        bins=region.bin_names,
    )


def _cutflow(region: RegionTally, tally: Tally, produced: float) -> list[CutflowStep]:
    efficiency, error = tally.efficiency(region.steps)
    # The number of all events is known; the later steps are estimates.
    efficiency[0], error[0] = 1.0, 0.0
    rows = zip(region.cuts, (produced * efficiency).tolist(), (produced * error).tolist(), strict=True)
    return [CutflowStep(*row) for row in rows]
