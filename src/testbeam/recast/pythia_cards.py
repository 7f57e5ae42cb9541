"""Recast a Pythia card that names its own process."""

from collections.abc import Sequence
from pathlib import Path

from testbeam.generation.user_card import PythiaCard
from testbeam.generation.user_checks import decay_warnings
from testbeam.recast.event_files import Simulated
from testbeam.recast.goal import Target
from testbeam.recast.options import Options
from testbeam.recast.result import Normalisation
from testbeam.recast.strata import Part, simulate_parts
from testbeam.recast.watched_engine import WatchedEngine


def simulate_pythia_card(
    targets: Sequence[Target],
    options: Options,
    path: Path,
    slha: Path | None,
    xsec_pb: float | None,
    invisible: Sequence[int],
) -> Simulated:
    card = PythiaCard(path, targets[0].analysis.energy_tev, slha, invisible)
    part = Part(path.name, 1.0, WatchedEngine(card.events, options.weighted))
    tallies = simulate_parts(targets, [part], options)
    normalisation = Normalisation(card.xsec_pb, "Pythia 8, leading order, times the share of the open decays")
    warnings = [*card.warnings, *decay_warnings(path, card.tables, part.decays)]
    return Simulated(
        tallies,
        Normalisation(xsec_pb, "given by the user") if xsec_pb else normalisation,
        [[*warnings, *goal.warnings(tally)] for (_, goal), tally in zip(targets, tallies, strict=True)],
        card.masses_gev,
    )
