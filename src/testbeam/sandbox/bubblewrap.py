"""The default engine, which needs no root, daemon or image."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from testbeam.sandbox.launch import (
    NOBODY,
    START_SECONDS,
    Blueprint,
    Running,
    host_is_root,
    require_linux,
    server_command,
    start_detached,
)
from testbeam.sandbox.layout import Layout
from testbeam.sandbox.spec import HOME, USER_ID, WORKSPACE, IsolationError
from testbeam.toolchain.conda import bubblewrap_path

# The first version that can bound the size of a tmpfs.
_OLDEST = (0, 7)
_KERNEL_SETTINGS = Path("/proc/sys")
_BLOCKING_SETTINGS = [
    (
        "kernel.apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts user namespaces. Install your distribution's bubblewrap with its AppArmor "
        "profile, or run: sudo sysctl {name}=0",
    ),
    ("kernel.unprivileged_userns_clone", "0", "User namespaces are off. Run: sudo sysctl {name}=1"),
    ("user.max_user_namespaces", "0", "User namespaces are off. Run: sudo sysctl {name}=15000"),
]
_IN_A_CONTAINER = (
    "It needs user namespaces and its own /proc. Start a Docker container with `--security-opt "
    "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`; "
    "elsewhere, ask the administrator to allow unprivileged user namespaces."
)
_OTHER_ENGINES = "Or use your site's engine: --sandbox podman, docker or apptainer, or TESTBEAM_SANDBOX."
# bubblewrap cannot mount one tmpfs in several places, so these are links into /tmp, and share its room.
_KEPT_IN_TMP = {"/var/tmp": "/tmp/.var-tmp", HOME: "/tmp/.home"}


class Bubblewrap:
    unenforced: Mapping[str, str] = {}

    def version(self) -> str:
        return ".".join(map(str, version_of(find_bubblewrap())))

    def launch(self, blueprint: Blueprint) -> Running:
        program, layout = find_bubblewrap(), blueprint.layout
        scratch = blueprint.scratch_bytes({"/tmp": 7, "/dev/shm": 1})
        control, their_control = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with ExitStack() as stack:
            errors = stack.enter_context(tempfile.TemporaryFile())
            setup, their_setup = map(stack.enter_context, socket.socketpair())
            with ExitStack() as passed:
                descriptors = [passed.enter_context(each).fileno() for each in (their_control, their_setup)]
                descriptors.append(os.dup(their_setup.fileno()))
                passed.callback(os.close, descriptors[-1])
                command = [str(program), *_namespaces(layout.network, their_setup.fileno(), descriptors[-1])]
                command += _file_system(layout, scratch)
                for path, text in layout.files(USER_ID, USER_ID).items():
                    descriptors.append(os.memfd_create("bubblewrap"))
                    passed.callback(os.close, descriptors[-1])
                    os.pwrite(descriptors[-1], text.encode(), 0)
                    command += ["--perms", "0644", "--file", str(descriptors[-1]), path]
                command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"]
                user = USER_ID if host_is_root() else None
                command += server_command(blueprint, their_control.fileno(), list(scratch), become=user)
                # No --die-with-parent: it follows the starting thread.
                running = Running(control, start_detached(command, {}, errors, descriptors))
            try:
                _map_users(running, setup)
                running.wait_until_ready()
            except (OSError, ValueError) as error:
                running.stop()
                errors.seek(0)
                raise explain_failure(program, errors.read().decode(errors="replace") or str(error)) from None
            return running


def _namespaces(network: bool, info: int, block: int) -> list[str]:
    arguments = ["--unshare-all", "--unshare-user", *(["--share-net"] if network else [])]
    arguments += ["--hostname", "sandbox", "--as-pid-1", "--new-session", "--cap-drop", "ALL"]
    arguments += ["--info-fd", str(info)]
    if not host_is_root():
        return [*arguments, "--uid", str(USER_ID), "--gid", str(USER_ID), "--block-fd", str(block)]
    # The server uses these to become an ordinary user, and gives up all but the last.
    for capability in ("CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP", "CAP_DAC_READ_SEARCH"):
        arguments += ["--cap-add", capability]
    return [*arguments, "--userns-block-fd", str(block)]


def _file_system(layout: Layout, scratch: Mapping[str, int]) -> list[str]:
    arguments = ["--dir", "/etc", "--proc", "/proc", "--dev", "/dev"]
    for folder, size in scratch.items():
        arguments += ["--perms", "1777", "--size", str(size), "--tmpfs", folder]
    for folder in _KEPT_IN_TMP.values():
        arguments += ["--perms", "1777", "--dir", folder]
    if layout.workspace:
        arguments += ["--bind", str(layout.workspace), WORKSPACE]
    links = {link: os.path.relpath(folder, Path(link).parent) for link, folder in _KEPT_IN_TMP.items()}
    for link, target in (links | layout.links).items():
        arguments += [*_parents(link), "--symlink", target, link]
    for bind in layout.binds:
        arguments += [*_parents(bind.place), "--ro-bind", str(bind.source), bind.place]
        arguments += [word for mask in bind.masks for word in ("--tmpfs", mask)]
    return arguments + [
        word for bind in layout.binds for mask in bind.masks for word in ("--remount-ro", mask)
    ]


def _parents(place: str) -> list[str]:
    """bubblewrap would make them private to the host's user."""
    return [word for parent in reversed(Path(place).parents[:-1]) for word in ("--dir", str(parent))]


def _map_users(running: Running, setup: socket.socket) -> None:
    """bubblewrap names its child, and waits until we let it go on."""
    setup.settimeout(START_SECONDS)
    info = b""
    while not info.rstrip().endswith(b"}") and (chunk := setup.recv(4096)):
        info += chunk
    pid = running.server_pid = int(json.loads(info)["child-pid"])
    if host_is_root():
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{pid}/{name}").write_text(f"0 0 1\n{USER_ID} {NOBODY} 1\n")
    setup.send(b"1")


def find_bubblewrap() -> Path:
    """The system's bubblewrap if it is recent enough, else conda-forge's, installed on first use."""
    require_linux()
    system = shutil.which("bwrap")
    if system and version_of(Path(system)) >= _OLDEST:
        return Path(system)
    return bubblewrap_path()


@cache
def version_of(program: Path) -> tuple[int, ...]:
    printed = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
    return tuple(map(int, re.findall(r"\d+", printed)))


def explain_failure(program: Path, printed: str) -> IsolationError:
    mends = [
        mend.format(name=name)
        for name, blocking, mend in _BLOCKING_SETTINGS
        if (setting := _KERNEL_SETTINGS / name.replace(".", "/")).is_file()
        and setting.read_text().strip() == blocking
    ]
    return IsolationError(
        f"The sandbox could not start, and nothing is run without it. {program} said: {printed.strip()}\n"
        + "\n".join([*(mends or [_IN_A_CONTAINER]), _OTHER_ENGINES])
    )
