"""What the readers of users' event files share."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from testbeam.detectors.response import detect
from testbeam.errors import UserError
from testbeam.events.particles import Record
from testbeam.events.schema import Sample
from testbeam.recast.chunks import Progress
from testbeam.recast.executors import Workers
from testbeam.recast.tally import Tally, tally_sample
from testbeam.selection import Analysis

# What a particle that the user calls invisible becomes: the detector model knows that it escapes.
GRAVITINO = 1000039


@dataclass(frozen=True)
class Reading:
    """How to read each file."""

    analysis: Analysis
    workers: Workers
    seeds: Iterator[int]
    """One for each chunk, shared by all files so that none repeats."""
    most_events: int | None
    invisible: tuple[int, ...]
    needs_xsec: bool
    progress: Progress


@dataclass(frozen=True)
class FileTally:
    tally: Tally
    xsec_pb: float | None
    xsec_source: str
    warnings: tuple[str, ...] = ()


def no_cross_section(path: Path) -> UserError:
    return UserError(f"{path}: records no positive cross section. Give it with --xsec-pb.")


def tally_record(analysis: Analysis, path: Path, record: Record, seed: int) -> Tally:
    try:
        events = detect(record, np.random.default_rng(seed))
    except UserError as error:
        raise UserError(f"{path}: {error} If it escapes unseen, name it with --invisible.") from None
    return tally_sample(analysis, Sample.whole(events))
