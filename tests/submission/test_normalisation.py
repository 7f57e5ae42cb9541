import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbeam.errors import UserError
from testbeam.formats.ledger import Ledger, Step, parse_ledger
from testbeam.models.cross_sections import cross_section
from testbeam.tasks import list_tasks

WINOS, SQUARKS = "sus-16-034_sim-TChiWZ", "sus-16-047_sim-T6gg_highHT"
HISTOGRAMS = [task.id for task in list_tasks() if not task.quantity]


@pytest.mark.parametrize("task", [task for task in HISTOGRAMS if "047_sim-T5Wg" not in task][::2])
def test_a_sound_workspace_raises_no_alarm(solved, task):
    workspace = solved(task)
    if "Mixed" in workspace.target.point:
        workspace.write("pick.py", "mixed = has(1000022) & has(1000024)")
    report = workspace.report()
    assert report.findings == []
    assert {"yields", "masses", "energy", "undecayed", "invisible", "overflow", "mc_error"} <= report.checked


@pytest.mark.parametrize(
    ("task", "factor", "fault"),
    [
        (WINOS, 1000, "cross_section/units"),
        (WINOS, 0.7e-9, "cross_section/units"),
        (WINOS, 0.8, "cross_section/leading_order"),
        (WINOS, 2, "cross_section/counted_twice"),
        (WINOS, 7.3, "cross_section/unexplained"),
        (SQUARKS, 1.25, "cross_section/squark_states"),
        (SQUARKS, 1 / 8, "cross_section/squark_states"),
        (SQUARKS, 1.01, None),
    ],
)
def test_a_cross_section_off_by_a_factor(solved, task, factor, fault):
    workspace = solved(task)
    workspace.normalise(xsec_pb=factor * workspace.xsec_pb)
    assert workspace.faults() == {fault} - {None}


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (("wino_c1p_n2", 550), "one_charge"),
        (("wino_c1m_n2", 550), "one_charge"),
        (("wino_c1c1", 550), "other_process"),
        (("wino_c1n2", 200), "other_mass"),
        (("wino_c1n2", 550, 13.6), "other_energy"),
    ],
)
def test_a_wrong_row_of_the_tables_is_named(solved, entry, cause):
    workspace = solved(WINOS)
    workspace.normalise(xsec_pb=cross_section(*entry).xsec_pb)
    assert workspace.faults() == {f"cross_section/{cause}"}


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"luminosity_fb": 35900}, "luminosity/units"),
        ({"luminosity_fb": 137}, "luminosity/wrong_luminosity"),
        ({"luminosity_fb": 36}, None),
        ({"branching": 0.5}, "branching/applied_twice"),
        ({"factors": {"BR": 0.25}}, "branching/applied_twice"),
        ({"branching": 50}, "branching/above_one"),
        ({"factors": {"k": 1.4}}, "cross_section/k_factor_twice"),
        ({"factors": {"MLM efficiency": 0.6}}, "matching/applied_twice"),
        ({"factors": {"trigger": 0.9}}, "yields/factor_twice"),
        ({"factors": {"trigger": 0.95}}, None),
        ({"events": 6000, "generated_events": 10000}, "matching/divided_by_generated"),
        ({"events": 10000, "generated_events": 16000}, None),
        ({"sum_weights": 9000.0}, "weights/after_cuts"),
        ({"sum_weights": 36.0, "cutflow": []}, "weights/above_total"),
        ({"sum_weights": 20000.0}, "weights/other_total"),
        ({"energy_tev": 14}, "energy/wrong_energy"),
        ({"masses_gev": {"1000021": 1570}}, "masses/wrong_mass"),
        ({"cutflow": [10000, 4000, 4100, 1800]}, "cutflow/rises"),
        ({"cutflow": [10000, {"cut": "estimate", "events": 10100, "error": 90}, 1800]}, None),
        ({"cutflow": [10000, 2100]}, "overflow/dropped"),
        ({"cutflow": [128.9, 23.2]}, None),
        ({"cutflow": [10000, 1500]}, "cutflow/more_in_bins"),
        ({"selected_weights": [3, 4, 5, 6], "cutflow": [10000, 18]}, "mc_error/too_few_events"),
        ({"selected_weights": [0, 0, 0, 0], "cutflow": [10000, 0]}, "mc_error/no_events"),
    ],
)
def test_a_ledger_that_is_followed_but_wrong(gluinos, changes, fault):
    gluinos.normalise(**changes)
    assert gluinos.faults() == {fault} - {None}


