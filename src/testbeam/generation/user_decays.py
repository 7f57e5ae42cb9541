"""Check that every new particle in a user's events decays promptly to what the detector knows."""

from collections.abc import Iterable, Iterator

from testbeam.errors import UserError
from testbeam.formats.slha import Spectrum
from testbeam.generation.pythia import start_pythia
from testbeam.pdg import INVISIBLE

_HBAR_C_GEV_MM = 1.973e-13
# The searches ask tracks and photons to come from the collision point.
_MAX_FLIGHT_MM = 1.0
_STANDARD_MODEL = frozenset((*range(1, 7), *range(11, 17), *range(21, 26)))
_NAMES = {
    1000005: "sbottom",
    1000006: "stop",
    1000015: "stau",
    1000021: "gluino",
    1000022: "neutralino 1",
    1000023: "neutralino 2",
    1000024: "chargino 1",
    1000025: "neutralino 3",
    1000035: "neutralino 4",
    1000037: "chargino 2",
    1000039: "gravitino",
}


def particle_name(code: int) -> str:
    return f"{code} ({_NAMES[code]})" if code in _NAMES else str(code)


def decays(spectrum: Spectrum, code: int) -> bool:
    decay = spectrum.decays.get(code)
    return decay is not None and decay.width > 0 and bool(decay.channels)


def check_decay_chains(spectrum: Spectrum, produced: Iterable[int], name: object) -> None:
    """Pythia itself leaves such particles undecayed, or decays them at once, and says nothing."""
    unstable = []
    for code in _new_particles(spectrum, produced):
        if decays(spectrum, code):
            _check_prompt(spectrum, code, name)
            unstable.append(code)
        elif code not in INVISIBLE:
            raise UserError(
                f"{name}: particle {particle_name(code)} is left undecayed, and is not one that the detector "
                "model knows as stable. Give it a DECAY block with a width and channels, in an SLHA file."
            )
    if unstable:
        _check_open(spectrum, unstable, name)


def _new_particles(spectrum: Spectrum, produced: Iterable[int]) -> Iterator[int]:
    waiting, seen = sorted(map(abs, produced)), set()
    while waiting:
        code = waiting.pop()
        if code in seen or code in _STANDARD_MODEL or _is_hadron(code):
            continue
        seen.add(code)
        yield code
        if decays(spectrum, code):
            channels = spectrum.decays[code].channels
            waiting += [abs(child) for channel in channels if channel.branching for child in channel.children]


def _is_hadron(code: int) -> bool:
    return 100 < code < 1_000_000


def _check_prompt(spectrum: Spectrum, code: int, name: object) -> None:
    flight = _HBAR_C_GEV_MM / spectrum.decays[code].width
    if flight > _MAX_FLIGHT_MM:
        mend = " If it leaves the detector unseen, set its width to 0." if code in INVISIBLE else ""
        raise UserError(
            f"{name}: particle {particle_name(code)} is long-lived (cτ = {flight / 1000:.3g} m). "
            f"The detector model knows only prompt decays, with cτ up to {_MAX_FLIGHT_MM:g} mm.{mend}"
        )


def _check_open(spectrum: Spectrum, unstable: list[int], name: object) -> None:
    pythia = start_pythia(["ProcessLevel:all = off"], spectrum.to_text())
    for code in unstable:
        if not pythia.particleData.mayDecay(code):
            raise UserError(
                f"{name}: particle {particle_name(code)} ({spectrum.mass(code):g} GeV) is lighter than its "
                "children together in every channel. For an off-shell t, W or Z, add an open channel with "
                "branching fraction 0, as CMS's cards do."
            )
