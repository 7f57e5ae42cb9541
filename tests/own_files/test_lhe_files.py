import gzip

import pytest

from testbeam.errors import UserError
from testbeam.recast import lhe_files, recast_file

from .texts import FAILS, GLUINO_DECAY, PASSES, event, gluino_event, lhe, photon_event


def total(result):
    return result.regions["SR"].yields[0]


@pytest.mark.parametrize("weight", [2, 2 / 4], ids=["average", "sum"])
def test_the_units_of_the_weights_do_not_matter(run, weight):
    result = run(lhe=lhe([photon_event(pt, weight) for pt in (PASSES, FAILS, FAILS, PASSES)]))
    assert (result.events, result.xsec_pb, total(result)) == (4, 2, pytest.approx(1000))


def test_a_negative_weight_lowers_the_sum_also_across_chunks(run, monkeypatch):
    monkeypatch.setattr(lhe_files, "_CHUNK_EVENTS", 3)
    events = [photon_event(PASSES), photon_event(FAILS), photon_event(FAILS), photon_event(FAILS, -1)]
    assert run(lhe=lhe(events)).regions["SR"].efficiency == pytest.approx(0.5)


def test_matching_lowers_the_cross_section_even_if_a_process_loses_every_event(cli, analysis, tmp_path):
    # A 5 GeV gluon makes no jet above the matching scale, so each of its events is vetoed.
    unmatched = event(
        [(1000022, 0, 0, 900, 0), (1000022, 0, 0, -905, 0), (21, 501, 502, 5, 0)], process=2, scale=5
    )
    card = "<MGRunCard>\n1 = ickkw\n100 = xqcut\n</MGRunCard>"
    (path := tmp_path / "a.lhe").write_text(
        lhe([photon_event(PASSES)] * 60 + [unmatched] * 40, card, xsecs=(6, 4))
    )
    found = cli("recast", analysis, "--lhe", path, "--jobs", 1, "--json").json
    assert (found["events"], found["xsec_pb"]) == (60, pytest.approx(6))
    assert found["regions"]["SR"]["yields"] == pytest.approx([6000])


def test_decays_come_from_the_header_or_from_a_spectrum_beside_it(run):
    events = [gluino_event()] * 20
    from_header = run(lhe=lhe(events, f"<slha>\n{GLUINO_DECAY}</slha>"))
    assert from_header.regions == run(lhe=lhe(events), slha=GLUINO_DECAY).regions
    assert from_header.regions["SR"].efficiency > 0.6


