"""Do the cards ask for the model point: its energy, masses and decays?"""

import math
import re
from collections.abc import Iterator, Sequence

from testbeam.errors import UserError
from testbeam.formats.slha import Spectrum, parse_slha
from testbeam.models.model import Decay
from testbeam.oracles.submission import settings as cards
from testbeam.oracles.submission.cascades import (
    Outcomes,
    Signal,
    W,
    Z,
    count_bosons,
    outcomes_of,
    species,
    without_sparticles,
)
from testbeam.oracles.submission.event_checks import (
    undecayed_particle,
    wrong_energy,
    wrong_fractions,
    wrong_masses,
    wrong_outcomes,
)
from testbeam.oracles.submission.event_files import EventFile
from testbeam.oracles.submission.report import Finding, Report
from testbeam.oracles.submission.survey import Survey, Text
from testbeam.pdg import GRAVITINO, is_new

_PYTHIA_DEFAULT_GEV = 14000
_RARE = 0.01
_MASS_BLOCK = re.compile(r"(?ims)^[ \t]*block[ \t]+mass\b.*?(?=^[ \t]*(?:block|decay|xsection)\b|\Z)")


def check_energies(survey: Survey, files: Sequence[EventFile], energy_tev: float, report: Report) -> None:
    is_known = any(file.energy_gev for file in files)
    is_set = any("ecm" in text.text.lower() for text in (*survey.used("pythia"), *survey.scripts))

    def of_pythia(card: Text) -> list[Finding]:
        settings = cards.pythia_settings(card, is_script=card in survey.scripts)
        energy, frame = cards.last(settings, "beams:ecm"), cards.last(settings, "beams:frametype")
        if frame and frame.number != 1:
            return []
        if energy and energy.number:
            report.ran("energy")
            return list(wrong_energy(energy.number, energy_tev, energy.where))
        if is_known or is_set or not any(each.name.startswith("susy:") and each.is_on for each in settings):
            return []
        note = " That is Pythia's default: set Beams:eCM."
        return list(wrong_energy(_PYTHIA_DEFAULT_GEV, energy_tev, card.path, note))

    def of_madgraph(card: Text) -> list[Finding]:
        report.ran("energy")
        beams = cards.beam_energies(card)
        return [f for beam, at in beams for f in wrong_energy(2 * beam, energy_tev, card.place(at))][:1]

    # A card without a process of its own says nothing about the energy, and must not vouch for another.
    generating = [c for c in (*survey.cards["pythia"], *survey.scripts) if re.search(r"(?i)SUSY:\w", c.text)]
    survey.judge(report, generating, of_pythia)
    survey.judge(
        report, [card for card in survey.cards["madgraph"] if any(cards.beam_energies(card))], of_madgraph
    )


