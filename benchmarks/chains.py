"""The stock chain, the tuned Delphes chain, Rivet, Pythia alone and the fast engine, side by side.

    python benchmarks/chains.py [--rivet PREFIX] [--only PART...] [--jobs 2] [--output FILE.json]

PREFIX holds conda-forge's `rivet` and `pythia8`. Every figure is CPU time, of a new process and its children,
so run it on an idle machine. No chain is charged for MadGraph: all take their hard process from Pythia. It
takes about 20 minutes of one core. `python scripts/manual/speed.py` makes the manual's page from the output.
"""

import argparse
import gc
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

ANALYSIS, POINT = "CMS-SUS-16-051", "T2tt_1000_50"
RIVET_ANALYSIS = "ATLAS_2016_I1458270"  # jets and pTmiss, with Rivet's smearing
PRECISION = 0.05
FEW_EVENTS = 20
# The baseline's variance is then known to about 13% for each point, and 4% in the mean of ten.
BASELINE_PASSING = 60
BASELINE_CHUNK = 1500
# Chosen before they were first timed. The sampling was tuned on the ten tasks alone.
UNTUNED = [
    ("CMS-SUS-16-034", "TChiWZ_450_100", "VZ"),
    ("CMS-SUS-16-046", "T5Wg_1500_300", "SR"),
    ("CMS-SUS-16-047", "T5gg_1900_200", "lowHT"),
    ("CMS-SUS-16-051", "T2tt_850_350", "G"),
    ("CMS-SUS-16-051", "T2bW_700_200", "A"),
    ("ATLAS-SUSY-2016-07", "T2_700_600", "Meff-3j-1300"),
]
TOGETHER = ("T5Wg_1600_800", 3000, ["CMS-SUS-16-034", "CMS-SUS-16-046", "CMS-SUS-16-047", "CMS-SUS-16-051"])


def stops():
    from testbeam.generation.source import Source
    from testbeam.models.lookup import parse_point

    return Source.of_point(parse_point(POINT))


def stock_chain(events):
    """Pythia's defaults, a HepMC3 file, Delphes with its CMS card, and the selection."""
    from testbeam.events.schema import Sample
    from testbeam.programs.delphes_card import stock_card
    from testbeam.programs.delphes_file import DelphesFile
    from testbeam.programs.delphes_run import from_hepmc
    from testbeam.recast import load_analysis
    from testbeam.recast.tally import tally_sample
    from testbeam.toolchain.conda import host_variables
    from testbeam.toolchain.programs import toolchain
    from testbeam.toolchain.pythia import PythiaJob, write_hepmc
    from testbeam.toolchain.running import Runner, as_lines

    analysis, source = load_analysis(ANALYSIS), stops()
    with tempfile.TemporaryDirectory() as scratch:
        slha, hepmc, root, log = (Path(scratch, name) for name in ("slha", "hepmc", "events.root", "log"))
        slha.write_text(source.slha)
        runner = Runner(host_variables(toolchain().install()), log)
        write_hepmc(runner, PythiaJob(as_lines(source.settings), 1, events, slha=slha), hepmc)
        from_hepmc(runner, stock_card(analysis.apparatus), hepmc, 1, root)
        for chunk in DelphesFile(root, analysis.apparatus):
            tally_sample(analysis, Sample.whole(chunk))


def tuned_chain(events):
    """As released: the full shower without multiparton interactions, into Delphes with the tuned card."""
    from testbeam.models.lookup import parse_point
    from testbeam.programs.delphes_engine import DelphesEngine
    from testbeam.recast import load_analysis
    from testbeam.recast.tally import tally_sample

    analysis = load_analysis(ANALYSIS)
    tally_sample(analysis, DelphesEngine(parse_point(POINT), analysis.apparatus).generate(events, 1))


def rivet_chain(events, program, prefix):
    """With the tuned chain's shower."""
    from testbeam.generation.pythia import SHOWER_SETTINGS

    with tempfile.TemporaryDirectory() as scratch:
        slha, card = Path(scratch, "slha"), Path(scratch, "card")
        slha.write_text(stops().slha)
        card.write_text("\n".join([*SHOWER_SETTINGS, *stops().settings, f"SLHA:file = {slha}"]))
        environment = os.environ | {"PYTHIA8DATA": f"{prefix}/share/Pythia8/xmldoc"}
        command = [program, card, str(events), RIVET_ANALYSIS]
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)


def pythia_alone(events):
    """The fast engine's settings, with nothing read out."""
    from testbeam.generation.showers import CUT_OFF, start_source

    pythia, _ = start_source(stops(), CUT_OFF)
    for _ in range(events):
        pythia.next()


def fast_chain(events):
    """Every hard process is showered, so that an event means the same as in the other chains."""
    from testbeam.recast import recast

    recast(ANALYSIS, POINT, events=events, jobs=1, cache=False, weighted=False)


def fast_to_precision(paper, point, region):
    from testbeam.recast import recast

    return recast(paper, point, region=region, precision=PRECISION, jobs=1, cache=False).events


def fast_together(point, events, papers):
    from testbeam.recast import recast_together

    recast_together(papers, point, events=events, jobs=1, cache=False)


