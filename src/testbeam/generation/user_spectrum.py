"""A user's SLHA spectrum as the pairs of sparticles that it produces, each with its cross section."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pythia8mc

from testbeam.errors import UserError
from testbeam.formats.slha import Spectrum, calculator_notes, read_slha, require_masses
from testbeam.generation.user_decays import plan_decays
from testbeam.models.estimates.pairs import ESTIMATE, pair_cross_sections
from testbeam.models.sparticles import (
    COLOURED,
    MSSM,
    NMSSM_NEUTRALINO,
    Pair,
    pair_of,
    particle_name,
)
from testbeam.pdg import INVISIBLE

_NEUTRALINO_MIXINGS = {"NMIX", "NMNMIX"}
_PRODUCIBLE = MSSM | {NMSSM_NEUTRALINO}
_ORDERS = ("LO", "NLO", "NLO+NLL")
_NAMED_PAIRS = 6
_LEAST_PB = 1e-9
_LEAST_PRODUCED_EVENTS, _LEAST_SHARE, _NOTABLE_SHARE = 0.1, 0.01, 0.1
_OTHER_MODELS = (
    "A spectrum alone serves only for pairs of sparticles. For any other model, give a MadGraph process card "
    "with --madgraph, a Pythia card with --pythia, or events with --lhe, and this file beside it with --slha."
)


@dataclass(frozen=True)
class Production:
    pair: Pair
    """Both charges are included."""
    name: str
    xsec_pb: float
    source: str
    estimate_error_pb: float = 0.0
    """0 unless the cross section is estimated with a K-factor."""
    open_share: float = 1.0
    outside_table: str = ""

    @property
    def open_pb(self) -> float:
        return self.xsec_pb * self.open_share


class UserSpectrum:
    """What a spectrum file produces and how that decays, checked before anything is simulated.

    Args:
        path: The SLHA file.
        energy_tev: The collision energy.
        luminosity_fb: Decides which pairs and flaws are too rare to matter.
        pairs: Produce only these.
        invisible: Particles that escape undecayed.
        xsec_pb: Replaces the total, which the pairs then share in their own proportions.
    """

    def __init__(
        self,
        path: Path,
        energy_tev: float,
        luminosity_fb: float,
        pairs: Sequence[Sequence[int]] = (),
        invisible: Sequence[int] = (),
        xsec_pb: float | None = None,
    ) -> None:
        self.path, self.energy_tev = path, energy_tev
        spectrum = read_slha(path, strict=False)
        require_masses(spectrum, path)
        found = productions(spectrum, energy_tev, luminosity_fb, path, pairs=pairs, invisible=invisible)
        if found[0].outside_table and not xsec_pb:
            raise UserError(f"{path}: {found[0].outside_table} Give the cross section with --xsec-pb.")
        own_pb = sum(part.xsec_pb for part in found)
        self.xsec_pb = xsec_pb or own_pb
        events = {part.pair: 1000 * luminosity_fb * self.xsec_pb * part.xsec_pb / own_pb for part in found}
        self.decays = plan_decays(spectrum, dict(events.items()), path, invisible)
        found = [replace(part, open_share=self.decays.open_share(part.pair)) for part in found]
        self.parts = [part for part in found if part.open_share]
        self.open_share = sum(part.open_pb for part in found) / own_pb
        self.source = _ledger(found)
        self.warnings = [
            *(
                f'{path}: the program that wrote it warns: "{text}".'
                for text in calculator_notes(spectrum, 3)
            ),
            *self.decays.warnings,
        ]
        if xsec_pb:
            self.source = f"given by the user, shared in the proportions of {self.source}"
            self.warnings += _sharing_warning(found) if not pairs else []
        else:
            self.warnings += _estimate_warning(found)
        if not pairs:
            self.warnings += _unlisted_warning(spectrum, energy_tev, path)


def productions(
    spectrum: Spectrum,
    energy_tev: float,
    luminosity_fb: float,
    name: object,
    *,
    pairs: Sequence[Sequence[int]] = (),
    invisible: Collection[int] = (),
) -> list[Production]:
    """The pairs that matter, or the asked `pairs`, the most copious first."""
    if not _PRODUCIBLE & spectrum.masses.keys():
        raise UserError(f"{name}: has no sparticle. {_OTHER_MODELS}")
    listed = _listed(spectrum, energy_tev)
    if not listed and (foreign := _foreign(spectrum, energy_tev)):
        raise UserError(f"{name}: its XSECTION blocks are for {foreign[0][0]}. {_OTHER_MODELS}")
    wanted = {pair_of(*pair) for pair in pairs}
    found = _by_size(listed or _computed(spectrum, energy_tev, wanted))
    if missing := wanted - {each.pair for each in found}:
        raise _not_produced(min(missing), _by_size(listed or _computed(spectrum, energy_tev)), name)
    if wanted:
        return [each for each in found if each.pair in wanted]
    found = [each for each in found if not _is_invisible(spectrum, each.pair, invisible)]
    if not listed and not spectrum.block_names & _NEUTRALINO_MIXINGS:
        # A simplified model: its gauginos have no couplings, and serve only as steps of a decay.
        found = [each for each in found if set(each.pair) <= COLOURED] or found
    if not found:
        raise _nothing_produced(spectrum, energy_tev, name, invisible)
    least = min(_LEAST_PRODUCED_EVENTS / (1000 * luminosity_fb), _LEAST_SHARE * found[0].xsec_pb)
    return [each for each in found if each.xsec_pb >= least]


def _by_size(found: Iterable[Production]) -> list[Production]:
    return sorted(found, key=lambda each: (-each.xsec_pb, each.pair))


def _not_produced(pair: Pair, found: Sequence[Production], name: object) -> UserError:
    offered = " ".join(f"{each.pair[0]},{each.pair[1]}" for each in found[:12])
    mend = f"Its main pairs are: {offered}" if _is_producible(pair) else _OTHER_MODELS
    return UserError(f"{name}: does not produce the pair {pair[0]},{pair[1]}. {mend}")


def _is_invisible(spectrum: Spectrum, codes: Iterable[int], invisible: Collection[int]) -> bool:
    def decays(code: int) -> bool:
        return any(spectrum.decays[each].happens for each in {code, -code} & spectrum.decays.keys())

    return all(code in invisible or (code in INVISIBLE and not decays(code)) for code in codes)


def _pair_name(spectrum: Spectrum, pair: Pair) -> str:
    return " + ".join(particle_name(code, spectrum) for code in pair)


def _best_entries(spectrum: Spectrum, energy_tev: float) -> dict[tuple[int, ...], tuple[int, float]]:
    """The order and value of each final state of the file's XSECTION blocks, at its highest order."""
    entries = [
        e for e in spectrum.cross_sections if abs(e.energy_gev - 1000 * energy_tev) < 1 and e.xsec_pb > 0
    ]
    best = {
        e.final_state: (e.qcd_order, e.xsec_pb)
        for e in sorted(entries, key=lambda e: (e.qcd_order, e.xsec_pb))
    }
    return dict(sorted(best.items()))


