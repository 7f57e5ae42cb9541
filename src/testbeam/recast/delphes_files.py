"""Apply an analysis to a user's Delphes file."""

from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from testbeam.events.schema import Floats, Sample
from testbeam.formats.running_sum import is_summed, steps_of, vetoed_and_summed
from testbeam.generation.user_checks import mean_flights_mm, refuse_displaced
from testbeam.recast.event_files import FileTally, Reading, Seen, Summary, added, no_cross_section
from testbeam.recast.tally import Tally, tally_sample

_SURVEYED_EVENTS = 100


def tally_delphes(path: Path, reading: Reading) -> FileTally:
    import uproot

    from testbeam.programs.delphes_file import DelphesFile
    from testbeam.recast.external_engines import with_reclustered_jets

    files = [DelphesFile(path, search.apparatus) for search in reading.searches]
    file, seed = files[0], next(reading.seeds)
    if reading.needs_xsec and file.xsec_pb is None:
        raise no_cross_section(path)
    with path.open("rb") as stream:
        tree = uproot.open(stream)["Delphes"]
        refuse_displaced(path, _flights_mm(tree))
        weights, seen = _nominal_weights(tree)
    wanted = min(reading.most_events or file.events, file.events)
    totals: list[Tally] = []
    for chunks in zip(*(each.with_truth(seed) for each in files), strict=True):
        done = totals[0].events if totals else 0
        own = weights[done:wanted][: len(chunks[0][0])]
        events = (each[: len(own)].with_columns(weight=own) for each, _ in chunks)
        samples = map(Sample.whole, map(with_reclustered_jets, events, reading.searches))
        totals = added(totals, list(map(tally_sample, reading.searches, samples)))
        reading.progress(f"{path.name}: {totals[0].events:,} of {wanted:,} events")
        if totals[0].events == wanted < file.events:
            break
    normalisation = seen.after_vetoes(file.xsec_pb, "the generator's estimate in the last event")
    return FileTally(totals, Summary(*normalisation, tuple(file.warnings)))


def _nominal_weights(tree: Any) -> tuple[Floats, Seen]:
    """Delphes takes a HepMC file's first weight, and keeps no names. A running sum tells the nominal one."""

    def column(name: str, stop: int | None = None) -> Floats:
        return np.asarray(ak.flatten(tree[name].array(entry_stop=stop)), dtype=float)

    weights, leaves = column("Event.Weight"), tree.keys(full_paths=False)
    if "Event.CrossSection" not in leaves or len(weights) != tree.num_entries:
        return weights, Seen()
    steps = steps_of(column("Event.CrossSection"), is_start=True)
    first = steps[:_SURVEYED_EVENTS]
    if not is_summed(weights[: len(first)], first):
        others = column("Weight.Weight", len(first)) if "Weight.Weight" in leaves else np.zeros(0)
        candidates = others.reshape(len(first), -1).T if len(others) % len(first) == 0 else ()
        summed = [index for index, each in enumerate(candidates) if is_summed(each, first)]
        if not summed:
            return weights, Seen()
        pieces = tree["Weight.Weight"].iterate(step_size=10_000, how=tuple)
        weights = np.concatenate([np.asarray(piece[:, summed[0]], dtype=float) for (piece,) in pieces])
    vetoed_pb, summed_pb = vetoed_and_summed(weights, steps)
    return weights, Seen(vetoed_pb=vetoed_pb, summed_pb=summed_pb)


def _flights_mm(tree: Any) -> dict[int, float]:
    """The mean proper decay length of each new particle in the first events, if their record has vertices."""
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