def test_a_new_particle_can_be_called_invisible(run):
    assert total(run(lhe=lhe([photon_event(PASSES, recoil=52)]), invisible=[52])) == pytest.approx(2000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lhe": lhe([gluino_event()])}, r"1000021 \(gluino\) is left undecayed"),
        ({"lhe": lhe([photon_event(PASSES, recoil=9000005)])}, "particle 9000005"),
        ({"lhe": [lhe([photon_event(PASSES)])] * 2}, "the same events as"),
        ({"lhe": lhe([photon_event(PASSES)], xsecs=(-1,))}, "no positive cross section"),
        ({"lhe": lhe([photon_event(PASSES)], "<MGRunCard>\n3 = ickkw\n</MGRunCard>")}, "FxFx"),
        ({"lhe": lhe([photon_event(PASSES)]).replace("6500 6500", "6800 6800")}, "at 13.6 TeV"),
        ({"lhe": lhe([photon_event(PASSES)]).replace("2212 2212", "2212 -2212")}, "needs protons"),
        ({"lhe": lhe([photon_event(PASSES)]), "precision": 0.1}, "--precision has no meaning with --lhe"),
        ({"lhe": lhe([photon_event(PASSES)]), "xsec_pb": float("nan")}, "not a positive number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named(run, options, message):
    with pytest.raises(UserError, match=message):
        run(**options)


def test_a_cut_gzip_file_and_a_file_given_twice_are_refused_by_the_command(cli, analysis, tmp_path):
    stored = gzip.compress(lhe([photon_event(pt) for pt in range(100, 110)]).encode(), compresslevel=0)
    (cut := tmp_path / "cut.lhe.gz").write_bytes(stored[: stored.index(b" -107 ")])
    (whole := tmp_path / "whole.lhe.gz").write_bytes(stored)
    for files, message in (
        ([cut], "after 7 complete events"),
        ([whole, "--lhe", whole], "Give each file once"),
    ):
        outcome = cli("recast", analysis, "--lhe", *files, "--jobs", 1, "--json")
        assert (outcome.code, outcome.stdout) == (1, "")
        assert message in outcome.stderr


@pytest.mark.parametrize(
    ("name", "energy_tev", "events"),
    [("madgraph-2.0.0-wbj", 8, 59), ("powheg-box-v2-hvq", 5.02, 6), ("pythia-8.3.14-weakbosons", 8, 100)],
)
def test_real_files_are_showered_only_for_a_search_at_their_energy(
    shared_data, analysis, name, energy_tev, events
):
    path = shared_data / "formats" / "lhe" / f"{name}.lhe"
    with pytest.raises(UserError, match=f"at {energy_tev} TeV, but the search is at 13 TeV"):
        recast_file(analysis, lhe=path, jobs=1)
    analysis.write_text(
        analysis.read_text().replace("select=select", f"select=select, energy_tev={energy_tev}")
    )
    assert recast_file(analysis, lhe=path, jobs=1).events == events


def card(**settings):
    return (
        "<MGRunCard>\n" + "".join(f"{value} = {name}\n" for name, value in settings.items()) + "</MGRunCard>"
    )


Z_ALONE = event([(23, 0, 0, 0, 91.19)])


def z_with_jet(process, weight=1):
    return event([(23, 0, 0, 50, 91.19), (21, 501, 502, -50, 0)], weight, process)


def decayed_neutralino(lifetime_mm):
    rows = [
        "2 -1 0 0 501 0 0 0 150 150 0 0",
        "-2 -1 0 0 0 501 0 0 -150 150 0 0",
        f"1000022 2 1 2 0 0 0 0 0 300 300 {lifetime_mm}",
        "22 1 3 3 0 0 150 0 0 150 0 0",
        "1000039 1 3 3 0 0 -150 0 0 150 0 0",
    ]
    return "<event>\n5 1 1 300 0.0078 0.118\n" + "".join(f"{row} 9\n" for row in rows) + "</event>\n"


def with_init(row, weight=0.05):
    return lhe([photon_event(PASSES, weight)] * 3).replace("2 0 1 1\n", row + "\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lhe([decayed_neutralino(10_000)]), r"1000022 .* long-lived \(cτ = 10 m\)"),
        (lhe([decayed_neutralino(0)], "<slha>\nDECAY 1000022 1.973e-17\n</slha>"), r"cτ = 10 m"),
        (
            lhe([Z_ALONE, z_with_jet(2)], card(ickkw=0), (20, 10)),
            "23 with 0 and with 1 extra jets.*double count",
        ),
        (lhe([Z_ALONE, z_with_jet(1)]), "double count"),
        (lhe([Z_ALONE] * 99 + [z_with_jet(2)], xsecs=(20, 0.2)), "double count"),
        (with_init("1 1 1 1"), "placeholder. Give it with --xsec-pb"),
        (with_init("1 0 1 1"), "placeholder"),
        (with_init("-1 -1 1 1"), "placeholder"),
        (with_init("0 0 0 1"), "placeholder"),
        (lhe([photon_event(PASSES)], xsecs=(5, -1)), "placeholder"),
        (lhe([photon_event(PASSES)], card(parton_shower="HERWIG6")), "made for HERWIG6"),
        (lhe([photon_event(PASSES)], card(parton_shower="pythia6q")), "made for PYTHIA6Q"),
        ([lhe([Z_ALONE] * 20), lhe([z_with_jet(1)] * 20)], "hold different processes"),
    ],
    ids=lambda value: value if len(value) < 60 and isinstance(value, str) else "",
)
def test_events_that_would_give_a_wrong_number_are_refused(run, text, message):
    with pytest.raises(UserError, match=message):
        run(lhe=text)


@pytest.mark.parametrize(
    ("options", "xsec_pb"),
    [
        ({"lhe": with_init("1 1 1 1"), "xsec_pb": 3}, 3),
        ({"lhe": with_init("1 0 1 1", weight=1)}, 1),
        ({"lhe": lhe([decayed_neutralino(0.01)])}, 2),
        ({"lhe": lhe([Z_ALONE, z_with_jet(1)], card(parton_shower="PYTHIA8"))}, 2),
        ({"lhe": lhe([Z_ALONE, z_with_jet(1)], "<!-- POWHEG-BOX -->")}, 2),
    ],
    ids=["given", "really 1 pb", "prompt", "MC@NLO", "POWHEG"],
)
def test_their_sound_neighbours_run(run, options, xsec_pb):
    assert run(**options).xsec_pb == xsec_pb


def test_weights_that_contradict_init_are_noticed(run):
    assert "the weights' mean is 0.05" in run(lhe=with_init("2 0 1 1")).warnings[0]
    sorted_by_process = lhe(
        [photon_event(PASSES)] * 50 + [Z_ALONE.replace("3 1 1 ", "3 2 1 ")] * 50, xsecs=(1, 1.5)
    )
    assert "but 100% of the weight that was read" in run(lhe=sorted_by_process, events=50).warnings[0]


def test_with_idwtup_2_each_process_has_its_own_share(run):
    events = [photon_event(PASSES), event([(22, 0, 0, FAILS, 0), (22, 0, 0, -FAILS, 0)], process=2)]
    assert total(run(lhe=lhe(events, xsecs=(3, 1.5)).replace(" -4 2", " 2 2"))) == pytest.approx(3000)


def test_matching_reads_madgraphs_scales(run):
    """A parton whose scale is the collision energy is exempt, so it needs no jet."""
    soft = event([(1000022, 0, 0, 900, 0), (1000022, 0, 0, -905, 0), (21, 501, 502, 5, 0)], scale=5)
    exempt = soft.replace("</event>", '<scales pt_clust_5="13000.0"></scales>\n</event>')
    assert run(lhe=lhe([exempt] * 20, card(ickkw=1, xqcut=100))).events >= 18
    with pytest.raises(UserError, match="none of its 20 events survived matching"):
        run(lhe=lhe([soft] * 20, card(ickkw=1, xqcut=100)))
