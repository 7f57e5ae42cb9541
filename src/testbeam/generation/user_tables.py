"""Judge the decay tables of a user's file one by one. Whether a flaw matters is decided by who uses them."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

from testbeam.formats.slha import BRANCHING_TOLERANCE, Channel, Decay, Spectrum, sum_problem
from testbeam.generation.user_particles import (
    HIGGS,
    TOP,
    ParticleTable,
    W,
    Z,
    pythia_channels,
    pythia_particles,
)
from testbeam.models.sparticles import particle_name
from testbeam.pdg import INVISIBLE

HBAR_C_GEV_MM = 1.973e-13
# The searches ask tracks and photons to come from the collision point.
MAX_FLIGHT_MM = 1.0
_RESCALABLE = 0.1
_MOST_CHILDREN = 8
_CHARGES_DIFFER = "the antiparticle has another table, and one must serve both. Remove one"
_MAY_BE_OFF_SHELL = (TOP, Z, W)


@dataclass(frozen=True)
class DecayTable:
    channels: tuple[Channel, ...] = ()
    """They add up to 1 in magnitude. A stable particle has none."""
    is_users: bool = False
    flaw: str = ""
    """Why no event can hold the particle."""
    note: str = ""
    """What to say if many events hold it."""


def long_lived(particle: str, flight_mm: float) -> str:
    return (
        f"particle {particle} is long-lived (cτ = {flight_mm / 1000:.3g} m). "
        f"The detector model knows only prompt decays, with cτ up to {MAX_FLIGHT_MM:g} mm"
    )


class DecayTables:
    def __init__(self, spectrum: Spectrum, invisible: Collection[int]) -> None:
        self.particles = ParticleTable(spectrum)
        self._spectrum, self._invisible = spectrum, invisible

    def name(self, code: int) -> str:
        return particle_name(code, self._spectrum)

    def table(self, code: int) -> DecayTable:
        if code in self._invisible:
            is_coloured = (numbers := self.particles.numbers(code)) and numbers.colours != 1
            flaw = f"particle {self.name(code)} has colour, so it cannot be --invisible"
            return DecayTable(flaw=flaw if is_coloured else "")
        decay = self._for_both_charges(code)
        return self._of_new(code, decay) if self.particles.is_new(code) else self._of_known(code, decay)

    def _for_both_charges(self, code: int) -> Decay:
        own, anti = (self._spectrum.decays.get(each, Decay(0.0)) for each in (code, -code))
        if not anti.happens:
            return own
        conjugate = self.particles.conjugate
        channels = [Channel(tuple(map(conjugate, each.children)), each.branching) for each in anti.channels]
        if not own.happens:
            return replace(anti, channels=channels)
        gaps: dict[tuple[int, ...], float] = defaultdict(float)
        for sign, side in ((1, own.channels), (-1, channels)):
            for channel in side:
                gaps[tuple(sorted(map(abs, channel.children)))] += sign * channel.branching
        if max(map(abs, gaps.values())) > BRANCHING_TOLERANCE:
            return replace(own, unreadable=_CHARGES_DIFFER)
        return own

    def _of_new(self, code: int, decay: Decay) -> DecayTable:
        name = self.name(code)
        if decay.unreadable:
            return DecayTable(flaw=f"DECAY {code}: {decay.unreadable}")
        if not decay.happens:
            if code not in INVISIBLE:
                return DecayTable(flaw=self._undecayed(code))
            claims_width = abs(decay.width) > HBAR_C_GEV_MM / MAX_FLIGHT_MM
            return DecayTable(
                note=claims_width * f"particle {name} has a width but no channel, so it escapes"
            )
        return DecayTable(self._rescaled(decay), True, self._flaw(code, decay), self._note(code, decay))

    def _flaw(self, code: int, decay: Decay) -> str:
        name, mass = self.name(code), self.particles.mass(code)
        if decay.width < 0:
            return f"DECAY {code}: the width {decay.width:g} is negative"
        if abs(decay.total - 1) > _RESCALABLE:
            return f"DECAY {code}: {sum_problem(decay)}"
        if (flight := HBAR_C_GEV_MM / decay.width) > MAX_FLIGHT_MM:
            mend = f". If it leaves the detector unseen, give --invisible {code}"
            return long_lived(name, flight) + mend * self.particles.could_escape(code)
        if code not in self._spectrum.masses:
            return f"particle {name} decays, but BLOCK MASS lacks it"
        if self.particles.numbers(code) is None:
            return f"particle {name} decays, but its charge and colour are unknown. Add BLOCK QNUMBERS {code}"
        if all(sum(map(self.particles.mass, channel.children)) >= mass for channel in decay.channels):
            return self.channel_flaw(code, decay.channels[0]) or (
                f"particle {name} ({mass:g} GeV) is lighter than its children together in every channel. For "
                "an off-shell t, W or Z, add an open channel with branching fraction 0, as CMS's cards do"
            )
        return ""

    def _undecayed(self, code: int) -> str:
        mend = "Give it a DECAY block with a width and channels, in an SLHA file"
        if self.particles.could_escape(code):
            mend = f"If it escapes unseen, give --invisible {code}. If not, {mend[0].lower()}{mend[1:]}"
        return (
            f"particle {self.name(code)} is left undecayed, and is not one that the detector model knows as "
            f"stable. {mend}"
        )

    def _of_known(self, code: int, decay: Decay) -> DecayTable:
        """Spectrum programs write rough tables for the Standard Model, which Pythia's own can replace."""
        known = pythia_particles()
        own = [channel for channel, _ in pythia_channels(code)] if code in (TOP, Z, W, HIGGS) else []
        default = DecayTable(self._rescaled(Decay(1.0, own)))
        # Quarks hadronise, and muons and light hadrons reach the detector, whatever their tables say.
        if not decay.channels or not known.canDecay(code) or known.tau0(code) > 10:
            return default
        if decay.unreadable == _CHARGES_DIFFER:
            return DecayTable(flaw=f"DECAY {code}: {decay.unreadable}")
        if code > HIGGS and any(channel.branching < 0 for channel in decay.channels):
            return DecayTable(flaw=f"DECAY {code}: a hadron's channels cannot be switched off")
        broken = [(abs(each.branching), self.channel_flaw(code, each)) for each in decay.channels]
        fault = decay.unreadable or (sum_problem(decay) if abs(decay.total - 1) > _RESCALABLE else "")
        if not fault and sum(share for share, flaw in broken if flaw) > BRANCHING_TOLERANCE:
            fault = max(each for each in broken if each[1])[1].partition(": ")[2]
        if fault:
            return replace(default, note=f"Pythia's own table replaces DECAY {code}, where {fault}")
        sound = [each for each, (_, flaw) in zip(decay.channels, broken, strict=True) if not flaw]
        note = self._note(code, decay)
        return DecayTable(self._rescaled(replace(decay, channels=sound)), is_users=True, note=note)

    def channel_flaw(self, code: int, channel: Channel) -> str:
        """Why Pythia would pass over this channel, and silently give its share to the others."""
        particles, where = self.particles, f"DECAY {code}"
        listed = " ".join(map(str, channel.children))
        if 0 in channel.children or len(channel.children) > _MOST_CHILDREN:
            return f"{where}: the channel {listed} needs two to {_MOST_CHILDREN} particles' codes"
        for child in channel.children:
            if (
                particles.is_new(child)
                and abs(child) not in self._spectrum.masses
                and not particles.numbers(child)
            ):
                return f"{where}: the child {child} is unknown. Give it a mass and BLOCK QNUMBERS"
        if sum(map(particles.thrice_charge, channel.children)) != particles.thrice_charge(code):
            return f"{where}: the channel {listed} does not conserve charge. Correct the signs"
        narrow = [child for child in channel.children if abs(child) not in _MAY_BE_OFF_SHELL]
        mass = particles.mass(code)
        is_hadron = code > HIGGS and not particles.is_new(code)
        if is_hadron or sum(map(particles.mass, narrow)) < mass:
            return ""
        heaviest = max(narrow, key=particles.mass, default=channel.children[0])
        what = f"the child {heaviest} ({particles.mass(heaviest):g} GeV) is"
        if particles.mass(heaviest) <= mass:
            what = f"the children {listed} together are"
        return (
            f"{where}: {what} heavier than its parent {code} ({mass:g} GeV). "
            "Correct the masses or remove the channel"
        )

    @staticmethod
    def _rescaled(decay: Decay) -> tuple[Channel, ...]:
        total = math.fsum(abs(channel.branching) for channel in decay.channels) or 1.0
        return tuple(sorted(Channel(each.children, each.branching / total) for each in decay.channels))

    @staticmethod
    def _note(code: int, decay: Decay) -> str:
        if decay.repeated:
            return f"particle {code} has DECAY blocks that differ. The last one with channels is used"
        if abs(decay.total - 1) > BRANCHING_TOLERANCE:
            return (
                f"the branching fractions of DECAY {code} add up to {decay.total:.4g}, and are rescaled to 1"
            )
        return ""
