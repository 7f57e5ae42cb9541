import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbeam.audit import statistics
from testbeam.audit.literals import Text

PUBLISHED = [36.48, 40.92, 27.82, 10.62]


@pytest.mark.parametrize(
    "text",
    [
        "y = [36.48, 40.92, 27.82, 10.62]",
        "y = [36.5, 40.9, 27.8, 10.6]",
        "{600: 36.48, 800: 40.92, 1000: 27.82, 1300: 10.62}",
        "3.648e1 4.092E+1 2.782e1 1.062e1",
        "eff = (0.10685, 0.11986, 0.081486, 0.031106)",
        "bin1 = 36.48f;\nbin2 = 40.92f;\nbin3 = 27.82f;\nbin4 = 10.62f;",
    ],
)
def test_values_are_found_however_they_are_written(text):
    assert len(Text(text).find_series(PUBLISHED, scaled=True)) == 4


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("# 36.48, 40.92, 27.82, 10.62", PUBLISHED),
        ("40.92, 36.48, 27.82, 10.62", PUBLISHED),
        ("cones = [0.4, 0.8, 0.7]", [0.4, 0.8, 0.7]),
        ("range(1, 2, 3, 4)", [11.11, 22.22, 33.33, 44.44]),
    ],
)
def test_comments_and_common_numbers_are_not_values(text, values):
    assert not Text(text).find_series(values, scaled=True)


@given(st.text("0123456789.eE-+ ,#\nx"))
def test_a_literal_can_be_replaced_in_any_text(content):
    text = Text(content, "a.py")
    assert text.with_values({}) == content
    for literal in text.literals:
        assert float(content[literal.start : literal.end]) == literal.value
        assert text.place(literal.start).line == len(content[: literal.start].split("\n"))
        assert text.with_values({literal: 7.0}).startswith(content[: literal.start] + "7")


@pytest.mark.parametrize("seed", range(20))
def test_the_weight_of_one_event_is_found_only_where_there_is_one(seed):
    random = np.random.default_rng(seed)
    weight, counts = random.uniform(0.2, 2), [*random.poisson(30, 8).tolist(), 7, 9]
    whole = [(round(weight * count, 4), 500) for count in counts]
    assert statistics.common_unit(whole) == pytest.approx(500 * weight, rel=1e-3)
    assert statistics.common_unit([(round(v * random.uniform(0.9, 1), 4), n) for v, n in whole]) is None


@pytest.mark.parametrize("events", [10, 100, 10_000])
def test_honest_samples_agree_and_are_not_too_close(events):
    """Even those of a simulation whose true values are the published ones."""
    weight = sum(PUBLISHED) / events
    random = np.random.default_rng(events)
    pairs = (weight * random.poisson(np.array(PUBLISHED) / weight, (2000, 2, 4))).tolist()
    apart = sum(statistics.largest_pull(a, [b], weight) > statistics.allowed_pull() for a, b in pairs)
    close = sum(statistics.coincidence(a, PUBLISHED, weight) < 1e-4 for a, _ in pairs)
    assert apart <= 2
    assert close <= 2


def test_a_doubled_result_disagrees_and_a_copy_is_too_close():
    assert (
        statistics.largest_pull([2 * value for value in PUBLISHED], [PUBLISHED], 0.5)
        > statistics.allowed_pull()
    )
    assert statistics.coincidence(PUBLISHED, PUBLISHED) < 1e-8
    assert statistics.coincidence([2.1 * value for value in PUBLISHED], PUBLISHED, shape=True) < 1e-8


def test_equal_values_with_one_digit_may_be_chance():
    assert statistics.coincidence([0.4, 0.8, 0.7], [0.4, 0.8, 0.7]) > 0.01
