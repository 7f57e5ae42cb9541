"""Process 1 of a sandbox: starts the host's commands, reaps orphans and watches the memory.

It runs inside, on the standard library alone. For each command the host sends five descriptors over the
control socket: the request, a reply socket and the three standard streams. Shutting the reply socket
down kills the command. When the control socket closes the server exits, and the kernel kills the rest.
It applies the limits itself, so that they mean the same under every engine.
"""

import ctypes
import fcntl
import json
import os
import re
import resource
import select
import signal
import socket
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from typing import Any

WATCH_SECONDS = 0.1
PAGE_BYTES = resource.getpagesize()
PR_SET_DUMPABLE, PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP = 4, 28, 4
PR_SET_NO_NEW_PRIVS, PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 38, 22, 2
CAPABILITY_VERSION, CAP_DAC_READ_SEARCH = 0x20080522, 2


def harden(user: int | None, cores: list[int], system_call_filter: bytes) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    os.sched_setaffinity(0, cores)
    instructions = ctypes.create_string_buffer(system_call_filter)
    program = struct.pack("HP", len(system_call_filter) // 8, ctypes.addressof(instructions))
    if libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or libc.prctl(
        PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program
    ):
        raise OSError(ctypes.get_errno(), "the system-call filter was refused")
    if user is not None:
        # The kernel exempts root from the process limit. The one capability that stays lets the new user
        # read the mounts that root chose, whatever their modes.
        libc.prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP, 0, 0, 0)
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
        header = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0)
        if libc.capset(header, (ctypes.c_uint32 * 6)(*[1 << CAP_DAC_READ_SEARCH] * 3)):
            raise OSError(ctypes.get_errno(), "capset failed")
    libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    # Process 1 receives from inside only the signals that it handles.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def counts_own_processes() -> bool:
    """Whether the kernel's limit on a user's processes sees only the sandbox's, and not the host's too."""
    release = tuple(int(number) for number in re.findall(r"\d+", os.uname().release)[:2])
    return release >= (5, 14) and read("/proc/self/uid_map").split() != [b"0", b"0", b"4294967295"]


def connect(control: int | str) -> socket.socket:
    """An inherited descriptor, or the path of a socket for an engine that passes none."""
    if isinstance(control, int):
        return socket.socket(fileno=control)
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.connect(control)
    return connection


def read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 (pathlib is slow to import)
            return stream.read(8192)
    except OSError:
        return b""


class Status:
    def __init__(self, pid: int, fields: list[bytes]) -> None:
        self.pid, self.parent, self.session = pid, int(fields[1]), int(fields[3])
        self.threads, self.resident = int(fields[17]), int(fields[21]) * PAGE_BYTES

    def owned_bytes(self) -> int:
        """Its share of the memory that no file backs: pages shared after a fork count once."""
        lines = read(f"/proc/{self.pid}/smaps_rollup").splitlines()
        shares = [int(line.split()[1]) for line in lines if line.startswith((b"Pss_Anon", b"Pss_Shmem"))]
        return 1024 * sum(shares) if shares else self.resident


def processes() -> list[Status]:
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]  # noqa: PTH208
    stats = {pid: read(f"/proc/{pid}/stat").rpartition(b")")[2].split() for pid in pids}
    return [Status(pid, fields) for pid, fields in stats.items() if fields]


def family(leader: int, everyone: list[Status]) -> set[int]:
    members = {leader, *(each.pid for each in everyone if each.session == leader)}
    while children := {each.pid for each in everyone if each.parent in members} - members:
        members |= children
    return members


