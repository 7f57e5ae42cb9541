"""A user's event file as chunks of particles, made once, and then as each search's tally."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol

from testbeam.errors import UserError
from testbeam.events.particles import Record, read_truth
from testbeam.events.schema import Sample
from testbeam.generation.user_checks import SeenDecays
from testbeam.recast.engine import as_seen
from testbeam.recast.executors import Workers
from testbeam.recast.goal import Goal, Target
from testbeam.recast.mixtures import mixed
from testbeam.recast.options import Progress
from testbeam.recast.result import Normalisation
from testbeam.recast.tally import Tally, tally_sample
from testbeam.selection import Analysis

OPEN_CHANNELS = "the share of the events whose decays are all switched on and can be simulated"
_SAME_PROCESS = 1.1  # the most that two runs' cross sections may differ by


@dataclass(frozen=True)
class Reading:
    """How to read each file."""

    searches: Sequence[Analysis]
    """All at one energy. They share the particles."""
    workers: Workers
    seeds: Iterator[int]
    """One for each chunk, shared by all files so that none repeats."""
    most_events: int | None
    invisible: tuple[int, ...]
    needs_xsec: bool
    progress: Progress

    @property
    def energy_tev(self) -> float:
        return self.searches[0].energy_tev


@dataclass(frozen=True)
class Seen:
    """What some chunks of particles turned out to hold."""

    events: int = 0
    weight: float = 0.0
    decays: SeenDecays = field(default_factory=SeenDecays)
    vetoed_pb: float = 0.0
    """What events of weight 0 added to a running sum of the cross section, of `summed_pb` in all."""
    summed_pb: float = 0.0

    def __add__(self, other: "Seen") -> "Seen":
        return Seen(*(mine + getattr(other, name) for name, mine in vars(self).items()))

    def after_vetoes(self, xsec_pb: float | None, source: str) -> tuple[float | None, str]:
        if not (xsec_pb and self.vetoed_pb):
            return xsec_pb, source
        kept = 1 - self.vetoed_pb / self.summed_pb
        return kept * xsec_pb, f"{kept:.1%} survives matching, of {xsec_pb:.4g} pb as {source}"


ChunkMaker = Callable[[int], tuple[Record | None, Seen]]
"""Runs in a worker, and makes one chunk's weighted particles from a seed."""


@dataclass(frozen=True)
class Summary:
    xsec_pb: float | None
    xsec_source: str
    warnings: tuple[str, ...] = ()
    open_share: float = 1.0
    processes: frozenset[tuple[int, ...]] = frozenset()
    """What the collisions make, where the file tells."""
    masses_gev: Mapping[int, float] = field(default_factory=dict)


class EventFile(Protocol):
    """Knows nothing of detectors or selections."""

    @property
    def path(self) -> Path: ...

    def chunks(self) -> Iterator[ChunkMaker]: ...

    def summary(self, seen: Seen) -> Summary:
        """The cross section of the events that were seen, once they are checked against the file."""


@dataclass(frozen=True)
class FileTally:
    tallies: list[Tally]
    """One for each search."""
    summary: Summary


@dataclass(frozen=True)
class Simulated:
    """What any kind of user's file comes to. The lists have one entry for each search."""

    tallies: Sequence[Tally]
    normalisation: Normalisation
    warnings: Sequence[Sequence[str]]
    masses_gev: Mapping[int, float]


def no_cross_section(path: Path) -> UserError:
    return UserError(f"{path}: records no positive cross section, or a placeholder. Give it with --xsec-pb.")


def added(totals: Sequence[Tally], more: Sequence[Tally]) -> list[Tally]:
    return [a + b for a, b in zip(totals, more, strict=True)] if totals and more else [*totals, *more]


def tally_file(file: EventFile, reading: Reading) -> FileTally:
    totals: list[Tally] = []
    seen = Seen()
    jobs = zip(file.chunks(), reading.seeds, strict=False)
    with closing(
        reading.workers.in_order(partial(_tally_chunk, reading.searches, file.path), jobs)
    ) as results:
        for tallies, more in results:
            totals, seen = added(totals, tallies), seen + more
            reading.progress(f"{file.path.name}: {seen.events:,} events")
    return FileTally(totals, file.summary(seen))


def _tally_chunk(
    searches: Sequence[Analysis], path: Path, job: tuple[ChunkMaker, int]
) -> tuple[list[Tally], Seen]:
    make, seed = job
    record, seen = make(seed)
    if record is None:
        return [], seen
    try:
        truth = read_truth(record)
    except UserError as error:
        raise UserError(f"{path}: {error} If it escapes unseen, name it with --invisible.") from None
    return list(map(tally_sample, searches, map(Sample.whole, as_seen(searches, truth, seed)))), seen


def pooled(
    targets: Sequence[Target],
    files: Mapping[Path, FileTally],
    xsec_pb: float | None,
    one_process: bool = False,
) -> Simulated:
    """Several files are more events of one process, so their cross sections are averaged, never added."""
    events = {path: file.tallies[0].events for path, file in files.items()}
    shares = {path: count / sum(events.values()) for path, count in events.items()}
    summaries = {path: file.summary for path, file in files.items()}
    source = "given by the user"
    xsecs = _own_cross_sections(summaries) if xsec_pb is None else {}
    if not one_process:
        _refuse_different_processes(summaries, xsecs)
    if xsec_pb is None:
        xsec_pb = sum(shares[path] * each for path, each in xsecs.items())
        source = "; ".join(f"{path.name}: {summary.xsec_source}" for path, summary in summaries.items())
        source = source if len(files) == 1 else f"the mean of {source}"
    normalisation = Normalisation(xsec_pb, source)
    if not math.isclose(open_share := sum(shares[path] * summaries[path].open_share for path in files), 1):
        normalisation = Normalisation(xsec_pb, source, open_share, OPEN_CHANNELS)
    by_search = zip(*(file.tallies for file in files.values()), strict=True)
    tallies = [mixed(parts, list(events.values())) for parts in by_search]
    shared = [warning for summary in summaries.values() for warning in summary.warnings]
    warnings = [
        [*shared, *Goal(goal.regions, tally.events, None).warnings(tally)]
        for (_, goal), tally in zip(targets, tallies, strict=True)
    ]
    return Simulated(tallies, normalisation, warnings, next(iter(summaries.values())).masses_gev)


def _refuse_different_processes(summaries: Mapping[Path, Summary], xsecs: Mapping[Path, float]) -> None:
    if xsecs and max(xsecs.values()) > _SAME_PROCESS * min(xsecs.values()):
        listed = ", ".join(f"{path} has {xsec:.4g} pb" for path, xsec in xsecs.items())
        raise UserError(
            f"The files seem to hold different processes: {listed}. Recast each alone and add the yields, "
            "or, if they are one process, give its cross section with --xsec-pb."
        )
    known = [(path, summary.processes) for path, summary in summaries.items() if summary.processes]
    for path, processes in known[1:]:
        if processes.isdisjoint(known[0][1]):
            raise UserError(
                f"{known[0][0]} and {path} hold different processes: no event of one has the particles and "
                "jets of the other's. Recast each alone and add the yields, unless they differ only in jets."
            )


def _own_cross_sections(summaries: Mapping[Path, Summary]) -> dict[Path, float]:
    xsecs = {}
    for path, summary in summaries.items():
        if summary.xsec_pb is None or not 0 < summary.xsec_pb < math.inf:
            raise no_cross_section(path)
        xsecs[path] = summary.xsec_pb
    return xsecs