class Spectra:
    """The SLHA files, with the changes that Pythia's settings make to them."""

    def __init__(self, survey: Survey, files: Sequence[EventFile], signal: Signal, report: Report) -> None:
        self._survey, self._signal, self._report = survey, signal, report
        self._settings = cards.settings_in_use(survey)
        self._changes = [each for card in self._settings for each in card if is_new(each.particle or 0)]
        self._texts = list(survey.cards["spectrum"])
        if not survey.used("spectrum"):
            self._texts += [Text(file.path, file.spectrum) for file in files if file.spectrum]
        decayed_early = any(event.outcome for file in files if file.kind == "lhe" for event in file.truth)
        self._decide_decays = not decayed_early and not cards.decays_are_set_elsewhere(survey)
        self._sound: list[Outcomes] = []
        self._forces_bosons = False
        self.stable: set[int] = set()
        """The codes that end the chains of the spectra in use."""

    def check(self) -> None:
        parsed = {text: spectrum for text in self._texts if (spectrum := self._parse(text))}
        self._survey.judge(self._report, list(parsed), lambda text: self._examine(text, *parsed[text]))
        if not any(text.in_use for text in parsed) and (masses := self._set_masses()):
            self._report.ran("masses")
            self._report.add(
                wrong_masses(masses, self._signal, self._changes[0].card.path, all_present=False)
            )

    def shares(self) -> list[float] | None:
        """The share of the model's events that each card simulates, or None if the cards do not tell."""
        if not self._decide_decays or self._forces_bosons or not self._signal.is_on_shell:
            return None
        if len({frozenset(found) for found in self._sound}) != 1:
            return None
        forcing = [card for card in self._settings if any(each.particle in (W, Z) for each in card)]
        shares = []
        for card in forcing or [[]]:
            kept = {boson: share for boson in (W, Z) if (share := cards.open_share(card, boson)) is not None}
            if len(kept) < 2:
                return None
            left = {o: math.prod(kept[b] ** count_bosons(o, b) for b in kept) for o in self._sound[0]}
            shares.append(sum(self._signal.outcomes.get(outcome, 0.0) * left[outcome] for outcome in left))
        return shares

    def outcomes(self) -> set[tuple[int, ...]]:
        return {outcome for found in self._sound for outcome in found}

    def _parse(self, text: Text) -> tuple[Spectrum, bool] | None:
        """The spectrum, and whether its decays could be read too."""
        try:
            return parse_slha(text.text, text.path), True
        except UserError as error:
            if text.in_use:
                self._report.skip(str(error), "files")
        try:
            return parse_slha("\n".join(_MASS_BLOCK.findall(text.text)), text.path), False
        except UserError:
            return None

    def _examine(self, text: Text, spectrum: Spectrum, is_whole: bool) -> list[Finding]:
        masses = {code: abs(mass) for code, mass in spectrum.masses.items() if is_new(code)}
        if GRAVITINO in self._signal.masses:
            masses.setdefault(GRAVITINO, 0.0)
        changes = self._changes
        if any(each.name.endswith(":m0") and each.number is None for each in changes):
            return []  # A script fills it in.
        masses |= self._set_masses()
        self._report.ran(*["masses"] * text.in_use)
        faults = list(wrong_masses(masses, self._signal, text.path))
        if not (is_whole and self._decide_decays):
            return faults
        frozen = {each.particle for each in changes if each.name.endswith(":maydecay") and not each.is_on}
        decays = {code: rows for code, rows in _decay_table(spectrum).items() if code not in frozen}
        self._forces_bosons |= text.in_use and any(len(decays.get(boson, ())) for boson in (W, Z))
        # Several states may have the produced particle's mass, and only one of them need be in use.
        tried = [self._chains(text, pair, masses, decays) for pair in self._pairs(masses)]
        return faults + min(tried, key=len, default=[])

    def _set_masses(self) -> dict[int, float]:
        own = (each for each in self._changes if each.name.endswith(":m0") and each.number is not None)
        return {each.particle or 0: each.number or 0.0 for each in own}

    def _pairs(self, masses: dict[int, float]) -> Iterator[tuple[int, int]]:
        nearest = []
        for code in self._signal.produced:
            wanted = self._signal.masses[code]
            gaps = {
                each: abs(mass - wanted) for each, mass in masses.items() if species(each) == species(code)
            }
            nearest.append(
                [each for each, gap in gaps.items() if gap <= min(min(gaps.values()) + 2, wanted / 2)]
            )
        if self._signal.pair[0] == self._signal.pair[1]:
            return ((code, code) for code in nearest[0])
        return ((first, second) for first in nearest[0] for second in nearest[1])

    def _chains(
        self, text: Text, pair: tuple[int, int], masses: dict[int, float], decays: dict[int, list[Decay]]
    ) -> list[Finding]:
        signal = self._signal
        outcomes = {outcome: share for outcome, share in outcomes_of(pair, decays).items() if share > _RARE}
        ends = {code for outcome in outcomes for code in outcome if is_new(code)}
        self._report.ran(*["undecayed"] * text.in_use)
        mend = "It needs a DECAY block with its channels and a width above zero, and mayDecay left on."
        if stuck := sorted(code for code in ends if not signal.may_be_stable(code, masses.get(code, 0.0))):
            return [undecayed_particle(code, masses.get(code, 0.0), text.path, mend) for code in stuck]
        self.stable |= ends if text.in_use else set()
        # The right mass on a particle that no chain reaches is of no use.
        in_chains = {code: masses[code] for code in _reached(pair, decays) if code in masses}
        if not any(wrong_masses(masses, signal, text.path)) and (
            unused := list(wrong_masses(in_chains, signal, text.path, all_present=False))
        ):
            return unused
        if not signal.is_on_shell:
            return []
        self._report.ran(*["decays"] * text.in_use)
        found = without_sparticles(outcomes)
        if wrong := list(wrong_outcomes(found, signal, text.path)):
            return wrong
        self._sound += [found] * text.in_use
        return list(wrong_fractions(found, signal.outcomes, text.path))


def _reached(produced: Sequence[int], decays: dict[int, list[Decay]]) -> set[int]:
    found, waiting = set(), list(produced)
    while waiting:
        if (code := abs(waiting.pop())) not in found:
            found.add(code)
            waiting += [
                child for row in decays.get(code, ()) if row.fraction > _RARE for child in row.products
            ]
    return found


def _decay_table(spectrum: Spectrum) -> dict[int, list[Decay]]:
    """Pythia leaves a particle without a width stable, and a channel with a negative share switched off."""
    table = {}
    for code, decay in spectrum.decays.items():
        channels = [channel for channel in decay.channels if channel.branching > 0]
        total = sum(channel.branching for channel in channels)
        if decay.width > 0:
            table[abs(code)] = [Decay(channel.branching / total, channel.children) for channel in channels]
    return table