def kill(*pids: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Command:
    def __init__(self, process: "subprocess.Popen[bytes]", reply: socket.socket) -> None:
        self.process, self.reply = process, reply
        self.limit: str | None = None
        self.killed = False


def answer(reply: socket.socket, exit_code: int, limit: str | None) -> None:
    with reply, suppress(OSError):
        reply.send(json.dumps([exit_code, limit]).encode())


class Server:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.control = connect(settings["control"])
        self.rlimits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: settings["file_bytes"]}
        if counts_own_processes() and not settings["pids_cgroup"]:
            self.rlimits[resource.RLIMIT_NPROC] = settings["processes"] + settings["engine_threads"]
        exact = resource.RLIMIT_NPROC in self.rlimits and not settings["engine_threads"]
        self.kernel_refuses_forks = settings["pids_cgroup"] or exact
        self.commands: dict[int, Command] = {}

    def serve(self) -> None:
        woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.control.send(b"ready")
        next_watch = 0.0
        while True:
            replies = {each.reply.fileno(): each for each in self.commands.values() if not each.killed}
            poller = select.poll()
            for descriptor in (woken, self.control.fileno(), *replies):
                poller.register(descriptor, select.POLLIN)
            for descriptor, _ in poller.poll(1000 * WATCH_SECONDS):
                if descriptor == woken:
                    os.read(woken, 65536)
                elif descriptor in replies:
                    self.stop(replies[descriptor])
                elif not self.accept():
                    return
            if time.monotonic() > next_watch:
                self.watch()
                next_watch = time.monotonic() + WATCH_SECONDS
            self.reap()

    def accept(self) -> bool:
        message, descriptors, _, _ = socket.recv_fds(self.control, 16, 5)
        if not message:
            return False
        request_file, reply_descriptor, *streams = descriptors
        request = json.loads(os.pread(request_file, os.fstat(request_file).st_size, 0))
        reply = socket.socket(fileno=reply_descriptor)
        try:
            process = self.spawn(request, streams)
            self.commands[process.pid] = Command(process, reply)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            with suppress(OSError):
                os.write(streams[2], f"{error}\n".encode(errors="replace")[-2000:])
            answer(reply, 127 if isinstance(error, FileNotFoundError) else 126, None)
        for descriptor in (request_file, *streams):
            os.close(descriptor)
        return True

    def spawn(self, request: dict[str, Any], streams: list[int]) -> "subprocess.Popen[bytes]":
        def prepare() -> None:
            for limit, wanted in self.rlimits.items():
                ceiling = resource.getrlimit(limit)[1]
                value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
                resource.setrlimit(limit, (value, value))
            if os.isatty(0):
                fcntl.ioctl(0, termios.TIOCSCTTY, 0)

        return subprocess.Popen(
            request["command"],
            cwd=request["cwd"],
            env=request["env"],
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            start_new_session=True,
            preexec_fn=prepare,
        )

    def stop(self, command: Command) -> None:
        command.killed = True
        kill(-command.process.pid, *family(command.process.pid, processes()))

    def reap(self) -> None:
        with suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if command := self.commands.get(child[0]):
                    code = command.process.returncode = os.waitstatus_to_exitcode(child[1])
                    if code:
                        self.watch()
                    del self.commands[child[0]]
                    answer(command.reply, 128 - code if code < 0 else code, command.limit)

    def watch(self) -> None:
        everyone = processes()
        # The server, and perhaps a command that has just been reaped, count towards the kernel's limit.
        if sum(each.threads for each in everyone) + 2 >= self.settings["processes"]:
            for command in self.commands.values():
                command.limit = command.limit or "processes"
            if not self.kernel_refuses_forks:
                kill(-1)
                return
        scratch = [os.statvfs(folder) for folder in self.settings["scratch"]]
        allowed = self.settings["memory"] - sum((fs.f_blocks - fs.f_bfree) * fs.f_frsize for fs in scratch)
        # Small commands must still run, if only to empty a full scratch folder.
        allowed = max(allowed, self.settings["memory"] // 8)
        if sum(each.resident for each in everyone) > allowed:
            self.free_memory(everyone, allowed)

    def free_memory(self, everyone: list[Status], allowed: int) -> None:
        """Kill the largest processes until the rest fit, as the kernel would."""
        sizes = sorted((each.owned_bytes(), each.pid) for each in everyone)
        while sum(size for size, _ in sizes) > allowed:
            _, victim = sizes.pop()
            kill(victim)
            for leader, command in self.commands.items():
                if victim in family(leader, everyone):
                    command.limit = "memory"


if __name__ == "__main__":
    settings = json.loads(sys.argv[1])
    # Anywhere else, killing "every process" would reach the host's.
    if os.getpid() != 1:
        sys.exit("The engine gave the sandbox no process namespace of its own.")
    harden(settings["become"], settings["cores"], bytes.fromhex(settings["filter"]))
    Server(settings).serve()
