"""Apply an analysis to a user's Delphes file."""

from pathlib import Path

import numpy as np

from testbeam.events.schema import Sample
from testbeam.generation.user_checks import mean_flights_mm, refuse_displaced
from testbeam.recast.event_files import FileTally, Reading, Summary, added, no_cross_section
from testbeam.recast.tally import Tally, tally_sample

_SURVEYED_EVENTS = 100


def tally_delphes(path: Path, reading: Reading) -> FileTally:
    from testbeam.programs.delphes_file import DelphesFile
    from testbeam.recast.external_engines import with_reclustered_jets

    files = [DelphesFile(path, search.apparatus) for search in reading.searches]
    file, seed = files[0], next(reading.seeds)
    if reading.needs_xsec and file.xsec_pb is None:
        raise no_cross_section(path)
    refuse_displaced(path, _flights_mm(path))
    wanted = min(reading.most_events or file.events, file.events)
    totals: list[Tally] = []
    for chunks in zip(*(each.with_truth(seed) for each in files), strict=True):
        room = wanted - (totals[0].events if totals else 0)
        seen = map(with_reclustered_jets, (events[:room] for events, _ in chunks), reading.searches)
        totals = added(totals, list(map(tally_sample, reading.searches, map(Sample.whole, seen))))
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
