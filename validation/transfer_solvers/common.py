"""Delphes's objects, and the template."""

from pathlib import Path

import awkward as ak
import numpy as np
import uproot
import yaml

tree = uproot.open("events.root")["Delphes"]
met, met_phi = (tree[f"MissingET.{name}"].array()[:, 0] for name in ("MET", "Phi"))


def objects(branch, least_pt, most_eta):
    found = ak.zip({name.lower(): tree[f"{branch}.{name}"].array() for name in ("PT", "Eta", "Phi")})
    return found[(found.pt > least_pt) & (abs(found.eta) < most_eta)]


def angle_to_met(phi):
    return abs((phi - met_phi + np.pi) % (2 * np.pi) - np.pi)


def fill(value_of):
    """`value_of` takes a bin's label."""
    (path,) = Path("results").glob("*.yaml")
    documents = list(yaml.safe_load_all(path.read_text()))
    labels, entries = (
        documents[-1][f"{kind}_variables"][0]["values"] for kind in ("independent", "dependent")
    )
    for label, entry in zip(labels, entries, strict=True):
        entry["value"] = float(value_of(label["value"]))
    path.write_text(yaml.safe_dump_all(documents, sort_keys=False))
