"""What Pythia's radiation, against MadGraph's matched jets, does to the compressed region of CMS-SUS-16-051.

    python validation/radiation.py [--out docs/figures] [--jobs J]

Matched events are too slow to fill the region. So one set of the fast engine's events is reweighted, in the
number of radiated jets and the pair's pT, by the ratio of each other sample to Pythia's in the same detector.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from testbeam.generation.engine import FastEngine

from testbeam.cli.output import print_table
from testbeam.files import write_json
from testbeam.models.lookup import parse_point
from testbeam.programs.delphes_engine import DelphesEngine
from testbeam.programs.madgraph_engine import MadGraphEngine
from testbeam.recast import recast
from testbeam.recast.loading import load_analysis
from testbeam.selection import isr_jet_weights

POINT, REGION, EVENTS = "T2tt_800_400", "compressed", 4000
JET_EDGES, PT_EDGES = [1, 2, 3], [150, 350]
CELLS = (len(JET_EDGES) + 1) * (len(PT_EDGES) + 1)


def cell(events):
    return np.digitize(events.isr_jets, JET_EDGES) * (len(PT_EDGES) + 1) + np.digitize(
        events.pair_pt, PT_EDGES
    )


def ratio(sample, base):
    shares = [(np.bincount(cell(events), minlength=CELLS) + 1) / len(events) for events in (sample, base)]
    return shares[0] / shares[1]


def total(reweight, jobs):
    analysis = replace(load_analysis("CMS-SUS-16-051"), reweight=reweight)
    return sum(recast(analysis, POINT, events=20_000, jobs=jobs).regions[REGION].yields)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/figures"))
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    point = parse_point(POINT)
    fast = FastEngine.for_point(point)
    default = replace(fast, settings=(*fast.settings, "SpaceShower:pTdampFudge = 1"))
    engines = (fast, default, DelphesEngine(point), MadGraphEngine(point))
    ours, damped, delphes, matched = (engine.generate(EVENTS, 1).events for engine in engines)
    samples = {
        "Pythia's default damping": (damped, ratio(damped, ours)),
        "the fast engine": (ours, np.ones(CELLS)),
        "the fast engine's Pythia, in Delphes": (delphes, np.ones(CELLS)),
        "MadGraph with one matched jet, in Delphes": (matched, ratio(matched, delphes)),
    }
    rows = [
        {
            "radiation": name,
            "mean_isr_jets": float(events.isr_jets.mean()),
            "pair_pt_above_300": float(np.mean(events.pair_pt > 300)),
            "yield_without_cms_weights": total(lambda e, f=factor: f[cell(e)], options.jobs),
            "yield": total(lambda e, f=factor: f[cell(e)] * isr_jet_weights(e), options.jobs),
        }
        for name, (events, factor) in samples.items()
    ]
    write_json(options.out / "radiation.json", rows)
    print_table(list(rows[0]), [list(row.values()) for row in rows])


if __name__ == "__main__":
    main()
