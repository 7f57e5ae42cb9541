"""Podman, with or without root. It runs the image's folder as it is, and stores nothing."""

import os
from collections.abc import Mapping

from testbeam.sandbox import container
from testbeam.sandbox.image import Image
from testbeam.sandbox.launch import Blueprint, Running, host_is_root


class Podman:
    unenforced: Mapping[str, str] = {}

    def version(self) -> str:
        return container.program_version(container.find_program("podman"))

    def launch(self, blueprint: Blueprint) -> Running:
        program, as_root = container.find_program("podman"), host_is_root()
        # Without root, user 0 is the caller, and may be the only one. There may be no cgroups either, but
        # then there is a user namespace to count processes in.
        ids = container.agent_ids() if as_root else (0, 0)

        def command(image: Image) -> list[str]:
            flags = container.oci_flags(blueprint, image, ids, pids_cgroup=as_root)
            flags += ["--read-only-tmpfs=false", "--passwd=false", "--http-proxy=false", "--no-hosts"]
            return [program, *flags, "--rootfs", str(image.root), *container.oci_server(blueprint, as_root)]

        return container.start_container(blueprint, ids, command, os.environ)
