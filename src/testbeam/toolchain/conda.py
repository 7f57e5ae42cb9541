"""Named, pinned conda-forge environments in the user's cache."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import cache_dir
from testbeam.toolchain.mirror import current_channel, without_secrets

# Written last, so an environment without it is an interrupted install.
RECEIPT = "testbeam-receipt.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Environment:
    name: str
    specs: tuple[str, ...]
    """Conda match specs, solved together."""
    without_dependencies: tuple[str, ...] = ()
    """Specs of packages that are installed beside the solved ones, without what they depend on."""
    finishing_script: Path | None = None
    """Run once by the environment's own Python. A change in what it makes needs a new `revision`."""
    revision: int = 1
    wheels: tuple[str, ...] = ()
    """Pinned packages that only PyPI has. `specs` must hold pip, and all that they require."""

    @property
    def prefix(self) -> Path:
        """Other pins give another folder, so an upgrade never changes the programs under a running job."""
        pins = json.dumps(
            [self.revision, sorted(self.specs), sorted(self.without_dependencies), *self.wheels]
        )
        return cache_dir("conda") / f"{self.name}-{hashlib.sha256(pins.encode()).hexdigest()[:8]}"

    @property
    def installed(self) -> bool:
        return (self.prefix / RECEIPT).is_file()

    def install(self) -> Path:
        """Install if need be, with progress on standard error, and return the prefix.

        The work is done by a child process: rattler runs an event loop and threads of its own, which
        must meet neither the caller's loop nor a later fork.
        """
        if not self.installed:
            channel = current_channel()
            request = {
                "channel": channel,
                "wheels": self.wheels,
                "prefix": str(self.prefix),
                "specs": self.specs,
                "without_dependencies": self.without_dependencies,
                "finishing_script": self.finishing_script and str(self.finishing_script),
            }
            child = subprocess.run(
                [sys.executable, "-P", "-m", "testbeam.toolchain.installer"],
                input=json.dumps(request),
                stdout=subprocess.PIPE,
                text=True,
                check=False,
            )
            if not self.installed:
                cause = child.stdout.strip() or f"the installer ended with status {child.returncode}"
                shown = without_secrets(channel)
                raise UserError(
                    f"Could not install {self.name} from {shown}: {cause.replace(channel, shown)}\n"
                    f"Check the network and the free space in {self.prefix.parent} (TESTBEAM_CACHE moves "
                    "it), then run the same command again. "
                    "`testbeam setup --conda-mirror URL` names a mirror."
                )
        return self.prefix

    def versions(self) -> dict[str, str]:
        """The version of every installed package, by name."""
        receipt = json.loads((self.install() / RECEIPT).read_text(encoding="utf-8"))
        return dict(receipt["versions"])


def variables(prefix: Path) -> dict[str, str]:
    """What conda's activation would set, apart from PATH."""
    return {
        "CONDA_PREFIX": str(prefix),
        # MadGraph's Fortran does not compile without it, and MadGraph then exits with status 0.
        "FFLAGS": "-std=legacy",
        "PYTHIA8DATA": str(prefix / "share" / "Pythia8" / "xmldoc"),
    }


def host_variables(prefix: Path) -> dict[str, str]:
    """A program's whole environment outside the sandbox: the user's own ROOT must not leak in."""
    return variables(prefix) | {
        "HOME": str(cache_dir("conda", "home")),
        "LANG": "C.UTF-8",
        "OMP_NUM_THREADS": "1",
        "PATH": f"{prefix / 'bin'}:{os.defpath}",
        "TMPDIR": tempfile.gettempdir(),
    }


BUBBLEWRAP = Environment("bubblewrap", ("bubblewrap==0.11.1",))


def bubblewrap_path() -> Path:
    """conda-forge's `bwrap`, installed on first use."""
    return BUBBLEWRAP.install() / "bin" / "bwrap"
