"""Compare the radiation off a pair of top squarks in the fast engine with MadGraph's matched jets.

    python validation/radiation.py [--point T2tt_500_325] [--events 5000] [--extra-jets 1]

It prints the share of events whose pair has a pT above some multiples of the mass. A signal with a small mass
gap passes a cut on pTmiss only in that tail.
"""

import argparse

import numpy as np

from testbeam.cli.output import print_table
from testbeam.detectors.lookup import find_detector
from testbeam.generation.hard_events import hard_events
from testbeam.generation.radiation import with_matched_tail
from testbeam.generation.rare_decays import NATURAL
from testbeam.generation.source import Source
from testbeam.models.lookup import parse_point
from testbeam.programs.madgraph_engine import MadGraphEngine

MULTIPLES = (0.2, 0.6, 1.0, 1.3, 1.6)
SHOWERED = 20_000


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--point", default="T2tt_500_325")
    parser.add_argument("--events", type=int, default=5000, help="of MadGraph; 0 leaves it out")
    parser.add_argument("--extra-jets", type=int, default=1)
    options = parser.parse_args()
    point = parse_point(options.point)
    source = Source.of_point(point)
    ours = hard_events(source, NATURAL, SHOWERED, 1)
    weights = with_matched_tail(ours.weight, ours.pair_pt, ours.strong, source.mass_gev)
    samples = {"Pythia's shower": (ours.pair_pt, ours.weight), "with our weights": (ours.pair_pt, weights)}
    if options.events:
        engine = MadGraphEngine(point, find_detector("cms_2016"), extra_jets=options.extra_jets)
        matched = engine.generate(options.events, 1).events
        samples["matched jets"] = matched.pair_pt, matched.weight
    rows = [
        (name, *(f"{np.average(pt > x * source.mass_gev, weights=weight):.2%}" for x in MULTIPLES))
        for name, (pt, weight) in samples.items()
    ]
    print_table(("pT / mass above", *map(str, MULTIPLES)), rows)


if __name__ == "__main__":
    main()
