import csv

import numpy as np
import pyhf
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

from testbeam.errors import UserError
from testbeam.models.lookup import parse_point
from testbeam.recast import Options, load_analysis
from testbeam.recast.counts import counts_of
from testbeam.recast.likelihood import Counts, monte_carlo_uncertainty, upper_limits
from testbeam.recast.prepared import PreparedSearch
from testbeam.selection import Analysis, Region


def counts(observed, background, covariance, signal_uncertainty=0.0):
    return Counts(*(np.array(x, dtype=float) for x in (observed, background, covariance)), signal_uncertainty)


def model_spec(counts, signal):
    """The same model for pyhf: log-normal backgrounds, moved by independent unit Gaussians."""

    def log_normals(prefix, shifts):
        return [
            {"name": f"{prefix}{index}", "type": "normsys", "data": {"hi": np.exp(k), "lo": np.exp(-k)}}
            for index, k in enumerate(shifts)
        ]

    errors = np.sqrt(np.diag(counts.covariance))
    root = np.linalg.cholesky(counts.covariance / np.outer(errors, errors))
    shifts = np.log1p(errors / counts.background)[:, None] * root
    rate = [{"name": "mu", "type": "normfactor", "data": None}]
    rate += log_normals("signal", np.log1p([counts.signal_uncertainty]))
    samples = [
        [
            {"name": "signal", "data": [float(s)], "modifiers": rate},
            {"name": "background", "data": [float(b)], "modifiers": log_normals("b", row)},
        ]
        for s, b, row in zip(signal, counts.background, shifts, strict=True)
    ]
    return {"channels": [{"name": f"bin_{index:03}", "samples": each} for index, each in enumerate(samples)]}


def test_no_event_and_no_background_give_the_closed_form():
    # Here q = 2s and the data are their own Asimov set, so CLs = 2 (1 - Φ(√2s)).
    limits = upper_limits(counts([0], [1e-9], [[0]]), np.array([1.0]))
    assert limits.observed == pytest.approx(norm.isf(0.025) ** 2 / 2, rel=2e-3)


@pytest.mark.parametrize("correlation", [-0.5, 0, 0.9])
def test_large_counts_give_the_gaussian_limit(correlation):
    background, signal = np.array([1e6, 2e6]), np.array([1.0, 3.0])
    covariance = np.outer([2e3, 3e3], [2e3, 3e3]) * [[1, correlation], [correlation, 1]]
    excess = np.array([3000, -1000])
    inverse = np.linalg.inv(covariance + np.diag(background))
    sigma = (signal @ inverse @ signal) ** -0.5
    best = sigma**2 * signal @ inverse @ excess
    observed = brentq(lambda mu: norm.sf((mu - best) / sigma) / norm.cdf(best / sigma) - 0.05, 0, 9 * sigma)
    limits = upper_limits(counts(background + excess, background, covariance), signal)
    assert limits.observed == pytest.approx(observed, rel=0.01)
    assert limits.expected_band == pytest.approx(
        np.array([1.052, 1.412, 1.96, 2.727, 3.656]) * sigma, rel=0.01
    )


@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")
@pytest.mark.parametrize(
    ("analysis", "regions", "signal"),
    [
        ("CMS-SUS-16-034", ["VZ", "HZ"], [0.45, 1.37, 1.65, 1.94, 0, 0.1, 0]),
        ("CMS-SUS-16-047", ["lowHT", "highHT"], [0.4, 0.8, 0.7, 3.66, 3.09, 2.41]),
    ],
    ids=["a deficit", "an excess"],
)
def test_pyhfs_own_hypothesis_test_gives_five_percent_at_our_limits(analysis, regions, signal):
    data = counts_of(load_analysis(analysis)).select(regions)
    limits = upper_limits(data, np.array(signal))
    settings = {"normsys": {"interpcode": "code1"}}
    model = pyhf.Model(
        model_spec(data, np.array(signal)), poi_name="mu", modifier_settings=settings, validate=False
    )

    def cls(mu):
        return pyhf.infer.hypotest(
            mu, [*data.observed, *model.config.auxdata], model, return_expected_set=True
        )

    assert float(cls(limits.observed)[0]) == pytest.approx(0.05, rel=0.02)
    assert float(cls(1.0)[0]) == pytest.approx(limits.cls, rel=0.02)
    for index in (0, 2, 3):
        assert float(cls(limits.expected_band[index])[1][index]) == pytest.approx(0.05, rel=0.02)


