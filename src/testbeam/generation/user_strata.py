"""Group a spectrum's pairs, so that a few Pythias make them all and each makes events that are alike."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from testbeam.generation.source import Source
from testbeam.generation.user_showers import WatchedSource
from testbeam.generation.user_spectrum import Production, UserSpectrum
from testbeam.models.sparticles import (
    COLOURED,
    SLEPTONS,
    SNEUTRINOS,
    Pair,
    completed,
    pair_of,
    relabelled,
    sfermion_matrix,
    without_blocks,
)
from testbeam.models.spectrum import RADIATION
from testbeam.pdg import GRAVITINO

MOST_PAIRS_APART = 4
_MASS_STEP = 1.4


@dataclass(frozen=True)
class Stratum:
    parts: Sequence[Production]
    """The most copious first."""
    events: WatchedSource

    @property
    def name(self) -> str:
        others = len(self.parts) - 1
        return self.parts[0].name + (f" and {others} more kinds of pair" if others else "")

    @property
    def open_pb(self) -> float:
        return sum(part.open_pb for part in self.parts)


def strata_of(spectrum: UserSpectrum) -> list[Stratum]:
    """Pairs go together if their leading states are both coloured or both not, and near in mass."""
    mass = spectrum.decays.spectrum.mass
    sides = {
        part.pair: sorted(part.pair, key=lambda c: (c not in COLOURED, -mass(c))) for part in spectrum.parts
    }
    tiers: dict[int, tuple[bool, float]] = {}
    tier = (False, -1.0)
    for code in sorted({leading for leading, _ in sides.values()}, key=lambda c: (c in COLOURED, mass(c))):
        if tier[0] != (code in COLOURED) or mass(code) > _MASS_STEP * tier[1]:
            tier = code in COLOURED, mass(code)
        tiers[code] = tier
    groups: dict[object, list[Production]] = defaultdict(list)
    for part in spectrum.parts:
        apart = len(spectrum.parts) <= MOST_PAIRS_APART or _stand_ins(spectrum, part.pair)
        groups[part.pair if apart else tiers[sides[part.pair][0]]].append(part)
    return [
        Stratum(parts, _source(spectrum, parts, [sides[part.pair] for part in parts], slot))
        for slot, parts in enumerate(groups.values())
    ]


def _stand_ins(spectrum: UserSpectrum, pair: Pair) -> dict[int, int]:
    """Pythia makes no smuon with its sneutrino. Under the first generation's codes, it makes any."""
    charged, neutral = ([code for code in pair if code in states] for states in (SLEPTONS, SNEUTRINOS))
    if not (charged and neutral):
        return {}
    row = sfermion_matrix(spectrum.decays.spectrum, "SELMIX")[SLEPTONS.index(charged[0])]
    if (neutral[0] == SNEUTRINOS[0] and row[0]) or (neutral[0] == SNEUTRINOS[2] and row[2]):
        return {}
    swaps = {charged[0]: SLEPTONS[0], neutral[0]: SNEUTRINOS[0]}
    return swaps | {new: old for old, new in swaps.items()}


def _source(
    spectrum: UserSpectrum, parts: Sequence[Production], sides: Sequence[Sequence[int]], slot: int
) -> WatchedSource:
    decays, swaps = spectrum.decays, _stand_ins(spectrum, parts[0].pair)
    whole = completed(decays.spectrum)
    if swaps:
        whole.blocks = without_blocks(whole.blocks, "SELMIX", "SNUMIX")
        whole = completed(relabelled(whole, swaps))
    sides = [[swaps.get(code, code) for code in pair] for pair in sides]
    leading, other = (",".join(map(str, sorted(set(side)))) for side in zip(*sides, strict=True))
    settings = (
        f"Beams:eCM = {1000 * spectrum.energy_tev}",
        RADIATION,
        "SUSY:all = on",
        f"SUSY:idVecA = {leading}",
        f"SUSY:idVecB = {other}",
        *decays.settings,
    )
    return WatchedSource(
        Source(whole.to_text(), settings, mass_gev=sum(map(decays.spectrum.mass, parts[0].pair)) / 2),
        watched=tuple(decays.tables),
        codes=swaps | {alias: code for code, alias in decays.aliases.items() if code in decays.reached},
        invisible=dict.fromkeys(decays.invisible, GRAVITINO),
        shares={pair_of(*side): part.open_pb for side, part in zip(sides, parts, strict=True)},
        slot=slot,
    )
