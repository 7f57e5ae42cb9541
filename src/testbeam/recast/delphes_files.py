"""Apply an analysis to a user's Delphes file."""

from pathlib import Path

import numpy as np

from testbeam.events.schema import Events, Sample
from testbeam.generation.user_checks import mean_flights_mm, refuse_displaced
from testbeam.recast.event_files import FileTally, Reading, Summary, added, no_cross_section
from testbeam.recast.tally import Tally, tally_sample

_SURVEYED_EVENTS = 100


def tally_delphes(path: Path, reading: Reading) -> FileTally:
    from testbeam.programs.delphes_file import DelphesFile

    file = DelphesFile(path)
    if reading.needs_xsec and file.xsec_pb is None:
        raise no_cross_section(path)
    refuse_displaced(path, _flights_mm(path))
    wanted = min(reading.most_events or file.events, file.events)
    totals: list[Tally] = []
    for events, _ in file.with_truth(next(reading.seeds)):
        room = wanted - (totals[0].events if totals else 0)
        first = Events(**{name: column[:room] for name, column in vars(events).items()})
        totals = added(totals, [tally_sample(search, Sample.whole(first)) for search in reading.searches])
        reading.progress(f"{path.name}: {totals[0].events:,} of {wanted:,} events")
        if totals[0].events == wanted < file.events:
            break
    summary = Summary(file.xsec_pb, "the generator's estimate in the last event", tuple(file.warnings))
    return FileTally(totals, summary)


def _flights_mm(path: Path) -> dict[int, float]:
    """The mean proper decay length of each new particle in the first events, if their record has vertices."""
    import awkward as ak
    import uproot

    with path.open("rb") as stream:
        tree = uproot.open(stream)["Delphes"]
        names = [f"Particle.{leaf}" for leaf in ("PID", "M1", "Mass", "X", "Y", "Z", "Px", "Py", "Pz")]
        if not set(names) <= set(tree.keys(full_paths=False)):
            return {}
        columns = [tree[name].array(entry_stop=_SURVEYED_EVENTS) for name in names]
    sizes = ak.to_numpy(ak.num(columns[0]))
    codes, mothers, masses, *vectors = (ak.to_numpy(ak.flatten(column)) for column in columns)
    places, momenta = np.array(vectors[:3]), np.array(vectors[3:])
    children = np.flatnonzero((mothers >= 0) & (mothers < np.repeat(sizes, sizes)))
    parents = mothers[children] + np.repeat(np.cumsum(sizes) - sizes, sizes)[children]
    length = np.linalg.norm(places[:, children] - places[:, parents], axis=0)
    flights = length * masses[parents] / np.maximum(np.linalg.norm(momenta[:, parents], axis=0), 1e-9)
    return mean_flights_mm(codes[parents], flights, codes[children] != codes[parents])
