"""The workspace and the sandbox that a protocol stands for. Runs and their replays both come from here."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from testbeam.agents import aids
from testbeam.agents.protocol import Protocol
from testbeam.agents.provision import Aid, Provision, load_plugin
from testbeam.errors import UserError
from testbeam.files import cache_dir, write_text
from testbeam.sandbox import Limits, Mount, Sandbox
from testbeam.tasks import Task, write_workspace

GIB = 1 << 30
_PROCESSES_PER_CORE = 64
_WHOLE_PARTS = ("paper", "toolchain")
_NO_TOOLCHAIN = "No physics programs are installed, and `python` has only its standard library."


def load_aid(name: str) -> Aid:
    aid: Aid = load_plugin(aids, name, "aid").AID
    return aid


def provide(protocol: Protocol) -> Provision:
    """All that the protocol puts into a sandbox, installed if need be."""
    # The user's mounts come first, so that they cannot cover the others.
    parts = [_own_folders(protocol), _toolchain(protocol)]
    parts += [load_aid(name).provide(protocol) for name in protocol.aids]
    total = sum(parts, Provision())
    manuals = [part.manual.strip() for part in (*parts[1:], parts[0]) if part.manual]
    return Provision(total.mounts, total.path, total.env, "\n\n".join(manuals), total.versions)


def open_sandbox(
    protocol: Protocol,
    workspace: Path | None,
    *,
    env: Mapping[str, str] | None = None,
    hidden: Sequence[Path] = (),
    extra: Provision | None = None,
) -> Sandbox:
    """A fresh sandbox with the mounts and limits of `protocol`, apart from its wall time.

    `hidden` folders, such as the tasks and the runs, stay out of sight even if the user mounts a parent.
    """
    provision = provide(protocol) + (extra or Provision())
    # Many programs start a thread for each core.
    processes = max(Limits.processes, _PROCESSES_PER_CORE * (protocol.cores or 1))
    return Sandbox(
        workspace,
        mounts=provision.mounts,
        path=provision.path,
        env={**provision.env, **(env or {})},
        limits=Limits(memory_bytes=int(protocol.memory_gb * GIB), cores=protocol.cores, processes=processes),
        network=protocol.network,
        hidden=[cache_dir(), *hidden],
        engine=protocol.sandbox,
    )


def fill_workspace(workspace: Path, task: Task, protocol: Protocol, paper: Path | None) -> None:
    write_workspace(task, workspace, with_paper=paper is not None)
    if paper:
        shutil.copyfile(paper, workspace / "paper.pdf")
    write_text(workspace / "MANUAL.md", f"{provide(protocol).manual}\n\n{_limits_section(protocol)}")
    for aid in map(load_aid, protocol.aids):
        if aid.prepare:
            aid.prepare(task, workspace)


def _toolchain(protocol: Protocol) -> Provision:
    from testbeam.agents.tools import REMOVABLE, toolbox
    from testbeam.agents.tools.public_data import public_data

    if unknown := set(protocol.without) - {*REMOVABLE, *_WHOLE_PARTS}:
        choices = ", ".join([*REMOVABLE, *_WHOLE_PARTS])
        raise UserError(f"--without {min(unknown)}: there is no such tool. Choose from: {choices}.")
    if "toolchain" in protocol.without:
        return Provision(manual=f"# Manual\n\n{_NO_TOOLCHAIN}")
    tools = toolbox(set(protocol.without) & set(REMOVABLE))
    mounts = [Mount(Path(source), str(target)) for target, source in tools.mounts.items()]
    programs = Provision(mounts, list(map(str, tools.path)), tools.environment, tools.manual, tools.versions)
    return programs + public_data() if protocol.network else programs


def _own_folders(protocol: Protocol) -> Provision:
    folders = list(map(Path, protocol.mounts))
    for folder in folders:
        if not folder.is_dir():
            raise UserError(f"--mount {folder}: is not a folder.")
    path = [str(folder / "bin" if (folder / "bin").is_dir() else folder) for folder in folders]
    listing = "".join(f"\n- `{folder}`" for folder in folders)
    manual = f"## Further tools\n\nThese folders are read-only, and their programs are on PATH:\n{listing}"
    return Provision(list(map(Mount, folders)), path, manual=manual if folders else "")


def _limits_section(protocol: Protocol) -> str:
    limits = [
        f"{protocol.wall_s / 60:g} minutes of wall time",
        protocol.cores and f"{protocol.cores} CPU core{'s' * (protocol.cores > 1)}",
        f"{protocol.memory_gb:g} GiB of memory, which includes the files in /tmp and your home folder",
        protocol.token_limit and f"{protocol.token_limit:,} tokens",
        protocol.cost_limit_usd and f"${protocol.cost_limit_usd:g} of model calls",
    ]
    return (
        "## Limits\n\n"
        + "".join(f"- {limit}\n" for limit in limits if limit)
        + f"\nThe network is {'open' if protocol.network else 'closed'}. Only /workspace is kept. When you "
        "stop or reach a limit, your processes are killed, and what the workspace then holds is scored.\n"
    )
