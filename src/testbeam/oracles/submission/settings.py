"""The settings in Pythia's and MadGraph's cards, and those that a script spells out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from testbeam.formats.hepdata import parse_number
from testbeam.models.bosons import boson_fractions
from testbeam.oracles.submission.cascades import QUARK, plain
from testbeam.oracles.submission.survey import Survey, Text
from testbeam.pdg import is_new

_SETTING = r"(-?\w{1,40}:\w{1,40}(?::\w{1,40})?)(?:[ \t]*=[ \t]*|[ \t]+)([^\n!#\"']{1,200})"
_IN_A_CARD = re.compile(rf"(?m)^[ \t]*{_SETTING}")
_IN_A_SCRIPT = re.compile(rf"(?m)(?:^[ \t]*|[\"']){_SETTING}")
_GROUPS = re.compile(r"(beams|susy|slha|jetmatching|merging|-?\d{2,7}):")
_COMMENT = re.compile(r"(?m)(?:^|(?<=[ \t]))(?:#|//).*")
_BEAM_ENERGY = re.compile(
    r"(?im)^[ \t]*(?:(\S+)[ \t]*=[ \t]*ebeam[12]\b|set[ \t]+(?:run_card[ \t]+)?ebeam[12]?[ \t=]+(\S+))"
)
_MADGRAPH_DECAYS = re.compile(r"(?im)^[ \t]*(?:(?:generate|add process)[^\n#,]*,|decay[ \t]+\S+[ \t]*>)")


@dataclass(frozen=True)
class Setting:
    name: str
    """In lower case, as Pythia reads it."""
    value: str
    card: Text
    offset: int

    @property
    def where(self) -> str:
        return self.card.place(self.offset)

    @property
    def is_on(self) -> bool:
        return self.value.lower().split()[:1] in (["on"], ["true"], ["yes"], ["1"], ["ok"])

    @property
    def number(self) -> float | None:
        return parse_number(self.value.partition(" ")[0])

    @property
    def particle(self) -> int | None:
        head = self.name.partition(":")[0].lstrip("-")
        return int(head) if head.isdecimal() else None


def without_comments(text: str) -> str:
    """Offsets stay as they are."""
    return _COMMENT.sub(lambda comment: " " * len(comment[0]), text)


def pythia_settings(card: Text, is_script: bool = False) -> list[Setting]:
    found = (
        _IN_A_SCRIPT.finditer(without_comments(card.text)) if is_script else _IN_A_CARD.finditer(card.text)
    )
    settings = (Setting(each[1].lower(), each[2].strip(), card, each.start(1)) for each in found)
    return [setting for setting in settings if _GROUPS.match(setting.name)]


def settings_in_use(survey: Survey) -> list[list[Setting]]:
    """Those of each card and script that has any."""
    cards = [pythia_settings(card) for card in survey.used("pythia")]
    return [each for each in (*cards, *(pythia_settings(s, is_script=True) for s in survey.scripts)) if each]


def last(settings: Sequence[Setting], name: str) -> Setting | None:
    return next((setting for setting in reversed(settings) if setting.name == name), None)


def beam_energies(card: Text) -> Iterator[tuple[float, int]]:
    for found in _BEAM_ENERGY.finditer(card.text):
        if energy := parse_number((found[1] or found[2]).lower().replace("d", "e")):
            yield energy, found.start()


def decays_are_set_elsewhere(survey: Survey) -> bool:
    """Whether MadGraph, MadSpin or a Pythia setting decays a sparticle, whatever the spectrum says."""
    if any(_MADGRAPH_DECAYS.search(text.text) for text in (*survey.used("madgraph"), *survey.scripts)):
        return True
    own = (each for card in settings_in_use(survey) for each in card if is_new(each.particle or 0))
    return any(re.search(r"channel|:on|:off|bratio|products", setting.name) for setting in own)


def open_share(settings: Sequence[Setting], boson: int) -> float | None:
    """The share of a W's or Z's decays that is left switched on, or None if that is not plain."""
    fractions = boson_fractions(boson)
    is_open = dict.fromkeys(fractions, True)
    for setting in (each for each in settings if each.particle == boson):
        verb, words = setting.name.partition(":")[2], setting.value.replace(",", " ").split()
        if verb == "onmode" and setting.value.lower() in ("on", "off", "0", "1"):
            is_open = dict.fromkeys(fractions, setting.is_on)
        elif verb in ("onifany", "offifany") and all(re.fullmatch(r"-?[0-9]{1,3}", word) for word in words):
            names = _decay_names({abs(int(word)) for word in words}, list(fractions))
            if names is None:
                return None
            is_open |= dict.fromkeys(names, verb == "onifany")
        elif re.search(r"on|off|channel|bratio|maydecay", verb):
            return None
    return 1.0 if all(is_open.values()) else sum(fractions[name] for name in fractions if is_open[name])


def _decay_names(codes: set[int], known: Sequence[int]) -> set[int] | None:
    """None if the codes take only a part of the quarks, or of a Z's neutrinos."""
    quarks, neutrinos = {code for code in codes if plain(code) == QUARK}, codes & {12, 14, 16}
    if 0 < len(quarks) < 4 or (12 in known and 0 < len(neutrinos) < 3):
        return None
    partners = {12 if 12 in known else code - 1 for code in neutrinos}
    return (codes & {11, 13, 15}) | partners | ({QUARK} if quarks else set())
