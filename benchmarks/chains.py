"""The stock chain, the tuned Delphes chain, Pythia alone and the fast engine, side by side on one core.

    python benchmarks/chains.py [--per-event-only] [--events 4500] [--output FILE.json]

Every figure is CPU time, of a new process and its children. No chain is charged for MadGraph: all take
their hard process from Pythia. The part per event takes about 2 minutes, the part to 5% about 10.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from testbeam.generation.engine import FastEngine

from testbeam.cli.output import print_table, progress
from testbeam.events.schema import Sample
from testbeam.files import write_json
from testbeam.models.lookup import parse_point
from testbeam.models.spectrum import decay_settings, production_settings, slha_text
from testbeam.recast import recast
from testbeam.recast.chunks import chunk_seed
from testbeam.recast.loading import load_analysis
from testbeam.recast.tally import tally_sample

ANALYSIS, POINT = "CMS-SUS-16-051", "T2tt_1000_50"
PRECISION = 0.05
FEW_EVENTS = 20
# The baseline's variance is then known to about 13% for each task, and 4% in the mean of ten.
BASELINE_PASSING = 60
BASELINE_CHUNK = 3000


def stock_chain(events):
    """Pythia's defaults, a HepMC3 file, Delphes with its CMS card, and the selection."""
    from testbeam.programs.delphes_card import stock_card
    from testbeam.programs.delphes_file import DelphesFile
    from testbeam.programs.delphes_run import from_hepmc
    from testbeam.toolchain.conda import host_variables
    from testbeam.toolchain.programs import toolchain
    from testbeam.toolchain.pythia import PythiaJob, write_hepmc
    from testbeam.toolchain.running import Runner, as_lines

    point = parse_point(POINT)
    settings = as_lines(["Beams:eCM = 13000", *production_settings(point), *decay_settings(point)])
    with tempfile.TemporaryDirectory() as scratch:
        slha, hepmc, root, log = (Path(scratch, name) for name in ("slha", "hepmc", "events.root", "log"))
        slha.write_text(slha_text(point))
        runner = Runner(host_variables(toolchain().install()), log)
        write_hepmc(runner, PythiaJob(settings, 1, events, slha=slha), hepmc)
        from_hepmc(runner, stock_card(), hepmc, 1, root)
        for chunk in DelphesFile(root):
            tally_sample(load_analysis(ANALYSIS), Sample.whole(chunk))


def tuned_chain(events):
    from testbeam.programs.delphes_engine import DelphesEngine

    tally_sample(load_analysis(ANALYSIS), DelphesEngine(parse_point(POINT)).generate(events, 1))


def pythia_alone(events):
    """The fast engine's settings, with nothing read out."""
    from testbeam.generation.pythia import start_pythia

    engine = FastEngine.for_point(parse_point(POINT))
    pythia = start_pythia(engine.settings, engine.slha)
    for _ in range(events):
        pythia.next()


def fast_chain(events):
    """Every hard process is showered, so that an event means the same as in the other chains."""
    recast(ANALYSIS, POINT, events=events, jobs=1, cache=False, weighted=False)


CHAINS = {"stock": stock_chain, "tuned": tuned_chain, "pythia": pythia_alone, "fast": fast_chain}


def fast_to_precision(paper, point, region):
    return recast(paper, point, region=region, precision=PRECISION, jobs=1, cache=False).events


def tuned_pilot(paper, point, region):
    """A run of the tuned chain, with the decays forced that a physicist would force by hand."""
    from testbeam.programs.delphes_engine import LEPTONIC_Z, ONE_LEPTONIC_W, DelphesEngine

    engine = DelphesEngine(parse_point(point))
    forced = {"CMS-SUS-16-034": LEPTONIC_Z, "CMS-SUS-16-051": ONE_LEPTONIC_W}
    engine = replace(engine, forced=forced.get(paper, engine.forced))
    tally, kept, chunks, started = None, 0, 0, cpu_now()
    while tally is None or tally.passing([region]) < BASELINE_PASSING:
        sample = engine.generate(BASELINE_CHUNK, chunk_seed(1, chunks))
        part = tally_sample(load_analysis(paper), sample)
        tally = part if tally is None else tally + part
        kept += int((sample.events.weight != 0).sum())
        chunks += 1
    cpu, started = cpu_now() - started, cpu_now()
    tally_sample(load_analysis(paper), engine.generate(FEW_EVENTS, 1))
    per_event = (cpu - chunks * (cpu_now() - started)) / (chunks * (BASELINE_CHUNK - FEW_EVENTS))
    # Events with decays that the task excludes are not counted: they too could be forced away.
    return {"events": kept * (tally.precision([region]) / PRECISION) ** 2, "per_event_s": per_event}


