"""Does a Delphes card, or a script's own list of invisible particles, let the lightest sparticle escape?"""

import re
from collections.abc import Collection, Iterator
from itertools import islice

from testbeam.formats.hepdata import parse_number
from testbeam.oracles.submission.report import Finding, Report
from testbeam.oracles.submission.settings import without_comments
from testbeam.oracles.submission.survey import Survey, Text
from testbeam.pdg import is_new

_NEUTRINOS = {12, 14, 16}
_MODULE = re.compile(r"(?m)^[ \t]*module[ \t]+(\w+)[ \t]+(\w+)")
_FRACTION = re.compile(
    r"add[ \t]+(?:(\w+)::)?EnergyFraction[ \t]+\{?[ \t]*-?(\d{1,9})[ \t]*\}?[ \t]+\{?([^}\n]{0,80})"
)
_IN_A_LOOP = re.compile(r"EnergyFraction[ \t]+\{?\$")
_LIST_OF_CODES = re.compile(r"[\[({][\d\s,-]{8,400}[\])}]")
_EXTENDS = re.compile(r"[|+&*]|\b(or|and|union)\b")
_EXTENDS_LATER = re.compile(r"[|+]=|\.(add|append|extend|update|insert)\(|\n\s*(\||or\b)")


def check_visibility(survey: Survey, stable: Collection[int], report: Report) -> None:
    """`stable` are the codes of the new particles that end the decay chains."""

    def examine(card: Text) -> list[Finding]:
        report.ran(*["invisible"] * card.in_use)
        return list(_seen_by_calorimeters(card, [*sorted(stable), *sorted(_NEUTRINOS)]))[:1]

    if obscure := [card.path for card in survey.used("delphes") if _is_obscure(card)]:
        report.skip(f"{obscure[0]} has a loop or a filter of its own, which is not followed.", "invisible")
    else:
        survey.judge(report, survey.cards["delphes"], examine)
    for script in survey.scripts:
        text = without_comments(script.text)
        for found, codes in _lists_of_invisibles(text):
            report.ran("invisible")
            nearby = text[max(found.start() - 80, 0) : found.end() + 80]
            if missing := [code for code in sorted(stable) if str(code) not in nearby]:
                message = (
                    f"The list {sorted(codes)} seems to be of the invisible particles, but lacks "
                    f"{missing[0]}, which ends the decay chains. It then counts as a jet, not as pTmiss."
                )
                report.add([Finding("invisible", "missing_from_list", script.place(found.start()), message)])


def _lists_of_invisibles(text: str) -> Iterator[tuple[re.Match[str], set[int]]]:
    """Lists of the neutrinos that also have a sparticle, or a telling name, and that nothing adds to."""
    for found in islice(_LIST_OF_CODES.finditer(text), 1000):
        codes = {int(word) for word in re.findall(r"\d{1,9}", found[0])}
        before = text[max(found.start() - 120, 0) : found.start()].rpartition("\n")[2]
        after = text[found.end() : found.end() + 120]
        is_open = _EXTENDS.search(before + after.partition("\n")[0]) or _EXTENDS_LATER.search(after)
        is_named = re.search(r"(?i)invis|escap|undetect", before)
        if codes >= _NEUTRINOS and all(c in _NEUTRINOS or is_new(c) for c in codes) and not is_open:
            yield from [(found, codes)] if is_named or codes > _NEUTRINOS else []


def _modules(card: Text) -> Iterator[tuple[str, str, int, str]]:
    """The class, name, offset and text of each block. A module may have several."""
    text = without_comments(card.text)
    heads = list(_MODULE.finditer(text))
    for head, end in zip(heads, [*(each.start() for each in heads[1:]), len(text)], strict=False):
        yield head[1], head[2], head.start(1), text[head.end() : end]


def _is_obscure(card: Text) -> bool:
    """Whether a Tcl loop sets the fractions, or a filter stands before the detector."""
    bodies = [body for kind, *_, body in _modules(card) if "Propagator" in kind]
    inputs = [name for body in bodies for name in re.findall(r"set[ \t]+InputArray[ \t]+(\S+)", body)]
    inputs += re.findall(r"Propagator::InputArray[ \t]+(\S+)", card.text)
    return bool(_IN_A_LOOP.search(card.text)) or any(name != "Delphes/stableParticles" for name in inputs)


def _seen_by_calorimeters(card: Text, codes: list[int]) -> Iterator[Finding]:
    deposits: dict[str, dict[int, bool]] = {}
    places: dict[str, int] = {}
    for kind, name, offset, body in _modules(card):
        if kind.endswith("Calorimeter"):
            places.setdefault(name, offset)
            # Code 0 stands for every particle that is not listed, and is a hadron by default.
            deposits.setdefault(name, {0: True})
        # `add HCal::EnergyFraction` may stand anywhere after its module.
        for module, code, shares in _FRACTION.findall(body):
            deposits.get(module or name, {})[int(code)] = any(map(parse_number, shares.split()))
    for code in codes:
        for name, rows in deposits.items():
            if rows.get(code, rows[0]):
                message = (
                    f"{name} takes the invisible particle {code} for a visible one, so it makes jets and not "
                    f"pTmiss. Put `add EnergyFraction {{{code}}} {{0.0}}` in it, and run Delphes again."
                )
                yield Finding("invisible", "seen_by_detector", card.place(places[name]), message)
