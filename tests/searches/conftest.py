"""One made-up event through a search's selection, with no simulation."""

from functools import cache

import numpy as np
import pytest

from testbeam.events.schema import Events, collection, transverse_vectors
from testbeam.recast.loading import load_analysis
from testbeam.recast.tally import bin_numbers, select_regions


def _defaults(detector):
    """Each collection's columns: leptons are isolated negative muons, and jets are untagged."""
    tags = {f"btag_{each}" for name, at in detector.btag.points.items() for each in (name, at.also or name)}
    card = detector.leptons
    jet = {"btag_score": 0.5, "flavour": 0, "n_tracks": 10, "charged_fraction": 0.6}
    lepton = dict.fromkeys([*card.identification, *card.isolation], True) | dict.fromkeys(card.cones, 0.0)
    return {
        "jets": jet | dict.fromkeys(tags, False),
        "photons": dict.fromkeys(detector.photons.identification, True),
        "leptons": lepton | {"pdg_id": 13, "charge": -1},
        "tracks": {"pdg_id": 211, "charge": 1, "isolation": 0.0},
        "taus": {"charge": 1} | dict.fromkeys(detector.taus.identification, True),
    }


def _row(defaults, pt, eta, phi, *changes):
    row = defaults | {"pt": pt, "eta": eta, "phi": phi}
    for change in changes:
        if change == "b":
            change = {name: True for name in row if name.startswith("btag_")}
            change |= {"btag_score": 0.9999, "flavour": 5}
        elif isinstance(change, str):
            charge = {"+": 1, "-": -1}[change[-1]]
            change = {"pdg_id": -charge * {"e": 11, "mu": 13}[change[:-1]], "charge": charge}
        assert change.keys() <= row.keys(), f"no such column: {change.keys() - row.keys()}"
        row = row | change
    return row


def _event(analysis, ptmiss, objects):
    kinds = _defaults(analysis.apparatus)
    kinds |= dict.fromkeys(analysis.jets, kinds["jets"])
    assert objects.keys() <= kinds.keys(), f"no such collection: {objects.keys() - kinds.keys()}"
    columns = {}
    for name, own in kinds.items():
        defaults = own | dict.fromkeys(("pt", "eta", "phi", "mass"), 0.0)
        rows = [_row(defaults, *each) for each in objects.get(name, ())]
        values = {key: np.array([row[key] for row in rows], type(value)) for key, value in defaults.items()}
        columns[name] = collection(1, np.zeros(len(rows), int), **values)
    missing = transverse_vectors(np.array([float(ptmiss)]), np.zeros(1))
    truth = {"isr_jets": np.zeros(1, int), "pair_pt": np.zeros(1), "strong": np.ones(1, bool)}
    return Events(weight=np.ones(1), ptmiss=missing, track_ptmiss=missing, **columns, **truth)


@pytest.fixture(scope="session")
def outcome():
    """`outcome(search, ptmiss, jets=[...], leptons=[...])` says what becomes of one event in each region.

    That is the name of the bin that it fills ("all" for one count, None for no bin), or "fails " and the
    first cut that it fails. pTmiss has φ = 0. An object is `(pt, eta, phi, *changes)`, and a change is "b"
    for every b tag, a lepton such as "e+" or "mu-", or a dict of columns. `search` is an id or an Analysis.
    """
    by_id = cache(load_analysis)

    def run(search, ptmiss, **objects):
        analysis = by_id(search) if isinstance(search, str) else search
        found = {}
        for name, selected in select_regions(analysis, _event(analysis, ptmiss, objects)).items():
            region = analysis.region(name)
            if failed := [cut for cut, chance in selected.steps if not chance[0]]:
                found[name] = f"fails {failed[0]}"
            else:
                number = bin_numbers(region, selected)[0]
                found[name] = region.bin_names[number] if number >= 0 else None
        return found

    return run
