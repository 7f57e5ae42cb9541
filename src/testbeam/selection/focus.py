"""A hint at the events that matter, for a selection that quarks and gluons show only poorly."""

import math
from dataclasses import dataclass

import awkward as ak
import numpy as np

from testbeam.events.schema import Events, Mask

_MARGIN = 0.8  # the shower and the detector still move an event


@dataclass(frozen=True, kw_only=True)
class Focus:
    """What nearly every passing event has, in GeV. It changes the speed and the errors, never the yields.

    The engine finds the promising events by itself. Of the others, it showers more of those that fit this.
    """

    ptmiss: float = 0
    photon_pt: float = 0
    ht: float = 0
    max_ht: float = math.inf
    jets: int = 0
    leptons: int = 0
    # Accepted for the analyses that give them. The engine takes such cuts from `select` itself.
    photon_delta_phi: float = 0
    lepton_mt: float = 0
    max_lepton_pt: float = math.inf
    max_lepton_delta_phi: float = math.pi
    max_mlb: float = math.inf
    high_topness: bool = False

    def fits(self, events: Events) -> Mask:
        ht = ak.sum(events.jets.pt, axis=1)
        fits = (events.ptmiss.pt >= _MARGIN * self.ptmiss) & (ak.num(events.jets) >= self.jets - 1)
        fits = fits & (ht >= _MARGIN * self.ht) & (_MARGIN * ht <= self.max_ht)
        if self.photon_pt:
            fits = fits & ak.any(events.photons.pt > _MARGIN * self.photon_pt, axis=1)
        if self.leptons:
            fits = fits & (ak.num(events.leptons) >= self.leptons)
        return np.asarray(fits)
