"""Compare our limits from HistFactory workspaces with pyhf's own.

    python validation/workspaces.py WORKSPACE.json ...

The signal rises over the bins of the channels named SR*, and channels named VR* are dropped.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pyhf

from testbeam.recast.workspaces import WorkspaceLikelihood


def compare(path):
    """Our observed and expected limits, pyhf's, and the seconds that ours took."""
    spec = json.loads(path.read_text())
    sizes = {each["name"]: len(each["samples"][0]["data"]) for each in spec["channels"]}
    regions = {name: size for name, size in sizes.items() if name.startswith("SR")}
    dropped = [name for name in sizes if name.startswith("VR")]
    start = time.process_time()
    likelihood = WorkspaceLikelihood(path, {name: [name] for name in regions}, regions, dropped)
    signal = np.linspace(1, 3, len(likelihood.bins))
    limits = likelihood.upper_limits(signal)
    seconds = time.process_time() - start

    by_bin = dict(zip(likelihood.bins, signal * limits.observed, strict=True))
    strength = {"name": spec["measurements"][0]["config"]["poi"], "type": "normfactor", "data": None}
    for channel in spec["channels"]:
        if (name := channel["name"]) in regions:
            data = [by_bin[name, index] for index in range(sizes[name])]
            channel["samples"].append({"name": "our signal", "data": data, "modifiers": [strength]})
    used = {
        each["name"]
        for channel in spec["channels"]
        for sample in channel["samples"]
        for each in sample["modifiers"]
    }
    config = spec["measurements"][0]["config"]
    config["parameters"] = [each for each in config["parameters"] if each["name"] in used]
    workspace = pyhf.Workspace(spec).prune(channels=dropped)
    model = workspace.model()

    def crossing(ours, which):
        """Where pyhf's CLs is 5%, from its values 2% to either side of our limit."""
        strengths = np.array([0.98, 1.02]) * ours / limits.observed
        tests = [
            pyhf.infer.hypotest(mu, workspace.data(model), model, return_expected=True) for mu in strengths
        ]
        line = np.polyfit(np.log([test[which] for test in tests]), strengths, 1)
        return np.polyval(line, np.log(0.05)) * limits.observed

    ours = limits.observed, limits.expected_band[2]
    return ours, [crossing(limit, which) for which, limit in enumerate(ours)], seconds


if __name__ == "__main__":
    pyhf.set_backend("numpy", pyhf.optimize.scipy_optimizer(tolerance=1e-7))
    print("| workspace | observed / pyhf's | expected / pyhf's | CPU seconds |\n| --- | --- | --- | --- |")
    for path in map(Path, sys.argv[1:]):
        ours, theirs, seconds = compare(path)
        observed, expected = np.divide(ours, theirs)
        print(f"| {path.stem} | {observed:.4f} | {expected:.4f} | {seconds:.2f} |", flush=True)
