"""Real engines from conda-forge, with settings and storage of their own.

No Docker daemon comes from there, so Docker's client talks to Podman's service on a private socket.
"""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from testbeam.sandbox.engines import LAUNCHERS
from testbeam.toolchain.conda import Environment

ENGINES = {
    "podman": Environment("podman", ("podman=5.8",)),
    "docker": Environment("docker", ("docker-cli=29",)),
    "apptainer": Environment("apptainer", ("apptainer=1.4",)),
}


def podman_settings(folder):
    (folder / "containers.conf").write_text(
        f'[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\ntmp_dir = "{folder}/tmp"\n'
        'lock_type = "file"\n[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\n'
    )
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\nrunroot = "{folder}/run"\ngraphroot = "{folder}/images"\n'
    )
    return {"CONTAINERS_CONF": folder / "containers.conf", "CONTAINERS_STORAGE_CONF": folder / "storage.conf"}


@contextmanager
def docker_service(folder):
    policy = folder / ".config" / "containers" / "policy.json"
    policy.parent.mkdir(parents=True, exist_ok=True)
    (folder / "docker.sock").unlink(missing_ok=True)
    policy.write_bytes((ENGINES["podman"].prefix / "etc" / "containers" / "policy.json").read_bytes())
    command = ["podman", "system", "service", "--time=600", f"unix://{folder}/docker.sock"]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(folder)}) as service:
        while service.poll() is None and not (folder / "docker.sock").exists():
            time.sleep(0.05)
        try:
            yield
        finally:
            service.terminate()


@pytest.fixture(scope="session")
def engine_settings():
    """The variables under which every engine works."""
    programs = [str(each.install() / "bin") for each in ENGINES.values()]
    # pytest's own folders are too deep for a socket.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        settings = podman_settings(folder) | {"DOCKER_HOST": f"unix://{folder}/docker.sock"}
        settings |= {"DOCKER_CONFIG": folder, "APPTAINER_CONFIGDIR": folder}
        settings["PATH"] = ":".join([*programs, os.environ["PATH"]])
        yield folder, {name: str(value) for name, value in settings.items()}


@pytest.fixture(scope="module", params=list(LAUNCHERS))
def engine(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "bubblewrap":
            yield request.param
            return
        folder, settings = request.getfixturevalue("engine_settings")
        for name, value in settings.items():
            patch.setenv(name, value)
        with docker_service(folder) if request.param == "docker" else nullcontext():
            yield request.param
