"""An interactive shell in a supervised run, recorded command by command."""

import fcntl
import os
import re
import select
import signal
import termios
import tty
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal

from testbeam.agents.transcript import KeptOutput
from testbeam.bench import background_sandbox
from testbeam.bench.supervised import note, open_record, wait_for

# Bash prints PS0 before it runs a command. Here that is the command, between two marks.
_OPEN, _CLOSE = b"\x1b]7777;", b"\x07"
_VARIABLES = {"PS0": r"\e]7777;$(HISTTIMEFORMAT= history 1)\a", "PS1": r"sandbox:\w\$ ", "TERM": "xterm"}
_LONGEST_COMMAND = 1 << 20
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")
_END_OF_INPUT = b"\x04"
_QUIET_SECONDS = 0.2


def open_shell(run_dir: Path, keyboard: int = 0, screen: int = 1) -> int:
    """Connect two descriptors to a bash in the sandbox until it exits, and return its exit code."""
    record = open_record(run_dir)
    recorder = _Recorder(partial(note, run_dir, record))
    with ExitStack() as stack:
        box = stack.enter_context(background_sandbox.connect(run_dir))
        master, slave = os.openpty()
        stack.callback(os.close, master)
        if os.isatty(keyboard):
            stack.enter_context(_raw_terminal(keyboard, master))
        try:
            process = box.start(["/bin/bash", "--norc", "-i"], env=_VARIABLES, terminal=slave)
        finally:
            os.close(slave)
        stack.callback(recorder.flush)
        while not process.has_ended() or select.select([master], [], [], 0)[0]:
            if not _relay(keyboard, master, screen, recorder):
                break
        return wait_for(run_dir, process).exit_code


def _relay(keyboard: int, master: int, screen: int, recorder: "_Recorder") -> bool:
    """Pass on what is ready. False once the terminal has closed."""
    ready = select.select([keyboard, master], [], [], _QUIET_SECONDS)[0]
    if master in ready:
        try:
            shown = recorder.add(os.read(master, 1 << 16))
        except OSError:
            return False
        while shown:
            shown = shown[os.write(screen, shown) :]
    elif keyboard in ready:
        typed = os.read(keyboard, 1024)
        # A script's end becomes Ctrl-D, repeated until the shell is at its prompt to take it.
        if typed or not select.select([master], [], [], _QUIET_SECONDS)[0]:
            with suppress(OSError):
                os.write(master, typed or _END_OF_INPUT)
    return True


@contextmanager
def _raw_terminal(keyboard: int, master: int) -> Iterator[None]:
    def resize(*_: object) -> None:
        fcntl.ioctl(master, termios.TIOCSWINSZ, fcntl.ioctl(keyboard, termios.TIOCGWINSZ, bytes(8)))

    resize()
    settings, handler = termios.tcgetattr(keyboard), signal.signal(signal.SIGWINCH, resize)
    tty.setraw(keyboard, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(keyboard, termios.TCSADRAIN, settings)
        signal.signal(signal.SIGWINCH, handler)


class _Recorder:
    """Splits the screen's bytes at the marks. Whatever is not a command is kept as output."""

    def __init__(self, write: Callable[[Literal["call", "result"], str], None]) -> None:
        self._write = write
        self._output = KeptOutput()
        self._held = b""

    def add(self, chunk: bytes) -> bytes:
        """Returns the bytes to show: all but the marks."""
        shown, self._held = b"", self._held + chunk
        while True:
            before, mark, rest = self._held.partition(_OPEN)
            command, close, after = rest.partition(_CLOSE)
            if not mark:
                # The mark's first bytes may have come without the others.
                cut = next((n for n in range(len(_OPEN) - 1, 0, -1) if before.endswith(_OPEN[:n])), 0)
                before = before[: len(before) - cut]
            elif not close and len(rest) > _LONGEST_COMMAND:
                before = self._held
            self._output.add("stdout", before)
            shown += before
            if not close:
                self._held = self._held[len(before) :]
                return shown
            self.flush()
            self._write("call", re.sub(r"^\s*\d+\s+", "", command.decode(errors="replace").replace("\r", "")))
            self._held = after

    def flush(self) -> None:
        if text := _ESCAPES.sub("", self._output.text()):
            self._write("result", text)
        self._output = KeptOutput()
