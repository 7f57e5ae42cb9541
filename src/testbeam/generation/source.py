"""What Pythia is to generate: a spectrum and the settings that produce it."""

import hashlib
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

from testbeam.models.bosons import HIGGS
from testbeam.models.model import Point
from testbeam.models.spectrum import decay_settings, production_settings, slha_text


@dataclass(frozen=True)
class Source:
    slha: str | None
    settings: tuple[str, ...]
    requires: tuple[int, ...] = ()
    """Particles that every event's decays must give."""
    is_pair: bool = True
    """Whether the hard process makes particles that then decay isotropically, as in any SLHA spectrum."""
    mass_gev: float | None = field(default=None, repr=False)
    """Of the produced particles. It sets the weights of hard radiation, and so changes no stored particle."""
    may_have_higgs: bool = True

    @classmethod
    def of_point(cls, point: Point, energy_tev: float = 13) -> "Source":
        settings = (f"Beams:eCM = {1000 * energy_tev}", *production_settings(point), *decay_settings(point))
        mass = fmean(point.spectrum[abs(code)] for part in point.model.produced for code in part.pair)
        slha = slha_text(point)
        has_higgs = str(HIGGS) in slha.split()
        return cls(slha, settings, point.model.requires, mass_gev=mass, may_have_higgs=has_higgs)

    def fingerprint(self) -> str:
        """Text that changes whenever the same seed would give other particles."""
        return f"{self!r} {_generator_digest()}"


@cache
def _generator_digest() -> str:
    """Of the code that makes particles. Models enter by their spectrum, and detectors not at all."""
    here = Path(__file__).parent
    names = ("pythia", "showers", "hard_events", "finishing", "rare_decays")
    paths = [*(here / f"{name}.py" for name in names), here.parent / "events" / "particles.py"]
    code = b"".join(path.read_bytes() for path in paths)
    return hashlib.sha256(version("pythia8mc").encode() + code).hexdigest()
