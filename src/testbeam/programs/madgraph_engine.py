"""The engine that takes its hard processes from MadGraph, with extra jets and MLM matching."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from testbeam.formats.slha import parse_slha
from testbeam.models.spectrum import slha_text
from testbeam.programs.delphes_engine import DelphesEngine
from testbeam.programs.madgraph_run import TIED_MASSES, MadGraphJob, write_lhe
from testbeam.toolchain.pythia import PythiaJob
from testbeam.toolchain.running import Runner, as_lines

_PAIRS = {"gluino": "go go", "squark": "ul ul~", "stop": "t1 t1~", "wino_c1n2": "chargino n2"}
_SQUARKS = ("ul", "ur", "dl", "dr", "cl", "cr", "sl", "sr", "t1", "t2", "b1", "b2")
# The usual choice for heavy pairs: match at a quarter of the mass, with the generation cut below that.
_MATCHING_SCALE_PER_MASS = 0.25
_SCALE_RANGE_GEV = (30.0, 500.0)
_GENERATION_CUT_PER_SCALE = 2 / 3
# At that scale, each extra jet lets at least this share of the events survive the matching.
_LEAST_SURVIVAL = 0.6


@dataclass(frozen=True)
class MadGraphEngine(DelphesEngine):
    extra_jets: int = 1
    # Each chunk compiles the process anew.
    chunk_events: int = 10_000

    @property
    def matching_scale(self) -> float:
        lowest, highest = _SCALE_RANGE_GEV
        return min(max(_MATCHING_SCALE_PER_MASS * self.point.masses[0], lowest), highest)

    def process(self) -> str:
        pair = _PAIRS[self.point.model.production]
        decoupled = [name for name in ("go", *_SQUARKS) if name not in pair.split()]
        lines = ["import model MSSM_SLHA2", "define chargino = x1+ x1-"]
        for jets in range(self.extra_jets + 1):
            command = "add process" if jets else "generate"
            lines.append(f"{command} p p > {pair}{' j' * jets} / {' '.join(decoupled)} @{jets}")
        return as_lines(lines)

    def with_hard_process(self, job: PythiaJob, runner: Runner, folder: Path) -> PythiaJob:
        assert job.events is not None
        beam = 500 * self.energy_tev
        run_card: dict[str, object] = {"ebeam1": beam, "ebeam2": beam}
        if self.extra_jets:
            run_card |= {"ickkw": 1, "xqcut": _GENERATION_CUT_PER_SCALE * self.matching_scale}
        spectrum = parse_slha(slha_text(self.point), self.point.name)
        spectrum.masses |= {second: spectrum.masses[first] for second, first in TIED_MASSES.items()}
        survival = _LEAST_SURVIVAL**self.extra_jets
        events = math.ceil((job.events + 3 * math.sqrt(job.events)) / survival)
        lhe = folder / "events.lhe"
        write_lhe(runner, MadGraphJob(self.process(), events, job.seed, spectrum, run_card), lhe)
        return replace(job, settings=job.settings + as_lines(self._matching_settings()), lhe=lhe)

    def _matching_settings(self) -> list[str]:
        return [
            f"JetMatching:merge = {'on' if self.extra_jets else 'off'}",
            "JetMatching:scheme = 1",
            "JetMatching:setMad = off",
            "JetMatching:jetAlgorithm = 2",
            "JetMatching:slowJetPower = 1",
            "JetMatching:coneRadius = 1.0",
            "JetMatching:etaJetMax = 5.0",
            "JetMatching:nQmatch = 4",
            f"JetMatching:qCut = {self.matching_scale}",
            f"JetMatching:nJetMax = {self.extra_jets}",
        ]
