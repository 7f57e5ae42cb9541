"""What Podman, Docker and Apptainer share. They pass no descriptor, so the server calls back on a socket."""

import csv
import io
import os
import re
import select
import shutil
import socket
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from testbeam.files import MIB
from testbeam.sandbox.image import Image, build_image
from testbeam.sandbox.launch import (
    NOBODY,
    START_SECONDS,
    Blueprint,
    Running,
    host_is_root,
    server_command,
    start_detached,
)
from testbeam.sandbox.layout import PACKAGE, Bind, Layout
from testbeam.sandbox.process import Completed, Process
from testbeam.sandbox.spec import HOME, WORKSPACE, IsolationError

CONTROL = "/opt/sandbox/control"
_SCRATCH_WEIGHTS = {"/tmp": 4, HOME: 2, "/var/tmp": 1, "/dev/shm": 1}
# Its user namespace also holds the engine itself, and the user's other containers.
_THREADS_OF_A_ROOTLESS_ENGINE = 8192
# The shell outlives a killed testbeam, and so leaves no folder behind.
_THEN_REMOVE = '"$@"; status=$?; chmod -R u+rwX -- "$0"; rm -rf -- "$0"; exit $status'


def find_program(*names: str) -> str:
    for name in names:
        if found := shutil.which(name):
            return found
    raise IsolationError(
        f"--sandbox {names[0]}: there is no `{names[0]}` on PATH. Install it, or load its module."
    )


def ask(program: str, *arguments: str, stdin: bytes = b"") -> str:
    done = subprocess.run([program, *arguments], input=stdin, capture_output=True, check=False)
    if done.returncode:
        raise _failure(program, done.stderr.decode(errors="replace"))
    return done.stdout.decode(errors="replace").strip()


def program_version(program: str) -> str:
    found = re.search(r"\d+(\.\d+)+", ask(program, "--version"))
    return found[0] if found else "unknown"


def agent_ids() -> tuple[int, int]:
    """The user and group that commands have on the host: the caller's own, unless that is root."""
    return (NOBODY, NOBODY) if host_is_root() else (os.geteuid(), os.getegid())


def bind_flag(source: Path, place: str, *options: str) -> str:
    """All three read a mount as one line of CSV, so a path may hold commas and colons."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(
        ["type=bind", f"source={source}", f"target={place}", *options]
    )
    return f"--mount={line.getvalue()}"


def layout_flags(layout: Layout, image: Image) -> list[str]:
    workspace = [bind_flag(layout.workspace, WORKSPACE)] if layout.workspace else []
    return workspace + [bind_flag(source, place, "readonly") for place, source in image.read_only.items()]


def oci_flags(blueprint: Blueprint, image: Image, ids: tuple[int, int], pids_cgroup: bool) -> list[str]:
    """`run` and its flags, which Podman and Docker spell alike."""
    flags = ["run", "--rm", "--read-only", "--init=false", "--log-driver=none", "--workdir=/"]
    flags += ["--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable"]
    flags += [f"--user={ids[0]}:{ids[1]}", f"--pids-limit={blueprint.processes if pids_cgroup else -1}"]
    flags += ["--network=host"] if blueprint.layout.network else ["--network=none", "--hostname=sandbox"]
    for folder, size in blueprint.scratch_bytes(_SCRATCH_WEIGHTS).items():
        flags.append(f"--tmpfs={folder}:rw,exec,nosuid,nodev,mode=1777,size={size}")
    return flags + layout_flags(blueprint.layout, image)


def oci_server(blueprint: Blueprint, pids_cgroup: bool) -> list[str]:
    scratch = list(blueprint.scratch_bytes(_SCRATCH_WEIGHTS))
    return server_command(
        blueprint,
        f"{CONTROL}/socket",
        scratch,
        pids_cgroup=pids_cgroup,
        engine_threads=0 if pids_cgroup else _THREADS_OF_A_ROOTLESS_ENGINE,
    )


def start_container(
    blueprint: Blueprint,
    ids: tuple[int, int],
    command_for: Callable[[Image], Sequence[str]],
    env: Mapping[str, str],
) -> Running:
    """Build the image for an agent with these `ids`, run the engine's command, and wait for the server."""
    layout = blueprint.layout
    _require_readable(layout)
    with ExitStack() as stack, ExitStack() as until_started:
        folder = Path(tempfile.mkdtemp(prefix="testbeam-sandbox-")).resolve()
        until_started.callback(shutil.rmtree, folder, ignore_errors=True)
        listener = stack.enter_context(_listen(folder / "control"))
        binds = [*layout.binds, Bind(folder / "control", CONTROL)]
        image = build_image(
            folder / "root", Layout(layout.workspace, binds, layout.links, layout.network), *ids
        )
        command = command_for(image)
        errors = stack.enter_context(tempfile.TemporaryFile())
        engine = start_detached(["/bin/sh", "-c", _THEN_REMOVE, str(folder), *command], env, errors)
        until_started.pop_all()
        control = _accept(listener, engine)
        listener.close()
        running = Running(control or socket.socket(socket.AF_UNIX), engine)
        try:
            running.wait_until_ready()
        except OSError as error:
            running.stop()
            errors.seek(0)
            raise _failure(command[0], errors.read().decode(errors="replace") or str(error)) from None
    _require_answers_hidden(running, image, Path(command[0]).name)
    return running


def _listen(folder: Path) -> socket.socket:
    """Its parent is private, so on the host only we reach it."""
    folder.mkdir()
    folder.chmod(0o755)
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    # A socket's path may have only 107 bytes.
    descriptor = os.open(folder, os.O_PATH)
    try:
        listener.bind(f"/proc/self/fd/{descriptor}/socket")
    finally:
        os.close(descriptor)
    (folder / "socket").chmod(0o666)
    listener.listen(1)
    return listener


def _accept(listener: socket.socket, engine: "subprocess.Popen[bytes]") -> socket.socket | None:
    poller, deadline = select.poll(), time.monotonic() + START_SECONDS
    poller.register(listener, select.POLLIN)
    while engine.poll() is None and time.monotonic() < deadline:
        if poller.poll(100):
            return listener.accept()[0]
    return None


def _require_readable(layout: Layout) -> None:
    for bind in layout.binds if host_is_root() else ():
        if not bind.source.stat().st_mode & stat.S_IROTH:
            raise IsolationError(
                f"{bind.source}: is private, and under root a container's commands run as nobody. "
                f"Run: chmod -R o+rX {bind.source}"
            )


def _require_answers_hidden(running: Running, image: Image, engine: str) -> None:
    """A site can add mounts of its own to every container, and an engine may order ours differently."""

    def inside(*command: str) -> Completed:
        return Process(running.control, command, "/", {"PATH": os.defpath}, MIB).wait(START_SECONDS)

    masks = [
        place for place, source in image.read_only.items() if source == image.blank(place) and source.is_dir()
    ]
    inodes = inside("stat", "-c%i", "--", *masks).stdout.split()
    shown = [place for place in masks if b"%d" % image.blank(place).stat().st_ino not in inodes]
    if inside("test", "-e", str(PACKAGE / "__init__.py")).ok:
        shown.append(str(PACKAGE))
    if shown:
        running.stop()
        raise IsolationError(
            f"{engine} shows {shown[0]}, which may hold the answers, in its containers here. "
            "Move that folder, or use another engine."
        )


def _failure(program: str, printed: str) -> IsolationError:
    return IsolationError(
        "The sandbox could not start, and nothing is run without it. "
        f"{program} said: {printed.strip()[-2000:]}"
    )
