import copy
import json

import numpy as np
import pyhf
import pytest

from testbeam.errors import UserError
from testbeam.formats.histfactory import read_workspace
from testbeam.recast.fits.histfactory import HistFactoryBackground
from testbeam.recast.workspaces import WorkspaceLikelihood


def modifier(kind, name, data=None):
    return {"type": kind, "name": name, "data": data}


def sample(name, data, *modifiers):
    return {"name": name, "data": data, "modifiers": list(modifiers)}


LUMI, TOP = modifier("lumi", "lumi"), modifier("normfactor", "mu_top")
EVERY_MODIFIER = {
    "version": "1.0.0",
    "channels": [
        {
            "name": "CR",
            "samples": [
                sample("top", [80.0, 40.0], TOP, modifier("normsys", "jes", {"hi": 1.05, "lo": 0.9})),
                sample("fakes", [10.0, 10.0], modifier("shapefactor", "fakes")),
            ],
        },
        {
            "name": "SR",
            "samples": [
                sample(
                    "top",
                    [8.0, 2.0],
                    TOP,
                    modifier("histosys", "jes", {"hi_data": [9.5, 2.2], "lo_data": [7.5, 1.2]}),
                    modifier("staterror", "stat", [1.0, 0.5]),
                ),
                sample("z", [3.0, 1.0], LUMI, modifier("staterror", "stat", [0.5, 0.0])),
                sample("w", [2.0, 1.0], LUMI, modifier("shapesys", "w", [1.0, 0.0])),
                sample("fakes", [1.0, 0.5], modifier("shapefactor", "fakes")),
            ],
        },
    ],
    "observations": [{"name": "CR", "data": [101, 52]}, {"name": "SR", "data": [19, 2]}],
    "measurements": [
        {
            "name": "fit",
            "config": {
                "poi": "mu",
                "parameters": [
                    {"name": "lumi", "auxdata": [1], "sigmas": [0.1], "inits": [1], "bounds": [[0.5, 1.5]]}
                ],
            },
        }
    ],
}


def saved(folder, spec):
    path = folder / "workspace.json"
    path.write_text(json.dumps(spec))
    return path


def with_signal(spec, signals):
    spec = copy.deepcopy(spec)
    strength = modifier("normfactor", spec["measurements"][0]["config"]["poi"])
    for channel in spec["channels"]:
        if channel["name"] in signals:
            channel["samples"].append(sample("signal", signals[channel["name"]], strength))
    return spec


def assert_pyhf_agrees(spec, limits):
    """Near a limit CLs changes over three times as fast as the strength, so 2% in it is under 1%."""
    workspace = pyhf.Workspace(spec)
    model = workspace.model()
    for which, strength in enumerate([limits.observed, limits.expected_band[2]]):
        cls = pyhf.infer.hypotest(strength, workspace.data(model), model, return_expected=True)[which]
        assert float(cls) == pytest.approx(0.05, rel=0.02)


@pytest.mark.filterwarnings("ignore:Values in x were outside bounds", "ignore::DeprecationWarning")
def test_every_kind_of_modifier_gives_pyhfs_limit_and_the_files_own_signal_is_left_out(tmp_path):
    path = saved(tmp_path, with_signal(EVERY_MODIFIER, {"SR": [50.0, 1.0]}))
    likelihood = WorkspaceLikelihood(path, {"SR": ["high[1]", "low"]}, {"low": 1, "high": 2})
    assert likelihood.bins == [("high", 1), ("low", 0)]
    limits = likelihood.upper_limits(np.array([4.0, 3.0]))
    assert_pyhf_agrees(with_signal(EVERY_MODIFIER, {"SR": [4.0, 3.0]}), limits)


@pytest.mark.filterwarnings("ignore:Values in x were outside bounds", "ignore::DeprecationWarning")
def test_a_published_workspace_gives_pyhfs_limit(shared_data):
    path = shared_data / "searches/likelihoods/ATLAS-SUSY-2018-22_MB-GGd_simplified.json"
    spec = json.loads(path.read_text())
    spec["measurements"][0]["config"]["parameters"] = []  # pyhf refuses settings for an absent modifier
    names = [channel["name"] for channel in spec["channels"]]
    likelihood = WorkspaceLikelihood(path, {name: [name] for name in names}, dict.fromkeys(names, 1))
    limits = likelihood.upper_limits(np.ones(len(names)))
    assert_pyhf_agrees(with_signal(spec, {name: [1.0] for name in names}), limits)


def test_the_control_region_fit_gives_atlass_published_backgrounds(shared_data):
    path = shared_data / "searches/likelihoods/ATLAS-SUSY-2018-31_BkgOnlyA.json"
    observed, background, _ = WorkspaceLikelihood(path, {"SR_meff": ["A"]}, {"A": 3}, ["VRtt_meff"]).table()
    assert list(observed) == [12, 3, 2]
    assert background == pytest.approx([8.4, 5.7, 3.0], abs=0.05)  # arXiv:1908.03122


def test_the_analytic_derivatives_are_the_numerical_ones(shared_data):
    workspace = read_workspace(shared_data / "searches/likelihoods/ATLAS-SUSY-2018-31_BkgOnlyB.json")
    background = HistFactoryBackground(workspace.channels, workspace.measurements[0].config.parameters)
    random, start = np.random.default_rng(1), background.nuisances.start
    point = start + random.normal(size=len(start)) * np.where(start == 0, 1, 0.1)
    step, weights = 1e-5 * random.normal(size=len(start)), random.normal(size=3)
    _, jacobian, curvature = background.derivatives(point)
    up, down = background.derivatives(point + step), background.derivatives(point - step)
    assert up[0] - down[0] == pytest.approx(2 * jacobian @ step, rel=1e-5)
    assert weights @ (up[1] - down[1]) == pytest.approx(2 * curvature(weights) @ step, rel=1e-4, abs=1e-10)


@pytest.mark.parametrize(
    ("channels", "message"),
    [
        ({"sr": ["a"]}, "no channel sr. Its channels are CR, SR"),
        ({"SR": ["a[0]"]}, "SR has 2 bins, and its regions have 1"),
        ({"SR": ["a[0]", "a[2]"]}, r"'a\[2\]' is not a region or a bin"),
        ({"SR": ["a"], "CR": ["a"]}, "count it twice"),
        ({}, "map some channel"),
    ],
)
def test_a_faulty_map_is_named(tmp_path, channels, message):
    with pytest.raises(UserError, match=message):
        WorkspaceLikelihood(saved(tmp_path, EVERY_MODIFIER), channels, {"a": 2})


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ([{"op": "add"}], "not a patch"),
        (EVERY_MODIFIER | {"observations": []}, "the observation of CR need the same bins"),
        (with_signal(EVERY_MODIFIER, {"SR": [float("nan"), 1]}), "finite"),
    ],
)
def test_a_faulty_workspace_is_named(tmp_path, spec, message):
    with pytest.raises(UserError, match=message):
        read_workspace(saved(tmp_path, spec))
