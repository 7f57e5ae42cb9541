"""Pass events through Delphes, into a ROOT file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from testbeam.agents.tools.inside.command import add_stage_options, report, runner_for
from testbeam.agents.tools.inside.simulate.pythia import add_pythia_options, pythia_job
from testbeam.errors import UserError
from testbeam.files import to_json
from testbeam.programs.delphes_run import from_hepmc, from_pythia

NAME = "delphes"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("card", type=Path, help="the detector card")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--hepmc", type=Path, help="read these events")
    source.add_argument("--pythia", type=Path, metavar="CARD", help="run Pythia too, with no file between")
    add_pythia_options(parser)
    add_stage_options(parser)


def run(options: Namespace) -> None:
    if options.pythia:
        job = pythia_job(options.pythia, options)
        report(from_pythia(runner_for(options.out), options.card, job, options.out), options.out)
    elif options.lhe or options.spectrum or options.events:
        raise UserError("--lhe, --spectrum and --events go with --pythia, not with --hepmc.")
    else:
        from_hepmc(runner_for(options.out), options.card, options.hepmc, options.seed, options.out)
        print(to_json({"file": str(options.out)}))
