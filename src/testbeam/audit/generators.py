"""Mounts that watch, alter or break the generators of a replay's sandbox."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path

from testbeam.agents.environment import provide
from testbeam.agents.protocol import Protocol
from testbeam.agents.provision import Provision
from testbeam.audit.inside.watch import ORDERS, TALLY
from testbeam.files import atomic_path, cache_dir, read_text, write_text
from testbeam.sandbox import Mount, Sandbox
from testbeam.toolchain.conda import host_variables
from testbeam.toolchain.running import Runner

# The later stage first: its events are those that an analysis most likely reads.
GENERATORS = ("pythia", "pythia_partons", "madgraph")
ALL = "all"

_INSIDE = Path(__file__).with_name("inside")
_PRELOADED = "/opt/sandbox/lib/libsite.so"
_LHE_PARSER = "MG5_aMC/madgraph/various/lhe_parser.py"
_PROGRAMS = ("MG5_aMC/bin/mg5_aMC", "bin/pythia8-hepmc", "bin/Delphes*")
_LIBRARIES = ("lib/libpythia8.*", "lib/pythia8.so", "lib/python*/site-packages/pythia8.so")


@dataclass(frozen=True)
class Scaling:
    """Scales the momenta of a generator's events. The default softens them, so that they pass no selection.

    An event stays as it is if its number is `phase` modulo `period`; with period 0, none does. After `budget`
    events the process ends, since a pipeline that waits for passing events never would.
    """

    generator: str
    period: int
    phase: int = 0
    budget: int = 0
    scale: float = 0.01


def watched(protocol: Protocol, folder: Path, scaling: Scaling | None) -> Provision:
    """The generators work and count their events. `folder` takes the files that the mounts need."""
    files = {f"{ORDERS}/{name}": "1 0 0 1" for name in GENERATORS}
    if scaling:
        # MadGraph's events stay under ALL, since Pythia refuses to shower altered ones.
        for name in GENERATORS[:2] if scaling.generator == ALL else [scaling.generator]:
            files[f"{ORDERS}/{name}"] = " ".join(map(str, astuple(scaling)[1:]))
    watcher, mounts = read_text(_INSIDE / "watch.py"), []
    for place in _pythia8mc_places(protocol):
        files[f"{Path(place).parent}/pythia8mc/__init__.py"] = f"{watcher}\nwatch_pythia8mc(__file__)\n"
    if prefix := _toolchain(protocol):
        mounts.append(Mount(_pythia_watcher(prefix), _PRELOADED))
        # Unlike LD_PRELOAD, this also holds for a program that is started with an empty environment.
        files["/etc/ld.so.preload"] = _PRELOADED
        if (parser := prefix / _LHE_PARSER).exists():
            files[str(parser)] = f"{read_text(parser)}\n{watcher}\nwatch_madgraph(EventFile)\n"
    return Provision([*mounts, *_stand_ins(files, folder)])


def broken(protocol: Protocol, folder: Path) -> Provision:
    """Every generator and detector program fails, and the libraries do not load."""
    files = dict.fromkeys(_pythia8mc_places(protocol), "")
    if prefix := _toolchain(protocol):
        for patterns, text in ((_PROGRAMS, "#!/bin/sh\nexit 1\n"), (_LIBRARIES, "")):
            files |= {str(path.resolve()): text for pattern in patterns for path in prefix.glob(pattern)}
    (empty := folder / "empty").mkdir()
    # Whatever the user mounted may be a generator.
    return Provision([*(Mount(empty, own) for own in protocol.mounts), *_stand_ins(files, folder)])


def tallies(box: Sandbox) -> dict[str, int]:
    """The events of each generator that made any, and "loaded" if a program so much as loaded Pythia."""
    sizes = box.run(f"/usr/bin/stat --format='%n %s' {TALLY}*", cwd="/", timeout=60).text
    found = {name: re.search(rf"{TALLY}{name} ([1-9]\d*)", sizes) for name in (*GENERATORS, "loaded")}
    return {name: int(size[1]) for name, size in found.items() if size}


def _stand_ins(files: Mapping[str, str], folder: Path) -> Iterator[Mount]:
    for number, (place, text) in enumerate(files.items()):
        write_text(source := folder / str(number), text)
        source.chmod(0o755)
        yield Mount(source, place)


def _pythia8mc_places(protocol: Protocol) -> list[str]:
    return [mount.place for mount in provide(protocol).mounts if Path(mount.place).match("pythia8mc.*so")]


def _toolchain(protocol: Protocol) -> Path | None:
    prefix = provide(protocol).env.get("CONDA_PREFIX")
    return Path(prefix) if prefix else None


def _pythia_watcher(prefix: Path) -> Path:
    """Compiled once for each toolchain, by its own compiler and against its own headers."""
    source = _INSIDE / "watch_pythia.cc"
    texts = {"ORDERS": ORDERS, "TALLY": TALLY, "LIBRARY": prefix / "lib" / "libpythia8.so"}
    flags = [f'-D{name}="{text}"' for name, text in texts.items()]
    flags += ["-O2", "-w", "-shared", "-fPIC", "-fno-exceptions", f"-I{prefix / 'include'}"]
    digest = hashlib.sha256(source.read_bytes() + repr(flags).encode()).hexdigest()[:16]
    library = cache_dir("audit") / f"watch-{digest}.so"
    if not library.exists():
        with atomic_path(library) as scratch:
            runner = Runner(host_variables(prefix), library.with_suffix(".log"))
            runner.run(prefix / "bin" / "g++", *flags, source, "-o", scratch, "-Wl,--as-needed", "-ldl")
    return library
