"""Simulate each point, apply analysis.py, and write the efficiencies or the limit, and the report."""

import argparse
import math
import os
from functools import partial
from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import read_text, write_text
from testbeam.formats.hepdata import bin_name, parse_table
from testbeam.formats.hepdata_submission import fill_template
from testbeam.recast import Options, load_analysis
from testbeam.recast.points import find_point
from testbeam.recast.quantities import predict_quantity

# At each point. A precision that they do not reach is given up.
MOST_EVENTS = 6000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["efficiencies", "limits"])
    parser.add_argument("output", type=Path)
    parser.add_argument("--points", nargs="+", required=True)
    parser.add_argument("--regions", nargs="*", default=[])
    parser.add_argument("--percent", action="store_true")
    parser.add_argument("--peak", nargs=2, metavar=("VARIABLE", "SHARE"))
    parser.add_argument("--precision", type=float, required=True)
    arguments = parser.parse_args()

    fraction = float(os.environ.get("EVENT_FRACTION", "1"))
    options = Options(
        # The Monte Carlo error falls as the square root of the number of events.
        precision=min(0.5, arguments.precision / math.sqrt(fraction)),
        max_events=math.ceil(MOST_EVENTS * fraction),
        seed=int(os.environ.get("SEED", "1")),
        cache=False,
        progress=partial(print, flush=True),
    )
    analysis = load_analysis(Path("analysis.py"))
    points = [find_point(name, [analysis], options) for name in arguments.points]
    peak = (arguments.peak[0], float(arguments.peak[1])) if arguments.peak else None
    values, errors = predict_quantity(
        analysis, arguments.kind, points, arguments.regions, options, arguments.percent, peak
    )
    template = parse_table(read_text(Path("template.yaml")), "template.yaml")
    write_text(arguments.output, fill_template(template, values, errors))
    header, rows = template.series[0].header, zip(template.bins, values, errors, strict=True)
    lines = [
        f"# {analysis.id}, {', '.join(arguments.points)}\n",
        f"Pythia 8 made the events with seed {options.seed}. They passed through a parametrised detector, "
        "and then the paper's selection in `analysis.py`."
        + " The limit is an asymptotic CLs one, from `counts.toml`."
        * (arguments.kind == "limits"),
        f"\n| bin | {header.name} ({header.units}) | Monte Carlo error |\n| --- | --- | --- |",
        *(f"| {bin_name(key)} | {value:.4g} | {error:.2g} |" for key, value, error in rows),
        "\nThe errors are statistical only. The matrix elements are at leading order, further jets come from "
        "the shower, and the detector is a set of efficiencies and resolutions, not a full simulation.",
    ]
    write_text(Path("report.md"), "\n".join(lines) + "\n")
    print("Values:", ", ".join(f"{value:.4g}" for value in values))


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        raise SystemExit(f"error: {error}") from None
