"""Recast a user's own spectrum, card or events."""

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
from testbeam.recast.event_files import FileTally, Reading, pooled, tally_file
from testbeam.recast.executors import open_workers
from testbeam.recast.goal import Target
from testbeam.recast.hepmc_files import HepmcFile, first_hepmc_events
from testbeam.recast.lhe_files import LheFile
from testbeam.recast.loading import AnalysisLike, load_analysis
from testbeam.recast.options import Options
from testbeam.recast.pythia_cards import simulate_pythia_card
from testbeam.recast.result import RecastResult, make_result
from testbeam.recast.spectra import simulate_spectrum

Files = str | Path | Sequence[str | Path]

_IDENTIFYING_EVENTS = 20
# The options that go with each kind of file.
_USABLE = {
    "slha": ("slha", "precision", "pair", "invisible"),
    "lhe": ("slha", "qcut", "invisible"),
    "hepmc": ("invisible", "weight"),
    "delphes": (),
    "madgraph": ("slha", "precision", "qcut", "invisible"),
    "pythia": ("slha", "precision", "invisible"),
}


def recast_file(
    analysis: AnalysisLike,
    options: Options | None = None,
    *,
    slha: str | Path | None = None,
    lhe: Files = (),
    hepmc: Files = (),
    delphes: Files = (),
    madgraph: str | Path | None = None,
    pythia: str | Path | None = None,
    xsec_pb: float | None = None,
    pairs: Sequence[tuple[int, int]] = (),
    qcut: float | None = None,
    invisible: Sequence[int] = (),
    weight: str | None = None,
    **keywords: Any,
) -> RecastResult:
    """Predict every region's yields for a spectrum, a generator's card, or event files of one process.

    Args:
        analysis: A search's id, the path of your own folder or .py file, or an `Analysis`.
        options: See `Options`, whose fields may also be given as keywords. With event files, `events` reads
            only the first so many of each.
        slha: A spectrum to simulate. Beside `lhe` or a card, its parameters and decays.
        lhe: Les Houches events, plain or gzipped.
        hepmc: HepMC 2 or 3 events, plain or gzipped.
        delphes: Delphes ROOT files.
        madgraph: A MadGraph process card, which may import a UFO model.
        pythia: A Pythia card that names its own process.
        xsec_pb: The total cross section, in place of the file's.
        pairs: The only pairs of PDG codes that a spectrum is to produce.
        qcut: The MLM matching scale in GeV.
        invisible: PDG codes of particles that escape unseen.
        weight: The name of the HepMC weight to read.

    Returns:
        Each region's yields with their Monte Carlo errors, the cut flows, and the ledger.

    Examples:
        >>> _ = Path("tops.cmnd").write_text("Top:gg2ttbar = on")
        >>> recast_file("CMS-SUS-16-051", pythia="tops.cmnd", events=50).events
        50
    """
    chosen = Options.of(options, **keywords)
    search = load_analysis(analysis, chosen)
    (result,) = recast_file_to_goals(
        [Target(search, chosen.goal(search))],
        chosen,
        slha=slha,
        lhe=lhe,
        hepmc=hepmc,
        delphes=delphes,
        madgraph=madgraph,
        pythia=pythia,
        xsec_pb=xsec_pb,
        pairs=pairs,
        qcut=qcut,
        invisible=invisible,
        weight=weight,
    )
    return result


def recast_file_to_goals(
    targets: Sequence[Target],
    options: Options,
    *,
    slha: str | Path | None = None,
    xsec_pb: float | None = None,
    pairs: Sequence[tuple[int, int]] = (),
    qcut: float | None = None,
    invisible: Sequence[int] = (),
    weight: str | None = None,
    **files: Files | None,
) -> list[RecastResult]:
    """As `recast_file`, for several searches that share the showered events.

    Spectra and cards are simulated to each search's goal. Event files are read up to `options.events`.
    """
    if options.engine != "fast":
        raise UserError("Another engine goes with a model point: your own files use the fast one.")
    if len({analysis.energy_tev for analysis, _ in targets}) != 1:
        raise UserError("Searches share their events only if they have one collision energy.")
    if xsec_pb is not None and not 0 < xsec_pb < math.inf:
        raise UserError(f"A cross section of {xsec_pb} pb is not a positive number.")
    spectrum, unseen = None if slha is None else Path(slha), tuple(map(abs, invisible))
    kind, paths = _one_kind(spectrum, **files)
    given = {"slha": slha, "precision": options.precision, "qcut": qcut, "weight": weight}
    for option, value in (given | {"invisible": invisible or None, "pair": pairs or None}).items():
        if value is not None and option not in _USABLE[kind]:
            raise UserError(f"--{option} has no meaning with --{kind}. Leave it out.")
    if kind == "slha":
        done = simulate_spectrum(targets, options, paths[0], xsec_pb, pairs, unseen)
    elif kind == "pythia":
        done = simulate_pythia_card(targets, options, paths[0], spectrum, xsec_pb, unseen)
    else:
        _refuse_repeats(kind, paths)
        readers: dict[str, Callable[[Path], FileTally]] = {
            "lhe": lambda path: tally_file(LheFile(path, reading, spectrum, qcut), reading),
            "hepmc": lambda path: tally_file(HepmcFile(path, reading, weight), reading),
            "delphes": lambda path: tally_delphes(path, reading),
        }
        searches, progress = [analysis for analysis, _ in targets], options.progress or (lambda _: None)
        seeds = (chunk_seed(options.seed, index) for index in count())
        with open_workers(options.jobs, options.scheduler) as workers:
            reading = Reading(searches, workers, seeds, options.events, unseen, xsec_pb is None, progress)
            if kind == "madgraph":
                from testbeam.recast.process_cards import simulate_process_card

                done = simulate_process_card(targets, options, reading, paths[0], spectrum, xsec_pb, qcut)
            else:
                done = pooled(targets, {path: readers[kind](path) for path in paths}, xsec_pb)
    return [
        make_result(
            analysis,
            tally,
            done.normalisation,
            point=", ".join(path.name for path in paths),
            engine="delphes" if kind == "delphes" else "fast",
            seed=options.seed,
            warnings=tuple(warnings),
            masses_gev=done.masses_gev,
        )
        for (analysis, _), tally, warnings in zip(targets, done.tallies, done.warnings, strict=True)
    ]


def _one_kind(slha: Path | None, **given: Files | None) -> tuple[str, list[Path]]:
    if unknown := given.keys() - _USABLE.keys():
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    kinds = {kind: files for kind, files in given.items() if files}
    if len(kinds) > 1:
        raise UserError(f"Give files of one kind, not {' and '.join(kinds)} together.")
    for kind, files in kinds.items():
        return kind, [Path(files)] if isinstance(files, str | Path) else list(map(Path, files))
    if slha is None:
        raise UserError("Give an SLHA, LHE, HepMC or Delphes file, or a MadGraph or Pythia card.")
    return "slha", [slha]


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
