"""A MadGraph script: its model and processes, then what it answers to `launch`."""

import re
from dataclasses import dataclass
from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import read_text

_BEFORE_LAUNCH = re.compile(r"(import model|define|generate|add process|set)\s", re.IGNORECASE)
_IMPORT = re.compile(r"import model\s+(\S+)(.*)", re.IGNORECASE)
# What the script says about folders and about the programs after MadGraph, whose work is ours.
_OURS = re.compile(
    r"output\b.*|display\s.*|done|0|(shower|detector|analysis)\s*=.*|(madspin|reweight)\s*=\s*off",
    re.IGNORECASE,
)

_PHYSICS_OPTION = re.compile(
    r"set (group_subprocesses|ignore_six_quark_processes|complex_mass_scheme|include_lepton_\w+"
    r"|gauge|default_unset_couplings|max_\w+_for_channel|zerowidth_tchannel) "
)

# These are left out: MadGraph would save them into the toolchain.
_MACHINE_OPTION = re.compile(
    r"(auto\w+|nb_core|run_mode|cluster_\w+|stdout_level|lhapdf\w*|fastjet|\w+_(path|compiler\w*|viewer)|loop_\w+"
    r"|low_mem\w+|nlo_mixed_expansion|crash_on_error|notification_center|acknowledged\S+) "
)


@dataclass(frozen=True)
class ProcessCard:
    model: str
    """The name of one of MadGraph's models, or of `folder`, with any restriction and flags."""
    folder: Path | None
    """The user's UFO model."""
    commands: tuple[str, ...]
    """Those between `import model` and `output`."""
    answers: tuple[str, ...]
    """The `set` lines after `launch`."""
    cards: tuple[Path, ...]
    """The run and parameter cards that are named after `launch`."""


def read_process_card(path: Path) -> ProcessCard:
    """Read a script for one leading-order run. Paths in it count from its own folder."""
    model, folder, launched = "sm", None, False
    commands: list[str] = []
    answers: list[str] = []
    cards: list[Path] = []
    for number, raw in enumerate(re.sub(r"\\\r?\n", " ", read_text(path)).splitlines(), start=1):
        place = f"{path}, line {number}"
        for line in filter(None, (" ".join(part.split()) for part in raw.partition("#")[0].split(";"))):
            first, _, rest = line.partition(" ")
            if first.lower() == "launch":
                if launched:
                    raise UserError(f"{place}: a second launch. Give one card for each point.")
                launched = True
            elif _OURS.fullmatch(line):
                continue
            elif not launched and (imported := _IMPORT.fullmatch(line)):
                model, folder = _model(imported[1], path, place)
                model += imported[2]
                commands = [command for command in commands if command.startswith("set ")]
            elif not launched and _BEFORE_LAUNCH.match(line):
                if re.search(r"\[.*\]", line):
                    raise UserError(f"{place}: only leading order is installed. Give NLO events with --lhe.")
                if first.lower() != "set" or _PHYSICS_OPTION.match(f"set {rest}"):
                    commands.append(f"{first.lower()} {rest}")
                elif not _MACHINE_OPTION.match(rest):
                    raise UserError(f"{place}: a parameter is set after a line 'launch', not before it.")
            elif launched and first.lower() == "set" and "scan:" not in rest.lower():
                answers.append(f"set {rest}")
            elif launched and (card := path.parent / Path(line).expanduser()).is_file():
                cards.append(card)
            else:
                raise UserError(
                    f"{place}: '{line[:60]}' cannot be run here. A card has import model, define, generate "
                    "and add process, then launch, and then cards' paths and set lines with one value each."
                )
    if not any(command.startswith("generate ") for command in commands):
        raise UserError(f"{path}: has no line such as 'generate p p > x x~', so it is no process card.")
    return ProcessCard(model, folder, tuple(commands), tuple(answers), tuple(cards))


def _model(name: str, card: Path, place: str) -> tuple[str, Path | None]:
    """A restriction follows the last hyphen."""
    for stem, restriction in ((name, ""), name.rpartition("-")[::2]):
        folder = card.parent / Path(stem).expanduser()
        if stem and (folder / "particles.py").is_file():
            return f"model{'-' * bool(restriction)}{restriction}", folder
    if "/" in name:
        raise UserError(f"{place}: {card.parent / name} is not the folder of a UFO model, with particles.py.")
    return name, None
