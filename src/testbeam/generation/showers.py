"""Whole events of one source, every one showered."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import pythia8mc

from testbeam.errors import UserError
from testbeam.events.particles import Record, Truth, read_truth
from testbeam.generation.pythia import next_record, start_pythia
from testbeam.generation.source import Source

# Ending the final-state shower at 2 GeV more than halves Pythia's time. The strings must then make the
# hadrons that the softer gluons would have: Lund's a is raised from 0.68 until jets have as many tracks as
# with the full shower. No search's result enters that choice (validation/cutoff.py).
CUT_OFF = ("TimeShower:pTmin = 2", "StringZ:aLund = 1.3")
_FIRST_OUTGOING = 5  # after the whole system, the beams and the incoming partons
_THREAD = threading.local()

Value = TypeVar("Value")


def cut_off_for(source: Source) -> tuple[str, ...]:
    """The cut-off and the strings go together, so a card that sets either gets Pythia's full shower."""
    own = (setting.strip().lower() for setting in source.settings)
    return (
        () if any(each.startswith(("timeshower:ptmin", "stringz:", "stringpt:")) for each in own) else CUT_OFF
    )


def kept(role: str, key: object, start: Callable[[], Value]) -> Value:
    """Starting Pythia costs as much as 250 events, so each thread keeps its last one for each role."""
    held: dict[str, tuple[object, Value]] = vars(_THREAD)
    if role not in held or held[role][0] != key:
        held[role] = key, start()
    return held[role][1]


def showered(source: Source, events: int, seed: int) -> Truth:
    """The same seed gives the same events, whatever was generated before."""
    pythia, _ = kept("whole", source, lambda: start_source(source, cut_off_for(source)))
    return read_truth(seeded_record(pythia, events, seed))


def start_source(
    source: Source, settings: Sequence[str], beyond_range: Mapping[str, float] | None = None
) -> tuple[Any, Any]:
    """Pythia, and its hook, which must live as long."""
    hook = _RequiredDecays(source.requires) if source.requires else None
    pythia = start_pythia(
        (*settings, *source.settings),
        source.slha,
        hook,
        beyond_range=beyond_range,
        higgs=source.may_have_higgs,
    )
    return pythia, hook


def seeded_record(pythia: Any, events: int, seed: int) -> Record:
    pythia.rndm.init(seed)
    record = next_record(pythia, events)
    if record is None or len(record.sizes) < 0.9 * events:
        raise UserError("Pythia failed on more than a tenth of the events: check the masses and decays.")
    return record


class _RequiredDecays(pythia8mc.UserHooks):  # type: ignore[misc]
    def __init__(self, requires: Sequence[int]) -> None:
        super().__init__()
        self._requires = frozenset(requires)

    def canVetoResonanceDecays(self) -> bool:
        return True

    def doVetoResonanceDecays(self, process: Any) -> bool:
        """On a veto Pythia decays the same pair again."""
        codes = (process[index].idAbs() for index in range(_FIRST_OUTGOING, process.size()))
        return not self._requires.issubset(codes)
