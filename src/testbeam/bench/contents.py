"""Digests what a planned run will be given, for its identity."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from testbeam.agents.environment import load_aid, provide
from testbeam.agents.kind import AgentKind, Assignment
from testbeam.agents.protocol import Protocol
from testbeam.bench.digests import digest_of, digest_of_file, digest_of_folder, digest_of_mount
from testbeam.bench.identity import is_secret, public_url
from testbeam.bench.record import Contents
from testbeam.sandbox.layout import PACKAGE
from testbeam.tasks import prompt_for

if TYPE_CHECKING:
    from testbeam.agents.models import ModelChoice


def shared_contents(
    kind: AgentKind | None,
    protocol: Protocol,
    options: Mapping[str, str],
    model: "ModelChoice | None",
    hidden: Sequence[Path],
) -> Contents:
    """What all tasks of a request have in common. No mount shows the `hidden` folders."""
    secrets = {folder.resolve() for folder in hidden}
    return Contents(
        server=_server(model) if model else None,
        headers=_headers(model) if model else None,
        files=digest_of_folder(Path(options["files"])) if options.get("files") else None,
        mounts=[digest_of_mount(Path(path), secrets) or digest_of(path) for path in protocol.mounts],
        manual=digest_of(provide(protocol.model_copy(update={"mounts": ()})).manual),
        code=_own_code(None if "command" in options else kind, protocol),
    )


def with_task(shared: Contents, kind: AgentKind | None, assignment: Assignment) -> Contents:
    task = assignment.task
    own = {
        "prompt": digest_of(prompt_for(task, with_paper="paper" not in assignment.protocol.without)),
        "template": digest_of([task.result_path, task.template_text]),
        "inputs": digest_of({name: digest_of_file(path) for name, path in task.inputs.items()}),
    }
    if kind and kind.prepare and "files" not in assignment.options:
        with TemporaryDirectory() as folder:
            kind.prepare(assignment, Path(folder))
            own["starting_files"] = digest_of_folder(Path(folder))
    return shared.model_copy(update=own)


def _server(model: "ModelChoice") -> str | None:
    """Where the calls go, whether a flag, a variable or the provider's default says so."""
    api = model.connect().api
    if getattr(api, "server_process", None):
        return None  # Inspect has started this server itself, on any free port.
    url = model.base_url or getattr(getattr(api, "client", None), "base_url", None) or api.base_url
    return public_url(str(url)) if url else None


def _headers(model: "ModelChoice") -> str | None:
    """The record leaves headers out, as they may hold keys. The others can switch a model's features."""
    headers = {
        name.lower(): text
        for argument, value in model.arguments.items()
        if "header" in argument.lower() and isinstance(value, dict)
        for name, text in value.items()
        if not is_secret(name)
    }
    return digest_of(headers) if headers else None


def _own_code(kind: AgentKind | None, protocol: Protocol) -> str | None:
    """testbeam's code that helps to solve a task: the agent's module, and what the aids mount."""
    sources = [mount.source for name in protocol.aids for mount in load_aid(name).provide(protocol).mounts]
    sources = [source for source in sources if source.is_relative_to(PACKAGE)]
    sources += [Path(inspect.getfile(kind.build))] if kind else []
    digests = [digest_of_folder(path) if path.is_dir() else digest_of_file(path) for path in sources]
    return digest_of(digests) if digests else None
