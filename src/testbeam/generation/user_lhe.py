"""A first pass over a user's LHE file, which holds its events against its header before any is showered."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from testbeam.errors import UserError
from testbeam.formats.lhe import LheEvent, LheHeader
from testbeam.pdg import is_resonance

_GLUON = 21
_NLO_GENERATORS = re.compile(r"powheg|mc@nlo|amcatnlo", re.IGNORECASE)
_SIGMAS, _LEAST_GAP = 5, 0.05


@dataclass
class Sums:
    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    def add(self, value: float) -> None:
        self.count, self.total, self.squares = self.count + 1, self.total + value, self.squares + value**2

    @property
    def mean(self) -> float:
        return self.total / self.count


@dataclass
class Survey:
    """The weights are summed in all, by process, and by the final state that is left to decay."""

    weights: Sums = field(default_factory=Sums)
    weightless: int = 0
    has_negative_weights: bool = False
    processes: dict[int, Sums] = field(default_factory=lambda: defaultdict(Sums))
    final_states: dict[tuple[int, tuple[int, ...]], Sums] = field(default_factory=lambda: defaultdict(Sums))
    """By process and final state."""
    jets: dict[tuple[int, ...], dict[int, dict[int, int]]] = field(default_factory=lambda: defaultdict(dict))
    """Counts by what the collision makes beside light partons, by the number of those, and by process."""
    decayed: dict[int, Sums] = field(default_factory=lambda: defaultdict(Sums))
    """The masses of the particles that have decayed, and in `masses` of those that have not."""
    masses: dict[int, Sums] = field(default_factory=lambda: defaultdict(Sums))
    flights_mm: dict[tuple[int, bool], Sums] = field(default_factory=lambda: defaultdict(Sums))
    """By particle, and whether it has decayed."""

    @property
    def most_jets(self) -> int:
        return max(count for counts in self.jets.values() for count in counts)


def survey_events(events: Iterable[LheEvent], flavours: int) -> Survey:
    survey = Survey()
    for event in events:
        survey.weights.add(event.weight)
        survey.processes[event.process].add(event.weight)
        survey.weightless += event.weight == 0
        survey.has_negative_weights |= event.weight < 0
        incoming = {index for index, row in enumerate(event.particles, start=1) if row[1] == -1}
        final, core, jets = [], [], 0
        for row in event.particles:
            code, status, mother = abs(int(row[0])), row[1], row[2]
            if status not in (1, 2):
                continue
            is_light = code <= flavours or code == _GLUON
            if mother in incoming or not mother:
                jets += is_light
                core += [code] * (not is_light)
            if status == 2:
                survey.decayed[code].add(row[10])
            elif not is_light:
                final.append(code)
                survey.masses[code].add(row[10])
            if code > 25 or is_resonance(code):
                survey.flights_mm[code, status == 2].add(row[11])
        survey.final_states[event.process, tuple(sorted(final))].add(event.weight)
        survey.jets[tuple(sorted(core))].setdefault(jets, defaultdict(int))[event.process] += 1
    return survey


def real_cross_section(header: LheHeader, survey: Survey) -> float | None:
    """What <init> gives, unless it is one of the placeholders that generators write before they know."""
    xsecs, errors = header.process_xsecs_pb, header.process_errors_pb
    if header.xsec_pb <= 0 or -1 in xsecs or (errors and math.hypot(*errors) >= header.xsec_pb):
        return None
    if any(xsec == 1 == error for xsec, error in zip(xsecs, errors, strict=False)):
        return None
    # A round 1 pb is believed only if the weights bear it out.
    return None if set(xsecs) == {1} and _weights_contradict(header, survey) else header.xsec_pb


def _weights_contradict(header: LheHeader, survey: Survey) -> bool:
    """Weights in pb have the cross section as their mean or their sum. Unit weights say nothing."""
    weights = survey.weights
    if math.isclose(weights.squares, weights.count - survey.weightless):
        return False
    spread = math.sqrt(max(weights.squares - weights.total * weights.mean, 0)) / abs(weights.total)
    return all(
        abs(value / header.xsec_pb - 1) > _LEAST_GAP + _SIGMAS * spread
        for value in (weights.mean, weights.total)
    )


def process_scales(header: LheHeader, survey: Survey) -> dict[int, float]:
    """With IDWTUP 1 or 2, the number of events of a process says nothing about its share."""
    xsecs = dict(zip(header.process_ids, header.process_xsecs_pb, strict=False))
    if abs(header.strategy) > 2 or len(survey.processes) == 1:
        return {}
    return {
        process: (xsecs[process] if xsecs.get(process, 0) > 0 else sums.mean) / sums.total
        for process, sums in survey.processes.items()
        if sums.total
    }


def weight_warnings(name: object, header: LheHeader, survey: Survey, is_whole: bool) -> list[str]:
    warnings, weights = [], survey.weights
    if survey.weightless:
        warnings.append(f"{name}: {survey.weightless:,} events have weight 0. <init> must allow for that.")
    if header.xsec_pb <= 0 or abs(header.strategy) <= 2:
        return warnings
    if is_whole and abs(header.strategy) == 4 and _weights_contradict(header, survey):
        warnings.append(
            f"{name}: <init> gives {header.xsec_pb:.4g} pb, but the weights' mean is {weights.mean:.4g} "
            f"and their sum {weights.total:.4g}. If events were removed or reweighted, give --xsec-pb."
        )
    shares: dict[int, float] = defaultdict(float)
    for process, xsec_pb in zip(header.process_ids, header.process_xsecs_pb, strict=False):
        shares[process] += xsec_pb / header.xsec_pb
    effective = weights.total**2 / weights.squares
    for process, share in shares.items() if survey.processes.keys() <= shares.keys() else ():
        found = survey.processes.get(process, Sums()).total / weights.total
        if abs(found - share) > _LEAST_GAP + _SIGMAS * math.sqrt(abs(share * (1 - share)) / effective):
            warnings.append(
                f"{name}: process {process} has {share:.0%} of the total in <init>, but {found:.0%} of "
                "the weight that was read. The yields follow the events."
            )
            break
    return warnings


def refuse_double_counting(name: object, header: LheHeader, survey: Survey) -> None:
    """For a sample without matching. At NLO, one extra parton belongs to the calculation."""
    is_nlo = "parton_shower" in header.run_card or survey.has_negative_weights
    is_nlo |= bool(_NLO_GENERATORS.search(header.generator)) and not header.run_card
    for core, by_count in survey.jets.items():
        events = {count: sum(processes.values()) for count, processes in by_count.items()}
        usual = usual_jet_counts(events)
        # A process of its own counts however rare it is.
        apart = any(not processes.keys() & by_count[usual[0]].keys() for processes in by_count.values())
        counts = sorted(events) if apart else usual
        if len(counts) > 1 + (is_nlo and not apart):
            raise double_count(name, core, counts)


def usual_jet_counts(events: Mapping[int, int]) -> list[int]:
    """A resonance far off its shell is not recorded, and its quarks look like jets. But those are few."""
    return sorted(count for count in events if events[count] >= _LEAST_GAP * sum(events.values()))


def double_count(name: object, core: Sequence[int], counts: Sequence[int]) -> UserError:
    made, numbers = " ".join(map(str, core)) or "jets", " and with ".join(map(str, counts))
    return UserError(
        f"{name}: holds {made} with {numbers} extra jets, without matching. The shower makes those jets "
        "again, which is a double count. Generate one multiplicity, or set ickkw = 1 and xqcut. If a matched "
        "LHE file has lost its run card, give --qcut."
    )
