"""The simulated events that pass a region, for distributions of one's own."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from testbeam.errors import UserError
from testbeam.events.schema import Events
from testbeam.models.model import Point
from testbeam.recast.loading import AnalysisLike, load_analysis
from testbeam.recast.options import Options
from testbeam.recast.points import recast
from testbeam.recast.tally import bin_numbers, select_regions
from testbeam.selection import Selected

_EVENTS = 2000
_OBJECTS = ("jets", "leptons", "photons", "taus", "ptmiss")


def passing_events(
    analysis: AnalysisLike,
    point: Point | str | None,
    region: str,
    options: Options | None = None,
    *,
    lhe: Path | str | None = None,
    hepmc: Path | str | None = None,
    delphes: Path | str | None = None,
    file_options: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> ak.Array:
    """The events that pass a region, as an Awkward array with one record for each.

    Args:
        analysis: As for `recast`.
        point: A model point, or None with one event file as `lhe`, `hepmc` or `delphes`.
        region: The region's name.
        options: As for `recast`. Of a point, 2,000 events are simulated unless `events` says otherwise.
        file_options: Further keywords of `recast_file`, such as `xsec_pb`.

    Returns:
        `weight` is in expected events, so a bin's weights add up to its yield. `bin` is the bin's index and
        `value` the binned observable. The objects are `jets`, `leptons`, `photons`, `taus` and `ptmiss`,
        before the search's own cuts on them.

    Examples:
        >>> events = passing_events("CMS-SUS-16-046", "TChiWg_700", "SR", events=200)
        >>> bool(min(events.ptmiss.pt) > 300)
        True
    """
    files = {kind: path for kind, path in {"lhe": lhe, "hepmc": hepmc, "delphes": delphes}.items() if path}
    if (point is None) == (not files):
        raise UserError("Give either a point or an event file.")
    # In this process and without a choice of events, `select` sees exactly those that are counted.
    chosen = replace(Options.of(options, **keywords), jobs=1, scheduler=None, weighted=False)
    search = load_analysis(analysis, chosen)
    wanted, parts = search.region(region), []

    def recording(events: Events) -> dict[str, Selected]:
        selected = select_regions(search, events)
        own = selected[wanted.name]
        weight = (
            events.weight * own.flow.steps[-1].chance * (search.reweight(events) if search.reweight else 1)
        )
        number = bin_numbers(wanted, own)
        kept = (weight != 0) & (number >= 0)
        objects = {name: getattr(events, name) for name in (*_OBJECTS, *search.jets)}
        columns = {"weight": weight, "bin": number, "value": own.values} | objects
        parts.append(ak.to_packed(ak.zip(columns, depth_limit=1)[kept]))
        return selected

    if point is None:
        from testbeam.recast.user_files import recast_file

        result = recast_file(replace(search, select=recording), chosen, **{**files, **(file_options or {})})
    else:
        count = None if chosen.precision else chosen.events or _EVENTS
        result = recast(replace(search, select=recording), point, chosen, events=count, region=wanted.name)
    events = ak.concatenate(parts)
    total = float(np.sum(np.asarray(events.weight)))
    return ak.with_field(
        events, events.weight * (sum(result.regions[wanted.name].yields) / (total or 1)), "weight"
    )
