"""Apptainer, or Singularity under its old name."""

import os
import re
from collections.abc import Mapping

from testbeam.sandbox import container
from testbeam.sandbox.image import Image
from testbeam.sandbox.launch import Blueprint, Running, host_is_root, server_command
from testbeam.sandbox.spec import SCRATCH_FOLDERS, WORKSPACE

# Sites set these in their modules, and they would add the site's file systems to the sandbox.
_ADDITIONS = re.compile(r"(APPTAINER|SINGULARITY)(ENV_.*|_(BIND.*|MOUNT|OVERLAY.*|HOME|SCRATCH.*|FUSESPEC))")


class Apptainer:
    unenforced: Mapping[str, str] = {
        "scratch": "Under Apptainer, /tmp and the home folder are on disk, with no bound on their size."
    }

    def version(self) -> str:
        return container.program_version(container.find_program("apptainer", "singularity"))

    def launch(self, blueprint: Blueprint) -> Running:
        program, layout = container.find_program("apptainer", "singularity"), blueprint.layout
        user, group = container.agent_ids()

        def command(image: Image) -> list[str]:
            flags = ["exec", "--containall", "--no-init", "--no-eval", "--pwd=/", "--hostname=sandbox"]
            flags += ["--no-mount=home,cwd,tmp,sys,hostfs,bind-paths"]
            flags += [] if layout.network else ["--net", "--network=none"]
            flags += [f"--security=uid:{user},gid:{group}"] if host_is_root() else []
            for folder in (*SCRATCH_FOLDERS, *([] if layout.workspace else [WORKSPACE])):
                image.blank(folder).chmod(0o1777)
                flags.append(container.bind_flag(image.blank(folder), folder))
            flags += container.layout_flags(layout, image)
            server = server_command(blueprint, f"{container.CONTROL}/socket", scratch=[], engine_threads=256)
            return [program, *flags, str(image.root), *server]

        env = {name: value for name, value in os.environ.items() if not _ADDITIONS.fullmatch(name)}
        return container.start_container(blueprint, (user, group), command, env)
