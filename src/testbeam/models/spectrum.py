"""A point as an SLHA spectrum, and the Pythia settings that produce it."""

from testbeam.errors import UserError
from testbeam.models.bosons import forcing_settings
from testbeam.models.model import TOP_MASS, Point

DECOUPLED_GEV = 1e5
_WIDTH_GEV = 0.1  # prompt, and narrow beside every mass gap

_SQUARKS = [base + code for base in (1000000, 2000000) for code in range(1, 7)]
_SLEPTONS = [*(1000000 + code for code in range(11, 17)), 2000011, 2000013, 2000015]
_NEUTRALINOS, _CHARGINOS = [1000022, 1000023, 1000025, 1000035], [1000024, 1000037]
_SPECIES = {
    code: name
    for name, codes in {
        "gluino": [1000021],
        "squark": _SQUARKS,
        "slepton": _SLEPTONS,
        "neutralino": _NEUTRALINOS,
        "chargino": _CHARGINOS,
    }.items()
    for code in codes
}

# The second neutralino and the first chargino are pure winos, as the cross sections assume.
_MIXINGS = {"NMIX": 4, "UMIX": 2, "VMIX": 2, "STOPMIX": 2, "SBOTMIX": 2, "STAUMIX": 2}
# For the higgsinos' tables, the two lightest neutralinos and the first chargino are pure higgsinos.
_HALF = 0.5**0.5
_HIGGSINOS = {
    "NMIX": {(1, 3): _HALF, (1, 4): -_HALF, (2, 3): _HALF, (2, 4): _HALF, (3, 1): 1.0, (4, 2): 1.0},
    "UMIX": {(1, 2): 1.0, (2, 1): 1.0},
    "VMIX": {(1, 2): 1.0, (2, 1): 1.0},
}

# Pythia allows an off-shell t, W or Z only beside a channel that is open on shell. These have no share.
_OPEN_CHANNEL = {6: (2,), -6: (-2,), 23: (22,), 24: (12, -11), -24: (-12, 11)}

# The experiments' samples have matched jets, and Pythia's default damping of radiation off coloured pairs
# gives fewer. This is the nearer to MadGraph's matched jets (validation/radiation.py).
RADIATION = "SpaceShower:pTdampFudge = 2"

_PROCESSES = {
    # Pythia's quark-initiated gluino pairs are slow per flavour. Sea s, c and b add no new kinematics.
    ("gluino", "gluino"): ("gg2gluinogluino", "qqbar2gluinogluino"),
    ("gluino", "squark"): ("qg2squarkgluino",),
    ("squark", "squark"): ("gg2squarkantisquark", "qqbar2squarkantisquark"),
    ("slepton", "slepton"): ("qqbar2sleptonantislepton",),
    ("chargino", "chargino"): ("qqbar2chi+chi-",),
    ("chargino", "neutralino"): ("qqbar2chi+-chi0",),
    ("neutralino", "neutralino"): ("qqbar2chi0chi0",),
}


def slha_text(point: Point) -> str:
    """Every block is written, since Pythia leaves a sparticle without one undecayed and says nothing."""
    masses = dict.fromkeys(_SPECIES, DECOUPLED_GEV) | point.spectrum
    lines = [f"# {point.name}", "BLOCK MODSEL", "  1 0", "BLOCK MINPAR", "  3 10", "BLOCK MASS"]
    lines += [f"  {code} {mass:.8E}" for code, mass in masses.items()]
    for block, size in _MIXINGS.items():
        indices = range(1, size + 1)
        entries = {(index, index): 1.0 for index in indices}
        if point.model.production.startswith("higgsino"):
            entries = _HIGGSINOS.get(block, entries)
        lines += [
            f"BLOCK {block}",
            *(f"  {i} {j} {entries.get((i, j), 0.0)}" for i in indices for j in indices),
        ]
    for code in masses:
        rows = _decay_rows(point, code)
        lines += [f"DECAY {code} {_WIDTH_GEV if rows else 0.0:.8E}", *rows]
    return "\n".join(lines) + "\n"


def _decay_rows(point: Point, code: int) -> list[str]:
    channels = [(decay.fraction, decay.products) for decay in point.model.decays.get(code, ())]
    channels += [
        (0.0, tuple(light for product in products for light in _OPEN_CHANNEL.get(product, (product,))))
        for _, products in channels
        if _OPEN_CHANNEL.keys() & products
    ]
    return [f"  {share:.8E} {len(products)} {' '.join(map(str, products))}" for share, products in channels]


def production_settings(point: Point) -> list[str]:
    """Switch on the point's hard processes in Pythia, which shares the events among them at leading order."""
    pairs = [part.pair for part in point.model.produced]
    switches: dict[str, None] = {}
    for pair in pairs:
        first, second = sorted(_SPECIES.get(abs(code), "") for code in pair)
        if (first, second) not in _PROCESSES:
            raise UserError(f"{point.model.name}: the pair {pair[0]}, {pair[1]} cannot be produced.")
        same_charge = first == "squark" and pair[0] * pair[1] > 0
        switches |= dict.fromkeys(("qq2squarksquark",) if same_charge else _PROCESSES[first, second])
    settings = [*(f"SUSY:{switch} = on" for switch in switches), RADIATION]
    if "qqbar2gluinogluino" in switches:
        settings.append("PDFinProcess:nQuarkIn = 2")
    if len(pairs) == 1:
        return [*settings, f"SUSY:idA = {abs(pairs[0][0])}", f"SUSY:idB = {abs(pairs[0][1])}"]
    first_codes, second_codes = (
        ",".join(str(abs(code)) for code in side) for side in zip(*pairs, strict=True)
    )
    return [*settings, f"SUSY:idVecA = {first_codes}", f"SUSY:idVecB = {second_codes}"]


def decay_settings(point: Point) -> list[str]:
    """What Pythia needs beside the SLHA file to decay the point's particles, whoever produced them."""
    forced = (line for boson, kinds in point.model.forced.items() for line in forcing_settings(boson, kinds))
    return [f"6:m0 = {TOP_MASS}", *forced]