@pytest.mark.parametrize("scale", [1e-9, 1e7])
def test_the_limit_in_events_does_not_depend_on_the_cross_section(scale):
    data, signal = counts([3, 40], [5, 6], [[1, 0], [0, 4]], 0.1), np.array([1.0, 2.0])
    scaled = upper_limits(data, signal * scale).observed * scale
    assert scaled == pytest.approx(upper_limits(data, signal).observed, rel=2e-3)


def test_monte_carlo_errors_count_where_the_sensitivity_is():
    data = counts([1e8, 1], [1e8, 1], [[0, 0], [0, 0]])
    assert monte_carlo_uncertainty(data, np.array([5, 5]), np.array([5, 0.5])) == pytest.approx(0.1, rel=1e-3)


@pytest.mark.parametrize(
    ("point", "regions"),
    [
        ("T2tt_500_325", ["compressed"]),
        ("T2tt_800_400", ["ABCDEFGH"]),
        ("T2bW_500_325", ["ABCDEFGH", "compressed"]),
        (None, ["ABCDEFGH", "compressed"]),
    ],
)
def test_the_stop_search_never_combines_its_overlapping_selections(point, regions):
    choices = PreparedSearch.load("CMS-SUS-16-051", Options()).choices(point and parse_point(point))
    assert ["".join(each.regions) for each in choices] == regions


@pytest.mark.parametrize("number", ["034", "046", "047", "051"])
def test_counts_equal_an_independent_transcription(shared_data, number):
    rows = list(
        csv.DictReader((shared_data / f"cms_sus_16/yields_sus_16_{number}.csv").read_text().splitlines())
    )
    ours = counts_of(load_analysis(f"CMS-SUS-16-{number}")).counts
    assert list(ours.observed) == [float(row["observed"]) for row in rows]
    assert list(ours.background) == [float(row["background"]) for row in rows]
    assert np.linalg.eigvalsh(ours.covariance)[0] > 0
    if number == "034":
        matrix = np.loadtxt(
            shared_data / "cms_sus_16/covariance_sus_16_034.csv",
            delimiter=",",
            skiprows=1,
            usecols=range(1, 8),
        )
        assert np.array_equal(ours.covariance, matrix)
    else:
        assert np.sqrt(np.diag(ours.covariance)) == pytest.approx(
            [float(row["background_unc"]) for row in rows]
        )


@pytest.mark.parametrize(
    ("region", "covariance", "message"),
    [
        ({"observed": [1]}, None, "`observed` needs one value for each"),
        ({"background_error": None}, None, "SR.background_error is missing"),
        ({"background": [0, 1], "background_error": [0, 1]}, None, "a background is 0"),
        ({"observed": [-1, float("nan")]}, None, "SR.observed must be greater than or equal to 0"),
        ({}, [[1]], "2 by 2"),
        ({}, [[1, 0], [0.5, 1]], "symmetric"),
        ({}, [[1, 2], [2, 1]], "not positive definite"),
    ],
)
def test_faulty_counts_are_named(region, covariance, message):
    good = {"observed": [1, 2], "background": [1, 2], "background_error": [1, 1]}
    with pytest.raises(UserError, match=message):
        counts_of(
            Analysis(
                id="f",
                luminosity_fb=1,
                select=dict,
                covariance=covariance,
                regions=[Region("SR", "x", [0, 1], **good | region)],
            )
        )
