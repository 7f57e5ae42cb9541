"""Look up the LHC SUSY Cross Section Working Group's tables, or list them. This is the default command."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from testbeam.files import to_json
from testbeam.models.cross_sections import cross_section, processes, tables

NAME = "table"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("process", nargs="?")
    parser.add_argument("mass", nargs="?", type=float, help="in GeV")
    parser.add_argument("--energy", type=float, default=13, help="in TeV (default: 13)")
    parser.add_argument("--order", help="nlo_nll (the default, where there is a table) or nnlo_nnll")


def run(options: Namespace) -> None:
    if options.mass is not None:
        print(to_json(asdict(cross_section(options.process, options.mass, options.energy, options.order))))
        return
    for process in [options.process] if options.process else processes():
        print(f"{process}: {tables(process)[0].description}")
        for table in tables(process):
            lightest, heaviest = table.mass_range
            print(f"  {table.energy_tev:g} TeV, {table.order}, {lightest:g} to {heaviest:g} GeV")
