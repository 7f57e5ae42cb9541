"""Check that the fast engine's cheaper shower moves no yield, against Pythia's full shower.

    python validation/cutoff.py [--events 4000] [--jobs J] [--output FILE.json]

It compares what a soft emission could change: isolation, jet vetoes, jet and dijet masses, taus and b tags.
`direct` is the shower that ends at 2 GeV, and `resumed` the one that also pauses at 10 GeV. It takes about
6 minutes of one core, and exits with status 1 if a quantity moves by more than 5% and three standard errors.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import awkward as ak
import numpy as np

from testbeam.cli.output import print_table
from testbeam.detectors.lookup import find_detector
from testbeam.detectors.response import detect
from testbeam.events.particles import read_truth
from testbeam.files import write_json
from testbeam.generation.finishing import finished
from testbeam.generation.hard_events import hard_events
from testbeam.generation.rare_decays import NATURAL
from testbeam.generation.showers import seeded_record, showered, start_source
from testbeam.generation.source import Source
from testbeam.models.lookup import parse_point
from testbeam.recast.executors import open_workers
from testbeam.selection import Jets, apart_from, flat, nth

POINTS = (
    "T2tt_1000_50",
    "T2tt_500_325",
    "T5gg_1750_1000",
    "TChiWZ_400_200",
    "TChiWH_300_0",
    "TSlepSlep_300_100",
)
POINTS += ("T5WW_1600_1590_60",)
LEAST_ENTRIES, MOST_SHIFT, CHUNK = 100, 0.05, 1000


def quantities(truth, seed):
    """One number for each event, or NaN where it has none."""
    cms = detect(truth, find_detector("cms_2016"), seed, jets={"large": Jets(1.0, 200, trim=0.05)})
    atlas = detect(truth, find_detector("atlas_2016"), seed)
    leptons = cms.leptons[(cms.leptons.pt > 20) & (cms.leptons.mini_isolation < 0.1)]
    jets = apart_from(apart_from(cms.jets[abs(cms.jets.eta) < 2.4], leptons, 0.4), cms.photons, 0.4)
    hard, b_jets = jets[jets.pt > 30], jets[jets.btag_medium]
    tracks = cms.tracks[(cms.tracks.pt > 10) & (cms.tracks.isolation < 0.1 * cms.tracks.pt)]
    dijet, b_pair = ((nth(each, 0) + nth(each, 1)).mass for each in (hard, b_jets))
    found = {
        "isolated leptons": ak.num(leptons),
        "leptons with ATLAS's isolation": ak.sum(atlas.leptons.gradient & (atlas.leptons.pt > 20), axis=1),
        "isolated photons": ak.sum(cms.photons.pt > 25, axis=1),
        "photons with ATLAS's isolation": ak.sum(atlas.photons.pt > 25, axis=1),
        "no isolated hadron track": ~ak.any(abs(tracks.pdg_id) > 13, axis=1),
        "no jet above 30 GeV": ak.num(hard) == 0,
        "jets above 20 GeV": ak.num(jets),
        "jets above 30 GeV": ak.num(hard),
        "HT": ak.sum(hard.pt, axis=1),
        "pTmiss": cms.ptmiss.pt,
        "leading jet's mass": nth(hard, 0).mass,
        "trimmed large jet's mass": nth(cms.large, 0).mass,
        "dijet mass in 70 to 100 GeV": ak.fill_none((dijet > 70) & (dijet < 100), False),
        "b pair's mass in 105 to 135 GeV": ak.fill_none((b_pair > 105) & (b_pair < 135), False),
        "taus": ak.num(cms.taus),
        "jets with at most 4 tracks": ak.sum(hard.n_tracks <= 4, axis=1),
        "b tags": ak.num(b_jets),
    }
    return {name: flat(column) for name, column in found.items()}


def simulate(events, job):
    point, shower = job
    source, chunks = Source.of_point(parse_point(point)), []
    for seed in range(1, events // CHUNK + 1):
        if shower == "resumed":
            _, truth = finished(
                hard_events(source, NATURAL, CHUNK, seed), seed * CHUNK + np.arange(CHUNK), 13000
            )
        elif shower == "full":
            pythia, _hook = start_source(source, ())
            truth = read_truth(seeded_record(pythia, CHUNK, seed + 150))
        else:
            truth = showered(source, CHUNK, seed + 50)
        chunks.append(quantities(truth, seed))
    columns = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
    return {name: column[~np.isnan(column)] for name, column in columns.items()}


def ratio(ours, full):
    errors = [each.std() / each.mean() / np.sqrt(len(each)) for each in (ours, full)]
    return [round(float(ours.mean() / full.mean()), 4), round(float(np.hypot(*errors)), 4)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=4000)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--output", type=Path, default=Path(__file__).parent / "results" / "cutoff.json")
    options = parser.parse_args()
    jobs = [(point, shower) for point in POINTS for shower in ("full", "direct", "resumed")]
    with open_workers(options.jobs) as workers:
        found = dict(zip(jobs, workers.in_order(partial(simulate, options.events), jobs), strict=True))
    rows = [
        {"point": point, "quantity": name, "full": round(float(full.mean()), 4)}
        | {shower: ratio(found[point, shower][name], full) for shower in ("direct", "resumed")}
        for point in POINTS
        for name, full in found[point, "full"].items()
        if np.count_nonzero(full) >= LEAST_ENTRIES
    ]
    write_json(options.output, {"format_version": 1, "events": options.events, "rows": rows})
    print_table(list(rows[0]), [[str(value) for value in row.values()] for row in rows])
    shifts = [row[shower] for row in rows for shower in ("direct", "resumed")]
    sys.exit(any(abs(value - 1) > max(MOST_SHIFT, 3 * error) for value, error in shifts))


if __name__ == "__main__":
    main()
