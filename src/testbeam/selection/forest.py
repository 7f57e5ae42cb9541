"""The sum of many small decision trees, for columns of events.

No tree is walked. As in QuickScorer (Lucchese et al., SIGIR 2015), each leaf is a bit, each cut that an event
reaches or exceeds clears the bits of the leaves below it, and the event's leaf is the first that remains. All
cuts on one variable are then a single look-up.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbeam.events.schema import Floats

MOST_LEAVES = 64
# A table grows as the square of its trees, and the work's memory as trees times events.
_TREES_AT_ONCE, _EVENTS_AT_ONCE = 200, 1024


class Split(NamedTuple):
    variable: int
    cut: float
    below: range
    """The leaves of the branch that values below the cut take."""


class Tree(NamedTuple):
    splits: list[Split]
    leaves: list[float]
    """Their values, with every split's lower branch before its upper one."""


class Forest:
    def __init__(self, trees: Sequence[Tree]) -> None:
        starts = range(0, len(trees), _TREES_AT_ONCE)
        self._groves = [_Grove(trees[start : start + _TREES_AT_ONCE]) for start in starts]

    def total(self, inputs: NDArray[np.float32]) -> Floats:
        """The sum of the trees' values, for `inputs` with a row per variable and a column per event."""
        total = np.zeros(inputs.shape[1])
        for start in range(0, len(total), _EVENTS_AT_ONCE):
            events = slice(start, start + _EVENTS_AT_ONCE)
            total[events] = sum(grove.total(inputs[:, events]) for grove in self._groves)
        return total


class _Grove:
    def __init__(self, trees: Sequence[Tree]) -> None:
        width = max(len(tree.leaves) for tree in trees)
        every_leaf = 2**width - 1
        self._all = np.full(len(trees), every_leaf, np.min_scalar_type(every_leaf))
        self._values = np.array([tree.leaves + [0.0] * (width - len(tree.leaves)) for tree in trees]).ravel()
        self._starts = width * np.arange(len(trees))

        by_variable: dict[int, list[tuple[float, int, int]]] = {}
        for number, tree in enumerate(trees):
            for variable, cut, below in tree.splits:
                remaining = every_leaf - (2**below.stop - 2**below.start)
                by_variable.setdefault(variable, []).append((cut, number, remaining))
        self._tables = []
        for variable, splits in by_variable.items():
            cuts, numbers, bits = zip(*sorted(splits), strict=True)
            # Row n has the leaves that remain when an event reaches the n lowest cuts.
            table = np.tile(self._all, (len(cuts) + 1, 1))
            table[np.arange(1, len(table)), numbers] = np.array(bits, table.dtype)
            np.bitwise_and.accumulate(table, out=table)
            self._tables.append((variable, np.array(cuts, np.float32), table))

    def total(self, inputs: NDArray[np.float32]) -> Floats:
        remaining = np.tile(self._all, (inputs.shape[1], 1))
        for variable, cuts, table in self._tables:
            remaining &= table[np.searchsorted(cuts, inputs[variable], "right")]
        first = np.bitwise_count(~remaining & (remaining - 1))
        total: Floats = self._values.take(self._starts + first).sum(axis=1)
        return total
