"""Gather what a sandbox mounts. A removed tool is left out of the files, not hidden among them."""

import hashlib
import shlex
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from jinja2 import StrictUndefined, Template

import testbeam
from testbeam.errors import UserError
from testbeam.files import cache_dir
from testbeam.toolchain.conda import variables
from testbeam.toolchain.programs import program_versions, toolchain

REMOVABLE = ("delphes", "madgraph", "xsec")
PLACE = "/opt/tools"

_PACKAGE = Path(testbeam.__file__).parent
_HERE = Path(__file__).parent
_INSIDE = "agents/tools/inside"
# The allow-list: each file of the package that an agent may see, and the tools that it needs.
_MODULES: dict[str, set[str]] = {
    "errors.py": set(),
    "files.py": set(),
    "pdg.py": set(),
    "formats/fortran.py": set(),
    "formats/slha.py": set(),
    "retrieval/readers/pdf_*.py": set(),
    "toolchain/pythia.py": set(),
    "toolchain/running.py": set(),
    f"{_INSIDE}/command.py": set(),
    f"{_INSIDE}/read_paper.py": set(),
    f"{_INSIDE}/simulate/__main__.py": set(),
    f"{_INSIDE}/simulate/listing.py": set(),
    f"{_INSIDE}/simulate/pythia.py": set(),
    f"{_INSIDE}/simulate/delphes.py": {"delphes"},
    "programs/delphes_run.py": {"delphes"},
    f"{_INSIDE}/simulate/madgraph.py": {"madgraph"},
    "programs/madgraph_run.py": {"madgraph"},
    f"{_INSIDE}/xsec/__main__.py": {"xsec"},
    f"{_INSIDE}/xsec/table.py": {"xsec"},
    f"{_INSIDE}/xsec/prospino.py": {"xsec"},
    f"{_INSIDE}/xsec/lo.py": {"xsec", "madgraph"},
    f"{_INSIDE}/xsec/estimate.py": {"xsec"},
    "quiet.py": {"xsec"},
    "models/sparticles.py": {"xsec"},
    "models/estimates/[!_]*.py": {"xsec"},
    "models/data/leading_orders.toml": {"xsec"},
    "formats/prospino.py": {"xsec"},
    "models/cross_sections.py": {"xsec"},
    "models/data/cross_sections/*.toml": {"xsec"},
}
_CARDS: dict[str, set[str]] = {
    "spectrum.slha": set(),
    "pythia.cmnd": set(),
    "process.mg5": {"madgraph"},
    "shower.cmnd": {"madgraph"},
    "shower_matched.cmnd": {"madgraph"},
}
_STOCK_DELPHES_CARDS = ("delphes_card_CMS.tcl", "delphes_card_ATLAS.tcl")
_COMMANDS = {"read-paper": "read_paper", "simulate": "simulate", "xsec": "xsec"}


@dataclass(frozen=True)
class Toolbox:
    mounts: dict[str, Path]
    """Host folders by their place in the sandbox, to be mounted read-only."""
    path: tuple[str, ...]
    """Folders to put first on PATH."""
    environment: dict[str, str]
    manual: str
    versions: dict[str, str]


def toolbox(without: Collection[str] = ()) -> Toolbox:
    """The tools, less those of `REMOVABLE` that `without` names. The programs install on first use."""
    if unknown := sorted(set(without) - set(REMOVABLE)):
        raise UserError(f"There is no tool '{unknown[0]}' to remove. Choose from: {', '.join(REMOVABLE)}.")
    programs = toolchain(without)
    prefix = programs.install()
    versions = program_versions(programs)
    return Toolbox(
        # Conda's programs have their prefix compiled in, so it keeps its place.
        mounts={str(prefix): prefix, PLACE: _stored(dict(_files(prefix, set(without))))},
        path=(f"{PLACE}/bin", f"{prefix}/bin"),
        environment=variables(prefix) | {"OMP_NUM_THREADS": "1", "MPLBACKEND": "Agg"},
        manual=render_manual(without, versions),
        versions=versions,
    )


def render_manual(without: Collection[str], versions: dict[str, str]) -> str:
    source = (_HERE / "manual.md.jinja").read_text(encoding="utf-8")
    template = Template(source, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    present = {tool: tool not in without for tool in REMOVABLE}
    return str(template.render(present, versions=versions, cards=f"{PLACE}/cards"))


def _files(prefix: Path, removed: set[str]) -> Iterator[tuple[str, bytes]]:
    for pattern, needs in _MODULES.items():
        for path in () if needs & removed else sorted(_PACKAGE.glob(pattern)):
            name = path.relative_to(_PACKAGE.parent)
            yield f"lib/{name}", path.read_bytes()
            if path.suffix == ".py":
                yield from ((f"lib/{folder}/__init__.py", b"") for folder in name.parents[:-1])
    for card, needs in _CARDS.items():
        if not needs & removed:
            yield f"cards/{card}", (_HERE / "cards" / card).read_bytes()
    for card in () if "delphes" in removed else _STOCK_DELPHES_CARDS:
        yield f"cards/{card}", (prefix / "cards" / card).read_bytes()
    python = shlex.quote(str(prefix / "bin" / "python"))
    for command, module in _COMMANDS.items():
        if command not in removed:
            line = f'PYTHONPATH={PLACE}/lib exec {python} -P -m testbeam.agents.tools.inside.{module} "$@"'
            yield f"bin/{command}", f"#!/bin/sh\n{line}\n".encode()


def _stored(files: dict[str, bytes]) -> Path:
    """A folder in the cache with just these files, named by their content."""
    digest = hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]
    folder = cache_dir("tools") / digest
    if folder.is_dir():
        return folder
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "tools")
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        for path in (draft, *draft.rglob("*")):
            path.chmod(0o755 if path.is_dir() or path.parent.name == "bin" else 0o644)
        try:
            draft.rename(folder)
        except OSError:
            # Another run may have stored the same files meanwhile.
            if not folder.is_dir():
                raise
    return folder
