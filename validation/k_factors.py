"""Test the estimated cross sections against the working group's tables, each with that table left out.

python validation/k_factors.py [SPECTRUM.slha ...]   # also against these files' higher-order XSECTION blocks
python validation/k_factors.py --write               # first compute the tables' leading orders again
"""

import argparse
from collections import Counter
from pathlib import Path

import pythia8mc

from testbeam.files import write_text
from testbeam.formats.slha import Spectrum, read_slha
from testbeam.models.cross_sections import cross_section, tables
from testbeam.models.estimates.k_factors import ENERGY_TEV, LEADING_ORDERS
from testbeam.models.estimates.leading_order import leading_order
from testbeam.models.estimates.pairs import pair_cross_sections
from testbeam.models.sparticles import GLUINO, LIGHT_SQUARKS, pair_of

HIGGSINOS = {
    "NMIX": ["1 3 0.70711", "1 4 -0.70711", "2 3 0.70711", "2 4 0.70711", "3 1 1", "4 2 1"],
    "UMIX": ["1 2 1", "2 1 1"],
    "VMIX": ["1 2 1", "2 1 1"],
}
# Each table's pairs. The squark table counts ten states, of which one is computed.
PAIRS = {
    "gluino": [(GLUINO, GLUINO)],
    "squark": [(1000001, 1000001)] * 10,
    "stop": [(1000006, 1000006)],
    "gluino_squark": [pair_of(GLUINO, squark) for squark in LIGHT_SQUARKS],
    "wino_c1n2": [(1000023, 1000024)],
    "wino_c1c1": [(1000024, 1000024)],
    "higgsino_n1n2": [(1000022, 1000023)],
    "higgsino_c1n2": [(1000023, 1000024)],
    "higgsino_c1c1": [(1000024, 1000024)],
    "slepton_l": [(1000015, 1000015)],
    "slepton_r": [(2000015, 2000015)],
}
GRID = (50, 100, 200, 350, 500, 750, 1000, 1250, 1500, 1750, 2000, 2500, 3000)
TESTED = (150, 300, 600, 900, 1200, 1600, 1900, 2400)
HEADER = """# Our leading order at 13 TeV for the processes of the tables. Written by validation/k_factors.py.
# A row: mass (GeV), then the cross sections (pb) from two quarks, and from partons with a gluon.
"""


def spectrum_of(table, mass):
    masses = {code: float(mass) for pair in PAIRS[table] for code in pair}
    if not table.startswith("higgsino"):
        return Spectrum(masses)
    return Spectrum({1000022: mass, 1000023: -mass, 1000024: mass}, blocks=HIGGSINOS)


def within(table, masses):
    lightest, heaviest = tables(table)[0].mass_range
    return [mass for mass in masses if lightest <= mass <= heaviest]


def write_leading_orders():
    lines = [HEADER]
    for table in (name for name in PAIRS if name not in ("higgsino_c1n2", "higgsino_c1c1")):
        lines.append(f"{table} = [")
        for mass in within(table, GRID):
            found = leading_order(spectrum_of(table, mass), ENERGY_TEV, pythia8mc, PAIRS[table])
            quarks, gluons = (
                sum(found.get((pair, partons), 0) for pair in PAIRS[table] for partons in kinds)
                for kinds in (["qq"], ["gg", "gq"])
            )
            lines.append(f"    [{mass}, {quarks:.4g}, {gluons:.4g}],")
        lines.append("]")
    write_text(LEADING_ORDERS, "\n".join([*lines, ""]))


def estimates(spectrum, without, only=()):
    found = pair_cross_sections(spectrum, ENERGY_TEV, pythia8mc, only, without)
    return Counter({each.pair: each.xsec_pb for each in found})


def compare_tables():
    for table, pairs in PAIRS.items():
        without = [table, *(["slepton_l", "slepton_r"] if table.startswith("slepton") else [])]
        ratios = []
        for mass in within(table, TESTED):
            found = estimates(spectrum_of(table, mass), without, pairs)
            ratios.append(
                f"{mass}: {sum(map(found.get, pairs, [0] * 10)) / cross_section(table, mass).xsec_pb:.2f}"
            )
        print(f"{table:14}", *ratios, sep="  ", flush=True)


def kind_of(pair):
    if GLUINO in pair:
        return "gluino pairs" if pair[0] == pair[1] else "squark with gluino"
    return "light squarks" if set(pair) <= set(LIGHT_SQUARKS) else "stops and sbottoms"


def compare_blocks(path):
    spectrum = read_slha(path, strict=False)
    listed = Counter()
    for entry in spectrum.cross_sections:
        if entry.energy_gev == 1000 * ENERGY_TEV and entry.qcd_order == 2:
            listed[pair_of(*entry.final_state)] += entry.xsec_pb
    found = estimates(spectrum, ["stop"])
    for kind in [*sorted(set(map(kind_of, listed))), "all"]:
        pairs = [pair for pair in listed if kind in (kind_of(pair), "all")]
        theirs = sum(listed[pair] for pair in pairs)
        print(f"{path.name}, {kind}: {sum(found[pair] for pair in pairs) / theirs:.2f} of {theirs:.3g} pb")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spectra", nargs="*", type=Path)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    if options.write:
        write_leading_orders()
    for path in options.spectra:
        compare_blocks(path)
    compare_tables()
