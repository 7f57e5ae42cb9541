"""The engine that runs Pythia into Delphes, with the tuned card."""

import hashlib
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from testbeam.detectors.detector import Detector
from testbeam.errors import UserError
from testbeam.events.schema import Floats, Mask, Sample
from testbeam.generation.pythia import SHOWER_SETTINGS
from testbeam.generation.source import Source
from testbeam.models.model import Point
from testbeam.models.spectrum import decay_settings, production_settings, slha_text
from testbeam.programs.delphes_card import tuned_card
from testbeam.programs.delphes_file import DelphesFile
from testbeam.programs.delphes_objects import Rows
from testbeam.programs.delphes_run import from_pythia
from testbeam.toolchain.conda import host_variables
from testbeam.toolchain.programs import toolchain
from testbeam.toolchain.pythia import PythiaJob
from testbeam.toolchain.running import Runner, as_lines


@dataclass(frozen=True)
class ForcedDecay:
    """Pythia settings that leave a share `branching` of all decays. It is for the caller to know that the
    rest cannot pass."""

    settings: tuple[str, ...] = ()
    branching: float = 1.0
    mirrored: bool = False
    """W+ is forced to leptons, and an event whose W− goes to quarks also stands for its charge conjugate."""


_STOP = 1000006
NOT_FORCED = ForcedDecay()
# The branching fractions are the sums of these channels in Pythia's particle table.
LEPTONIC_Z = ForcedDecay(("23:onMode = off", "23:onIfAny = 11 13 15"), 0.1006)
ONE_LEPTONIC_W = ForcedDecay(("24:onMode = 3", "24:onIfAny = 11 13 15"), 0.3242, mirrored=True)


@dataclass(frozen=True)
class DelphesEngine:
    point: Point
    detector: Detector
    energy_tev: float = 13
    forced: ForcedDecay = NOT_FORCED
    chunk_events: int = 4000

    def fingerprint(self) -> str:
        """Text that changes whenever the same seed would give other events."""
        here = Path(__file__).parent
        code = [*here.glob("*.*"), *(here.parent / "detectors").glob("*.py")]
        digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(code))).hexdigest()
        source = Source.of_point(self.point, self.energy_tev).fingerprint()
        return f"{self!r} {source} {digest} {toolchain().versions()}"

    def generate(self, events: int, seed: int) -> Sample:
        with tempfile.TemporaryDirectory(prefix="testbeam-") as scratch:
            folder = Path(scratch)
            runner = Runner(host_variables(toolchain().install()), folder / "log")
            card, spectrum, out = folder / "card", folder / "spectrum.slha", folder / "events.root"
            card.write_text(tuned_card(self.detector), encoding="utf-8")
            spectrum.write_text(slha_text(self.point), encoding="utf-8")
            job = PythiaJob(as_lines(self.shower_settings()), seed, events, slha=spectrum)
            from_pythia(runner, card, self.with_hard_process(job, runner, folder), out)
            ((chunk, truth),) = DelphesFile(out, self.detector).with_truth(seed, step=events)
        weight = chunk.weight * self._has_required_decays(truth, len(chunk))
        generated, total = np.count_nonzero(weight), weight.sum() / self.forced.branching
        weight = weight * self._mirror_weight(truth, len(chunk))
        return Sample(
            chunk.with_columns(weight=weight), round(generated / self.forced.branching), float(total)
        )

    def shower_settings(self) -> list[str]:
        settings = (*SHOWER_SETTINGS, *decay_settings(self.point), *self.forced.settings)
        # Pythia's messages are all that can explain a failure.
        return [setting for setting in settings if not setting.startswith("Print:quiet")]

    def with_hard_process(self, job: PythiaJob, runner: Runner, folder: Path) -> PythiaJob:
        production = [f"Beams:eCM = {1000 * self.energy_tev}", *production_settings(self.point)]
        return replace(job, settings=job.settings + as_lines(production))

    def _has_required_decays(self, truth: Rows, count: int) -> Mask:
        found = np.ones(count, dtype=bool)
        for code in self.point.model.requires:
            found &= np.bincount(truth.event[np.abs(truth["PID"]) == code], minlength=count) > 0
        return found

    def _mirror_weight(self, truth: Rows, count: int) -> Floats:
        if not self.forced.mirrored:
            return np.ones(count)
        if self.point.model.produced[0].pair != (_STOP, -_STOP):
            raise UserError(
                "A leptonic W can be forced only in top squark models, which have one of each charge."
            )
        one_mother = (truth["M2"] < 0) | (truth["M2"] == truth["M1"])
        light_quark = (truth["Status"] == 23) & one_mother & (np.abs(truth["PID"]) <= 4)
        return np.where(np.bincount(truth.event[light_quark], minlength=count), 2.0, 1.0)
