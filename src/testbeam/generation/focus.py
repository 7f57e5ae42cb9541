"""How likely a hard process is to be showered.

A hard process costs a thirtieth of its shower. One that is unlikely to pass is showered only with some
probability, and then carries the inverse as its weight. The probability is never zero, so every yield stays
unbiased whatever is chosen here: the numbers below decide only how fast it converges. Each factor is about
the root of the chance to pass, which gives the least variance for the time spent.
"""

import math
from dataclasses import dataclass
from typing import Any

from mt2 import mt2

from testbeam.generation.hard_process import HardProcess

LEAST_PROBABILITY = 0.01
_CAUTION = 0.65  # flattens the kinematic factors: a rare event of large weight costs more than a few showers
# At tmod = 10, the transverse masses that the leptonic W and the lost top quark may have.
_TOPNESS_W_GEV, _TOPNESS_TOP_GEV = 101.0, 251.0


@dataclass(frozen=True, kw_only=True)
class Focus:
    """What nearly every event in some regions has, in GeV. The defaults ask for nothing."""

    ptmiss: float = 0
    photon_pt: float = 0
    """Of a photon in the barrel."""
    photon_delta_phi: float = 0
    """With `photon_pt`: of that photon to pTmiss, and to its opposite."""
    ht: float = 0
    max_ht: float = math.inf
    jets: int = 0
    """At least this many."""
    leptons: int = 0
    """Exactly this many electrons and muons. The fields below are of the leading one."""
    lepton_mt: float = 0
    max_lepton_pt: float = math.inf
    max_lepton_delta_phi: float = math.pi
    """To pTmiss."""
    max_mlb: float = math.inf
    high_topness: bool = False

    def probability(self, hard: HardProcess) -> float:
        counted = self._lepton_count_chance(hard) if self.leptons else 1.0
        if not counted:
            return LEAST_PROBABILITY
        spread = hard.ptmiss_spread
        turn = spread / (hard.ptmiss + spread)  # how far pTmiss may yet turn
        chance = _falling(self.ptmiss - hard.ptmiss, spread)
        outside_ht = max(self.ht - hard.visible_pt, hard.visible_pt - self.max_ht)
        chance *= _falling(outside_ht, 80 + 0.8 * hard.recoil)
        if self.jets and hard.radiated:
            chance *= 0.35 ** max(self.jets - hard.count_jets(), 0)  # a decay's shower may add one
        if self.leptons:
            leptons = hard.leptons or hard.taus
            chance *= max(self._lepton_chance(lepton, hard, spread, turn) for lepton in leptons)
        if self.photon_pt:
            counted *= self._photon_chance(hard, turn)
        return max(counted * math.pow(chance, _CAUTION), LEAST_PROBABILITY)

    def _photon_chance(self, hard: HardProcess, turn: float) -> float:
        angle = hard.angle_to_ptmiss(hard.photon_phi)
        chance = _falling(self.photon_pt - hard.photon_pt, 0.2 * self.photon_pt)
        chance *= _falling(self.photon_delta_phi - min(angle, math.pi - angle), 2 * turn)
        return max(chance, 0.1)  # the shower, too, can give a hard and isolated photon

    def _lepton_count_chance(self, hard: HardProcess) -> float:
        missing = self.leptons - len(hard.leptons)
        if missing > len(hard.taus):
            return 0.0
        if missing < 0:
            return 0.25  # one must be lost
        # A tau may give a lepton, and one that is not needed may trip a veto.
        return 0.4**missing * 0.7 ** (len(hard.taus) - missing)

    def _lepton_chance(self, lepton: Any, hard: HardProcess, spread: float, turn: float) -> float:
        share = 0.5 if lepton.idAbs() == 15 else 1.0  # a tau's lepton takes only part of its momentum
        pt = share * lepton.pT()
        angle = hard.angle_to_ptmiss(lepton.phi())
        mt = 2 * math.sqrt(pt * hard.ptmiss) * math.sin(angle / 2)
        chance = max(_falling(self.lepton_mt - mt, 0.7 * spread), 0.1)
        chance *= _falling(pt - self.max_lepton_pt, 0.4 * spread)
        chance *= _falling(angle - self.max_lepton_delta_phi, 2 * turn)
        if hard.b_quarks and self.max_mlb < math.inf:
            mlb = math.sqrt(share) * min((lepton.p() + quark.p()).mCalc() for quark in hard.b_quarks)
            chance *= max(_falling(mlb - self.max_mlb, 100), 0.08)
        if hard.b_quarks and self.high_topness:
            chance *= max(_falling(_TOPNESS_TOP_GEV - _top_mass_needed(lepton, hard), 55), 0.1)
        return chance


def _falling(shortfall: float, scale: float) -> float:
    return math.exp(-max(shortfall, 0) / scale)


def _top_mass_needed(lepton: Any, hard: HardProcess) -> float:
    """An asymmetric MT2, with the lepton scaled so that one threshold serves both transverse masses."""
    scale = (_TOPNESS_TOP_GEV / _TOPNESS_W_GEV) ** 2
    x, y = scale * lepton.px(), scale * lepton.py()
    return min(
        float(mt2(0, x, y, 0, quark.px(), quark.py(), hard.miss_x, hard.miss_y, 0, 81, 1))
        for quark in hard.b_quarks
    )
