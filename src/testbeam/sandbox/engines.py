"""The engines by name."""

import os

from testbeam.errors import UserError
from testbeam.sandbox.apptainer import Apptainer
from testbeam.sandbox.bubblewrap import Bubblewrap
from testbeam.sandbox.docker import Docker
from testbeam.sandbox.launch import Launcher
from testbeam.sandbox.podman import Podman
from testbeam.sandbox.spec import Engine

LAUNCHERS: dict[Engine, Launcher] = {
    "bubblewrap": Bubblewrap(),
    "podman": Podman(),
    "docker": Docker(),
    "apptainer": Apptainer(),
}


def choose_engine(name: str | None = None) -> Engine:
    """The named engine, else the one in TESTBEAM_SANDBOX, else bubblewrap."""
    chosen = (name or os.environ.get("TESTBEAM_SANDBOX") or "bubblewrap").strip().lower()
    chosen = {"singularity": "apptainer"}.get(chosen, chosen)
    if chosen not in LAUNCHERS:
        raise UserError(f"There is no sandbox {chosen!r}. Choose from: {', '.join(LAUNCHERS)}.")
    return chosen


def launcher_for(name: str | None = None) -> Launcher:
    return LAUNCHERS[choose_engine(name)]
