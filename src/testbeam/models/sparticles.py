"""The MSSM's states in a spectrum, under either accord. Standard library only: agents use this module too."""

from collections.abc import Mapping
from dataclasses import replace

from testbeam.formats.fortran import fortran_float
from testbeam.formats.slha import Channel, Spectrum

Pair = tuple[int, int]
Matrix = list[list[complex]]

DECOUPLED_GEV = 1e5
GLUINO = 1000021
NEUTRALINOS = (1000022, 1000023, 1000025, 1000035)
CHARGINOS = (1000024, 1000037)
# In the order of the rows and columns of SLHA 2's matrices (arXiv:0801.0045): three left, then three right.
UP_SQUARKS = (1000002, 1000004, 1000006, 2000002, 2000004, 2000006)
DOWN_SQUARKS = (1000001, 1000003, 1000005, 2000001, 2000003, 2000005)
SLEPTONS = (1000011, 1000013, 1000015, 2000011, 2000013, 2000015)
SNEUTRINOS = (1000012, 1000014, 1000016)
SQUARKS = (*UP_SQUARKS, *DOWN_SQUARKS)
LIGHT_SQUARKS = tuple(code for code in SQUARKS if code % 10 <= 4)
COLOURED = frozenset((GLUINO, *SQUARKS))
MSSM = COLOURED | {*NEUTRALINOS, *CHARGINOS, *SLEPTONS, *SNEUTRINOS}
NMSSM_NEUTRALINO = 1000045

# Each matrix of SLHA 2 with its states, and SLHA 1's matrix for their third generation.
_SFERMION_BLOCKS = {
    "USQMIX": (UP_SQUARKS, "STOPMIX"),
    "DSQMIX": (DOWN_SQUARKS, "SBOTMIX"),
    "SELMIX": (SLEPTONS, "STAUMIX"),
    "SNUMIX": (SNEUTRINOS, ""),
}
_GAUGINO_BLOCKS = {"NMIX": 4, "UMIX": 2, "VMIX": 2}
_UNMIXED = 0.99
_NAMES = {
    GLUINO: "gluino",
    **{code: f"neutralino {index}" for index, code in enumerate(NEUTRALINOS, start=1)},
    **{code: f"chargino {index}" for index, code in enumerate(CHARGINOS, start=1)},
    1000005: "sbottom",
    1000006: "stop",
    1000015: "stau",
    1000039: "gravitino",
}


def particle_name(code: int, spectrum: Spectrum | None = None) -> str:
    """The code, with a name where it has one. Under SLHA 2, 1000006 need not be a stop."""
    plain = slha1_codes(spectrum).get(code, code) if spectrum else code
    name = _NAMES.get(plain, f"SLHA 1's {plain}" if plain != code else "")
    return f"{code} ({name})" if name else str(code)


def pair_of(first: int, second: int) -> Pair:
    return min(abs(first), abs(second)), max(abs(first), abs(second))


def matrix(spectrum: Spectrum, block: str, size: int) -> Matrix:
    """A mixing matrix with its imaginary part, or the unit matrix if the spectrum has none."""
    real, imaginary = spectrum.rows(block), spectrum.rows(f"IM{block}")
    indices = [str(index + 1) for index in range(size)]
    if not real:
        return [[complex(i == j) for j in indices] for i in indices]
    return [
        [complex(*(fortran_float(part.get((i, j), "0")) for part in (real, imaginary))) for j in indices]
        for i in indices
    ]


def sfermion_matrix(spectrum: Spectrum, block: str) -> Matrix:
    """SLHA 2's matrix, whichever accord the spectrum follows."""
    states, third_generation = _SFERMION_BLOCKS[block]
    whole = matrix(spectrum, block, len(states))
    if third_generation and block not in spectrum.block_names:
        (whole[2][2], whole[2][5]), (whole[5][2], whole[5][5]) = matrix(spectrum, third_generation, 2)
    return whole


