"""Estimate the higher-order cross section of every pair of sparticles in an SLHA spectrum."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from importlib import import_module
from pathlib import Path

from testbeam.files import to_json
from testbeam.models.estimates.pairs import spectrum_cross_sections
from testbeam.models.sparticles import Pair

NAME = "estimate"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("spectrum", type=Path)
    parser.add_argument(
        "--pair", type=_pair, action="append", default=[], metavar="ID,ID", help="only this one"
    )
    parser.add_argument("--energy", type=float, default=13, help="in TeV (default: 13)")


def _pair(text: str) -> Pair:
    try:
        first, second = map(int, text.split(","))
    except ValueError:
        raise ArgumentTypeError("write two PDG codes, as 1000023,1000024") from None
    return first, second


def run(options: Namespace) -> None:
    pythia8 = import_module("pythia8")
    print(to_json(spectrum_cross_sections(options.spectrum, options.energy, pythia8, options.pair)))
