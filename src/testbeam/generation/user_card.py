"""A user's Pythia card: its settings, its cross section, and what its events hold."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from testbeam.errors import UserError
from testbeam.files import read_text
from testbeam.formats.slha import Spectrum, read_slha
from testbeam.generation.pythia import start_pythia
from testbeam.generation.source import Source
from testbeam.generation.user_checks import refuse_displaced
from testbeam.generation.user_decays import plan_decays
from testbeam.generation.user_events import check_beams
from testbeam.generation.user_particles import HIGGS, TAU, TOP, ParticleTable
from testbeam.generation.user_showers import HARD_ONLY, WatchedSource
from testbeam.generation.user_tables import HBAR_C_GEV_MM
from testbeam.models.sparticles import MSSM, completed, particle_name
from testbeam.pdg import GRAVITINO, INVISIBLE, is_new

# How many events there are, their seeds and what is printed are ours to set.
_OURS = re.compile(r"(main|next|init|stat|print|random|hepmc|slha:verbose|slha:readfrom)\b", re.IGNORECASE)
_NOT_FOR_A_CARD = re.compile(r"beams:lhef|jetmatching:|merging:", re.IGNORECASE)
_SURVEYED_EVENTS, _INSPECTED_EVENTS = 4000, 200
_PB_PER_MB = 1e9


class PythiaCard:
    """Reading it makes some hard processes, which gives the cross section and finds what cannot be simulated.

    Args:
        path: Pythia's settings, one to a line.
        energy_tev: The collision energy, unless the card sets it.
        slha: A spectrum, in place of the card's `SLHA:file`.
        invisible: Particles that escape undecayed.
    """

    def __init__(
        self, path: Path, energy_tev: float, slha: Path | None = None, invisible: Sequence[int] = ()
    ) -> None:
        self.path = path
        lines, named = _read_settings(path)
        self.warnings: list[str] = []
        self.tables = {}
        text, settings = None, [f"Beams:eCM = {1000 * energy_tev}"]
        if slha := slha or named:
            spectrum = read_slha(slha)
            text = _new_particles_only(spectrum).to_text()
            known = [(abs(code),) for code in spectrum.decays if not ParticleTable(spectrum).is_new(code)]
            decays = plan_decays(spectrum, dict.fromkeys(known or [(TOP,)], 1.0), slha, invisible)
            if decays.open_shares:
                raise UserError(
                    f"{slha}: beside a Pythia card, switch channels off in the card, with onMode."
                )
            if set(decays.aliases) & decays.reached:
                raise UserError(
                    f"{slha}: beside a Pythia card, give known particles' new decays in the card."
                )
            settings += decays.settings
            self.warnings += decays.warnings
            self.tables = dict(decays.tables)
        settings += [*lines, *(f"{code}:mayDecay = off" for code in invisible)]
        if invisible:
            settings.append("SLHA:allowUserOverride = on")
        try:
            pythia = start_pythia((*settings, *HARD_ONLY), text)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
        info = pythia.infoPython()
        check_beams(path, (info.idA(), info.idB()), (info.eA(), info.eB()), energy_tev)
        self.masses_gev = self._inspect(pythia, invisible)
        self.xsec_pb = float(pythia.infoPython().sigmaGen() * _PB_PER_MB)
        source = Source(text, tuple(settings), is_pair=False)
        self.events = WatchedSource(source, tuple(self.tables), invisible=dict.fromkeys(invisible, GRAVITINO))

    def _inspect(self, pythia: Any, invisible: Sequence[int]) -> dict[int, float]:
        """Returns the new particles' masses."""
        final: dict[int, bool] = defaultdict(bool)
        made = 0
        for _ in range(_SURVEYED_EVENTS):
            made += (is_made := pythia.next())
            for index in range(5, pythia.process.size()) if is_made and made <= _INSPECTED_EVENTS else ():
                final[pythia.process[index].idAbs()] |= pythia.process[index].isFinal()
        if made < 0.9 * _SURVEYED_EVENTS:
            raise UserError(f"{self.path}: Pythia failed on more than a tenth of the events.")
        data, new = pythia.particleData, sorted(code for code in final if is_new(code))
        for code in new:
            if not final[code] or (data.mayDecay(code) and data.canDecay(code) and code not in invisible):
                width = data.mWidth(code)
                refuse_displaced(self.path, {code: data.tau0(code) or (width and HBAR_C_GEV_MM / width)})
            elif code not in (*INVISIBLE, *invisible):
                raise UserError(
                    f"{self.path}: particle {particle_name(code)} is left undecayed. If it escapes unseen, "
                    f"give --invisible {code}. If not, give it decay channels."
                )
        tau = data.findParticle(TAU)
        if not all(tau.channel(index).onMode() == 1 for index in range(tau.sizeChannels())):
            self.warnings.append(
                f"{self.path}: some decays of the tau are switched off, but Pythia's cross section counts "
                "them. Give --xsec-pb with the open share."
            )
        return {code: float(data.m0(code)) for code in new}


def _read_settings(path: Path) -> tuple[list[str], Path | None]:
    """The lines that are about physics, and the spectrum that one of them names."""
    settings, spectrum = [], None
    text = re.sub(r"(?ms)^\s*/\*.*?^\s*\*/[^\n]*", "", read_text(path))
    # A list in braces may go on over several lines.
    for raw in re.sub(r"\{[^}]*\}", lambda braces: " ".join(braces[0].split()), text).splitlines():
        line = " ".join(re.split(r"[!#]", raw)[0].split())
        name = re.split(r"[ =]", line)[0].lower()
        if name == "main:subrun" or _NOT_FOR_A_CARD.match(name):
            raise UserError(
                f"{path}: sets {name}, but a card must make its own events, in one run. LHE goes in --lhe."
            )
        if name == "slha:file":
            spectrum = path.parent / line[len(name) :].strip(" =")
        # Pythia takes any line that starts with neither a letter nor a digit for a comment.
        elif line[:1].isalnum() and not _OURS.match(name):
            settings.append(line)
    return settings, spectrum


def _new_particles_only(spectrum: Spectrum) -> Spectrum:
    is_new_here = ParticleTable(spectrum).is_new
    masses = {
        code: mass for code, mass in spectrum.masses.items() if is_new_here(code) or code in (TOP, HIGGS)
    }
    decays = {code: decay for code, decay in spectrum.decays.items() if code > 0 and is_new_here(code)}
    own = replace(spectrum, masses=masses, decays=decays)
    return completed(own) if MSSM & masses.keys() else own