def _is_producible(final_state: Sequence[int]) -> bool:
    return len(final_state) == 2 and set(map(abs, final_state)) <= _PRODUCIBLE


def _listed(spectrum: Spectrum, energy_tev: float) -> list[Production]:
    entries: dict[Pair, list[tuple[int, float]]] = defaultdict(list)
    for final_state, entry in _best_entries(spectrum, energy_tev).items():
        if _is_producible(final_state):
            entries[pair_of(*final_state)].append(entry)
    return [
        Production(
            pair,
            _pair_name(spectrum, pair),
            sum(xsec_pb for _, xsec_pb in rows),
            f"the file's XSECTION blocks, {_ORDERS[min(max(min(rows)[0], 0), 2)]}",
        )
        for pair, rows in entries.items()
    ]


def _foreign(spectrum: Spectrum, energy_tev: float) -> list[tuple[str, float]]:
    entries = _best_entries(spectrum, energy_tev).items()
    return [(" + ".join(map(str, state)), pb) for state, (_, pb) in entries if not _is_producible(state)]


def _computed(spectrum: Spectrum, energy_tev: float, only: Collection[Pair] = ()) -> list[Production]:
    return [
        Production(
            each.pair,
            _pair_name(spectrum, each.pair),
            each.xsec_pb,
            f"{each.order}{f' ± {each.rel_unc:.0%}' * (each.order == ESTIMATE)}: {each.source}",
            each.rel_unc * each.xsec_pb * (each.order == ESTIMATE),
            outside_table=each.outside_table,
        )
        for each in pair_cross_sections(spectrum, energy_tev, pythia8mc, only)
        if each.xsec_pb > _LEAST_PB
    ]


def _nothing_produced(
    spectrum: Spectrum, energy_tev: float, name: object, invisible: Collection[int]
) -> UserError:
    problem = f"{name}: no visible pair of sparticles can be produced at {energy_tev:g} TeV."
    others = [c for c in _PRODUCIBLE & spectrum.masses.keys() if not _is_invisible(spectrum, [c], invisible)]
    if not others:
        return UserError(f"{problem} All of them are stable and invisible. {_OTHER_MODELS}")
    lightest = min(others, key=spectrum.mass)
    return UserError(
        f"{problem} The lightest that is not stable and invisible is {particle_name(lightest, spectrum)}, "
        f"at {spectrum.mass(lightest):g} GeV."
    )


def _ledger(parts: Sequence[Production]) -> str:
    named, rest = parts[:_NAMED_PAIRS], parts[_NAMED_PAIRS:]
    entries = [f"{part.name}: {part.xsec_pb:.4g} pb, {part.source}" for part in named]
    if rest:
        entries.append(f"{len(rest)} rarer pairs: {sum(part.xsec_pb for part in rest):.4g} pb")
    return "; ".join(entries)


def _sharing_warning(parts: Sequence[Production]) -> list[str]:
    share = parts[0].xsec_pb / sum(part.xsec_pb for part in parts)
    return [
        f"The given cross section is shared by {len(parts)} kinds of pair, and {parts[0].name} takes "
        f"{share:.0%}. If it belongs to only some, name them with --pair."
    ] * (len(parts) > 1)


def _estimate_warning(parts: Sequence[Production]) -> list[str]:
    estimated_pb = sum(part.xsec_pb for part in parts if part.estimate_error_pb)
    share = estimated_pb / sum(part.xsec_pb for part in parts)
    if share < _NOTABLE_SHARE:
        return []
    error = sum(part.estimate_error_pb for part in parts) / estimated_pb
    return [
        f"{share:.0%} of the cross section is estimated with K-factors (± {error:.0%}), as no table fits. "
        "For a better one, add XSECTION blocks to the file, or give --xsec-pb."
    ]


def _unlisted_warning(spectrum: Spectrum, energy_tev: float, name: object) -> list[str]:
    foreign = sorted(_foreign(spectrum, energy_tev), key=lambda entry: -entry[1])
    return [
        f"{name}: {len(foreign)} final states of its XSECTION blocks are left out, the largest being {state} "
        f"with {xsec_pb:.3g} pb. {_OTHER_MODELS}"
        for state, xsec_pb in foreign[:1]
    ]
