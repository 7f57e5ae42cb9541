"""What a PDG code says of a particle. Standard library only; the functions also take NumPy columns."""

from typing import Any

GRAVITINO = 1000039
NEUTRINOS = (12, 14, 16)
INVISIBLE = (*NEUTRINOS, 39, 1000012, 1000014, 1000016, 1000022, GRAVITINO, 5000039)
"""What escapes unseen if it is stable. A model or a user may name more."""


def is_new(code: Any) -> Any:
    """Beyond the Standard Model, by the numbering scheme of the Review of Particle Physics.

    That is a fourth generation, 26 to 80 (further bosons, leptoquarks, dark matter), and the codes of seven
    digits but for the hadrons 90xxxxx and the quarkonium states 994xxxx and 995xxxx.
    """
    code = abs(code)
    fourth_generation = (code == 7) | (code == 8) | (code == 17) | (code == 18)
    is_long = (code >= 1_000_000) & (code < 1_000_000_000)
    is_hadron = (code // 100_000 == 90) & (code % 10_000 > 100) & (code // 10 % 10 > 0)
    is_onium = (code // 10_000 == 994) | (code // 10_000 == 995)
    return fourth_generation | ((code >= 26) & (code <= 80)) | (is_long & (is_hadron + is_onium == 0))


def is_resonance(code: Any) -> Any:
    """A top quark, a heavy boson or a new particle: what decays in the hard process."""
    code = abs(code)
    return (code == 6) | ((code >= 23) & (code <= 25)) | is_new(code)


def is_coloured(code: Any) -> Any:
    """A quark, a gluon, a leptoquark, or a partner of one."""
    last = abs(code) % 1_000_000
    return ((last >= 1) & (last <= 8)) | (last == 21) | (last == 42)
