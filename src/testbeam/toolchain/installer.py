"""The process that installs one environment. `Environment.install` starts it and sends the request."""

import asyncio
import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import rattler
from filelock import FileLock, Timeout
from rattler import exceptions
from rattler.install import InstallerReporter

from testbeam.errors import UserError
from testbeam.files import write_json
from testbeam.toolchain.conda import FORMAT_VERSION, RECEIPT, host_variables
from testbeam.toolchain.mirror import without_secrets

RETRIES = 5
FAILURES = (
    exceptions.FetchRepoDataError,
    exceptions.GatewayError,
    exceptions.InstallerError,
    exceptions.IoError,
    exceptions.SolverError,
    subprocess.CalledProcessError,
    OSError,
    UserError,
)


@dataclass(frozen=True)
class Request:
    prefix: str
    specs: Sequence[str]
    without_dependencies: Sequence[str]
    finishing_script: str | None
    channel: str
    wheels: Sequence[str]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class LineProgress(InstallerReporter):
    """Progress for a log, where rattler's own bars do not show: a line for each tenth of the packages."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.done = 0

    def on_link_complete(self, index: int) -> None:
        self.done += 1
        if 10 * self.done // self.total > 10 * (self.done - 1) // self.total and self.total >= 10:
            say(f"  {self.done} of {self.total} packages")


def virtual_packages() -> list[rattler.VirtualPackage]:
    """This machine, with a generic processor: a home folder is often shared by nodes of several ages."""
    generic = rattler.Override.string(platform.machine())
    return rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides(archspec=generic))


async def resolve(request: Request, client: rattler.Client, downloads: Path) -> list[rattler.RepoDataRecord]:
    channels, gateway = [request.channel], rattler.Gateway(cache_dir=downloads / "index", client=client)
    records = await rattler.solve(
        channels, request.specs, gateway=gateway, virtual_packages=virtual_packages()
    )
    for spec in request.without_dependencies:
        found = await gateway.query(channels, [rattler.Subdir.current(), "noarch"], [spec], recursive=False)
        builds = [record for subdir in found for record in subdir]
        if not builds:
            raise UserError(f"it has no build of {spec} for {rattler.Subdir.current()}")
        records.append(max(builds, key=lambda record: record.build_number))
    return records


async def link(request: Request) -> dict[str, str]:
    """Download and link the packages, and return their versions."""
    prefix = Path(request.prefix)
    downloads = prefix.parent / "downloads"
    client = rattler.Client.default_client(max_retries=RETRIES)
    records = await resolve(request, client, downloads)
    megabytes = sum(record.size or 0 for record in records) / 1e6
    source = without_secrets(request.channel)
    say(f"Installing {len(records)} packages from {source} ({megabytes:,.0f} MB) into {prefix}")
    await rattler.install(
        records,
        prefix,
        cache_dir=downloads / "packages",
        client=client,
        execute_link_scripts=False,
        show_progress=sys.stderr.isatty(),
        # The protocol's other methods do nothing by default, which mypy takes for abstract.
        reporter=None if sys.stderr.isatty() else LineProgress(len(records)),  # type: ignore[abstract]
    )
    return dict(sorted((record.name.normalized, str(record.version)) for record in records))


def install(request: Request) -> None:
    prefix = Path(request.prefix)
    # Packages have their prefix written into them, so they cannot be built aside and then renamed.
    shutil.rmtree(prefix, ignore_errors=True)
    versions = asyncio.run(link(request))
    if request.wheels:
        # With the user's own settings for pip, which name the site's mirror of PyPI.
        pip = [str(prefix / "bin" / "python"), "-P", "-s", "-m", "pip", "install", "--quiet", "--no-deps"]
        pip += ["--only-binary=:all:", "--no-user", "--ignore-installed", "--root-user-action=ignore"]
        subprocess.run([*pip, *request.wheels], stdout=sys.stderr, check=True)
    if request.finishing_script:
        command = [str(prefix / "bin" / "python"), "-P", request.finishing_script]
        subprocess.run(command, env=host_variables(prefix), stdout=sys.stderr, check=True)
    write_json(prefix / RECEIPT, {"format_version": FORMAT_VERSION, "versions": versions})


def install_once(request: Request) -> None:
    """The kernel drops the lock when its holder dies, so a killed install blocks nobody."""
    lock = FileLock(f"{request.prefix}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another process that is installing {request.prefix}")
        lock.acquire()
    try:
        if not Path(request.prefix, RECEIPT).is_file():
            install(request)
    finally:
        lock.release()


def main() -> int:
    # A sandbox that root starts runs as another user, who must be able to read the programs.
    os.umask(0o022)
    try:
        install_once(Request(**json.load(sys.stdin)))
    except FAILURES as error:
        print(error, flush=True)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    # rattler's threads can outlive the interpreter and crash its clean-up.
    os._exit(main())
