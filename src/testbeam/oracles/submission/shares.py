"""Which share of the model's events does the sample stand for? That is what `branching` must be."""

import re
from collections.abc import Sequence

from testbeam.formats.ledger import Ledger
from testbeam.models.lookup import model_files
from testbeam.oracles.submission.card_checks import Spectra
from testbeam.oracles.submission.cascades import PHOTON, Outcome, Signal, describe
from testbeam.oracles.submission.event_checks import sampled_decays, share_of_decays, showered, total_events
from testbeam.oracles.submission.event_files import EventFile
from testbeam.oracles.submission.report import Finding, Report, close
from testbeam.oracles.submission.settings import without_comments
from testbeam.oracles.submission.survey import Survey

_MAY_FORCE_DECAYS = re.compile(r"(?i)onMode|(on|off)If|(one|add)Channel|\.slha|\.lhe")


def expected_shares(
    survey: Survey,
    files: Sequence[EventFile],
    spectra: Spectra,
    ledger: Ledger,
    signal: Signal,
    report: Report,
) -> list[float] | None:
    """Events tell best, then cards. None if neither does."""
    events = sampled_decays(files)
    from_events = share_of_decays(events, signal) if signal.is_on_shell else None
    shares = spectra.shares()
    if from_events and not any(close(from_events, share, 0.1) for share in shares or ()):
        shares = [from_events]
    outcomes = {event.outcome for event in events} if from_events else spectra.outcomes()
    if not shares:
        return _without_cards(survey, files, signal, report)
    _report_missing(sorted(signal.wanted - outcomes), files, survey, report)
    if outcomes & (signal.outcomes.keys() - signal.wanted):
        return _for_a_part(shares, survey, total_events(showered(files)), ledger, signal, report)
    return shares


def _report_missing(
    missing: Sequence[Outcome], files: Sequence[EventFile], survey: Survey, report: Report
) -> None:
    """A model with photons is sought by them, so only its events without one may be left out."""
    if lost := [outcome for outcome in missing if PHOTON in outcome]:
        paths = [file.path for file in showered(files)] + [card.path for card in survey.used("spectrum")]
        message = (
            f"No event decays to {', or '.join(map(describe, lost))}. Such events have a photon, and no "
            "branching fraction makes up for them. Simulate them too."
        )
        report.add([Finding("decays", "missing_channel", paths[0] if paths else "the sample", message)])
    elif missing:
        lacking = ", and ".join(map(describe, missing))
        report.skip(f"The sample lacks {lacking}. That is right only if all would fail the cuts.", "decays")


def _without_cards(
    survey: Survey, files: Sequence[EventFile], signal: Signal, report: Report
) -> list[float] | None:
    """Scripts that call testbeam's engine need no cards: they name the point."""
    texts = {script.path: without_comments(script.text) for script in survey.scripts}
    if files or survey.used("spectrum") or not any("testbeam" in text for text in texts.values()):
        return None
    known = "|".join(map(re.escape, [signal.model.name, *model_files()]))
    names = re.compile(rf"\b(?:{known})(?:_[0-9]{{1,5}}(?:\.[0-9]+)?){{1,4}}\b", re.IGNORECASE)
    named = {name: path for path, text in texts.items() for name in names.findall(text)}
    if signal.point.name.casefold() in map(str.casefold, named):
        return None if any(map(_MAY_FORCE_DECAYS.search, texts.values())) else [signal.model.branching]
    for name, path in named.items():
        is_other_mass = name.casefold().startswith(f"{signal.model.name}_".casefold())
        kind = ("masses", "wrong_mass") if is_other_mass else ("decays", "other_model")
        report.add([Finding(*kind, path, f"It simulates {name}, but the signal is {signal.point.name}.")])
    return None


def _for_a_part(
    shares: list[float], survey: Survey, events: int | None, ledger: Ledger, signal: Signal, report: Report
) -> list[float]:
    """The sample has more than the events that count, so the analysis must pick them by the truth."""
    wanted, codes = " or ".join(map(describe, sorted(signal.wanted))), signal.model.requires
    if survey.scripts and not any(str(code) in script.text for script in survey.scripts for code in codes):
        message = (
            f"Only events that decay to {wanted} count, but the sample has the others too, and no script "
            f"picks them by {' or '.join(map(str, codes))}."
        )
        report.add([Finding("decays", "unwanted_events", survey.scripts[0].path, message)])
    else:
        report.skip(f"Only events that decay to {wanted} count, and the analysis must pick them.", "decays")
    picked_first = [share * signal.model.required_share for share in shares]
    if not (events and ledger.events):
        return shares + picked_first
    return shares if close(ledger.events, events, 0.02) else shares + picked_first
