"""An aid as one command in the sandbox, with a Python of its own that holds only what it needs."""

from collections.abc import Iterable

from testbeam.agents.provision import Provision
from testbeam.files import atomic_path, cache_dir
from testbeam.sandbox import Mount, python_environment
from testbeam.sandbox.python import required_distributions

_BASE = ("__init__.py", "errors.py", "files.py", "pdg.py", "formats")


def command_path(name: str) -> str:
    return f"/opt/{name}/commands/{name}"


def command_provision(
    name: str, arguments: str, distributions: Iterable[str], parts: Iterable[str], manual: str
) -> Provision:
    """`name` on PATH runs `python ARGUMENTS`, isolated from the workspace's modules and the environment."""
    prefix, distributions = f"/opt/{name}", tuple(distributions)
    script = f'#!/bin/sh\nOPENBLAS_NUM_THREADS=1 exec {prefix}/bin/python -I {arguments} "$@"\n'
    path = cache_dir("aids", name) / name
    if not path.exists() or path.read_text(encoding="utf-8") != script:
        with atomic_path(path) as scratch:
            scratch.write_text(script, encoding="utf-8")
            scratch.chmod(0o755)
    return Provision(
        mounts=[
            *python_environment(prefix, distributions, (*_BASE, *parts)),
            Mount(path, command_path(name)),
        ],
        path=[f"{prefix}/commands"],
        manual=manual,
        versions={each.name: each.version for each in required_distributions(distributions)},
    )
