"""The file system that a sandbox sees, whatever its engine. What is not listed here is absent."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import testbeam
from testbeam.errors import UserError
from testbeam.sandbox.spec import HOME, SCRATCH_FOLDERS, WORKSPACE, Mount

INTERPRETER = Path(sys._base_executable).resolve()  # type: ignore[attr-defined]
PACKAGE = Path(testbeam.__file__).resolve().parent
SERVER = "/opt/sandbox/server.py"
SYSTEM_PATH = ("/opt/sandbox/bin", "/usr/bin", "/bin")

# Not /usr/local or /usr/src, where people install and check out their own things.
_SYSTEM = [
    *(f"{top}/{name}" for top in ("/usr", "") for name in ("bin", "sbin", "lib", "lib64", "libexec")),
    *("/usr/share", "/usr/include", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts"),
]
_OWN_FOLDERS = ("/proc", WORKSPACE, SYSTEM_PATH[0], *SCRATCH_FOLDERS)
_NETWORK = ["/etc/resolv.conf", "/etc/hosts", "/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust"]


@dataclass(frozen=True)
class Bind:
    """A read-only file or folder of the host, and the places inside it that must look empty."""

    source: Path
    place: str
    masks: Sequence[str] = ()


@dataclass(frozen=True)
class Layout:
    """Later binds lie over earlier ones. Without a `workspace`, that too is scratch space."""

    workspace: Path | None
    binds: Sequence[Bind]
    links: dict[str, str]
    network: bool

    def files(self, user: int, group: int) -> dict[str, str]:
        """What /etc holds beside the binds, for an agent with these ids."""
        files = {
            "/etc/passwd": f"agent:x:{user}:{group}::{HOME}:/bin/bash\nroot:x:0:0::/:/bin/sh\n",
            "/etc/group": f"agent:x:{group}:\nroot:x:0:\n",
        }
        hosts = {"/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n"}
        return files if self.network else files | hosts


def plan_layout(
    workspace: Path | None, mounts: Sequence[Mount], hidden: Sequence[Path], network: bool
) -> Layout:
    if workspace:
        _refuse_if_exposed(workspace, hidden)
    links = {
        name: str(Path(name).readlink())
        for name in _SYSTEM
        if Path(name).is_symlink() and Path(name).is_dir()
    }
    links |= {f"{SYSTEM_PATH[0]}/{name}": str(INTERPRETER) for name in ("python", "python3")}
    own = Mount(Path(__file__).with_name("server.py"), SERVER)
    secrets = [*_package_folders(), *hidden]
    binds = []
    for mount in [*_system_mounts(network), own, *mounts]:
        if not mount.source.exists():
            raise UserError(f"{mount.source}: cannot be mounted, because it does not exist.")
        if any(Path(own_folder).is_relative_to(mount.place) for own_folder in _OWN_FOLDERS):
            raise UserError(f"{mount.place}: would cover a folder that the sandbox needs. Mount less.")
        binds.append(Bind(mount.source.resolve(), mount.place, _masks(mount, secrets)))
    return Layout(workspace, binds, links, network)


def _system_mounts(network: bool) -> Iterator[Mount]:
    folders = [path for path in map(Path, _SYSTEM) if path.exists() and not path.is_symlink()]
    yield from map(Mount, folders)
    for path in map(Path, ["/etc/os-release", *(_NETWORK if network else [])]):
        if path.exists():
            yield Mount(path)
    for path in [INTERPRETER, *_library_folders()]:
        if not any(path.is_relative_to(folder) for folder in folders):
            yield Mount(path)


def _library_folders() -> list[Path]:
    folders = {Path(sys.base_prefix, name).resolve() for name in ("lib", sys.platlibdir)}
    return sorted(filter(Path.is_dir, folders))


def _package_folders() -> Iterator[Path]:
    """Folders that may hold testbeam, and so the benchmark's answers."""
    for library in {*_library_folders(), Path("/usr/lib"), Path("/usr/lib64")}:
        yield from library.glob("python*/*-packages")
    yield Path(sys.prefix) if sys.prefix != sys.base_prefix else PACKAGE
    checkout = PACKAGE.parents[1]
    yield checkout if (checkout / "pyproject.toml").is_file() else PACKAGE


def _masks(mount: Mount, secrets: Sequence[Path]) -> list[str]:
    """Where the secret folders would show through a mount; the outermost only."""
    source = mount.source.resolve()
    inside = {path for path in map(Path.resolve, secrets) if path.is_relative_to(source) and path.is_dir()}
    outermost = [path for path in inside if not any(parent in inside for parent in path.parents)]
    return sorted(os.path.normpath(Path(mount.place, path.relative_to(source))) for path in outermost)


def _refuse_if_exposed(workspace: Path, hidden: Sequence[Path]) -> None:
    for secret in (PACKAGE, *hidden):
        if secret.resolve().is_relative_to(workspace.resolve()):
            raise UserError(f"{workspace}: cannot be a workspace, because it holds {secret}.")
