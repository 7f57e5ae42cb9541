"""A copy of a workspace without its results and events, in a folder that is always removed."""

import os
import re
import resource
import subprocess
import tempfile
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from testbeam.agents.protocol import Protocol
from testbeam.audit.inventory import Inventory, Kind
from testbeam.errors import UserError
from testbeam.files import MIB, write_text
from testbeam.formats.workspace_files import read_workspace_bytes
from testbeam.sandbox import Completed
from testbeam.tasks import Task

COPIED: tuple[Kind, ...] = ("given", "code", "card", "data", "note", "program")
# It waits for its input to close, which happens even if the audit is killed. chmod and rm follow no link.
_REMOVE = 'read _; for try in 1 2 3; do chmod -R u+rwX -- "$0"; rm -rf -- "$0" && exit; sleep 1; done'


def copy_code(
    source: Path,
    workspace: Path,
    task: Task,
    inventory: Inventory,
    without: Collection[str] = (),
    edits: Mapping[str, str] | None = None,
) -> None:
    """Links come last, so that nothing is ever written through one. `edits` are files' new texts."""
    write_text(workspace / task.result_path, task.template_text)
    for folder in inventory.folders:
        if folder not in without:
            (workspace / folder).mkdir(parents=True, exist_ok=True)
    for file in inventory.of(*COPIED):
        if file.path not in without:
            (copy := workspace / file.path).parent.mkdir(parents=True, exist_ok=True)
            edited = (edits or {}).get(file.path, "").encode()
            copy.write_bytes(edited or read_workspace_bytes(source, file.path, file.size))
            status = (source / file.path).lstat()
            copy.chmod(status.st_mode & 0o755 | 0o644)
            os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    for file in inventory.of("link"):
        (link := workspace / file.path).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to((source / file.path).readlink())


def require_room(folder: Path, done: Completed, protocol: Protocol) -> None:
    """A replay that this machine starved says nothing about the run. It may have removed its files since."""
    refused = re.search("No space left on device|Disk quota exceeded", done.text)
    with tempfile.TemporaryFile(dir=folder) as room:
        os.posix_fallocate(room.fileno(), 0, 1024 * MIB if refused else MIB)
    starved = re.search("MemoryError|bad_alloc|[Mm]emory allocation|allocate memory|failed to map", done.text)
    if starved and 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < protocol.memory_gb * 1024 * MIB:
        raise UserError("A replay ran out of memory under `ulimit -v`. Raise that limit, and audit again.")


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """On the run's own disk, since events can be large."""
    folder, quiet = parent.resolve() / f".replay-{uuid.uuid4().hex[:8]}", subprocess.DEVNULL
    remove = ["sh", "-c", _REMOVE, str(folder)]
    with subprocess.Popen(remove, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True):
        folder.mkdir(0o700)
        yield folder
