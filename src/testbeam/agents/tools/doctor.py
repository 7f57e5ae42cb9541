"""Check each program by making a few real events with it, from the cards that agents are given."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from testbeam.agents.tools.assembly import PLACE, toolbox
from testbeam.errors import UserError
from testbeam.files import read_text
from testbeam.formats.slha import read_slha
from testbeam.programs import delphes_run, madgraph_run
from testbeam.sandbox import Mount, Sandbox
from testbeam.sandbox.engines import launcher_for
from testbeam.sandbox.spec import Engine
from testbeam.toolchain.conda import host_variables
from testbeam.toolchain.programs import program_versions, toolchain
from testbeam.toolchain.pythia import PythiaJob, write_hepmc
from testbeam.toolchain.running import Runner

if TYPE_CHECKING:
    from testbeam.agents.models import ModelChoice

_EVENTS = 10
_CARDS = Path(__file__).with_name("cards")
_COUNT_PYTHIA = f"""
import pythia8
pythia = pythia8.Pythia("", False)
pythia.readString("Top:gg2ttbar = on")
print(pythia.init() and sum(pythia.next() for _ in range({_EVENTS})))
"""
_COUNT_HEPMC = """
from pyHepMC3 import HepMC3
reader, event, count = HepMC3.ReaderAscii("events.hepmc"), HepMC3.GenEvent(), 0
while reader.read_event(event) and not reader.failed():
    count += len(event.particles()) > 100
print(count)
"""
_COUNT_JETS = """
import awkward, matplotlib.pyplot, uproot, vector
jets = uproot.open("events.root")["Delphes"].arrays(["Jet.PT", "Jet.Phi"])
pt = vector.zip({"pt": jets["Jet.PT"], "phi": jets["Jet.Phi"]}).pt
matplotlib.pyplot.hist(awkward.flatten(pt))
matplotlib.pyplot.savefig("jets.png")
print(len(pt) if awkward.any(pt > 100) else 0)
"""


@dataclass(frozen=True)
class Finding:
    name: str
    version: str | None
    state: str
    """installed (by `setup`), or ok or failed (by `doctor`)."""
    detail: str = ""


def installed(engine: Engine = "bubblewrap") -> list[Finding]:
    """Install whatever is missing."""
    programs = [
        Finding(name, version, "installed") for name, version in program_versions(toolchain()).items()
    ]
    return [
        *programs,
        _attempt(engine, "installed", lambda: " ".join(launcher_for(engine).unenforced.values())),
    ]


def examine_agent(agent: str, model: "ModelChoice", engine: Engine) -> Finding:
    from testbeam.agents.first_call import make_first_call

    try:
        return Finding(agent, None, "ok", make_first_call(agent, model, engine))
    except UserError as error:
        return Finding(agent, None, "failed", str(error))


def examine(engine: Engine = "bubblewrap") -> Iterator[Finding]:
    with tempfile.TemporaryDirectory(prefix="testbeam-") as scratch:
        checks = _Checks(Path(scratch))
        steps: dict[str, Callable[[], str]] = {
            "madgraph": checks.madgraph,
            "pythia": checks.pythia,
            "hepmc3": checks.hepmc3,
            "delphes": checks.delphes,
            "python": checks.python,
            engine: lambda: _check_sandbox(engine),
        }
        for name, step in steps.items():
            yield _attempt(name, "ok", step)


def _attempt(name: str, success: str, step: Callable[[], str]) -> Finding:
    version = program_versions(toolchain()).get(name)
    try:
        version = version or launcher_for(name).version()
        return Finding(name, version, success, step())
    except (UserError, OSError) as error:
        return Finding(name, version, "failed", str(error))


class _Checks:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.prefix = toolchain().install()
        self.runner = Runner(host_variables(self.prefix), folder / "log")
        self.job = PythiaJob(read_text(_CARDS / "pythia.cmnd"), 1, _EVENTS, slha=_CARDS / "spectrum.slha")

    def madgraph(self) -> str:
        spectrum = read_slha(_CARDS / "spectrum.slha")
        job = madgraph_run.MadGraphJob(read_text(_CARDS / "process.mg5"), _EVENTS, 1, spectrum)
        made = madgraph_run.write_lhe(self.runner, job, self.folder / "events.lhe")
        return f"compiled a process and made {made.events} events, {made.xsec_pb:.2g} pb"

    def pythia(self) -> str:
        return f"made {self._count(_COUNT_PYTHIA)} events from Python"

    def hepmc3(self) -> str:
        write_hepmc(self.runner, self.job, self.folder / "events.hepmc")
        return f"wrote and read {self._count(_COUNT_HEPMC)} events"

    def delphes(self) -> str:
        card = self.prefix / "cards" / "delphes_card_CMS.tcl"
        made = delphes_run.from_pythia(self.runner, card, self.job, self.folder / "events.root")
        return f"reconstructed {made.events} events"

    def python(self) -> str:
        return f"plotted {self._count(_COUNT_JETS)} events with uproot, awkward, vector and Matplotlib"

    def _count(self, script: str) -> int:
        printed = self.runner.run("python", "-c", script, folder=self.folder).split()
        if printed[-1:] != [str(_EVENTS)]:
            raise UserError(
                f"It should have found {_EVENTS} events, and ended with: {' '.join(printed[-20:])}"
            )
        return _EVENTS


def _check_sandbox(engine: Engine) -> str:
    tools = toolbox()
    mounts = [Mount(source, place) for place, source in tools.mounts.items()]
    cards = f"{PLACE}/cards/pythia.cmnd --spectrum {PLACE}/cards/spectrum.slha"
    with Sandbox(mounts=mounts, path=tools.path, env=tools.environment, engine=engine) as box:
        result = box.run(f"simulate pythia {cards} --events {_EVENTS} --out events.hepmc", timeout=300)
    if not result.ok:
        raise UserError(f"`simulate` failed in the sandbox: {result.stderr.decode(errors='replace')[-1000:]}")
    return f"made {_EVENTS} events in the sandbox"
