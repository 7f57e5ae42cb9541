import gzip
import io

import numpy as np
import pyhepmc
import pytest

from testbeam.detectors.lookup import find_detector
from testbeam.detectors.response import detect
from testbeam.errors import UserError
from testbeam.events.particles import read_truth
from testbeam.formats import hepmc as hepmc_format
from testbeam.generation.pythia import next_record, start_pythia
from testbeam.generation.source import Source
from testbeam.generation.user_events import hepmc_record
from testbeam.models.lookup import parse_point
from testbeam.recast import recast_file
from testbeam.recast.hepmc_files import first_hepmc_events

START, END = (f"HepMC::Asciiv3-{mark}_EVENT_LISTING\n" for mark in ("START", "END"))
PASSES, FAILS = 500, 20


def event(pt, weight=1, xsec_pb=2, recoil=1000039, unit="GEV"):
    scale = {"GEV": 1, "MEV": 1000}[unit]
    beam, pt = 6500 * scale, pt * scale
    cross_section = f"A 0 GenCrossSection {xsec_pb} 0.1 -1 -1\n" if xsec_pb else ""
    return (
        f"E 0 1 4\nU {unit} MM\nW {weight}\n{cross_section}"
        f"P 1 0 2212 0 0 {beam} {beam} 0 4\nP 2 0 2212 0 0 -{beam} {beam} 0 4\nV -1 0 [1,2]\n"
        f"P 3 -1 22 {pt} 0 0 {pt} 0 1\nP 4 -1 {recoil} -{pt} 0 0 {pt} 0 1\n"
    )


def listing(*events):
    return "HepMC::Version 3.02.05\n" + START + "W Weight\n" + "".join(events) + END


def total(result):
    return result.regions["SR"].yields[0]


def as_hepmc2(text):
    class Kept(io.BytesIO):
        def close(self):
            pass

    with (
        pyhepmc.open(io.BytesIO(text.encode())) as source,
        pyhepmc.open(out := Kept(), "w", format="hepmc2") as sink,
    ):
        for each in source:
            sink.write(each)
    return out.getvalue().decode()


def test_a_photon_against_a_gravitino_is_all_missing_momentum(tmp_path):
    (path := tmp_path / "a.hepmc").write_text(listing(*[event(200)] * 50))
    events = detect(read_truth(hepmc_record(first_hepmc_events(path, 50))), find_detector("cms_2016"), 1)
    assert np.mean(events.ptmiss.pt) == pytest.approx(200, rel=0.05)
    assert not np.any(abs(events.jets.phi) > 1)


@pytest.mark.parametrize("weight", [2, 2 / 4, 1], ids=["average", "sum", "unit"])
def test_the_units_of_the_weights_do_not_matter(run, weight):
    result = run(hepmc=listing(*(event(pt, weight) for pt in (PASSES, FAILS, FAILS, PASSES))))
    assert (result.xsec_pb, total(result)) == (2, pytest.approx(1000))


@pytest.mark.parametrize("convert", [str, as_hepmc2], ids=["HepMC 3", "HepMC 2"])
def test_a_negative_weight_lowers_the_sum(run, convert):
    text = listing(event(PASSES), event(FAILS), event(FAILS), event(FAILS, weight=-1))
    result = run(hepmc=convert(text))
    assert (result.regions["SR"].efficiency, total(result)) == pytest.approx((0.5, 1000))


def test_the_cross_section_after_matching_is_the_last_one(run, monkeypatch):
    monkeypatch.setattr(hepmc_format, "_PIECE_EVENTS", 25)
    result = run(hepmc=listing(*(event(PASSES, xsec_pb=xsec) for xsec in np.linspace(10, 6, 60))))
    assert (result.events, result.xsec_pb, total(result)) == (60, 6, pytest.approx(6000))


def test_the_nominal_weight_is_found_by_its_name(run):
    text = listing(event(PASSES, "9 1"), event(FAILS, "1 1")).replace("W Weight", r"W MUR2\|Weight")
    assert run(hepmc=text).regions["SR"].efficiency == pytest.approx(0.5)


def test_units_exponents_and_line_ends(run):
    text = listing(event(FAILS, unit="MEV"), event(PASSES).replace("500 ", "0.5D+03 "))
    assert total(run(hepmc=text.replace("\n", "\r\n"))) == pytest.approx(1000)


def test_files_are_pooled_by_their_events_whatever_their_weights(run):
    first, second = listing(event(PASSES, 1e-9)), listing(*[event(FAILS, 5)] * 3)
    result = run(hepmc=[first, second])
    assert (result.events, result.xsec_pb, total(result)) == (4, 2, pytest.approx(500))


