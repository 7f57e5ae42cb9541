"""Run untrusted commands in bubblewrap or a container, under limits. See docs/sandbox.md."""

from testbeam.sandbox.box import Sandbox
from testbeam.sandbox.process import Completed, Process, SandboxClosed
from testbeam.sandbox.python import python_environment
from testbeam.sandbox.spec import WORKSPACE, IsolationError, Limits, Mount

__all__ = [
    "WORKSPACE",
    "Completed",
    "IsolationError",
    "Limits",
    "Mount",
    "Process",
    "Sandbox",
    "SandboxClosed",
    "python_environment",
]
