"""Drive MadGraph at leading order. Standard library only: agents use this module too."""

import gzip
import math
import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import atomic_path
from testbeam.formats.slha import Spectrum
from testbeam.pdg import is_new
from testbeam.toolchain.running import Generated, Runner, as_lines, failure, program_seed

DECOUPLED_GEV = 1e5
# SLHA 1 gives the third generation a 2 x 2 matrix; the model has it in rows and columns 3 and 6.
_SLHA2_BLOCKS = {"STOPMIX": "USQMIX", "SBOTMIX": "DSQMIX", "STAUMIX": "SELMIX"}
# MSSM_SLHA2 gives the second generation of sfermions the masses of the first.
TIED_MASSES = {code + 2: code for code in (1000001, 1000002, 2000001, 2000002, 1000011, 1000012, 2000011)}
_TIE_TOLERANCE = 0.01
_RESULT = re.compile(r"Cross-section : +(\S+) \+- (\S+) pb\s+Nb of events : +(\d+)")
_FIXED_AT_ZERO = re.compile(r": 0\.0\s*$")
_OWN_COMMAND = re.compile(r"^\s*(output|launch)\b", re.MULTILINE)

Entry = tuple[str, ...]


@dataclass(frozen=True)
class MadGraphJob:
    process: str
    """MadGraph's commands up to `output`: import model, define, generate, add process."""
    events: int
    seed: int
    spectrum: Spectrum | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    """Entries of the run card."""
    cores: int = 1


def write_lhe(runner: Runner, job: MadGraphJob, out: Path) -> Generated:
    """Write unweighted events, gzipped if `out` ends in .gz."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_process(runner, job.process, Path(scratch))
        return launch(runner, job, folder, out)


def write_process(runner: Runner, process: str, parent: Path) -> Path:
    if own := _OWN_COMMAND.search(process):
        raise UserError(f"The process card has an '{own[1]}' line. End it after its last process.")
    (parent / "process.mg5").write_text(as_lines([process, "output process -nojpeg"]), encoding="utf-8")
    output = runner.run("mg5_aMC", "process.mg5", folder=parent)
    if not (parent / "process" / "Cards" / "run_card.dat").is_file():
        raise failure("MadGraph could not make the process", output.rpartition("process.mg5\n")[2])
    return parent / "process"


def launch(runner: Runner, job: MadGraphJob, folder: Path, out: Path) -> Generated:
    cards = folder / "Cards"
    if job.spectrum:
        default = (cards / "param_card_default.dat").read_text(encoding="utf-8")
        (cards / "param_card.dat").write_text(param_card(default, job.spectrum), encoding="utf-8")
    own = {"nevents": job.events, "iseed": program_seed(job.seed)}
    # Systematic weights need LHAPDF.
    settings = {"use_syst": False, **job.settings, **own}
    default = (cards / "run_card_default.dat").read_text(encoding="utf-8")
    (cards / "run_card.dat").write_text(run_card(default, settings, folder), encoding="utf-8")
    cores = ["--multicore", f"--nb_core={job.cores}"]
    output = runner.run("python", "-O", "bin/generate_events", "run", "-f", *cores, folder=folder)
    result, events = _RESULT.search(output), folder / "Events" / "run" / "unweighted_events.lhe.gz"
    if not result or not events.is_file():
        raise failure("MadGraph made no events", output)
    opener = open if out.suffix == ".gz" else gzip.open
    with atomic_path(out) as scratch, opener(events, "rb") as source, scratch.open("wb") as target:
        shutil.copyfileobj(source, target)
    return Generated(int(result[3]), float(result[1]), float(result[2]))


def run_card(default: str, settings: Mapping[str, object], folder: Path) -> str:
    """MadGraph leaves rarely used entries out of the card, and ignores a name that it does not know."""
    known = (folder / "bin" / "internal" / "banner.py").read_text(encoding="utf-8").lower()
    card = default
    for name, value in settings.items():
        if not re.search(rf"add_param\(\s*['\"]{re.escape(name.lower())}['\"]", known):
            raise UserError(f"MadGraph's run card has no entry '{name}'.")
        card = re.sub(rf"(?im)^[^#!\n]*=\s*{re.escape(name)}\b.*\n", "", card) + f" {value} = {name}\n"
    return card


def param_card(default: str, spectrum: Spectrum) -> str:
    """The model's default card with the spectrum's values. A sparticle that it lacks is decoupled."""
    values = _entries(spectrum)
    if "Msu1, 1*Msu2" in default:
        values |= _tied_masses(spectrum)
    lines, block = [], ""
    for line in default.splitlines():
        content, mark, comment = line.partition("#")
        words = content.upper().split()
        if words[:1] == ["BLOCK"]:
            block = words[1]
        elif words and not _FIXED_AT_ZERO.search(comment):
            key = tuple(words[:-1]) if words[0] == "DECAY" else (block, *words[:-1])
            is_sparticle = key[0] == "MASS" and is_new(int(key[1]))
            value = values.get(key, str(DECOUPLED_GEV) if is_sparticle else words[-1])
            indent = "" if words[0] == "DECAY" else "  "
            line = f"{indent}{' '.join(words[:-1])} {value} {mark}{comment}"
        lines.append(line)
    return as_lines(lines)


def _tied_masses(spectrum: Spectrum) -> dict[Entry, str]:
    values: dict[Entry, str] = {}
    for second, first in TIED_MASSES.items():
        mass = spectrum.masses.get(first, DECOUPLED_GEV)
        if not math.isclose(spectrum.masses.get(second, mass), mass, rel_tol=_TIE_TOLERANCE):
            raise UserError(
                f"MadGraph's model has one mass for particles {first} and {second}. Give both the same "
                "mass in the spectrum, and name only the ones you want in the process."
            )
        values["MASS", str(second)] = repr(mass)
    return values


def _entries(spectrum: Spectrum) -> dict[Entry, str]:
    values: dict[Entry, str] = {("MASS", str(code)): repr(mass) for code, mass in spectrum.masses.items()}
    # A propagator needs a width, so a stable particle keeps the model's.
    values |= {
        ("DECAY", str(code)): repr(decay.width) for code, decay in spectrum.decays.items() if decay.width
    }
    for heading, rows in spectrum.blocks.items():
        block = heading.split()[0]
        for *indices, value in map(str.split, rows):
            if block in _SLHA2_BLOCKS:
                values[
                    _SLHA2_BLOCKS[block], *(index.replace("2", "6").replace("1", "3") for index in indices)
                ] = value
            else:
                values[block, *indices] = value
    return values