def _slha1_order(spectrum: Spectrum, block: str) -> list[int] | None:
    """The row that each of SLHA 1's states has in the matrix. None if flavours mix."""
    states, _ = _SFERMION_BLOCKS[block]
    shares = [[abs(entry) ** 2 for entry in row] for row in sfermion_matrix(spectrum, block)]
    order: dict[int, int] = {}
    for generation in range(3):
        rows = [index for index, row in enumerate(shares) if sum(row[generation::3]) > _UNMIXED]
        if generation == 2:
            rows.sort(key=lambda index: spectrum.mass(states[index]) or DECOUPLED_GEV)
        else:
            rows.sort(key=lambda index: -shares[index][generation])
            if rows and shares[rows[0]][generation] < _UNMIXED:
                return None
        order |= zip(range(generation, len(states), 3), rows, strict=False)
    return [order[index] for index in range(len(states))] if len(order) == len(states) else None


def slha1_codes(spectrum: Spectrum) -> dict[int, int]:
    """SLHA 1's code for each sfermion that an SLHA 2 matrix shows to have one flavour."""
    codes: dict[int, int] = {}
    for block, (states, _) in _SFERMION_BLOCKS.items():
        if block in spectrum.block_names and (order := _slha1_order(spectrum, block)):
            codes |= {states[row]: code for code, row in zip(states, order, strict=True)}
    return codes


def in_slha1(spectrum: Spectrum) -> Spectrum:
    """The same physics under the codes of `slha1_codes`. A matrix that mixes flavours stays."""
    blocks = dict(spectrum.blocks)
    for block, (_, third_generation) in _SFERMION_BLOCKS.items():
        if block in spectrum.block_names and (order := _slha1_order(spectrum, block)):
            whole = sfermion_matrix(spectrum, block)
            blocks = without_blocks(blocks, block, third_generation)
            if third_generation:
                corner = [[whole[order[i]][j] for j in (2, 5)] for i in (2, 5)]
                # A phase between left and right changes no cross section that is computed here.
                signed = [[entry.real if not entry.imag else abs(entry) for entry in row] for row in corner]
                blocks[third_generation] = _as_rows([list(map(complex, row)) for row in signed])
    return relabelled(replace(spectrum, blocks=blocks), slha1_codes(spectrum))


def without_blocks(blocks: Mapping[str, list[str]], *names: str) -> dict[str, list[str]]:
    gone = {*names, *(f"IM{name}" for name in names)}
    return {heading: rows for heading, rows in blocks.items() if heading.split()[0] not in gone}


def relabelled(spectrum: Spectrum, codes: Mapping[int, int]) -> Spectrum:
    """With other PDG codes in the masses and decays. `codes` must be a permutation."""

    def new(code: int) -> int:
        return codes.get(abs(code), abs(code)) * (1 if code > 0 else -1)

    decays = {
        new(parent): replace(
            decay,
            channels=[Channel(tuple(map(new, each.children)), each.branching) for each in decay.channels],
        )
        for parent, decay in spectrum.decays.items()
    }
    masses = {new(code): mass for code, mass in spectrum.masses.items()}
    return replace(spectrum, masses=masses, decays=decays)


def completed(spectrum: Spectrum) -> Spectrum:
    """Add what Pythia needs and simplified models leave out: a bino, then winos, and decoupled others."""
    present = spectrum.block_names
    # Pythia switches supersymmetry off if MODSEL announces a block that is absent, and reads the mixing
    # matrices whatever MODSEL says.
    model = ["1 0", *["3 1"] * ("NMNMIX" in present)]
    blocks = without_blocks(spectrum.blocks, "MODSEL") | {"MODSEL": model}
    if "MINPAR" not in present:
        blocks["MINPAR"] = ["3 10"]
    for block, size in _GAUGINO_BLOCKS.items():
        if block not in present and (block != "NMIX" or "NMNMIX" not in present):
            blocks[block] = _as_rows(matrix(spectrum, block, size))
    for block, (_, third_generation) in _SFERMION_BLOCKS.items():
        blocks = without_blocks(blocks, third_generation)
        if block not in present:
            blocks[block] = _as_rows(sfermion_matrix(spectrum, block))
    return replace(spectrum, masses=dict.fromkeys(MSSM, DECOUPLED_GEV) | spectrum.masses, blocks=blocks)


def _as_rows(entries: Matrix) -> list[str]:
    return [f"{i} {j} {entry.real!r}" for i, row in enumerate(entries, 1) for j, entry in enumerate(row, 1)]
