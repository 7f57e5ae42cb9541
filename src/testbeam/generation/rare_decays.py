"""Make some decays of the W, Z and Higgs bosons more frequent, with weights that make up for it."""

from typing import Any

import numpy as np

from testbeam.events.particles import Record
from testbeam.events.schema import Floats, Ints
from testbeam.models.bosons import BOSONS, boson_fractions, decay_kind

KINDS = tuple((boson, kind) for boson in BOSONS for kind in boson_fractions(boson))
"""Each boson with each kind of its decay. Factors and counts are in this order."""
NATURAL = (1.0,) * len(KINDS)

Factors = tuple[float, ...]

_FIXED_FRACTION = 100  # Pythia's meMode for a channel whose share is not calculated anew for each decay
_OF_A_DECAY = (22, 23)  # Pythia's statuses


class DecayTables:
    """Those of a running Pythia, which reads them at every decay."""

    def __init__(self, pythia: Any) -> None:
        self._entries = [pythia.particleData.particleDataEntryPtr(boson) for boson in BOSONS]
        self._natural = [
            [(each.bRatio(), each.meMode()) for each in _channels(entry)] for entry in self._entries
        ]

    def enhance(self, factors: Factors) -> Floats:
        """Multiply each kind's fraction by its factor, and return the weight of one decay of each kind."""
        by_kind, weights = dict(zip(KINDS, factors, strict=True)), np.ones(len(KINDS))
        for boson, entry, natural in zip(BOSONS, self._entries, self._natural, strict=True):
            channels = _channels(entry)
            kinds = [decay_kind(boson, map(each.product, range(each.multiplicity()))) for each in channels]
            scales = np.array([by_kind.get((boson, kind), 1.0) for kind in kinds])
            modes = {each.onMode() for each in channels}
            # Other modes differ between the charges, and one weight would not serve both.
            is_changed = (scales != 1).any() and 1 in modes and modes <= {0, 1}
            shares = np.array(
                [share * each.onMode() for each, (share, _) in zip(channels, natural, strict=True)]
            )
            mean = shares @ scales / shares.sum() if is_changed else 1.0
            for channel, scale, (share, mode) in zip(channels, scales, natural, strict=True):
                channel.bRatio(share * scale / mean if is_changed else share)
                channel.meMode(_FIXED_FRACTION if is_changed else mode)
            for index, (parent, _) in enumerate(KINDS):
                weights[index] *= mean / factors[index] if is_changed and parent == boson else 1
        return weights


def _channels(entry: Any) -> list[Any]:
    return [entry.channel(index) for index in range(entry.sizeChannels())]


def count_decays(record: Record, event: Ints, mother: Ints) -> Ints:
    """For each event, how many decays of each kind it has."""
    code = np.abs(record.pdg_id)
    children = np.flatnonzero(np.isin(np.abs(record.status), _OF_A_DECAY) & np.isin(code[mother], BOSONS))
    first = children[np.diff(mother[children], prepend=-1) != 0]
    decays = np.column_stack([code[mother[first]], code[first], code[first + 1]])
    distinct, which = np.unique(decays, axis=0, return_inverse=True)
    kinds = [(boson, decay_kind(boson, products)) for boson, *products in distinct.tolist()]
    column = np.array([KINDS.index(kind) if kind in KINDS else len(KINDS) for kind in kinds], dtype=int)
    counts = np.zeros((len(record.sizes), len(KINDS) + 1), dtype=np.int64)
    np.add.at(counts, (event[first], column[which.ravel()]), 1)
    return counts[:, :-1]