def cpu_now():
    return sum(os.times()[:4])


def measure(function, *arguments):
    """Call a function of this file in a new process."""
    command = [sys.executable, __file__, "--call", json.dumps([function.__name__, *arguments])]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{function.__name__}{arguments} failed")
    return {
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "wall_s": time.perf_counter() - started,
        "peak_mb": usage.ru_maxrss / 1024,
        "result": json.loads(printed.splitlines()[-1]),
    }


def per_event(events):
    """The slope between a short run and a long one. The stock chain gets a third of the events."""
    rows = {}
    for name, chain in CHAINS.items():
        progress(f"Timing the {name} chain")
        many = events // 3 if name == "stock" else events
        short = min((measure(chain, FEW_EVENTS) for _ in range(2)), key=lambda run: run["cpu_s"])
        long = measure(chain, many)
        slope = (long["cpu_s"] - short["cpu_s"]) / (many - FEW_EVENTS)
        startup = short["cpu_s"] - FEW_EVENTS * slope
        rows[name] = {"ms_per_event": 1000 * slope, "startup_s": startup, "peak_mb": long["peak_mb"]}
    return rows


def to_precision(chains):
    from testbeam.tasks import select_tasks

    rows = {}
    for task in select_tasks(["cms"]):
        progress(f"Timing {task.id}")
        arguments = task.paper, task.simulated_point, task.region
        fast, pilot = measure(fast_to_precision, *arguments), measure(tuned_pilot, *arguments)["result"]
        stock, tuned = chains["stock"], chains["tuned"]
        tuned_s = tuned["startup_s"] + pilot["events"] * pilot["per_event_s"]
        rows[task.id] = {
            "baseline_events": round(pilot["events"]),
            "stock_s": stock["startup_s"] + pilot["events"] * stock["ms_per_event"] / 1000,
            "tuned_s": tuned_s,
            "fast_events": fast["result"],
            "fast_s": fast["cpu_s"],
            "tuned_over_fast": tuned_s / fast["cpu_s"],
        }
    return rows


def show(title, rows):
    print_table((title, *next(iter(rows.values()))), [(name, *row.values()) for name, row in rows.items()])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--per-event-only", action="store_true")
    parser.add_argument("--events", type=int, default=4500, help="in the long run of each chain")
    parser.add_argument("--output", type=Path, help="also write the figures as JSON")
    parser.add_argument("--call", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.call:
        name, *arguments = json.loads(options.call)
        print(json.dumps(globals()[name](*arguments)))
        return

    results = {"chains": per_event(options.events)}
    cost = {name: row["ms_per_event"] for name, row in results["chains"].items()}
    show(f"chain ({POINT})", results["chains"])
    print(f"stock / fast: {cost['stock'] / cost['fast']:.1f} (target: at least 10)")
    print(f"fast / Pythia alone: {cost['fast'] / cost['pythia']:.2f} (target: at most 1.35)\n", flush=True)
    if not options.per_event_only:
        results["tasks"] = to_precision(results["chains"])
        show(f"CPU to {PRECISION:.0%}", results["tasks"])
        mean = statistics.geometric_mean(row["tuned_over_fast"] for row in results["tasks"].values())
        print(f"tuned / fast, geometric mean: {mean:.1f} (target: at least 4)")
        print("fast_s is measured. tuned_s is extrapolated from a pilot run's CPU and variance per event,")
        print(f"and stock_s from that variance and the stock chain's CPU per event of {POINT}.")
    if options.output:
        write_json(options.output, {"format_version": 1, **results})


if __name__ == "__main__":
    main()
