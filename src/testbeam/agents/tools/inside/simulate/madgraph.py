"""Generate hard processes with MadGraph at leading order, into an LHE file."""

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from testbeam.agents.tools.inside.command import add_stage_options, positive, report, runner_for
from testbeam.files import read_text
from testbeam.formats.slha import read_slha
from testbeam.programs.madgraph_run import MadGraphJob, write_lhe

NAME = "madgraph"
_RELATIVE_MODEL = re.compile(r"^(\s*import\s+model\s+)(?=\.\.?/)", re.MULTILINE)


def configure(parser: ArgumentParser) -> None:
    add_process_options(parser)
    parser.add_argument("--events", type=positive, required=True)
    add_stage_options(parser)


def add_process_options(parser: ArgumentParser) -> None:
    parser.add_argument("card", type=Path, help="MadGraph's commands, without output and launch")
    parser.add_argument("--spectrum", type=Path, help="SLHA masses and mixings; default: the model's")
    parser.add_argument(
        "--set", type=_setting, action="append", default=[], metavar="NAME=VALUE", help="a run card's entry"
    )
    parser.add_argument("--cores", type=positive, default=len(os.sched_getaffinity(0)))


def _setting(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not value.strip():
        raise ArgumentTypeError("write NAME=VALUE")
    return name.strip(), value.strip()


def madgraph_job(options: Namespace, events: int, seed: int) -> MadGraphJob:
    spectrum = read_slha(options.spectrum) if options.spectrum else None
    # MadGraph runs in a scratch folder, where a path from the card's own would lead nowhere.
    card = _RELATIVE_MODEL.sub(
        lambda line: f"{line[1]}{options.card.resolve().parent}/", read_text(options.card)
    )
    return MadGraphJob(card, events, seed, spectrum, dict(options.set), options.cores)


def run(options: Namespace) -> None:
    job = madgraph_job(options, options.events, options.seed)
    report(write_lhe(runner_for(options.out), job, options.out), options.out)
