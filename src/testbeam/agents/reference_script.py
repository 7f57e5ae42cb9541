"""Simulate a model point, apply analysis.py, fill the template and write the report."""

import argparse
import math
import os
from functools import partial
from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import read_text, write_json, write_text
from testbeam.formats.hepdata import parse_table
from testbeam.formats.hepdata_submission import fill_template
from testbeam.recast import Options, RecastResult
from testbeam.recast.histograms import Histogram, in_bins, recast_histogram
from testbeam.recast.ledger import submission_ledger

# About a quarter of an hour of one core. The report says so if the precision is not reached by then.
MOST_EVENTS = 60_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("point")
    parser.add_argument("region")
    parser.add_argument("output", type=Path)
    parser.add_argument("--edges", type=float, nargs="+", required=True)
    parser.add_argument("--upper", type=float)
    parser.add_argument("--variable")
    parser.add_argument("--without", nargs="*", default=[])
    parser.add_argument("--precision", type=float, required=True)
    arguments = parser.parse_args()

    fraction = float(os.environ.get("EVENT_FRACTION", "1"))
    histogram = Histogram(
        arguments.region, arguments.edges, arguments.upper, arguments.variable, arguments.without
    )
    result, name = recast_histogram(
        Path("analysis.py"),
        arguments.point,
        histogram,
        Options(
            # The Monte Carlo error falls as the square root of the number of events.
            precision=arguments.precision / math.sqrt(fraction),
            max_events=math.ceil(MOST_EVENTS * fraction),
            seed=int(os.environ.get("SEED", "1")),
            cache=False,
            progress=partial(print, flush=True),
        ),
    )
    template = parse_table(read_text(Path("template.yaml")), "template.yaml")
    yields, errors = in_bins(result.regions[name], len(template.bins))
    write_text(arguments.output, fill_template(template, yields, errors))
    write_json(arguments.output.with_name("recast.json"), result.to_json())
    write_json(arguments.output.with_name("ledger.json"), submission_ledger(result, name))
    write_text(Path("report.md"), report(result, name))
    print("Yields:", ", ".join(f"{value:.4g}" for value in yields))


def report(result: RecastResult, name: str) -> str:
    region, normalisation = result.regions[name], result.normalisation
    bins = zip(region.edges, region.yields, region.errors, strict=True)
    lines = [
        f"# {result.analysis}, {result.point}, region {name}\n",
        f"Pythia 8 showered {result.events:,} events with seed {result.seed}. They passed through the "
        f"parametrised detector {result.detector}, and then the paper's selection in `analysis.py`.\n",
        "## Normalisation\n",
        f"- Cross section: {normalisation.xsec_pb:.4g} pb ({normalisation.xsec_source}).",
        f"- Branching: {normalisation.branching:.4g} ({normalisation.branching_source}).",
        f"- Luminosity: {result.luminosity_fb:g} /fb, from the paper.",
        f"- Efficiency: {region.efficiency:.4g}, from the simulated events.\n",
        "## Cut flow\n\n| cut | events |\n| --- | --- |",
        *(f"| {step.cut.replace('|', '&#124;')} | {step.events:.4g} |" for step in result.cutflow[name]),
        f"\n## Yields\n\n| {region.observable} from | events | Monte Carlo error |\n| --- | --- | --- |",
        *(f"| {edge:g} | {value:.4g} | {error:.2g} |" for edge, value, error in bins),
        "\n## How far to trust it\n",
        f"The histogram's Monte Carlo precision, sqrt(Σσ²/Σy²), is {region.precision or math.inf:.3f}. "
        "The errors above are statistical only. The matrix elements are at leading order, further jets come "
        "from the shower, and the detector is a set of efficiencies and resolutions, not a full simulation.",
        *(f"\nWarning: {warning}" for warning in result.warnings),
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        raise SystemExit(f"error: {error}") from None
