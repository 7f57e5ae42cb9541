"""Docker, whose daemon must run on this machine: the programs are bound from here."""

import hashlib
import os
from collections.abc import Mapping

from testbeam.sandbox import container
from testbeam.sandbox.image import Image, as_archive
from testbeam.sandbox.launch import Blueprint, Running
from testbeam.sandbox.spec import IsolationError


class Docker:
    unenforced: Mapping[str, str] = {}

    def version(self) -> str:
        return container.program_version(container.find_program("docker"))

    def launch(self, blueprint: Blueprint) -> Running:
        program = container.find_program("docker")
        rootless = "rootless" in container.ask(program, "info", "--format", "{{.SecurityOptions}}")
        if rootless and blueprint.layout.network:
            raise IsolationError("Rootless Docker cannot share this machine's network. Use another engine.")
        # A rootless daemon's user 0 is the caller.
        ids = (0, 0) if rootless else container.agent_ids()
        name = _imported(program, as_archive(blueprint.layout))

        def command(image: Image) -> list[str]:
            flags = container.oci_flags(blueprint, image, ids, pids_cgroup=not rootless)
            return [program, *flags, "--pull=never", name, *container.oci_server(blueprint, not rootless)]

        return container.start_container(blueprint, ids, command, os.environ)


def _imported(program: str, archive: bytes) -> str:
    name = f"localhost/testbeam-sandbox:{hashlib.sha256(archive).hexdigest()[:12]}"
    if not container.ask(program, "images", "--quiet", name):
        container.ask(program, "import", "-", name, stdin=archive)
    return name
