"""The one event schema. Every detector and file reader gives `Events`, and every analysis reads them."""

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


@dataclass(frozen=True)
class Events:
    """Reconstructed events in columns, in GeV.

    Each collection holds a list of four-vectors per event (`pt`, `eta`, `phi`, `mass`), by falling pT.
    Nothing is removed for overlap: a photon or lepton is also in a jet, as in CMS's particle flow.
    """

    weight: Floats
    """The generator's weight. Yields are normalised by the sum of weights of all generated events."""
    jets: ak.Array
    """Anti-kT, R = 0.4, above 20 GeV, with `btag_loose`, `btag_medium`, `btag_tight` and `btag_score`."""
    photons: ak.Array
    """Isolated photons that pass the loose identification and the pixel veto."""
    leptons: ak.Array
    """Loose e and μ above 5 GeV, with `pdg_id`, `charge`, `medium`, `tight` and `mini_isolation`."""
    tracks: ak.Array
    """Isolated tracks above 5 GeV, with `pdg_id`, `charge` and `isolation` (track pT within 0.3)."""
    taus: ak.Array
    """Identified hadronic tau decays above 20 GeV, with `charge`."""
    ptmiss: ak.Array
    """One two-vector (`pt`, `phi`) per event."""
    isr_jets: Ints
    """Truth: jets above 30 GeV with |eta| < 2.4 that do not come from the produced pair's decays."""
    pair_pt: Floats
    """Truth: the pT of the produced pair, after initial-state radiation."""
    strong: Mask
    """Truth: whether the produced pair is coloured."""

    def __len__(self) -> int:
        return len(self.weight)


@dataclass(frozen=True)
class Sample:
    """A chunk of events, and all the generated events that it stands for, showered or not."""

    events: Events
    generated: int
    generated_weight: float
    draws: int = 1
    """`events` holds this many detector responses to the same showers, one block after another."""

    @classmethod
    def whole(cls, events: Events) -> "Sample":
        return cls(events, len(events), float(events.weight.sum()))


def collection(count: int, event: Ints, **columns: NDArray[Any]) -> ak.Array:
    """Lists of four-vectors for `count` events, from flat columns and each object's event index."""
    order = np.lexsort((-columns["pt"], event))
    columns.setdefault("mass", np.zeros(len(event)))
    flat = ak.zip({name: column[order] for name, column in columns.items()}, with_name="Momentum4D")
    return ak.unflatten(flat, np.bincount(event, minlength=count))


def transverse_vectors(pt: Floats, phi: Floats) -> ak.Array:
    return ak.zip({"pt": pt, "phi": phi}, with_name="Momentum2D")