def test_options_for_the_cross_section_the_events_and_a_new_invisible_particle(run):
    text = listing(event(PASSES, xsec_pb=None, recoil=-52), event(FAILS))
    assert total(run(hepmc=text, xsec_pb=3, events=1, invisible=[52])) == pytest.approx(3000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (listing(event(PASSES, recoil=1000021)), r"1000021 \(a gluino\)"),
        (listing(event(PASSES, recoil=9000005)), "9000005.*--invisible"),
        (listing(event(PASSES, xsec_pb=None)), "no positive cross section"),
        (listing(event(PASSES), event(PASSES), event(PASSES))[:-60], "cut short after 2 complete events"),
        (listing(event(PASSES), event(PASSES).replace("E 0 1 4", "E 0 1 5")), "follows 1 complete events"),
        (listing(event(PASSES).replace("22 500", "22 500,5")), "line 11: ','"),
        (listing(event(PASSES, weight=-1)), "positive number"),
        (listing(event(PASSES)) * 2, "a second listing"),
        (listing(), "holds no event"),
        ([listing(event(PASSES))] * 2, "the same events as"),
        ([listing(event(PASSES)), listing(event(FAILS, xsec_pb=7))], "different processes"),
    ],
    ids=lambda value: value if len(value) < 50 and isinstance(value, str) else "",
)
def test_faults_are_named(run, text, message):
    with pytest.raises(UserError, match=message):
        run(hepmc=text)


def test_the_command_reads_gzip_and_sets_a_limit(cli, analysis, tmp_path):
    (path := tmp_path / "a.hepmc.gz").write_bytes(gzip.compress(listing(*[event(PASSES)] * 5).encode()))
    found = cli("limit", analysis, "--hepmc", path, "--jobs", 1, "--json").json
    # With 10 ± 2 expected and 10 seen, about 8.5 signal events are excluded.
    assert found["observed_pb"] == pytest.approx(0.0085, rel=0.1)
    assert (found["theory_pb"], found["excluded"]) == (2, True)


def test_real_files_are_refused_with_their_cause_or_read(shared_data, analysis):
    folder = shared_data / "formats" / "hepmc"
    with pytest.raises(UserError, match=r"at 0\.015 TeV, but the search is at 13 TeV"):
        recast_file(analysis, hepmc=folder / "pythia6.dat", xsec_pb=1, jobs=1)
    with pytest.raises(UserError, match="no positive cross section"):
        recast_file(analysis, hepmc=folder / "sibyll21.dat", jobs=1)
    result = recast_file(analysis, hepmc=folder / "sibyll21.dat", xsec_pb=1, jobs=1)
    assert (result.events, total(result)) == (1, 0)


def pythia_event_as_hepmc(entries):
    rows = [
        f"P {index} {entry.mother1() if entry.mother1() < index else 0} {entry.id()} {entry.px()!r} "
        f"{entry.py()!r} {entry.pz()!r} {entry.e()!r} {entry.m()!r} {entry.statusHepMC()}\n"
        for index in range(1, entries.size())
        for entry in [entries[index]]
    ]
    vertices = len({row.split()[2] for row in rows} - {"0"})
    return f"E 0 {vertices} {len(rows)}\nU GEV MM\nW 1\n" + "".join(rows)


def test_pythias_events_give_the_same_objects_and_radiation_through_hepmc(tmp_path):
    engine = Source.of_point(parse_point("T6gg_1750_1650"))
    pythia = start_pythia(engine.settings, engine.slha)
    pythia.rndm.init(5)
    text = listing(*(pythia_event_as_hepmc(pythia.event) for _ in range(40) if pythia.next()))
    (path := tmp_path / "a.hepmc").write_text(text)
    pythia.rndm.init(5)
    records = next_record(pythia, 40), hepmc_record(first_hepmc_events(path, 40))
    direct, read = (detect(read_truth(record), find_detector("cms_2016"), 1) for record in records)
    assert read.ptmiss.pt.tolist() == pytest.approx(direct.ptmiss.pt.tolist())
    assert read.pair_pt == pytest.approx(direct.pair_pt)
    assert read.strong.all()
    assert list(read.isr_jets) == list(direct.isr_jets)


