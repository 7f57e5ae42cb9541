"""The one event schema. Every detector and file reader gives `Events`, and every analysis reads them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np
import vector
from numpy.typing import NDArray

vector.register_awkward()

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Events:
    """Reconstructed events in columns, in GeV.

    Each collection holds a list of four-vectors per event (`pt`, `eta`, `phi`, `mass`), by falling pT.
    Nothing is removed for overlap: a photon or electron is also in a jet. The detector's file names the
    working points, and each is a column of its collection. The jets that an analysis asks for are further
    columns. A column may be given as a function, which is called when an analysis first reads it.
    """

    weight: Floats
    """The generator's weight. Yields are normalised by the sum of weights of all generated events."""
    jets: ak.Array
    """Above 20 GeV, with `btag_NAME`, `btag_score`, `n_tracks`, `charged_fraction` and the true `flavour`."""
    photons: ak.Array
    """Isolated photons above 15 GeV that pass the loosest identification."""
    leptons: ak.Array
    """e and μ above 5 GeV that pass the loosest identification, with `pdg_id`, `charge` and isolations."""
    tracks: ak.Array
    """Isolated tracks above 5 GeV, with `pdg_id`, `charge` and `isolation` (track pT within 0.3)."""
    taus: ak.Array
    """Hadronic tau decays above 20 GeV that pass the loosest identification, with `charge`."""
    ptmiss: ak.Array
    """One two-vector (`pt`, `phi`) per event."""
    track_ptmiss: ak.Array
    """The same, from tracks alone."""
    isr_jets: Ints
    """Truth: jets above 30 GeV with |eta| < 2.4 that do not come from the produced pair's decays."""
    pair_pt: Floats
    """Truth: the pT of the produced pair, after initial-state radiation."""
    strong: Mask
    """Truth: whether the produced pair is coloured."""

    def __init__(self, weight: Floats, **columns: Any) -> None:
        self.weight = weight
        self._columns = columns

    def __getattr__(self, name: str) -> Any:
        columns = vars(self).get("_columns", {})
        if name not in columns:
            raise AttributeError(f"events have no column {name!r}, but {', '.join(columns)}")
        if callable(columns[name]):
            columns[name] = columns[name]()
        return columns[name]

    def __len__(self) -> int:
        return len(self.weight)

    def __getitem__(self, rows: slice | Mask | Ints) -> "Events":
        def column(name: str) -> Callable[[], Any]:
            return lambda: getattr(self, name)[rows]

        return Events(self.weight[rows], **{name: column(name) for name in self._columns})

    def columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("weight", *self._columns)}

    def with_columns(self, **columns: Any) -> "Events":
        return Events(**({"weight": self.weight} | self._columns | columns))


@dataclass(frozen=True)
class Sample:
    """A chunk of events, and all the generated events that it stands for, showered or not."""

    events: Events
    generated: int
    generated_weight: float
    draws: int = 1
    """`events` holds this many detector responses to the same showers, one block after another."""
    origin: Ints | None = None
    """For each shower, the generated event that it comes from, where several showers can share one."""

    @classmethod
    def whole(cls, events: Events) -> "Sample":
        return cls(events, len(events), float(events.weight.sum()))


def collection(count: int, event: Ints, **columns: NDArray[Any]) -> ak.Array:
    """Lists of four-vectors for `count` events, from flat columns and each object's event index."""
    order = np.argsort(event + 1 / (2 + columns["pt"]))  # a third of the time of a sort by two keys
    columns.setdefault("mass", np.zeros(len(event)))
    offsets = np.concatenate([[0], np.cumsum(np.bincount(event, minlength=count))])
    rows = _records("Momentum4D", {name: column[order] for name, column in columns.items()})
    return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(offsets), rows))


def transverse_vectors(pt: Floats, phi: Floats) -> ak.Array:
    return ak.Array(_records("Momentum2D", {"pt": pt, "phi": phi}))


def _records(name: str, columns: dict[str, NDArray[Any]]) -> Any:
    """As `ak.zip`, without its broadcasting, which costs more than the detector on a small chunk."""
    contents = [ak.contents.NumpyArray(column) for column in columns.values()]
    return ak.contents.RecordArray(contents, list(columns), parameters={"__record__": name})
