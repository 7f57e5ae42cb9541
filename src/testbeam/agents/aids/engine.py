"""testbeam's fast engine, without the analyses and the tasks."""

import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from testbeam.agents.provision import Aid, Provision
from testbeam.files import read_text
from testbeam.sandbox import python_environment
from testbeam.sandbox.python import required_distributions

PREFIX = "/opt/engine"
PYTHON = f"{PREFIX}/bin/python"

_DISTRIBUTIONS = (
    *("awkward", "fastjet", "loky", "mt2", "numpy", "platformdirs", "pydantic", "pythia8mc", "ruamel.yaml"),
    *("scipy", "threadpoolctl", "vector"),
)
_PARTS = (
    *("__init__.py", "errors.py", "files.py", "pdg.py", "quiet.py", "formats", "metrics", "events", "models"),
    *("generation", "detectors", "programs", "simulation", "selection", "catalogue", "recast"),
)


@cache
def _provision() -> Provision:
    _cache_bytecode()
    return Provision(
        mounts=python_environment(PREFIX, _DISTRIBUTIONS, _PARTS),
        manual=read_text(Path(__file__).with_name("engine.md")),
        versions={each.name: each.version for each in required_distributions(_DISTRIBUTIONS)},
    )


def _cache_bytecode() -> None:
    """uv installs no bytecode, and on a read-only mount every worker would compile NumPy and SciPy anew."""
    spec = find_spec("awkward")
    if spec and spec.cached and not Path(spec.cached).exists():
        command = [sys.executable, "-E", "-P", "-c", "import testbeam.recast"]
        subprocess.run(command, capture_output=True, check=False)


AID = Aid(lambda protocol: _provision())
