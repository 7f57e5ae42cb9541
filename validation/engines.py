"""One point of each of five searches on the three engines.

    python validation/engines.py [--scale 1] [--seed 1]

It takes about 8 minutes of one core, and exits with status 1 if two engines differ by more than 15%.
"""

import argparse
import sys
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from testbeam.cli.output import print_table, progress
from testbeam.generation.source import Source
from testbeam.models.lookup import parse_point
from testbeam.programs.delphes_engine import (
    LEPTONIC_Z,
    NOT_FORCED,
    ONE_LEPTONIC_W,
    DelphesEngine,
    ForcedDecay,
)
from testbeam.programs.madgraph_engine import MadGraphEngine
from testbeam.recast.cache import EventCache
from testbeam.recast.engine import Chunk, chunk_seed
from testbeam.recast.fast_engine import FastEngine
from testbeam.recast.loading import load_analysis
from testbeam.recast.result import point_normalisation
from testbeam.recast.tally import tally_sample

TOLERANCE = 0.15


@dataclass(frozen=True)
class Case:
    analysis: str
    point: str
    regions: tuple[str, ...]
    events: int
    forced: ForcedDecay = NOT_FORCED


CASES = [
    Case("CMS-SUS-16-046", "TChiWg_700", ("SR",), 1500),
    Case("CMS-SUS-16-047", "T6gg_1750_1650", ("lowHT", "highHT"), 1000),
    Case("ATLAS-SUSY-2016-07", "T1_1800_800", ("Meff-4j-1800",), 3000),
    Case("CMS-SUS-16-034", "TChiWZ_550_200", ("VZ",), 6000, LEPTONIC_Z),
    Case("CMS-SUS-16-051", "T2tt_1000_50", tuple("GABCDEFH"), 4000, ONE_LEPTONIC_W),
]


def samples(case, scale, seed):
    analysis, point = load_analysis(case.analysis), parse_point(case.point)
    engines = {
        "delphes": DelphesEngine(point, analysis.apparatus, forced=case.forced),
        "madgraph": MadGraphEngine(point, analysis.apparatus, forced=case.forced),
    }
    source = Source.of_point(point)
    if not case.forced.mirrored:
        source = replace(source, settings=source.settings + case.forced.settings)
    chunk = Chunk(round(scale * case.events), chunk_seed(seed, -1))
    (fast,) = FastEngine(source).samples([analysis], chunk, EventCache(None))
    share = 1 if case.forced.mirrored else case.forced.branching
    found = {
        "fast": replace(
            fast, generated=round(fast.generated / share), generated_weight=fast.generated / share
        )
    }
    for index, (name, engine) in enumerate(engines.items()):
        progress(f"{case.point} on {name}")
        found[name] = engine.generate(round(scale * case.events), chunk_seed(seed, index))
    return found


def total(case, sample):
    """The yield of the case's regions together, and its error."""
    analysis = load_analysis(case.analysis)
    normalisation = point_normalisation(analysis, parse_point(case.point))
    tally = tally_sample(analysis, sample)
    sums = sum(tally.regions[name].bins.sum(axis=1) for name in case.regions)
    return np.array(tally.efficiency(sums)) * 1000 * normalisation.xsec_pb * analysis.luminosity_fb


def shown(value, error):
    return f"{value:.3g} ± {error:.2g}"


def print_cutflow(case, by_engine):
    """Where the engines part: each cut's efficiency in the case's first region."""
    analysis, region = load_analysis(case.analysis), case.regions[0]
    columns = []
    for sample in by_engine.values():
        tally = tally_sample(analysis, sample)
        left = np.append(1, tally.efficiency(tally.regions[region].steps)[0][1:])
        columns.append((left[1:] / left[:-1]).round(3).tolist())
    print()
    print_table(
        (f"{case.analysis} {region}", *by_engine), zip(tally.regions[region].cuts[1:], *columns, strict=True)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of events")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    found = {case: samples(case, options.scale, options.seed) for case in CASES}
    rows, largest = [], 0.0
    for case, by_engine in found.items():
        totals = [total(case, sample) for sample in by_engine.values()]
        spread = max(max(one[0] / other[0], other[0] / one[0]) - 1 for one, other in combinations(totals, 2))
        largest = max(largest, spread)
        regions = " ".join(sorted(case.regions))
        rows.append((case.analysis, case.point, regions, *(shown(*each) for each in totals), f"{spread:.0%}"))
    print_table(("search", "point", "regions", "fast", "delphes", "madgraph", "largest difference"), rows)
    for case, by_engine in found.items():
        print_cutflow(case, by_engine)
    return int(largest > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
