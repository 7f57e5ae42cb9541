"""Look at the events themselves: did the particles decay as the file asked, and promptly?"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from testbeam.errors import UserError
from testbeam.events.particles import Record
from testbeam.formats.slha import Channel
from testbeam.generation.user_tables import MAX_FLIGHT_MM, long_lived
from testbeam.models.sparticles import particle_name
from testbeam.pdg import is_resonance

SeenDecays = Counter[tuple[int, int]]
"""How often each parent decayed to each set of children, by the sum of their `_marks`."""

_DECAY_PRODUCTS = (22, 23, 91, 93, 94)
_SIGMAS, _LEAST_GAP = 5, 0.02


def _marks(codes: Any) -> Any:
    """Scattered, so that different sets of children have different sums."""
    reduced = np.abs(codes).astype(np.int64) % 999_983
    return (reduced * reduced % 1_000_003 * (reduced + 7919)) % 1_000_003


def seen_decays(record: Record, parents: Iterable[int]) -> SeenDecays:
    """Count the decays of these particles in Pythia's record."""
    rows = np.flatnonzero(np.isin(np.abs(record.status), _DECAY_PRODUCTS))
    starts = np.cumsum(record.sizes) - record.sizes
    mothers = record.mother[rows] + starts[np.searchsorted(starts, rows, side="right") - 1]
    wanted = np.isin(np.abs(record.pdg_id[mothers]), list(parents))
    decayed, index = np.unique(mothers[wanted], return_inverse=True)
    sums = np.bincount(index, _marks(record.pdg_id[rows[wanted]])).astype(np.int64)
    return Counter(zip(np.abs(record.pdg_id[decayed]).tolist(), sums.tolist(), strict=True))


def decay_warnings(name: object, tables: Mapping[int, Sequence[Channel]], seen: SeenDecays) -> list[str]:
    """For each particle, the channel whose share in the events is furthest from its table, if too far."""
    warnings = []
    for parent, channels in tables.items():
        count = sum(times for (code, _), times in seen.items() if code == parent)
        asked: dict[tuple[int, ...], float] = defaultdict(float)
        for channel in channels:
            asked[tuple(sorted(map(abs, channel.children)))] += channel.branching
        gaps = []
        for children, share in asked.items() if count else ():
            found = seen[parent, int(_marks(np.array(children)).sum())] / count
            # The last term covers small counts, where the binomial is not Gaussian.
            allowed = _SIGMAS * math.sqrt(max(share * (1 - share), 0) / count) + 3 / count
            if abs(found - share) > max(allowed, _LEAST_GAP):
                gaps.append((abs(found - share), children, share, found))
        if gaps:
            _, children, share, found = max(gaps)
            warnings.append(
                f"{name}: particle {parent} should decay to {' '.join(map(str, children))} in {share:.1%} of "
                f"cases, but did so in {found:.1%} of {count:,}. The yields follow what was seen. "
                "Check that every channel is open, and conserves colour."
            )
    return warnings


def mean_flights_mm(codes: Any, flights_mm: Any, decays: Any) -> dict[int, float]:
    """The mean proper decay length of each heavy or new particle, over the entries in which it `decays`."""
    codes = np.abs(codes)
    rows = decays & is_resonance(codes) & np.isfinite(flights_mm)
    return {
        code: float(flights_mm[rows & (codes == code)].mean()) for code in np.unique(codes[rows]).tolist()
    }


def refuse_displaced(name: object, flights_mm: Mapping[int, float]) -> None:
    for code, flight in sorted(flights_mm.items()):
        if flight > MAX_FLIGHT_MM:
            raise UserError(f"{name}: {long_lived(particle_name(code), flight)}.")