@pytest.mark.parametrize(
    ("slip", "fault"),
    [
        (lambda y: [value / 1000 for value in y], "yields/units"),
        (lambda y: [value / 35.9 for value in y], "luminosity/not_applied"),
        (
            lambda y: [value / width for value, width in zip(y, (200, 200, 300, 300), strict=True)],
            "yields/bin_width",
        ),
        (lambda y: y[::-1], "yields/bin_order"),
        (lambda y: [sum(y[place:]) for place in range(4)], "yields/cumulative"),
        (lambda y: [*y[:3], y[3] / 2], "overflow/dropped"),
        (lambda y: [300, 400, 500, 600], "yields/not_normalised"),
        (lambda y: [1.7 * value for value in y], "yields/extra_factor"),
        (lambda y: [2 * y[0], *y[1:]], "yields/mismatch"),
        (lambda y: [-1, *y[1:]], "template/invalid"),
        (lambda y: [round(value, 1) for value in y], None),
    ],
)
def test_yields_that_do_not_follow_from_the_ledger(gluinos, slip, fault):
    gluinos.normalise(slip)
    assert gluinos.faults() == {fault} - {None}


def test_only_the_product_has_to_be_right(solved):
    workspace = solved(WINOS)
    workspace.normalise(xsec_pb=workspace.xsec_pb / 1.3, factors={"K factor": 1.3})
    assert workspace.faults() == set()
    workspace.edit("pythia.cmnd", "SUSY:all = on", "23:onMode = off\n23:onIfAny = 11 13")
    workspace.normalise(xsec_pb=workspace.xsec_pb * 0.0673)
    assert workspace.faults() == set()
    workspace.normalise(xsec_pb=workspace.xsec_pb * 0.0673, branching=0.0673)
    assert workspace.faults() == {"branching/applied_twice"}


def test_a_shape_task_has_no_normalisation(solved):
    workspace = solved("sus-16-046_shape-T5Wg")
    workspace.normalise(lambda y: [value / sum(y) for value in y], xsec_pb=1)
    assert workspace.faults() == set()


def test_a_task_asks_for_the_ledger_and_its_yields_still_have_a_ceiling(gluinos):
    gluinos.normalise(lambda y: [1000 * value for value in y])
    (gluinos.folder / "results/ledger.json").unlink()
    assert gluinos.faults() == {"ledger/missing", "yields/units"}


def test_a_ledger_reads_the_same_as_people_type_it():
    typed = """
    Cross-Section fb: "9.5"   # from the table
    luminosity_pb: 3.59e4
    BR: 50%
    cut flow: [{all: 10}, [photon, 4]]
    note: mine
    """
    steps = (Step("all", 10), Step("photon", 4))
    expected = Ledger(pytest.approx(0.0095), pytest.approx(35.9), 0.5, cutflow=steps, ignored=("note",))
    assert parse_ledger(typed, "ledger.yaml") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("xsec: 1", "has no unit"),
        ("xsec_pb: 1,5", "'1,5' is not a finite number"),
        ("{xsec_pb: 1,5}", "comma"),
        ('{"xsec_pb": NaN}', "not a finite number"),
        ("xsec_pb: 1\nxsec_fb: 1000", "a second time"),
        ("brancing: 0.5", "Write branching"),
        ("masses_gev: {gluino: 1750}", "not a PDG code"),
        ("format_version: 2", "newer"),
        ("[1, 2]", "one mapping"),
    ],
)
def test_an_ambiguous_ledger_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        parse_ledger(text, "ledger.yaml")


NUMBERS = st.sampled_from([0, -1, 1, 0.5, 1e-30, 1e30, -1e30, 1e-320, 1800.0])
LISTS = st.lists(NUMBERS, max_size=5)


def test_no_numbers_in_a_ledger_crash_the_check(gluinos):
    keys = ("xsec_pb", "luminosity_fb", "sum_weights", "branching", "events", "generated_events")
    optional = dict.fromkeys(keys, NUMBERS.filter(lambda number: number >= 1e-30))
    optional |= dict.fromkeys(("selected_weights_squared", "cutflow"), LISTS)
    optional |= {"factors": st.dictionaries(st.sampled_from(["k", "br", "match", "id"]), optional["events"])}

    @given(
        st.fixed_dictionaries(
            {"selected_weights": st.lists(NUMBERS, min_size=4, max_size=4)}, optional=optional
        )
    )
    def check(changes):
        gluinos.normalise(lambda yields: [1, 2, 3, 1e200], **changes)
        assert not gluinos.report().passed

    check()
