"""A user's SLHA spectrum as the pairs of sparticles that it produces, each with its cross section."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from testbeam.errors import UserError
from testbeam.formats.slha import Spectrum, parse_slha
from testbeam.generation.pythia import start_pythia
from testbeam.generation.user_decays import decays, particle_name
from testbeam.models.cross_sections import cross_section
from testbeam.models.model import parse_point
from testbeam.models.spectrum import RADIATION, slha_text
from testbeam.pdg import INVISIBLE

Pair = tuple[int, int]

PYTHIA_ORDER = "Pythia 8, leading order"
_GLUINO, _CHARGINO, _NEUTRALINO_2 = 1000021, 1000024, 1000023
_LIGHT_SQUARKS = [base + flavour for base in (1000000, 2000000) for flavour in (1, 2, 3, 4)]
_HEAVY_SQUARKS = (1000005, 1000006, 2000005, 2000006)
_COLOURED = {_GLUINO, *_LIGHT_SQUARKS, *_HEAVY_SQUARKS}
_SLEPTON_TABLES = {1000011: "slepton_l", 1000013: "slepton_l", 2000011: "slepton_r", 2000013: "slepton_r"}
_NEUTRALINO_MIXINGS = {"NMIX", "NMNMIX"}
# A mixing block, and the blocks of SLHA 2 that make it unnecessary.
_REPLACED_BY = {"STOPMIX": "USQMIX", "SBOTMIX": "DSQMIX", "STAUMIX": "SELMIX", "NMIX": "NMNMIX"}

# Surveyed apart, so that a copious light pair cannot hide a rare heavy one of another kind.
_SURVEYS = (
    ("gg2gluinogluino", "qqbar2gluinogluino", "qg2squarkgluino"),
    ("gg2squarkantisquark", "qqbar2squarkantisquark", "qq2squarksquark"),
    ("qqbar2chi0chi0", "qqbar2chi+-chi0", "qqbar2chi+chi-", "qqbar2sleptonantislepton"),
    ("qg2chi0squark", "qg2chi+-squark", "qqbar2chi0gluino", "qqbar2chi+-gluino"),
)
_SURVEY_EVENTS = 3000
_PB_PER_MB = 1e9
_LEAST_PB = 1e-9
_LEAST_PRODUCED_EVENTS, _LEAST_SHARE = 0.1, 0.01

# The working group's tables apply if the exchanged sparticle is so many times heavier, or the wino so pure.
_DECOUPLED, _DECOUPLED_GLUINO, _PURE = 5, 50, 0.95


@dataclass(frozen=True)
class Production:
    pair: Pair
    """Both charges are included."""
    xsec_pb: float
    source: str

    @property
    def name(self) -> str:
        return " + ".join(map(particle_name, self.pair))

    def settings(self, energy_tev: float) -> tuple[str, ...]:
        first, second = self.pair
        return (
            f"Beams:eCM = {1000 * energy_tev}",
            RADIATION,
            "SUSY:all = on",
            f"SUSY:idA = {first}",
            f"SUSY:idB = {second}",
        )


def completed(spectrum: Spectrum) -> Spectrum:
    """Add what Pythia needs and simplified models leave out: a bino, then winos, and decoupled others."""
    defaults = parse_slha(slha_text(parse_point("T2tt_1000_1")), "the default spectrum")
    present = spectrum.block_names
    missing = {
        name: rows for name, rows in defaults.blocks.items() if not present & {name, _REPLACED_BY.get(name)}
    }
    decoupled = dict.fromkeys(defaults.masses, max(defaults.masses.values()))
    return replace(spectrum, masses=decoupled | spectrum.masses, blocks=spectrum.blocks | missing)


def productions(
    spectrum: Spectrum,
    energy_tev: float,
    luminosity_fb: float,
    name: object,
    *,
    pairs: Sequence[Sequence[int]] = (),
    needs_total: bool = True,
) -> list[Production]:
    """The pairs that matter, or the asked `pairs`, the most copious first.

    Without `needs_total` only their shares count, so a mass may lie outside the tables.
    """
    whole = completed(spectrum)
    listed = _listed(spectrum, energy_tev)
    found = sorted(listed or _surveyed(whole, energy_tev), key=lambda each: (-each.xsec_pb, each.pair))
    if pairs:
        found = _asked(found, pairs, name)
    else:
        found = [each for each in found if not _is_invisible(spectrum, each.pair)]
        if not listed and not spectrum.block_names & _NEUTRALINO_MIXINGS:
            # A simplified model: its gauginos have no couplings, and serve only as steps of a decay.
            found = [each for each in found if set(each.pair) <= _COLOURED] or found
        if not found:
            raise _nothing_produced(whole, energy_tev, name)
        least = min(_LEAST_PRODUCED_EVENTS / (1000 * luminosity_fb), _LEAST_SHARE * found[0].xsec_pb)
        found = [each for each in found if each.xsec_pb >= least]
    if listed:
        return found
    return [_from_table(whole, each, energy_tev, name, needs_total and each is found[0]) for each in found]


def _asked(found: list[Production], pairs: Sequence[Sequence[int]], name: object) -> list[Production]:
    wanted = {_pair(*pair) for pair in pairs}
    if missing := wanted - {each.pair for each in found}:
        first, second = min(missing)
        offered = " ".join(f"{each.pair[0]},{each.pair[1]}" for each in found[:12])
        raise UserError(f"{name}: does not produce the pair {first},{second}. Its main pairs are: {offered}")
    return [each for each in found if each.pair in wanted]


def _is_invisible(spectrum: Spectrum, pair: Iterable[int]) -> bool:
    return all(code in INVISIBLE and not decays(spectrum, code) for code in pair)


def _pair(first: int, second: int) -> Pair:
    return min(abs(first), abs(second)), max(abs(first), abs(second))


def _listed(spectrum: Spectrum, energy_tev: float) -> list[Production]:
    """From the file's XSECTION blocks at this energy, each final state at its highest order."""
    entries = [
        entry
        for entry in spectrum.cross_sections
        if len(entry.final_state) == 2 and abs(entry.energy_gev - 1000 * energy_tev) < 1 and entry.xsec_pb > 0
    ]
    best = {entry.final_state: entry for entry in sorted(entries, key=lambda e: (e.qcd_order, e.xsec_pb))}
    totals: dict[Pair, float] = defaultdict(float)
    for final_state, entry in sorted(best.items()):
        totals[_pair(*final_state)] += entry.xsec_pb
    return [Production(pair, xsec_pb, "the file's XSECTION blocks") for pair, xsec_pb in totals.items()]


