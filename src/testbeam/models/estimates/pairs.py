"""Each pair's cross section: a table's where one fits, else our leading order times a K-factor."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from testbeam.errors import UserError
from testbeam.formats.slha import Spectrum, read_slha, require_masses
from testbeam.models.cross_sections import cross_section, tables
from testbeam.models.estimates.k_factors import ENERGY_TEV, k_factor
from testbeam.models.estimates.leading_order import leading_order
from testbeam.models.sparticles import (
    DOWN_SQUARKS,
    GLUINO,
    LIGHT_SQUARKS,
    SLEPTONS,
    SQUARKS,
    UP_SQUARKS,
    Pair,
    completed,
    in_slha1,
    matrix,
    pair_of,
    sfermion_matrix,
    slha1_codes,
)

ESTIMATE = "estimate"
_CHARGINO, _NEUTRALINO_2 = 1000024, 1000023
# A table applies if the exchanged sparticle is so many times heavier, or the state so pure.
_DECOUPLED, _DECOUPLED_GLUINO, _PURE_WINO, _PURE_SLEPTON = 5, 50, 0.95, 0.99
_SQUARK_STATES_IN_TABLE = 10


@dataclass(frozen=True)
class PairCrossSection:
    pair: Pair
    """Under the spectrum's own codes. Both charges are included."""
    xsec_pb: float
    rel_unc: float
    order: str
    source: str
    outside_table: str = ""
    """The complaint of a table that would fit but for the mass."""


def pair_cross_sections(
    spectrum: Spectrum,
    energy_tev: float,
    pythia8: Any,
    only: Collection[Pair] = (),
    without: Collection[str] = (),
) -> list[PairCrossSection]:
    """Every pair of sparticles that a spectrum produces, the most copious first.

    Args:
        spectrum: Masses and mixings under either accord. Its XSECTION blocks are not read.
        energy_tev: The collision energy.
        pythia8: Pythia's Python module.
        only: The pairs that are wanted, if not all.
        without: Tables to leave out, so that the estimate can be tested against them.
    """
    if not 1 <= energy_tev <= 100:
        raise UserError(f"An energy of {energy_tev:g} TeV is not between 1 and 100. Give it in TeV.")
    plain = in_slha1(spectrum)
    codes = slha1_codes(spectrum)
    own_code = {code: own for own, code in codes.items()}
    wanted = {pair_of(*(codes.get(code, code) for code in pair)) for pair in only}
    channels: dict[Pair, dict[str, float]] = defaultdict(dict)
    for (pair, partons), xsec_pb in sorted(leading_order(plain, energy_tev, pythia8, wanted).items()):
        if pair in wanted or not wanted:
            channels[pair][partons] = xsec_pb
    whole, found = completed(plain), []
    mixed = {"USQMIX": UP_SQUARKS, "DSQMIX": DOWN_SQUARKS, "SELMIX": SLEPTONS}
    flavourless = {code for block in plain.block_names & mixed.keys() for code in mixed[block]}
    for pair, leading in channels.items():
        own = pair_of(*(own_code.get(code, code) for code in pair))
        process = None if flavourless.intersection(pair) else _table_for(whole, pair, flavourless)
        outside = ""
        if process and process not in without and any(t.energy_tev == energy_tev for t in tables(process)):
            try:
                found.append(_tabled(own, process, whole.mass(pair[1]), energy_tev))
                continue
            except UserError as error:
                outside = str(error)
        # The corrections depend mostly on the mass over the energy.
        mass = sum(map(whole.mass, pair)) / 2 * ENERGY_TEV / energy_tev
        parts = [(k_factor(pair, partons, mass, without), xsec_pb) for partons, xsec_pb in leading.items()]
        total = sum(k.value * xsec_pb for k, xsec_pb in parts)
        error_pb = sum(k.rel_unc * k.value * xsec_pb for k, xsec_pb in parts)
        names = ", ".join(sorted({name for k, _ in parts for name in k.tables}))
        source = f"leading order × {total / sum(leading.values()):.2f}, from the tables {names}"
        found.append(PairCrossSection(own, total, error_pb / total, ESTIMATE, source, outside))
    return sorted(found, key=lambda each: (-each.xsec_pb, each.pair))


def spectrum_cross_sections(
    path: Path, energy_tev: float, pythia8: Any, only: Collection[Pair] = ()
) -> dict[str, Any]:
    """As `pair_cross_sections`, for a file and with the total, in the form that the commands print."""
    spectrum = read_slha(path, strict=False)
    require_masses(spectrum, path)
    wanted = {pair_of(*pair) for pair in only}
    found = pair_cross_sections(spectrum, energy_tev, pythia8, wanted)
    if missing := wanted - {each.pair for each in found}:
        raise UserError(f"{path}: does not produce the pair {','.join(map(str, min(missing)))}.")
    if not found:
        raise UserError(f"{path}: no pair of sparticles can be produced at {energy_tev:g} TeV.")
    total = sum(each.xsec_pb for each in found)
    return {
        "xsec_pb": total,
        "rel_unc": sum(each.rel_unc * each.xsec_pb for each in found) / total,
        "energy_tev": energy_tev,
        "pairs": [asdict(each) for each in found],
    }


def _tabled(pair: Pair, process: str, mass: float, energy_tev: float) -> PairCrossSection:
    table = cross_section(process, mass, energy_tev)
    xsec_pb = table.xsec_pb / (_SQUARK_STATES_IN_TABLE if process == "squark" else 1)
    return PairCrossSection(
        pair, xsec_pb, max(table.rel_unc_up, table.rel_unc_down), table.order, table.source
    )


def _table_for(spectrum: Spectrum, pair: Pair, flavourless: set[int]) -> str | None:
    """The working group's process whose assumptions the spectrum meets."""
    first, second = pair
    mass = spectrum.mass(second)
    exchanged = {*LIGHT_SQUARKS, *flavourless.intersection(SQUARKS)}
    squarks_decoupled = min(map(spectrum.mass, exchanged)) >= _DECOUPLED * mass
    if pair == (GLUINO, GLUINO):
        return "gluino" if squarks_decoupled else None
    if first == second and first in LIGHT_SQUARKS:
        return "squark" if spectrum.mass(GLUINO) >= _DECOUPLED_GLUINO * mass else None
    if first == second and first in SQUARKS:
        return "stop"
    if first == second and first in SLEPTONS:
        row = sfermion_matrix(spectrum, "SELMIX")[SLEPTONS.index(first)]
        left = sum(abs(entry) ** 2 for entry in row[:3])
        return "slepton_l" if left > _PURE_SLEPTON else "slepton_r" if 1 - left > _PURE_SLEPTON else None
    is_wino = min(abs(matrix(spectrum, block, 2)[0][0]) ** 2 for block in ("UMIX", "VMIX")) > _PURE_WINO
    if not (second == _CHARGINO and is_wino and squarks_decoupled):
        return None
    if first == _CHARGINO:
        return "wino_c1c1"
    degenerate = abs(spectrum.mass(first) - mass) < 0.02 * mass
    if first == _NEUTRALINO_2 and degenerate and spectrum.entry("NMIX", 2, 2) ** 2 > _PURE_WINO:
        return "wino_c1n2"
    return None
