"""The engine that takes its hard processes from MadGraph, with extra jets and MLM matching."""

import math
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from testbeam.formats.slha import parse_slha
from testbeam.models.spectrum import slha_text
from testbeam.programs.delphes_engine import DelphesEngine
from testbeam.programs.madgraph_run import TIED_MASSES, MadGraphJob, write_lhe
from testbeam.toolchain.pythia import PythiaJob
from testbeam.toolchain.running import Runner, as_lines

# MadGraph's names. A particle with an antiparticle has the two.
_NAMES: dict[int, tuple[str, ...]] = {1000021: ("go",), 1000024: ("x1+", "x1-"), 1000037: ("x2+", "x2-")}
_NAMES |= {code: (f"n{index}",) for index, code in enumerate((1000022, 1000023, 1000025, 1000035), 1)}
for _base, _side, _number in ((1000000, "l", 1), (2000000, "r", 2)):
    _stems = [*(quark + _side for quark in "dusc"), f"b{_number}", f"t{_number}"]
    _NAMES |= {_base + flavour: (stem, f"{stem}~") for flavour, stem in enumerate(_stems, 1)}
    _stems = [f"e{_side}", f"mu{_side}", f"ta{_number}"]
    _NAMES |= {_base + 11 + 2 * index: (f"{stem}-", f"{stem}+") for index, stem in enumerate(_stems)}
_NAMES |= {1000012 + 2 * index: (stem, f"{stem}~") for index, stem in enumerate(("sve", "svm", "svt"))}
_SQUARKS = ("ul", "ur", "dl", "dr", "cl", "cr", "sl", "sr", "t1", "t2", "b1", "b2")
# The usual choice for heavy pairs: match at a quarter of the mass, with the generation cut below that.
_MATCHING_SCALE_PER_MASS = 0.25
_SCALE_RANGE_GEV = (30.0, 500.0)
_GENERATION_CUT_PER_SCALE = 2 / 3
# At that scale, each extra jet lets at least this share of the events survive the matching.
_LEAST_SURVIVAL = 0.6


def _final_states(pair: tuple[int, int]) -> list[tuple[str, ...]]:
    """The pair, and its charge conjugate."""
    names = [_NAMES[abs(code)][:: 1 if code > 0 else -1] for code in pair]
    return [tuple(sorted(each[side] for each in names)) for side in (0, -1)]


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
        pairs = dict.fromkeys(each for part in self.point.model.produced for each in _final_states(part.pair))
        lines = ["import model MSSM_SLHA2"]
        for jets, pair in product(range(self.extra_jets + 1), pairs):
            produced = {name.rstrip("~") for name in pair}
            decoupled = " ".join(name for name in ("go", *_SQUARKS) if name not in produced)
            command = "add process" if lines[1:] else "generate"
            lines.append(f"{command} p p > {' '.join(pair)}{' j' * jets} / {decoupled} @{jets}")
        return as_lines(lines)

    def with_hard_process(self, job: PythiaJob, runner: Runner, folder: Path) -> PythiaJob:
        assert job.events is not None
        beam = 500 * self.energy_tev
        run_card: dict[str, object] = {"ebeam1": beam, "ebeam2": beam}
        if self.extra_jets:
            run_card |= {"ickkw": 1, "xqcut": _GENERATION_CUT_PER_SCALE * self.matching_scale}
        spectrum = parse_slha(slha_text(self.point), self.point.name)
        for tied in TIED_MASSES.items():
            spectrum.masses |= dict.fromkeys(tied, min(spectrum.masses[code] for code in tied))
        survival = _LEAST_SURVIVAL**self.extra_jets
        events = math.ceil((job.events + 3 * math.sqrt(job.events)) / survival)
        lhe = folder / "events.lhe"
        write_lhe(runner, MadGraphJob(self.process(), events, job.seed, spectrum, run_card), lhe)
        return replace(job, settings=job.settings + as_lines(self._matching_settings()), lhe=lhe)

    def _matching_settings(self) -> list[str]:
        return [
            f"JetMatching:merge = {'on' if self.extra_jets else 'off'}",
            f"Beams:setProductionScalesFromLHEF = {'on' if self.extra_jets else 'off'}",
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
