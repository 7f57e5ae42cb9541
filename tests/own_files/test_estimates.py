"""Cross sections for spectra that no table fits."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest
import pythia8mc

from testbeam.formats.slha import Spectrum, parse_slha, read_slha
from testbeam.generation.user_spectrum import UserSpectrum
from testbeam.models import sparticles
from testbeam.models.cross_sections import cross_section
from testbeam.models.estimates.pairs import pair_cross_sections
from testbeam.models.sparticles import GLUINO, LIGHT_SQUARKS, pair_of

HIGGSINOS = {
    "NMIX": ["1 3 0.70711", "1 4 -0.70711", "2 3 0.70711", "2 4 0.70711", "3 1 1", "4 2 1"],
    "UMIX": ["1 2 1", "2 1 1"],
    "VMIX": ["1 2 1", "2 1 1"],
}


def estimated(spectrum, pairs, without=()):
    return pair_cross_sections(spectrum, 13, pythia8mc, pairs, without)


@pytest.mark.parametrize(
    ("table", "mass", "pairs"),
    [
        ("gluino", 1400, [(GLUINO, GLUINO)]),
        ("stop", 900, [(1000006, 1000006)]),
        ("gluino_squark", 1600, [pair_of(GLUINO, squark) for squark in LIGHT_SQUARKS]),
        ("wino_c1n2", 650, [(1000023, 1000024)]),
        ("higgsino_c1n2", 300, [(1000023, 1000024)]),
        ("slepton_l", 400, [(1000015, 1000015)]),
        ("slepton_r", 150, [(2000015, 2000015)]),
    ],
)
def test_a_table_that_is_left_out_is_met_within_20_percent(table, mass, pairs):
    masses = {code: mass for pair in pairs for code in pair}
    spectrum = (
        Spectrum(masses | {1000023: -mass}, blocks=HIGGSINOS) if "higgsino" in table else Spectrum(masses)
    )
    found = estimated(spectrum, pairs, {table, "slepton_l", "slepton_r"})
    assert all(
        each.order == "estimate" and table not in each.source.replace(",", "").split() for each in found
    )
    assert sum(each.xsec_pb for each in found) == pytest.approx(cross_section(table, mass).xsec_pb, rel=0.2)


def test_squarks_with_a_light_gluino_are_within_20_percent_of_a_files_blocks(shared_data):
    spectrum = read_slha(shared_data / "formats" / "slha" / "spheno_long_lived.slha")
    listed = Counter()
    for entry in spectrum.cross_sections:
        if (entry.energy_gev, entry.qcd_order) == (13000, 2):
            listed[pair_of(*entry.final_state)] += entry.xsec_pb
    found = Counter({each.pair: each.xsec_pb for each in estimated(spectrum, set(listed), ["stop"])})
    for gluinos in (0, 1, 2):
        pairs = [pair for pair in listed if pair.count(GLUINO) == gluinos]
        assert sum(found[pair] for pair in pairs) == pytest.approx(sum(map(listed.get, pairs)), rel=0.2)


def test_staus_have_the_smuons_table_or_lie_near_both_chiralities():
    masses = dict.fromkeys((1000013, 1000015, 2000015), 400)
    pairs = [(1000013, 1000013), (1000015, 1000015), (2000015, 2000015), (1000015, 2000015)]
    left, right = (cross_section(table, 400).xsec_pb for table in ("slepton_l", "slepton_r"))
    assert [each.xsec_pb for each in estimated(Spectrum(masses), pairs)] == [left, left, right]
    # Mixing only rotates degenerate states, so their sum stays.
    mixed = Spectrum(masses, blocks={"STAUMIX": ["1 1 0.6", "1 2 0.8", "2 1 -0.8", "2 2 0.6"]})
    found = estimated(mixed, pairs[1:])
    assert [each.order for each in found] == ["estimate"] * 3
    assert sum(each.xsec_pb for each in found) == pytest.approx(left + right, rel=0.03)


def test_light_higgsinos_do_not_hide_heavy_winos():
    masses = {1000022: 100, 1000023: -100, 1000024: 100, 1000035: 900, 1000037: 900}
    found = {each.pair: each.xsec_pb for each in estimated(Spectrum(masses, blocks=HIGGSINOS), ())}
    assert found[1000035, 1000037] == pytest.approx(cross_section("wino_c1n2", 900).xsec_pb, rel=0.2)


def test_the_command_gives_each_pair_with_its_uncertainty(cli, tmp_path):
    (path := tmp_path / "a.slha").write_text("BLOCK MASS\n 1000011 400\n 1000012 400\n")
    found = {tuple(each["pair"]): each for each in cli("xsec", "--slha", path, "--json").json["pairs"]}
    assert found[1000011, 1000011]["xsec_pb"] == cross_section("slepton_l", 400).xsec_pb
    assert 0.1 < found[1000011, 1000012]["rel_unc"] < 0.2


MASSES = {GLUINO: 1300, 1000022: 100, 1000006: 900, 2000006: 1500, 2000002: 1100, 1000015: 300, 2000015: 500}
DECAYS = {GLUINO: (2000002, -2), 1000006: (6, 1000022), 2000006: (6, 1000022), 2000002: (2, 1000022)}
DECAYS |= {1000015: (15, 1000022), 2000015: (15, 1000022)}
ROTATION = "".join(f" {row}\n" for row in ("1 1 0.6", "1 2 0.8", "2 1 -0.8", "2 2 0.6"))
SLHA1 = "BLOCK MASS\n" + "".join(f" {code} {mass}\n" for code, mass in MASSES.items())
SLHA1 += "".join(f"DECAY {code} 1\n 1 2 {first} {second}\n" for code, (first, second) in DECAYS.items())
SLHA1 += f"BLOCK STOPMIX\n{ROTATION}BLOCK STAUMIX\n{ROTATION}"
PAIRS = [(2000002, 2000002), (1000006, 1000006), (GLUINO, 2000002), (1000015, 1000015)]


def in_slha2(spectrum, random):
    """With the states of two matrices in any order, and the codes that go with that."""
    blocks, codes = sparticles.without_blocks(spectrum.blocks, "STOPMIX", "STAUMIX"), {}
    for block, states in (("USQMIX", sparticles.UP_SQUARKS), ("SELMIX", sparticles.SLEPTONS)):
        order = random.sample(range(6), 6)
        matrix = sparticles.sfermion_matrix(spectrum, block)
        blocks[block] = [
            f"{i + 1} {j + 1} {matrix[row][j].real}" for i, row in enumerate(order) for j in range(6)
        ]
        codes |= {states[row]: states[index] for index, row in enumerate(order)}
    return sparticles.relabelled(replace(spectrum, blocks=blocks | {"MODSEL": ["6 3"]}), codes), codes


def rewritten(seed):
    random, spectrum, codes = Random(seed), parse_slha(SLHA1, "f"), {}
    if seed % 2:
        spectrum, codes = in_slha2(spectrum, random)
    text = spectrum.to_text().replace("BLOCK", "\0BLOCK").replace("DECAY", "\0DECAY")
    sections = text.split("\0")[1:]
    unused = [
        "DECAY 1000037 -1e-35\n",
        "DECAY 35 2\n 0.4 2 5 -5\n",
        "BLOCK HMIX Q= 1000\n 1 500\n",
        "Block\n",
    ]
    sections += random.sample(sections, 3) + random.sample(unused, 2)
    random.shuffle(sections)
    text = "".join(random.choice([str.lower, str.upper])(section) for section in sections)
    return text, [tuple(codes.get(code, code) for code in pair) for pair in PAIRS]


def test_rewriting_that_changes_no_physics_keeps_every_cross_section(tmp_path):
    def cross_sections(text, pairs):
        (path := tmp_path / "a.slha").write_text(text)
        found = {part.pair: part.xsec_pb for part in UserSpectrum(path, 13, 36, pairs).parts}
        return [found[pair_of(*pair)] for pair in pairs]

    clean = cross_sections(SLHA1, PAIRS)
    assert clean[:2] == [pytest.approx(0.032, rel=0.2), cross_section("stop", 900).xsec_pb]
    for seed in (1, 2, 3):
        assert cross_sections(*rewritten(seed)) == pytest.approx(clean, rel=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_rewriting_keeps_what_the_cross_sections_are_computed_from(seed):
    def computed_from(text):
        whole = sparticles.completed(sparticles.in_slha1(parse_slha(text, "f", strict=False)))
        return whole.masses, [sparticles.matrix(whole, block, 6) for block in ("USQMIX", "DSQMIX", "SELMIX")]

    assert computed_from(rewritten(seed)[0]) == computed_from(SLHA1)


def test_squarks_that_mix_flavours_are_estimated_and_not_given_the_stops_table():
    rows = ["1 1 0.7071", "1 3 0.7071", "3 1 -0.7071", "3 3 0.7071", *(f"{i} {i} 1" for i in (2, 4, 5, 6))]
    spectrum = Spectrum({1000006: 1100, GLUINO: 1300}, blocks={"USQMIX": rows, "MODSEL": ["6 1"]})
    (found,) = estimated(spectrum, [(1000006, 1000006)])
    # Half of it is an up squark, which valence quarks make through the gluino.
    assert 2 * cross_section("stop", 1100).xsec_pb < found.xsec_pb < 0.03
