import csv
from itertools import pairwise

import pytest

from testbeam.errors import UserError
from testbeam.models.cross_sections import cross_section, processes, tables


@pytest.mark.parametrize(
    ("process", "mass", "xsec_pb"),
    [("stop", 1000, 0.00615134), ("Gluino", 1750, 0.00359842), ("wino-C1N2", 700, 0.0095103)],
)
def test_published_values_come_back_exactly(process, mass, xsec_pb):
    found = cross_section(process, mass)
    assert (found.xsec_pb, found.order) == (xsec_pb, "NLO+NLL")


def test_interpolation_recovers_a_row_that_a_coarser_table_lacks():
    fine = tables("wino_c1n2")[0]
    coarse = type(fine)(**{**vars(fine), "rows": fine.rows[::4]})
    for mass in (150, 450, 950):
        assert coarse.at(mass).xsec_pb == pytest.approx(fine.at(mass).xsec_pb, rel=0.025)


@pytest.mark.parametrize("process", processes())
def test_every_table_falls_with_mass_and_cites_a_paper(process):
    for table in tables(process):
        assert all(a[0] < b[0] and a[1] > b[1] > 0 for a, b in pairwise(table.rows))
        assert "arXiv:" in table.source


@pytest.mark.parametrize(
    "process", [name for name in processes() if any(table.energy_tev == 13.6 for table in tables(name))]
)
def test_the_higher_energy_gives_a_somewhat_larger_cross_section(process):
    *_, highest_order_at_13, at_13p6 = tables(process)
    assert 1.02 < at_13p6.at(600).xsec_pb / highest_order_at_13.at(600).xsec_pb < 1.4


@pytest.mark.parametrize("mass", [99.9, 2000.1, -1000, float("nan"), float("inf")])
def test_a_mass_outside_the_table_is_named(mass):
    with pytest.raises(UserError, match=f"{mass:g} GeV is outside the stop .*100 to 2000 GeV"):
        cross_section("stop", mass)


def test_a_missing_order_lists_what_there_is():
    with pytest.raises(UserError, match=r"NNLOapprox\+NNLL at 13.6 TeV"):
        cross_section("stop", 1000, 13.6, "NLO+NLL")


@pytest.mark.parametrize(
    ("name", "process", "energy", "order"),
    [
        ("squark_antisquark_13tev_nlo_nll", "squark", 13, "nlo_nll"),
        ("stop_13tev_nnlo_nnll", "sbottom", 13, "NNLO+NNLL"),
        ("gluino_13p6tev_nnlo_nnll", "gluino", 13.6, "NNLOapprox+NNLL"),
        ("wino_c1c1_13tev_nlo_nll", "wino_c1c1", 13, None),
    ],
)
def test_tables_match_the_working_groups(shared_data, name, process, energy, order):
    for row in csv.DictReader((shared_data / "susy_xsec" / f"{name}.csv").read_text().splitlines()):
        found = cross_section(process, float(row["mass_gev"]), energy, order)
        assert found.xsec_pb == pytest.approx(float(row["xsec_pb"]), rel=1e-6)
        assert found.rel_unc_up == pytest.approx(float(row["rel_unc_up"]), abs=6e-4)


def test_the_command(cli):
    found = cli("xsec", "stop", 1000, "--json").json
    assert (found["xsec_pb"], found["order"]) == (0.00615134, "NLO+NLL")
    assert "1407.5066" in found["source"]
    assert "0.00615134 pb" in cli("xsec", "stop", 1000).stdout
    assert "wino_c1n2" in cli("xsec").stdout
    assert cli("xsec", "stop").code == 2
    refused = cli("xsec", "top", 173)
    assert (refused.code, refused.stdout) == (1, "")
    assert "gluino" in refused.stderr
