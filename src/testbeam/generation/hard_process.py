"""The dozen outgoing legs of a hard process, as they are before the shower or after its hardest emissions."""

import math
from collections.abc import Iterator
from typing import Any

from testbeam.pdg import INVISIBLE

_INVISIBLE = frozenset(INVISIBLE)
_FIRST_OUTGOING = 5  # after the whole system, the beams and the incoming partons
_JET_RADIUS, _JET_PT, _JET_ETA = 0.4, 25.0, 2.5
_PHOTON_ETA, _LEPTON_ETA = 1.7, 2.8  # wider than the cuts, since the shower moves a leg


class HardProcess:
    """Read from Pythia's `process` record. With the `event` in its shower, the emissions so far count too."""

    def __init__(self, process: Any, event: Any = None) -> None:
        self.radiated = event is not None
        self.recoil = 70.0 if self.radiated else 300.0
        """The pT that emissions still to come may well carry."""
        self.miss_x = self.miss_y = self.invisible_energy = self.visible_pt = self.tau_pt = 0.0
        self.photon_pt = self.photon_phi = 0.0
        self.leptons: list[Any] = []
        self.taus: list[Any] = []
        self.b_quarks: list[Any] = []
        self._partons: list[Any] = []
        for leg in _radiated_legs(process, event) if self.radiated else _legs(process):
            self._add(leg, leg.idAbs())
        self.ptmiss = math.hypot(self.miss_x, self.miss_y)

    def _add(self, leg: Any, code: int) -> None:
        if code in _INVISIBLE:
            self.miss_x += leg.px()
            self.miss_y += leg.py()
            self.invisible_energy += leg.mT()
            return
        pt = leg.pT()
        if code <= 5 or code == 21:
            self._partons.append(leg)
            if code == 5:
                self.b_quarks.append(leg)
        elif code == 22 and pt > self.photon_pt and abs(leg.eta()) < _PHOTON_ETA:
            self.photon_pt, self.photon_phi = pt, leg.phi()
        elif code in (11, 13, 15) and abs(leg.eta()) < _LEPTON_ETA:
            (self.taus if code == 15 else self.leptons).append(leg)
        if code == 15:  # its neutrinos take about half
            self.tau_pt += pt
            self.miss_x += leg.px() / 2
            self.miss_y += leg.py() / 2
            pt /= 2
        self.visible_pt += pt

    @property
    def ptmiss_spread(self) -> float:
        """How far pTmiss may yet move. Radiation boosts invisible particles by their share of the energy."""
        share = self.invisible_energy / max(self.invisible_energy + self.visible_pt, 1.0)
        return math.hypot(self.recoil * share, 20 + 0.01 * self.visible_pt, 0.2 * self.tau_pt)

    def angle_to_ptmiss(self, phi: float) -> float:
        return _delta_phi(phi, math.atan2(self.miss_y, self.miss_x))

    def count_jets(self) -> int:
        """Each parton joins the first harder one within a jet's radius."""
        jets: list[list[float]] = []
        for pt, eta, phi in sorted(((leg.pT(), leg.eta(), leg.phi()) for leg in self._partons), reverse=True):
            for jet in jets:
                if math.hypot(eta - jet[1], _delta_phi(phi, jet[2])) < _JET_RADIUS:
                    jet[0] += pt
                    break
            else:
                jets.append([pt, eta, phi])
        return sum(pt > _JET_PT and abs(eta) < _JET_ETA for pt, eta, _ in jets)


def decay_codes(process: Any) -> list[int]:
    """The unsigned PDG codes of the produced particles and of all that they decay to."""
    return [process[index].idAbs() for index in range(_FIRST_OUTGOING, process.size())]


def _delta_phi(first: float, second: float) -> float:
    return abs(math.remainder(first - second, math.tau))


def _legs(record: Any) -> list[Any]:
    return [leg for index in range(_FIRST_OUTGOING, record.size()) if (leg := record[index]).isFinal()]


def _radiated_legs(process: Any, event: Any) -> Iterator[Any]:
    """The `event` has no decays yet: their products will follow their ancestor's recoil, as they do here."""
    import pythia8mc

    boosts: dict[int, Any] = {}
    produced = set()
    for index in range(_FIRST_OUTGOING, process.size()):
        leg = process[index]
        boost = boosts.get(leg.mother1())
        if boost is None:
            latest = event[index].iBotCopyId()
            produced.add(latest)
            boost = pythia8mc.RotBstMatrix()
            boost.bst(leg.p(), event[latest].p())
        boosts[index] = boost
        if leg.isFinal():
            copy = pythia8mc.Particle(leg)
            copy.rotbst(boost)
            yield copy
    yield from (leg for leg in _legs(event) if leg.index() not in produced)
