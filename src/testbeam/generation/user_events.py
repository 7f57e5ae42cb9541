"""Users' LHE and HepMC events as the records that the detector model reads."""

import gc
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pythia8mc

from testbeam.errors import UserError
from testbeam.events.particles import Record
from testbeam.events.schema import Ints
from testbeam.formats.fortran import fortran_float
from testbeam.formats.hepmc import HepmcEvent
from testbeam.formats.lhe import LheEvent, LheHeader, lhe_text
from testbeam.generation.pythia import next_record, start_pythia
from testbeam.models.spectrum import RADIATION
from testbeam.quiet import silenced_stdout

_PROTON = 2212
_DECAY_PRODUCT = 23
_BEAM_PARTICLES = (_PROTON, 11, 13)
_QCUT_OVER_XQCUT = 1.5  # MadGraph's default

# The shower that MC@NLO's subtraction terms assume: Pythia's manual, "aMC@NLO Matching".
_MC_AT_NLO = (
    "SpaceShower:pTmaxMatch = 1",
    "SpaceShower:MEcorrections = off",
    "TimeShower:pTmaxMatch = 1",
    "TimeShower:MEcorrections = off",
    "TimeShower:globalRecoil = on",
    "TimeShower:limitPTmaxGlobal = on",
    "TimeShower:nMaxGlobalRecoil = 1",
    "TimeShower:globalRecoilMode = 2",
    "TimeShower:nMaxGlobalBranch = 1",
    "TimeShower:weightGluonToQuark = 1",
)
_MLM = (
    "JetMatching:merge = on",
    "JetMatching:scheme = 1",
    "JetMatching:setMad = off",
    "JetMatching:jetAlgorithm = 2",
    "JetMatching:slowJetPower = 1",
    "JetMatching:coneRadius = 1",
    "JetMatching:etaJetMax = 5",
)


def check_beams(name: object, beams: Sequence[int], energies: Sequence[float], energy_tev: float) -> None:
    if tuple(beams) != (_PROTON, _PROTON):
        raise UserError(
            f"{name}: the beams are particles {beams[0]} and {beams[1]}, but the search needs protons."
        )
    found = 2 * np.sqrt(abs(energies[0] * energies[1])) / 1000
    if abs(found - energy_tev) > 0.005 * energy_tev:
        raise UserError(
            f"{name}: the events are at {found:.4g} TeV, but the search is at {energy_tev:g} TeV. "
            f"Generate them with beams of {500 * energy_tev:g} GeV."
        )


def check_hepmc_beams(name: object, event: HepmcEvent, energy_tev: float) -> None:
    """Some generators record no beams, and then nothing can be checked."""
    incoming = (event.status != 1) & (event.mother < 0) & np.isin(np.abs(event.pdg_id), _BEAM_PARTICLES)
    if incoming.sum() == 2:
        check_beams(name, event.pdg_id[incoming].tolist(), event.momentum[3, incoming].tolist(), energy_tev)


def hepmc_record(events: Sequence[HepmcEvent]) -> Record:
    return Record(
        np.array([event.weight for event in events]),
        np.array([len(event.status) for event in events]),
        np.concatenate([event.pdg_id for event in events]),
        np.concatenate([_pythia_status(event) for event in events]),
        np.concatenate([event.status == 1 for event in events]),
        np.concatenate([event.mother for event in events]).clip(min=0),
        *np.hstack([event.momentum for event in events]),
    )


def _pythia_status(event: HepmcEvent) -> Ints:
    """Pythia 8 writes its own codes, but a decay's photon or lepton that does not radiate gets 1 or 2."""
    code = np.abs(event.pdg_id)
    is_resonance = np.isin(code, (23, 24, 25)) | (code > 1_000_000)
    from_decay = (event.status <= 2) & (code <= 22) & (event.mother >= 0) & is_resonance[event.mother]
    return np.where(from_decay, _DECAY_PRODUCT, event.status)


def extra_partons(event: LheEvent, flavours: int) -> int:
    """How many light partons leave the hard process itself, not a decay."""
    incoming = {index for index, particle in enumerate(event.particles, start=1) if particle[1] == -1}
    return sum(
        status == 1 and mother in incoming and (abs(code) <= flavours or code == 21)
        for code, status, mother, *_ in event.particles
    )


@dataclass(frozen=True)
class Matching:
    """MLM matching, with the scale in GeV."""

    qcut: float
    flavours: int
    most_jets: int = 0


def requested_matching(name: object, header: LheHeader, qcut: float | None) -> Matching | None:
    """What the run card asks for. Without matching, such a sample would count its jets twice."""
    scheme, ktdurham, ptlund, xqcut, flavours = (
        _setting(name, header, key) for key in ("ickkw", "ktdurham", "ptlund", "xqcut", "maxjetflavor")
    )
    if scheme > 1 or ktdurham > 0 or ptlund > 0:
        raise UserError(
            f"{name}: needs FxFx, UNLOPS or CKKW-L merging, and only MLM matching is done here. "
            "Shower it with MadGraph's Pythia interface, and give the result with --hepmc."
        )
    if scheme != 1 and qcut is None:
        return None
    scale = _QCUT_OVER_XQCUT * xqcut if qcut is None else qcut
    if not xqcut < scale < np.inf:
        raise UserError(
            f"{name}: give a matching scale with --qcut, above the run card's xqcut of {xqcut:g} GeV."
        )
    return Matching(scale, int(flavours or 4))


def _setting(name: object, header: LheHeader, key: str) -> float:
    try:
        return fortran_float(header.run_card.get(key, "0"))
    except ValueError as error:
        raise UserError(f"{name}: in the run card's {key}, {error}.") from None


@dataclass(frozen=True)
class Shower:
    """Decays, showers and hadronises the events of one LHE file, chunk by chunk."""

    header: LheHeader
    slha: str | None
    matching: Matching | None

    def record(self, events: Sequence[LheEvent], seed: int) -> Record | None:
        """The events that Pythia completes and matching keeps, at their own weights."""
        with silenced_stdout(), tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "events.lhe")
            path.write_text(lhe_text(self.header, events), encoding="utf-8")
            settings = (
                "Beams:frameType = 4",
                f"Beams:LHEF = {path}",
                "Random:setSeed = on",
                f"Random:seed = {seed}",
            )
            hook = pythia8mc.JetMatchingMadgraph() if self.matching else None
            record = next_record(start_pythia((*settings, *self._settings()), self.slha, hook), len(events))
            if hook is not None:
                # The hook prints a report when it is destroyed.
                del hook
                gc.collect()
        return record

    def _settings(self) -> tuple[str, ...]:
        if self.matching:
            return (
                *_MLM,
                f"JetMatching:qCut = {self.matching.qcut}",
                f"JetMatching:nQmatch = {self.matching.flavours}",
                f"JetMatching:nJetMax = {self.matching.most_jets}",
            )
        return _MC_AT_NLO if "parton_shower" in self.header.run_card else (RADIATION,)
