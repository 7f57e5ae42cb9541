"""Users' LHE and HepMC events as the records that the detector model reads."""

import gc
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from testbeam.generation.user_decays import Decays
from testbeam.models.spectrum import RADIATION
from testbeam.pdg import is_new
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
    is_resonance = np.isin(code, (23, 24, 25)) | is_new(code)
    from_decay = (event.status <= 2) & (code <= 22) & (event.mother >= 0) & is_resonance[event.mother]
    return np.where(from_decay, _DECAY_PRODUCT, event.status)


@dataclass(frozen=True)
class Matching:
    """MLM matching, with the scale in GeV."""

    qcut: float
    flavours: int
    most_jets: int = 0


def requested_matching(name: object, header: LheHeader, qcut: float | None) -> Matching | None:
    """What the run card asks for. Without matching, such a sample would count its jets twice."""
    scheme, ktdurham, ptlund, xqcut = (
        _setting(name, header, key) for key in ("ickkw", "ktdurham", "ptlund", "xqcut")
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
    return Matching(scale, light_flavours(name, header))


def light_flavours(name: object, header: LheHeader) -> int:
    return int(_setting(name, header, "maxjetflavor") or 4)


def check_nlo_shower(name: object, header: LheHeader) -> None:
    """MC@NLO subtracts the first emission of one particular shower, and no other gives it back."""
    shower = header.run_card.get("parton_shower", "PYTHIA8").upper()
    if shower != "PYTHIA8":
        raise UserError(
            f"{name}: is an MC@NLO sample made for {shower}, and Pythia 8 would shower it wrongly. Generate "
            f"it with PYTHIA8 = parton_shower, or shower it with {shower} and give the result with --hepmc."
        )
    if header.run_card.get("mcatnlo_delta", "").lower().strip(".") in ("true", "t"):
        raise UserError(f"{name}: is an MC@NLO-Δ sample. Shower it with MadGraph, and give it with --hepmc.")


def _setting(name: object, header: LheHeader, key: str) -> float:
    try:
        return fortran_float(header.run_card.get(key, "0"))
    except ValueError as error:
        raise UserError(f"{name}: in the run card's {key}, {error}.") from None


@dataclass(frozen=True)
class Shower:
    """Decays, showers and hadronises the events of one LHE file, chunk by chunk."""

    header: LheHeader
    decays: Decays
    matching: Matching | None

    def record(self, events: Sequence[LheEvent], seed: int) -> Record | None:
        """The events that Pythia completes and matching keeps, at their own weights."""
        with silenced_stdout(), tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "events.lhe")
            path.write_text(lhe_text(self.header, map(self._aliased, events)), encoding="utf-8")
            settings: tuple[str, ...] = (
                "Beams:frameType = 4",
                f"Beams:LHEF = {path}",
                "Random:setSeed = on",
                f"Random:seed = {seed}",
            )
            # MadGraph marks there the partons that must not be matched, as in vector-boson fusion.
            has_scales = self.matching is not None and any(event.scales_tag for event in events)
            settings += (f"Beams:setProductionScalesFromLHEF = {has_scales}",)
            hook = pythia8mc.JetMatchingMadgraph() if self.matching else None
            spectrum = self.decays.spectrum
            slha = spectrum.to_text() if spectrum.masses else None
            pythia = start_pythia((*settings, *self.decays.settings, *self._settings()), slha, hook)
            record = next_record(pythia, len(events))
            if hook is not None:
                # The hook prints a report when it is destroyed.
                del hook, pythia
                gc.collect()
        return record and self.decays.own_codes(record)

    def _aliased(self, event: LheEvent) -> LheEvent:
        aliases = self.decays.aliases
        rows = (
            (aliases.get(int(abs(code)), abs(code)) * (1 if code > 0 else -1), *rest)
            for code, *rest in event.particles
        )
        return replace(event, particles=tuple(rows)) if aliases else event

    def _settings(self) -> tuple[str, ...]:
        if self.matching:
            return (
                *_MLM,
                f"JetMatching:qCut = {self.matching.qcut}",
                f"JetMatching:nQmatch = {self.matching.flavours}",
                f"JetMatching:nJetMax = {self.matching.most_jets}",
            )
        return _MC_AT_NLO if "parton_shower" in self.header.run_card else (RADIATION,)