def _surveyed(spectrum: Spectrum, energy_tev: float) -> list[Production]:
    totals: dict[Pair, float] = defaultdict(float)
    hard_only = [
        f"Beams:eCM = {1000 * energy_tev}",
        "PartonLevel:all = off",
        "ProcessLevel:resonanceDecays = off",
    ]
    # Without decays, Pythia's cross sections are not reduced by any closed channel.
    text = replace(spectrum, decays={}).to_text()
    for processes in _SURVEYS:
        try:
            pythia = start_pythia([*hard_only, *(f"SUSY:{process} = on" for process in processes)], text)
        except UserError:
            continue  # every one of these pairs is too heavy
        info, pairs = pythia.infoPython, {}
        for _ in range(_SURVEY_EVENTS):
            if pythia.next() and (code := info().code()) not in pairs:
                pairs[code] = _pair(pythia.process[5].id(), pythia.process[6].id())
        for code, pair in pairs.items():
            totals[pair] += info().sigmaGen(code) * _PB_PER_MB
    return [
        Production(pair, xsec_pb, PYTHIA_ORDER) for pair, xsec_pb in totals.items() if xsec_pb > _LEAST_PB
    ]


def _from_table(
    spectrum: Spectrum, production: Production, energy_tev: float, name: object, required: bool
) -> Production:
    process, share = _table_for(spectrum, production.pair)
    if process is None:
        return production
    try:
        table = cross_section(process, spectrum.mass(production.pair[1]), energy_tev)
    except UserError as error:
        if required:
            raise UserError(f"{name}: {error} Give the cross section with --xsec-pb.") from None
        return production
    return Production(production.pair, share * table.xsec_pb, f"{table.order}: {table.source}")


def _table_for(spectrum: Spectrum, pair: Pair) -> tuple[str | None, float]:
    """The working group's process whose assumptions the spectrum meets, and this pair's share of it."""
    first, second = pair
    mass = spectrum.mass(second)
    squarks_decoupled = min(map(spectrum.mass, _LIGHT_SQUARKS)) >= _DECOUPLED * mass
    if pair == (_GLUINO, _GLUINO) and squarks_decoupled:
        return "gluino", 1
    if first == second and first in _HEAVY_SQUARKS:
        return "stop", 1
    if first == second and first in _LIGHT_SQUARKS and spectrum.mass(_GLUINO) >= _DECOUPLED_GLUINO * mass:
        return "squark", 0.1
    if first == second and first in _SLEPTON_TABLES and "SELMIX" not in spectrum.block_names:
        return _SLEPTON_TABLES[first], 1
    chargino_is_wino = squarks_decoupled and min(_share(spectrum, m, 1, 1) for m in ("UMIX", "VMIX")) > _PURE
    if pair == (_CHARGINO, _CHARGINO) and chargino_is_wino:
        return "wino_c1c1", 1
    degenerate = abs(spectrum.mass(first) - mass) < 0.02 * mass
    if pair == (_NEUTRALINO_2, _CHARGINO) and chargino_is_wino and degenerate:
        return ("wino_c1n2" if _share(spectrum, "NMIX", 2, 2) > _PURE else None), 1
    return None, 1


def _share(spectrum: Spectrum, block: str, *indices: int) -> float:
    return spectrum.entry(block, *indices) ** 2


def _nothing_produced(spectrum: Spectrum, energy_tev: float, name: object) -> UserError:
    others = [code for code in spectrum.masses if code > 1_000_000 and not _is_invisible(spectrum, [code])]
    lightest = min(others, key=spectrum.mass)
    return UserError(
        f"{name}: no visible pair of sparticles can be produced at {energy_tev:g} TeV. The lightest that is "
        f"not stable and invisible is {particle_name(lightest)}, at {spectrum.mass(lightest):g} GeV."
    )
