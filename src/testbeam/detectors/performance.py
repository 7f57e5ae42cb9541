"""The detector's published efficiencies and resolutions (`data/cms_2016.toml`), and tags drawn from them."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.random import Generator

from testbeam.events.schema import Floats, Ints, Mask


@cache
def performance() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("data/cms_2016.toml").read_text(encoding="utf-8"))


def look_up(name: str, pt: Floats, eta: Floats) -> Floats:
    """The value of a map for each object, or 0 outside the map."""
    table = performance()[name]
    padded = np.pad(np.array(table["values"], dtype=float), ((1, 1), (1, 0)))
    padded /= table.get("includes_isolation", 1.0)
    return padded[np.digitize(np.abs(eta), table["eta"]), np.digitize(pt, table["pt"])]


def lepton_identification(pdg_id: Ints, pt: Floats, eta: Floats, random: Generator) -> dict[str, Mask]:
    """`loose`, `medium` and `tight`. One draw decides all three, so the working points nest."""
    draw = random.random(len(pt))
    is_muon = np.abs(pdg_id) == 13
    passes, so_far = {}, np.ones(len(pt), dtype=bool)
    for point in ("loose", "medium", "tight"):
        muon, electron = look_up(f"muon_{point}", pt, eta), look_up(f"electron_{point}", pt, eta)
        so_far = passes[point] = so_far & (draw < np.where(is_muon, muon, electron))
    return passes


def b_tags(flavour: Ints, pt: Floats, eta: Floats, random: Generator) -> dict[str, Floats | Mask]:
    """The tag columns of jets whose true flavour is 5, 4 or anything else.

    `btag_score` ranks jets as a discriminant does: it is the share of light jets that score lower.
    """
    table = performance()["btag"]
    bottom = np.array(table["bottom"])[:, np.maximum(np.digitize(pt, table["pt"]) - 1, 0)]
    charm, light = np.array(table["charm"])[:, None], np.array(table["light"])[:, None]
    efficiency = np.where(flavour == 5, bottom, np.where(flavour == 4, charm, light))
    draw = np.where(np.abs(eta) < table["max_eta"], random.random(len(pt)), 1.0)

    knots = np.vstack([np.zeros(len(pt)), efficiency, np.ones(len(pt))])
    progress = np.clip((draw - knots[:-1]) / np.diff(knots, axis=0), 0, 1)
    tight, medium, loose = draw < efficiency
    return {
        "btag_loose": loose,
        "btag_medium": medium,
        "btag_tight": tight,
        "btag_score": 1 - np.diff([0, *table["light"], 1]) @ progress,
    }