def tuned_pilot(paper, point, region, passing):
    """A run of the tuned chain, with the decays forced that a physicist would force by hand."""
    from testbeam.models.lookup import parse_point
    from testbeam.programs.delphes_engine import LEPTONIC_Z, ONE_LEPTONIC_W, DelphesEngine
    from testbeam.recast import load_analysis
    from testbeam.recast.engine import chunk_seed
    from testbeam.recast.tally import tally_sample

    analysis = load_analysis(paper)
    engine = DelphesEngine(parse_point(point), analysis.apparatus)
    forced = {"CMS-SUS-16-034": LEPTONIC_Z, "CMS-SUS-16-051": ONE_LEPTONIC_W}
    engine = replace(engine, forced=forced.get(paper, engine.forced))
    tally_sample(analysis, engine.generate(FEW_EVENTS, 1))  # the first call also pays for imports
    tally, kept, chunks, made, started = None, 0, 0, 0, cpu_now()
    while tally is None or tally.passing([region]) < passing:
        size = BASELINE_CHUNK * min(chunks + 1, 3)
        sample = engine.generate(size, chunk_seed(1, chunks))
        part = tally_sample(analysis, sample)
        tally = part if tally is None else tally + part
        kept, chunks, made = kept + int((sample.events.weight != 0).sum()), chunks + 1, made + size
    cpu, started = cpu_now() - started, cpu_now()
    tally_sample(analysis, engine.generate(FEW_EVENTS, 1))
    per_event = (cpu - chunks * (cpu_now() - started)) / (made - chunks * FEW_EVENTS)
    # Events with decays that the task excludes are not counted: they too could be forced away.
    return {"events": kept * (tally.precision([region]) / PRECISION) ** 2, "per_event_s": per_event}


def cpu_now():
    return sum(os.times()[:4])


def measure(function, *arguments):
    """Call a function of this file in a new process."""
    command = [sys.executable, __file__, "--call", json.dumps([function.__name__, *arguments])]
    environment = os.environ | {
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONDONTWRITEBYTECODE": "",
    }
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


def built_rivet(prefix, folder):
    program = folder / "rivet_chain"
    libraries = ["-lRivet", "-lYODA", "-lHepMC3", "-lpythia8", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    source = Path(__file__).with_name("rivet_chain.cc")
    command = ["g++", "-O2", "-std=c++17", f"-I{prefix}/include", source, "-o", program, *libraries]
    subprocess.run([*command, "-Wl,--allow-shlib-undefined"], check=True)
    return str(program)


def per_event(chain, events, *arguments):
    """The slope between a short run and a long one."""
    short = min((measure(chain, FEW_EVENTS, *arguments) for _ in range(2)), key=lambda run: run["cpu_s"])
    long = measure(chain, events, *arguments)
    slope = (long["cpu_s"] - short["cpu_s"]) / (events - FEW_EVENTS)
    startup = short["cpu_s"] - FEW_EVENTS * slope
    return {"ms_per_event": 1000 * slope, "startup_s": startup, "peak_mb": long["peak_mb"]}


def to_precision(case, tuned_startup_s, passing):
    fast, pilot = measure(fast_to_precision, *case), measure(tuned_pilot, *case, passing)["result"]
    tuned_s = tuned_startup_s + pilot["events"] * pilot["per_event_s"]
    row = {"tuned_s": tuned_s, "fast_s": fast["cpu_s"], "ratio": tuned_s / fast["cpu_s"]}
    print(*case, row, file=sys.stderr, flush=True)
    return row | {
        "tuned_events": round(pilot["events"]),
        "fast_events": fast["result"],
        "peak_mb": fast["peak_mb"],
    }


def main():
    parts = ("tasks", "untuned", "together", "memory")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rivet", type=Path)
    parser.add_argument("--only", nargs="*", choices=parts, default=parts, help="beside the cost per event")
    parser.add_argument("--passing", type=int, default=BASELINE_PASSING, help="events of a baseline's pilot")
    parser.add_argument("--jobs", type=int, default=1, help="measurements at a time")
    parser.add_argument("--output", type=Path, default=Path(__file__).parent / "results" / "chains.json")
    options = parser.parse_args()

    from testbeam.files import to_json, write_json
    from testbeam.tasks import select_tasks

    ten = [(task.paper, task.simulated_point, task.region) for task in select_tasks(["cms"])]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        chains = {"stock": (stock_chain, 1000), "tuned": (tuned_chain, 3000)}
        if options.rivet:
            chains["rivet"] = (
                rivet_chain,
                3000,
                built_rivet(options.rivet, Path(scratch)),
                str(options.rivet),
            )
        chains |= {"pythia": (pythia_alone, 8000), "fast": (fast_chain, 12000)}
        results = {
            "format_version": 2,
            "passing": options.passing,
            "chains": dict(
                zip(chains, pool.map(lambda each: per_event(*each), chains.values()), strict=True)
            ),
        }
        startup_s = results["chains"]["tuned"]["startup_s"]
        for name, cases in (("tasks", ten), ("untuned", UNTUNED)):
            if name in options.only:
                rows = pool.map(lambda case: to_precision(case, startup_s, options.passing), cases)
                results[name] = dict(zip(map(" ".join, cases), rows, strict=True))
                results[f"{name}_mean"] = statistics.geometric_mean(
                    row["ratio"] for row in results[name].values()
                )
                write_json(options.output, results)
        if "together" in options.only:
            point, events, papers = TOGETHER
            groups = [papers, *([paper] for paper in papers)]
            runs = pool.map(lambda group: measure(fast_together, point, events, group)["cpu_s"], groups)
            results["together"] = dict(zip(["all", *papers], runs, strict=True))
        if "memory" in options.only:
            runs = pool.map(lambda events: measure(fast_together, POINT, events, [ANALYSIS]), (3000, 30_000))
            results["memory_mb"] = dict(zip(("3000", "30000"), (run["peak_mb"] for run in runs), strict=True))
    write_json(options.output, results)
    print(to_json(results))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--call"]:
        called, *given = json.loads(sys.argv[2])
        print(json.dumps(globals()[called](*given)))
        gc.freeze()  # every chain ends as the `testbeam` command does
    else:
        main()
