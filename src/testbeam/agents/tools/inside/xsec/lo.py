"""Compute a leading-order cross section with MadGraph, for any process and spectrum."""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from testbeam.agents.tools.inside.command import runner_for
from testbeam.agents.tools.inside.simulate.madgraph import add_process_options, madgraph_job
from testbeam.files import to_json
from testbeam.programs.madgraph_run import write_lhe

NAME = "lo"
# The integration's error is then about 1%, far below that of the order.
_EVENTS = 500


def configure(parser: ArgumentParser) -> None:
    add_process_options(parser)


def run(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "events.lhe.gz")
        sample = write_lhe(runner_for(out), madgraph_job(options, _EVENTS, seed=1), out)
    result = {"xsec_pb": sample.xsec_pb, "xsec_error_pb": sample.xsec_error_pb}
    print(to_json(result | {"order": "LO", "source": "MadGraph5_aMC@NLO"}))
