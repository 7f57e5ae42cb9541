"""Run a user's process card with the toolchain's MadGraph."""

import hashlib
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from testbeam.errors import UserError
from testbeam.formats.lhe import read_lhe_events, read_lhe_header
from testbeam.formats.process_card import ProcessCard
from testbeam.formats.slha import Spectrum, parse_slha
from testbeam.generation.user_particles import ParticleTable
from testbeam.models.sparticles import MSSM
from testbeam.programs.madgraph_run import param_card, write_process
from testbeam.toolchain.conda import host_variables
from testbeam.toolchain.programs import toolchain
from testbeam.toolchain.running import Runner, as_lines, failure, program_seed

_NOT_OF_THE_MODEL = shutil.ignore_patterns("__pycache__", "*.pyc", "*.pkl", ".*")
# MadGraph goes on after each of these, with the value that it had before.
_IGNORED_ANSWER = re.compile(
    r"^.*(invalid set command|not a valid|is not an option|wrong input|not recognized|Invalid input).*$",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class CardRun:
    card: ProcessCard
    energy_tev: float
    spectrum: Spectrum | None = None
    """Replaces the model's parameters, before the card's own `set` lines."""

    def fingerprint(self) -> str:
        """Text that changes whenever the same seed would give other events."""
        card = self.card
        model = sorted(card.folder.glob("*.*")) if card.folder else []
        files = [path for path in model if path.suffix in (".py", ".dat")] + list(card.cards)
        digest = hashlib.sha256(b"\0".join(path.read_bytes() for path in (Path(__file__), *files)))
        spectrum = self.spectrum and self.spectrum.to_text()
        return repr((card.model, card.commands, card.answers, self.energy_tev, spectrum, digest.hexdigest()))


class MadGraphSession:
    """Makes the process once, in `scratch`, for any number of launches."""

    def __init__(self, run: CardRun, scratch: Path, cores: int | None) -> None:
        self._run, self._scratch = run, scratch
        self._cores = cores or len(os.sched_getaffinity(0))
        prefix = toolchain().install()
        self._runner = Runner(host_variables(prefix), scratch / "log")
        model = run.card.model
        if run.card.folder:
            # MadGraph writes into a model's folder, and rewrites one that was made for Python 2.
            shutil.copytree(run.card.folder, scratch / "model", ignore=_NOT_OF_THE_MODEL)
            model = f"./{model}"
        elif not (prefix / "MG5_aMC" / "models" / re.split(r"[- ]", model)[0]).is_dir():
            raise UserError(
                f"MadGraph has no model '{model}' here, and no such folder is beside the card. Download "
                "the UFO model, and give its folder in the card's 'import model'."
            )
        self._import = [f"import model {model}"]
        self._process = write_process(self._runner, as_lines([*self._import, *run.card.commands]), scratch)
        if not (self._process / "Cards" / "me5_configuration.txt").is_file():
            raise failure(
                "MadGraph could not write the process", self._runner.log.read_text(errors="replace")
            )
        if run.spectrum:
            self._set_parameters(run.spectrum)

    def launch(self, events: int, seed: int) -> Path:
        """Returns the gzipped LHE file."""
        name, beam = f"run_{seed}", 500 * self._run.energy_tev
        cards = [
            shutil.copy(card, self._scratch / f"card_{i}.dat") for i, card in enumerate(self._run.card.cards)
        ]
        answers = [f"set ebeam1 {beam}", f"set ebeam2 {beam}", *map(str, cards), *self._run.card.answers]
        # Systematic weights need LHAPDF.
        answers += ["set use_syst False", f"set nevents {events}", f"set iseed {program_seed(seed)}", "done"]
        launch = f"launch {name} --multicore --nb_core={self._cores}"
        output = self._script("python", "-O", self._process / "bin" / "madevent", lines=[launch, *answers])
        if ignored := _IGNORED_ANSWER.search(output):
            raise UserError(
                f"MadGraph did not understand a line after 'launch'. It said: {ignored[0].strip()}"
            )
        events_file = self._process / "Events" / name / "unweighted_events.lhe.gz"
        if not events_file.is_file():
            raise failure("MadGraph made no events", output)
        return events_file

    def decay_tables(self, events_file: Path) -> str:
        """The run's parameters with the tables that its undecayed particles lack, or nothing if none does."""
        card = self._process / "Cards" / "param_card.dat"
        spectrum = parse_slha(read_lhe_header(events_file).slha, "MadGraph's parameters", strict=False)
        is_new = ParticleTable(spectrum).is_new
        lacking = {code for code, d in spectrum.decays.items() if is_new(code) and d.width and not d.channels}
        final = {
            abs(int(row[0]))
            for event in read_lhe_events(events_file)
            for row in event.particles
            if row[1] == 1
        }
        text, waiting = "", final & lacking
        while waiting:
            command = (
                f"compute_widths {' '.join(map(str, sorted(waiting)))} --path={card} --output={card}.new"
            )
            output = self._script("mg5_aMC", lines=[*self._import, command])
            if not (card := Path(f"{card}.new")).is_file():
                raise failure("MadGraph could not compute the decays", output)
            text, lacking = card.read_text(encoding="utf-8"), lacking - waiting
            decays = parse_slha(text, "MadGraph's decays", strict=False).decays
            children = (child for code in waiting for row in decays[code].channels for child in row.children)
            waiting = lacking.intersection(map(abs, children))
        return text

    def _set_parameters(self, spectrum: Spectrum) -> None:
        default = (self._process / "Cards" / "param_card_default.dat").read_text(encoding="utf-8")
        own = parse_slha(default, "the model's parameters", strict=False).masses
        masses = {code: mass for code, mass in own.items() if code not in MSSM} | spectrum.masses
        text = param_card(default, replace(spectrum, masses=masses))
        (self._process / "Cards" / "param_card.dat").write_text(text, encoding="utf-8")

    def _script(self, *program: str | Path, lines: Sequence[str]) -> str:
        (script := self._scratch / "script.mg5").write_text(as_lines(lines), encoding="utf-8")
        return self._runner.run(*program, script, folder=self._scratch)
