"""The file system that a sandbox sees, as bubblewrap arguments. Whatever is not listed here is absent."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import testbeam
from testbeam.errors import UserError
from testbeam.sandbox.spec import HOME, SCRATCH_FOLDERS, USER_ID, WORKSPACE, Limits, Mount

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
# bubblewrap cannot mount one tmpfs in several places, so these are links into /tmp, and share its room.
_KEPT_IN_TMP = {"/var/tmp": "/tmp/.var-tmp", HOME: "/tmp/.home"}
_NETWORK = ["/etc/resolv.conf", "/etc/hosts", "/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust"]


def generated_files(network: bool) -> dict[str, str]:
    files = {
        "/etc/passwd": f"root:x:0:0::/:/bin/sh\nagent:x:{USER_ID}:{USER_ID}::{HOME}:/bin/bash\n",
        "/etc/group": f"root:x:0:\nagent:x:{USER_ID}:\n",
    }
    return files if network else files | {"/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n"}


def file_system(
    workspace: Path | None, mounts: Sequence[Mount], hidden: Sequence[Path], limits: Limits, network: bool
) -> list[str]:
    arguments = ["--proc", "/proc", "--dev", "/dev"]
    for folder, eighths in _scratch_eighths(workspace).items():
        arguments += ["--perms", "1777", "--size", str(limits.memory_bytes * eighths // 8), "--tmpfs", folder]
    for link, folder in _KEPT_IN_TMP.items():
        above = str(Path(link).parent)
        arguments += ["--perms", "1777", "--dir", folder, "--dir", above]
        arguments += ["--symlink", os.path.relpath(folder, above), link]
    if workspace:
        _refuse_if_exposed(workspace, hidden)
        arguments += ["--bind", str(workspace), WORKSPACE]
    for path in map(Path, _SYSTEM):
        if path.is_symlink() and path.is_dir():
            arguments += ["--symlink", str(path.readlink()), str(path)]
    own = Mount(Path(__file__).with_name("server.py"), SERVER)
    packages = list(_package_folders())
    masks: list[str] = []
    for mount in [*_system_mounts(network), own, *mounts]:
        if not mount.source.exists():
            raise UserError(f"{mount.source}: cannot be mounted, because it does not exist.")
        if any(Path(own_folder).is_relative_to(mount.place) for own_folder in _OWN_FOLDERS):
            raise UserError(f"{mount.place}: would cover a folder that the sandbox needs. Mount less.")
        # bubblewrap would make the parents private to the host's user.
        for parent in reversed(Path(mount.place).parents[:-1]):
            arguments += ["--dir", str(parent)]
        arguments += ["--ro-bind", str(mount.source.resolve()), mount.place]
        for mask in _masks(mount, [*packages, *hidden]):
            arguments += ["--tmpfs", mask]
            masks.append(mask)
    for name in ("python", "python3"):
        arguments += ["--dir", SYSTEM_PATH[0], "--symlink", str(INTERPRETER), f"{SYSTEM_PATH[0]}/{name}"]
    return arguments + [part for mask in masks for part in ("--remount-ro", mask)]


def scratch_folders(workspace: Path | None) -> list[str]:
    """The file systems that are held in memory."""
    return list(_scratch_eighths(workspace))


def _scratch_eighths(workspace: Path | None) -> dict[str, int]:
    """Their shares of the memory limit, which together they must not pass."""
    return {"/tmp": 7, "/dev/shm": 1} if workspace else {"/tmp": 3, "/dev/shm": 1, WORKSPACE: 4}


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
