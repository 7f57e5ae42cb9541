"""Recast a user's SLHA spectrum."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from testbeam.generation.user_checks import decay_warnings
from testbeam.generation.user_spectrum import UserSpectrum
from testbeam.generation.user_strata import MOST_PAIRS_APART, Stratum, strata_of
from testbeam.recast.event_files import OPEN_CHANNELS, Simulated
from testbeam.recast.fast_engine import FastEngine
from testbeam.recast.goal import Target
from testbeam.recast.options import Options
from testbeam.recast.result import Normalisation
from testbeam.recast.strata import Part, simulate_parts, unseen_shares
from testbeam.recast.watched_engine import Counts, WatchedEngine

_CHECKED_EVENTS = 300
_NOTABLE_SHARE = 0.1
_SURELY_SEEN = 100  # events of a pair that its share promises, where Pythia's own may be a tenth of that


def simulate_spectrum(
    targets: Sequence[Target],
    options: Options,
    path: Path,
    xsec_pb: float | None,
    pairs: Sequence[Sequence[int]],
    invisible: Sequence[int],
) -> Simulated:
    luminosity_fb = max(analysis.luminosity_fb for analysis, _ in targets)
    spectrum = UserSpectrum(path, targets[0].analysis.energy_tev, luminosity_fb, pairs, invisible, xsec_pb)
    strata = strata_of(spectrum)
    total_pb = sum(stratum.open_pb for stratum in strata)
    parts = []
    for stratum in strata:
        events = stratum.events
        # The sampling engine pays where few events pass. But it cannot weigh pairs or change codes, and it
        # decays known particles in its own way.
        is_plain = len(spectrum.parts) <= MOST_PAIRS_APART and not (events.codes or events.invisible)
        is_plain &= spectrum.decays.tables.keys() <= spectrum.decays.reached
        engine = (
            FastEngine(events.source, options.weighted)
            if is_plain
            else WatchedEngine(events, options.weighted)
        )
        parts.append(Part(stratum.name, stratum.open_pb / total_pb, engine))
    tallies = simulate_parts(targets, parts, options)
    seen = Counts()
    for stratum, part in zip(strata, parts, strict=True):
        seen += part.decays if part.pairs else stratum.events.hard_decays(_CHECKED_EVENTS)
    warnings = [*spectrum.warnings, *decay_warnings(path, spectrum.decays.tables, seen)]
    warnings += [text for pair in zip(strata, parts, strict=True) for text in _missing_pairs(path, *pair)]
    normalisation = Normalisation(spectrum.xsec_pb, spectrum.source)
    if not math.isclose(spectrum.open_share, 1):
        normalisation = Normalisation(spectrum.xsec_pb, spectrum.source, spectrum.open_share, OPEN_CHANNELS)
    return Simulated(
        tallies,
        normalisation,
        [
            [*warnings, *_empty_parts(parts, index, target), *target.goal.warnings(tallies[index])]
            for index, target in enumerate(targets)
        ],
        spectrum.decays.masses_gev,
    )


def _missing_pairs(path: Path, stratum: Stratum, part: Part) -> Iterator[str]:
    for production in stratum.parts if len(stratum.parts) > 1 else ():
        share = production.open_pb / stratum.open_pb
        if share * part.pairs.total() > _SURELY_SEEN and not part.pairs[production.pair]:
            yield (
                f"{path}: Pythia made no event of {production.name}, so pairs of similar mass stand for its "
                f"{production.xsec_pb:.3g} pb. Check that the mixing matrices let it be produced."
            )


def _empty_parts(parts: Sequence[Part], search: int, target: Target) -> Iterator[str]:
    for part, share in zip(parts, unseen_shares(parts, search, target.goal), strict=True):
        if _NOTABLE_SHARE < share < math.inf:
            yield (
                f"None of {part.tallies[search].events:,} events of {part.name} passed, but one would add "
                f"{share:.0%} to the yield. More --events would settle it."
            )