@pytest.mark.parametrize("convert", [str, as_hepmc2], ids=["HepMC 3", "HepMC 2"])
def test_a_running_sum_is_read_at_the_end_of_the_file(analysis, tmp_path, convert):
    text = convert(listing(*(event(PASSES, 0.2, 0.2 * count) for count in range(1, 11))))
    (plain := tmp_path / "a.hepmc").write_text(text)
    (packed := tmp_path / "a.hepmc.gz").write_bytes(gzip.compress(text.encode()))
    for path in (plain, packed):
        result = recast_file(analysis, hepmc=path, events=2, jobs=1)
        assert (result.events, result.xsec_pb) == (2, pytest.approx(2))
    plain.write_text(text[:-200])
    with pytest.raises(UserError, match="cut short, and its cross section stands in its last event"):
        recast_file(analysis, hepmc=plain, events=2, jobs=1)


def with_two_weights(names, xsecs=(2, 2)):
    """The efficiency is 0.75 by the first weight, and 0.5 by the second."""
    return listing(event(PASSES, "3 1", xsecs[0]), event(FAILS, "1 1", xsecs[1])).replace(
        "W Weight", f"W {names}"
    )


@pytest.mark.parametrize(
    "names",
    [
        r"MUF=0.5_MUR=0.5_MERGING=0.000\|Weight_MERGING=0.000",
        r"Weight\|Weight_MERGING=45.000",
        r"MUR=2.0_MUF=1.0_PDF=247000\|MUR=1.0_MUF=1.0_PDF=247000",
        r"AUX_1\|Default",
    ],
)
def test_the_nominal_weight_need_not_be_first(run, names):
    result = run(hepmc=with_two_weights(names))
    assert (total(result), result.warnings) == (pytest.approx(1000), ())


def test_of_several_matching_scales_the_summed_one_is_central(run):
    names = r"Weight_MERGING=30.000\|Weight_MERGING=45.000"
    assert total(run(hepmc=with_two_weights(names, xsecs=(1, 2)))) == pytest.approx(1000)
    with pytest.raises(UserError, match=r"several matching scales\. Name the central one with --weight"):
        run(hepmc=with_two_weights(names))
    assert total(run(hepmc=with_two_weights(names), weight="Weight_MERGING=30.000")) == pytest.approx(1500)
    assert "the first, 'up', is used" in run(hepmc=with_two_weights(r"up\|down")).warnings[0]


def decaying_neutralino(flight_mm):
    """Its momentum equals its mass, so it flies its proper decay length."""
    return event(PASSES).replace("E 0 1 4", "E 0 2 6").replace(
        "1000039 -500 0 0 500 0 1", "1000022 -500 0 0 707 500 2"
    ) + (
        f"V -2 0 [4] @ -{flight_mm} 0 0 {flight_mm}\n"
        "P 5 -2 1000039 -600 0 0 600 0 1\nP 6 -2 22 100 0 0 100 0 1\n"
    )


@pytest.mark.parametrize("convert", [str, as_hepmc2], ids=["HepMC 3", "HepMC 2"])
def test_a_displaced_vertex_is_refused(run, convert):
    assert total(run(hepmc=convert(listing(decaying_neutralino(0.01))))) == pytest.approx(2000)
    with pytest.raises(UserError, match=r"1000022 .* long-lived \(cτ = 10 m\)"):
        run(hepmc=convert(listing(decaying_neutralino(10_000))))


def test_a_placeholder_is_no_cross_section(run):
    with pytest.raises(UserError, match="placeholder"):
        run(hepmc=listing(event(PASSES, xsec_pb=1)).replace("1 0.1", "1 1"))


def test_a_running_sum_that_counts_vetoed_events_is_cut_to_those_that_survive(run):
    """With systematics on, MadGraph's interface keeps vetoed events at weight 0, and sums them too."""
    events = (event(PASSES, weight, count) for count, weight in enumerate((1, 0, 0, 1, 1), start=1))
    result = run(hepmc=listing(*events).replace("W Weight", "W Weight_MERGING=45.000"))
    assert (result.xsec_pb, total(result)) == pytest.approx((3, 3000))


def test_jets_that_madgraphs_interface_did_not_match_are_refused(run):
    alone = event(PASSES).replace(" 0 4\n", " 0 21\n")
    with_jet = alone.replace("E 0 1 4", "E 0 1 5") + "P 5 -1 21 0 50 0 50 0 23\n"
    text = listing(alone, with_jet).replace("W Weight", "W Weight_MERGING=0.000")
    with pytest.raises(UserError, match="22 1000039 with 0 and with 1 extra jets"):
        run(hepmc=text)
    assert run(hepmc=text.replace("=0.000", "=45.000")).xsec_pb == 2
