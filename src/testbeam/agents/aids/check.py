"""The reference-free checks of a submission."""

from functools import cache
from pathlib import Path

from testbeam.agents.grounding.commands import command_provision
from testbeam.agents.grounding.target import target_of
from testbeam.agents.provision import Aid, Provision
from testbeam.files import write_text
from testbeam.tasks import Task

_TARGET = ".check.json"
_DISTRIBUTIONS = ("numpy", "pydantic", "pyhepmc", "ruamel.yaml", "uproot")
_PARTS = (*("oracles/__init__.py", "oracles/submission", "models", "quiet.py"),)
_MANUAL = """\
## Checking your work

`check` reads the results, the ledger, the cards and the event files in the workspace, and says what is wrong
and where. It looks at the normalisation, the masses, energy and decays, the invisible particles, the cut flow
and the Monte Carlo error. It knows neither the reference nor the paper's cuts, so a clean result can still be
wrong. `check FOLDER` checks another folder than `/workspace`, and `--json` prints JSON.
"""


@cache
def _provision() -> Provision:
    arguments = f"-m testbeam.oracles.submission /workspace --target /workspace/{_TARGET}"
    return command_provision("check", arguments, _DISTRIBUTIONS, _PARTS, _MANUAL)


def _prepare(task: Task, workspace: Path) -> None:
    write_text(workspace / _TARGET, target_of(task).to_text())


AID = Aid(lambda protocol: _provision(), _prepare)
