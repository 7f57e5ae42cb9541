"""Recast a user's own spectrum or events."""

import hashlib
import math
from collections.abc import Callable, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any

from testbeam.errors import UserError
from testbeam.formats.lhe import read_lhe_events
from testbeam.recast.delphes_files import tally_delphes
from testbeam.recast.engine import chunk_seed
from testbeam.recast.event_files import FileTally, Reading, pooled_normalisation, tally_file
from testbeam.recast.executors import open_workers
from testbeam.recast.goal import Goal
from testbeam.recast.hepmc_files import HepmcFile, first_hepmc_events
from testbeam.recast.lhe_files import LheFile
from testbeam.recast.loading import AnalysisLike, load_analysis
from testbeam.recast.mixtures import mixed
from testbeam.recast.options import Options
from testbeam.recast.result import RecastResult, make_result
from testbeam.recast.spectra import recast_spectrum

Files = str | Path | Sequence[str | Path]

_IDENTIFYING_EVENTS = 20


def recast_file(
    analysis: AnalysisLike,
    options: Options | None = None,
    *,
    slha: str | Path | None = None,
    lhe: Files = (),
    hepmc: Files = (),
    delphes: Files = (),
    xsec_pb: float | None = None,
    pairs: Sequence[tuple[int, int]] = (),
    qcut: float | None = None,
    invisible: Sequence[int] = (),
    weight: str | None = None,
    **keywords: Any,
) -> RecastResult:
    """Predict every region's yields for a spectrum, or for event files of one kind and one process.

    `xsec_pb` replaces the file's total cross section. With event files, `events` reads only the first so
    many of each. `slha` beside `lhe` replaces the spectrum in its header. `pairs` of PDG codes limit what a
    spectrum produces.
    """
    chosen = Options.of(options, **keywords)
    search = load_analysis(analysis, chosen)
    goal, seed, progress = chosen.goal(search), chosen.seed, chosen.progress
    if chosen.engine != "fast":
        raise UserError("Another engine goes with a model point: your own files use the fast one.")
    kind, paths = _one_kind(lhe=lhe, hepmc=hepmc, delphes=delphes)
    _check_options(
        kind or "slha",
        slha=slha,
        precision=chosen.precision,
        qcut=qcut,
        invisible=invisible or None,
        pair=pairs or None,
        weight=weight,
    )
    if xsec_pb is not None and not 0 < xsec_pb < math.inf:
        raise UserError(f"A cross section of {xsec_pb} pb is not a positive number.")
    spectrum = None if slha is None else Path(slha)
    unseen = tuple(map(abs, invisible))
    if kind is None:
        if spectrum is None:
            raise UserError("Give an SLHA, LHE, HepMC or Delphes file.")
        with open_workers(chosen.jobs, chosen.scheduler) as workers:
            return recast_spectrum(
                search,
                spectrum,
                goal,
                xsec_pb,
                pairs,
                invisible=unseen,
                seed=seed,
                workers=workers,
                cache=chosen.cache,
                weighted=chosen.weighted,
                progress=progress,
            )
    _refuse_repeats(kind, paths)
    readers: dict[str, Callable[[Path, Reading], FileTally]] = {
        "lhe": lambda path, reading: tally_file(LheFile(path, reading, spectrum, qcut), reading),
        "hepmc": lambda path, reading: tally_file(HepmcFile(path, reading, weight), reading),
        "delphes": tally_delphes,
    }
    seeds = (chunk_seed(seed, index) for index in count())
    with open_workers(chosen.jobs, chosen.scheduler) as workers:
        reading = Reading(
            [search], workers, seeds, chosen.events, unseen, xsec_pb is None, progress or (lambda _: None)
        )
        files = {path: readers[kind](path, reading) for path in paths}
    tallies = [file.tallies[0] for file in files.values()]
    tally = mixed(tallies, [each.events for each in tallies])
    normalisation = pooled_normalisation(files, xsec_pb)
    warnings = [warning for file in files.values() for warning in file.summary.warnings]
    return make_result(
        search,
        tally,
        normalisation,
        point=", ".join(path.name for path in paths),
        engine="delphes" if kind == "delphes" else "fast",
        seed=seed,
        warnings=(*warnings, *Goal(goal.regions, tally.events, None).warnings(tally)),
    )


def _one_kind(**given: Files) -> tuple[str | None, list[Path]]:
    kinds = [kind for kind, files in given.items() if files]
    if len(kinds) > 1:
        raise UserError(f"Give files of one kind, not {' and '.join(kinds)} together.")
    if not kinds:
        return None, []
    files = given[kinds[0]]
    return kinds[0], [Path(files)] if isinstance(files, str | Path) else list(map(Path, files))


def _check_options(kind: str, **options: object) -> None:
    usable = {
        "slha": ("slha", "precision", "pair", "invisible"),
        "lhe": ("slha", "qcut", "invisible"),
        "hepmc": ("invisible", "weight"),
    }
    for option, value in options.items():
        if value is not None and option not in usable.get(kind, ()):
            raise UserError(f"--{option} has no meaning with --{kind}. Leave it out.")


def _refuse_repeats(kind: str, paths: Sequence[Path]) -> None:
    """Copies count too, also gzipped ones, and runs with the same seed: they begin with the same events."""
    seen: dict[str, Path] = {}
    for path in paths if len(paths) > 1 else ():
        if (identity := _identity(kind, path)) in seen:
            raise UserError(f"{path}: holds the same events as {seen[identity]}. Give each file once.")
        seen[identity] = path


def _identity(kind: str, path: Path) -> str:
    if kind == "lhe":
        return repr([event.particles for event in islice(read_lhe_events(path), _IDENTIFYING_EVENTS)])
    if kind == "hepmc":
        momenta = (event.momentum.tobytes() for event in first_hepmc_events(path, _IDENTIFYING_EVENTS))
        return hashlib.sha256(b"".join(momenta)).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
