"""A Python for the sandbox that holds the named packages of this installation and nothing else."""

import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from testbeam.errors import UserError
from testbeam.files import cache_dir, write_text
from testbeam.sandbox.layout import INTERPRETER, PACKAGE
from testbeam.sandbox.spec import Mount


def python_environment(
    prefix: str, distributions: Iterable[str] = (), testbeam_parts: Iterable[str] = ()
) -> list[Mount]:
    """Mounts that make `prefix` a virtual environment, with its interpreter at `prefix`/bin/python.

    It holds the `distributions` with all that they require, and the `testbeam_parts`: files or folders
    relative to the package, such as "errors.py" or "formats".

    Args:
        prefix: Its place in the sandbox.
        distributions: Names of installed packages.
        testbeam_parts: Paths within testbeam.

    Returns:
        What `Sandbox` takes as `mounts`.

    Examples:
        >>> "/opt/env/bin" in [mount.place for mount in python_environment("/opt/env", ["numpy"])]
        True
    """
    packages = f"{prefix}/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    skeleton = _skeleton()
    mounts = [Mount(skeleton / name, f"{prefix}/{name}") for name in ("pyvenv.cfg", "bin")]
    for distribution in required_distributions(distributions):
        mounts += [mount for mount in _mounts_of(distribution, prefix, packages) if mount not in mounts]
    return mounts + [Mount(PACKAGE / part, f"{packages}/testbeam/{part}") for part in testbeam_parts]


def required_distributions(names: Iterable[str]) -> list[metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    wanted = list(names)
    while wanted:
        name = canonicalize_name(wanted.pop())
        if name not in found:
            try:
                found[name] = metadata.distribution(name)
            except metadata.PackageNotFoundError:
                raise UserError(f"The sandbox needs the package {name}. Run: pip install {name}") from None
            requirements = map(Requirement, found[name].requires or [])
            wanted += [r.name for r in requirements if not r.marker or r.marker.evaluate({"extra": ""})]
    return list(found.values())


def _mounts_of(distribution: metadata.Distribution, prefix: str, packages: str) -> Iterator[Mount]:
    record = distribution.read_text("RECORD")
    if record is None:
        raise UserError(
            f"{distribution.name} was installed without a list of its files. "
            "Install testbeam in a virtual environment of its own."
        )
    # A file is in a top-level module, or in a data folder such as ../../../share/Pythia8.
    entries = set(re.findall(r'^"?((?:\.\./)+share/[^/,"]+|[^/,"\n]+)', record, re.MULTILINE))
    for name in sorted(entries - {"..", "__pycache__"}):
        source = Path(str(distribution.locate_file(name)))
        if source.exists() and source.suffix != ".pth":
            yield Mount(source, f"{prefix}/share/{source.name}" if "/" in name else f"{packages}/{name}")


def _skeleton() -> Path:
    folder = cache_dir("sandbox", hashlib.sha256(bytes(INTERPRETER)).hexdigest()[:12], "bin").parent
    if not (folder / "pyvenv.cfg").exists():
        for name in ("python", "python3"):
            with suppress(FileExistsError):
                (folder / "bin" / name).symlink_to(INTERPRETER)
        write_text(
            folder / "pyvenv.cfg", f"home = {INTERPRETER.parent}\ninclude-system-site-packages = false\n"
        )
    return folder
