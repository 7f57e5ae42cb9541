"""A point as an SLHA spectrum, and the Pythia settings that produce it."""

from testbeam.models.model import TOP_MASS, Point

DECOUPLED_GEV = 1e5
_WIDTH_GEV = 0.1  # prompt, and narrow beside every mass gap

_SFERMIONS = [1000000 + code for code in (1, 2, 3, 4, 5, 6, 11, 12, 13, 14, 15, 16)]
_SFERMIONS += [2000000 + code for code in (1, 2, 3, 4, 5, 6, 11, 13, 15)]
_GAUGINOS = [1000021, 1000022, 1000023, 1000024, 1000025, 1000035, 1000037]

# The second neutralino and the first chargino are pure winos, as the cross sections assume.
_MIXINGS = {"NMIX": 4, "UMIX": 2, "VMIX": 2, "STOPMIX": 2, "SBOTMIX": 2, "STAUMIX": 2}

# Pythia allows an off-shell t, W or Z only beside a channel that is open on shell. These have no share.
_OPEN_CHANNEL = {6: (2,), 23: (22,), 24: (12, -11)}

# CMS's samples have matched jets, and Pythia's default damping of radiation off coloured pairs gives fewer.
# This is the nearer to MadGraph's matched jets (validation/radiation.py).
RADIATION = "SpaceShower:pTdampFudge = 2"

_SQUARK_PAIRS = ("SUSY:gg2squarkantisquark = on", "SUSY:qqbar2squarkantisquark = on")
# Pythia's quark-initiated gluino pairs are slow per flavour. Sea s, c and b add no new kinematics.
_GLUINO_PAIRS = ("SUSY:gg2gluinogluino = on", "SUSY:qqbar2gluinogluino = on", "PDFinProcess:nQuarkIn = 2")
_PRODUCTION = {
    "gluino": ((1000021, 1000021), _GLUINO_PAIRS),
    "squark": ((1000002, 1000002), _SQUARK_PAIRS),
    "stop": ((1000006, 1000006), _SQUARK_PAIRS),
    "wino_c1n2": ((1000024, 1000023), ("SUSY:qqbar2chi+-chi0 = on",)),
}


def slha_text(point: Point) -> str:
    """Every block is written, since Pythia leaves a sparticle without one undecayed and says nothing."""
    masses = dict.fromkeys(_SFERMIONS + _GAUGINOS, DECOUPLED_GEV) | point.spectrum
    lines = [f"# {point.name}", "BLOCK MODSEL", "  1 0", "BLOCK MINPAR", "  3 10", "BLOCK MASS"]
    lines += [f"  {code} {mass:.8E}" for code, mass in masses.items()]
    for block, size in _MIXINGS.items():
        indices = range(1, size + 1)
        lines += [f"BLOCK {block}", *(f"  {i} {j} {float(i == j)}" for i in indices for j in indices)]
    for code in masses:
        rows = _decay_rows(point, code)
        lines += [f"DECAY {code} {_WIDTH_GEV if rows else 0.0:.8E}", *rows]
    return "\n".join(lines) + "\n"


def _decay_rows(point: Point, code: int) -> list[str]:
    channels = [(decay.fraction, decay.products) for decay in point.model.decays.get(code, ())]
    channels += [
        (0.0, (*products[:-1], *_OPEN_CHANNEL[products[-1]]))
        for _, products in channels
        if products[-1] in _OPEN_CHANNEL
    ]
    return [f"  {share:.8E} {len(products)} {' '.join(map(str, products))}" for share, products in channels]


def production_settings(point: Point) -> list[str]:
    """Switch on the point's hard process in Pythia."""
    (first, second), switches = _PRODUCTION[point.model.production]
    return [*switches, RADIATION, f"SUSY:idA = {first}", f"SUSY:idB = {second}"]


def decay_settings(point: Point) -> list[str]:
    """What Pythia needs beside the SLHA file to decay the point's particles, whoever produced them."""
    return [f"6:m0 = {TOP_MASS}"]
