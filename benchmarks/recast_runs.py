"""Whole recasts on the wall clock: the ten tasks to 5%, two workers against one, memory, and the cache.

    python benchmarks/recast_runs.py [tasks] [workers] [memory] [cache]

Run it on an idle machine. Each recast is a `testbeam recast` command, with its start-up, on an empty cache.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

from testbeam.tasks import select_tasks

STOPS = ("CMS-SUS-16-051", "T2tt_1000_50")
USUAL_EVENTS = 10_000


def start_recast(cache, *arguments, stdout=subprocess.DEVNULL):
    command = [sys.executable, "-m", "testbeam", "recast", *map(str, arguments), "--json"]
    environment = os.environ | {"TESTBEAM_CACHE": cache, "PYTHONDONTWRITEBYTECODE": ""}
    return psutil.Popen(command, stdout=stdout, stderr=subprocess.DEVNULL, env=environment)


def timed_recast(cache, *arguments):
    """Wall seconds, and the result."""
    started = time.perf_counter()
    printed, _ = start_recast(cache, *arguments, stdout=subprocess.PIPE).communicate()
    return time.perf_counter() - started, json.loads(printed)


def peak_megabytes(cache, *arguments):
    """Of any one process. It is never measured in a timed run: watching takes 4% of a core."""
    child, peak = start_recast(cache, *arguments), 0
    while child.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, *(each.memory_info().rss for each in [child, *child.children()]))
        time.sleep(0.1)
    if child.returncode:
        sys.exit(f"recast {arguments} failed")
    return peak / 1e6


def tasks(cache):
    total = 0
    for task in select_tasks(["cms"]):
        options = ("--region", task.region, "--precision", 0.05, "--jobs", 2)
        wall, result = timed_recast(cache, task.paper, task.simulated_point, *options)
        total += wall
        print(f"{task.id}: {wall:.1f} s, {result['events']:,} events", flush=True)
    print(f"ten tasks to 5%: {total:.0f} s (target: at most 300)")


def workers(cache):
    """In turns, since a shared machine's speed drifts."""
    ratios = []
    for _ in range(3):
        one, two = (
            timed_recast(cache, *STOPS, "--events", 20_000, "--no-cache", "--jobs", jobs)[0]
            for jobs in (1, 2)
        )
        ratios.append(one / two)
        print(f"one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times the rate", flush=True)
    print(f"median: {statistics.median(ratios):.2f} (target: at least 1.8)")


def memory(cache):
    for events in (USUAL_EVENTS, 10 * USUAL_EVENTS):
        peak = peak_megabytes(cache, "CMS-SUS-16-046", "TChiWg_700", "--events", events, "--jobs", 2)
        print(f"{events:,} events: {peak:.0f} MB in the largest process (target: under 1,000)", flush=True)


def cache(folder):
    first, again = (timed_recast(folder, *STOPS, "--events", USUAL_EVENTS)[0] for _ in range(2))
    print(f"{USUAL_EVENTS:,} events: {first:.1f} s, and {again:.1f} s from the cache")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tasks, workers, memory, cache)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](scratch)
