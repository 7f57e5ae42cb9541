"""Histograms, the template and the ledger."""

import json
from pathlib import Path

import yaml


def histogram(entries, edges):
    """Sums of weights and of their squares, for (value, weight) pairs. The last bin is open."""
    sums, squares = [0.0] * len(edges), [0.0] * len(edges)
    for value, weight in entries:
        index = sum(value >= edge for edge in edges) - 1
        if index >= 0:
            sums[index] += weight
            squares[index] += weight**2
    return sums, squares


def write_yields(values):
    path = Path("results/yields.yaml")
    documents = list(yaml.safe_load_all(path.read_text()))
    for cell, value in zip(documents[-1]["dependent_variables"][0]["values"], values, strict=True):
        cell["value"] = float(value)
    path.write_text(yaml.safe_dump_all(documents, sort_keys=False))
    print("yields", [round(float(value), 3) for value in values])


def write_ledger(sums, squares, events, xsec_pb, luminosity_fb, branching=1.0, factors=None):
    """Returns the yields that the ledger implies."""
    ledger = {
        "xsec_pb": xsec_pb,
        "luminosity_fb": luminosity_fb,
        "branching": branching,
        "factors": factors or {},
        "events": events,
        "sum_weights": events,
        "selected_weights": sums,
        "selected_weights_squared": squares,
        "cutflow": [{"cut": "all", "events": events}, {"cut": "selected", "events": sum(sums)}],
    }
    Path("results/ledger.json").write_text(json.dumps(ledger, indent=1))
    scale = xsec_pb * 1000 * luminosity_fb * branching / events
    for factor in ledger["factors"].values():
        scale *= factor
    return [scale * each for each in sums]
