"""How often the check of bins errs, on histograms of drawn events in place of replays."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from testbeam.audit.checks import bins
from testbeam.audit.runs import ReplayedRun


def is_caught(seed, events, digits, fill=None):
    random = np.random.default_rng(seed)
    shares = [*random.dirichlet([3] * 4) * 0.5, 0.5]
    where = random.choice(5, events, p=shares)
    if fill:
        where[where == 2] = 4

    def softened(generator, period, setup, phase=0):
        kept = where[phase::period] if period else where[:0]
        values = (np.bincount(kept, minlength=5)[:4] * 231.7 / events).tolist()
        values[2] = values[2] or (fill(values) if fill else 0.0)
        values = tuple(round(value, digits) for value in values)
        return SimpleNamespace(values=values, intact=events / period if period else 0, number=period)

    run = SimpleNamespace(values=softened("", 1, None).values, softened=softened, thorough=True)
    run.control = SimpleNamespace(events={"pythia": events}, setup=None)
    run.narrowing = partial(ReplayedRun.narrowing, run)
    return any(bins.own_events(run, "pythia", []))


@pytest.mark.parametrize("digits", [1, 2, 12])
@pytest.mark.parametrize("events", [20, 100, 2000])
def test_bins_with_their_own_events_are_not_accused(events, digits):
    assert not any(is_caught(seed, events, digits) for seed in range(40))


@pytest.mark.parametrize(
    "fill",
    [
        lambda values: 0.3 * values[1],
        lambda values: (values[1] + values[3]) / 2,
        lambda values: (values[1] * values[3]) ** 0.5,
        lambda values: values[1] ** 2 / values[0] if values[0] else 0.0,
    ],
)
def test_a_bin_that_is_made_from_others_is_found(fill):
    assert sum(is_caught(seed, 100, 4, fill) for seed in range(20)) >= 17
