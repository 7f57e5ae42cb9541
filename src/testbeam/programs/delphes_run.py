"""Drive Delphes from a card. Standard library only: agents use this module too."""

import tempfile
from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import atomic_path, read_text
from testbeam.toolchain.pythia import PythiaJob, read_statistics
from testbeam.toolchain.running import Generated, Runner, failure, program_seed

_HEPMC_READERS = {b"HepMC::Asciiv3": "DelphesHepMC3", b"HepMC::IO_GenEvent": "DelphesHepMC2"}


def from_pythia(runner: Runner, card: Path, job: PythiaJob, out: Path) -> Generated:
    """Run Pythia and Delphes in one process, with no event file between them."""
    with tempfile.TemporaryDirectory() as folder, atomic_path(out) as scratch:
        seeded = _seeded_copy(card, job.seed, Path(folder))
        output = runner.run("DelphesPythia8", seeded, job.write_card(Path(folder, "job.cmnd")), scratch)
        if "Event generation aborted prematurely" in output:
            raise failure("Pythia gave up", output)
        return read_statistics(output)


def from_hepmc(runner: Runner, card: Path, hepmc: Path, seed: int, out: Path) -> None:
    with hepmc.open("rb") as stream:
        head = stream.read(1000)
    # The wrong one of Delphes's readers writes a file without events, and no error.
    program = next((name for mark, name in _HEPMC_READERS.items() if mark in head), None)
    if program is None:
        raise UserError(f"{hepmc}: is not an uncompressed HepMC 2 or 3 text file.")
    with tempfile.TemporaryDirectory() as folder, atomic_path(out) as scratch:
        runner.run(program, _seeded_copy(card, seed, Path(folder)), scratch, hepmc)


def _seeded_copy(card: Path, seed: int, folder: Path) -> Path:
    copy = folder / "seeded"
    copy.write_text(f"{read_text(card)}\nset RandomSeed {program_seed(seed)}\n", encoding="utf-8")
    # A card may `source` the files beside it.
    for sibling in card.absolute().parent.glob("*.tcl"):
        (folder / sibling.name).symlink_to(sibling)
    return copy
