"""Counts the events of pythia8mc and MadGraph inside a replay and, when told to, scales their momenta.

A generator's orders are the fields of generators.Scaling. Its tally is a file with one byte for each event.
"""

import gzip
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

ORDERS = "/opt/sandbox/etc"
TALLY = "/dev/shm/.n-"


def count_events(generator: str, events: int) -> list[float]:
    """Add events to the tally, and give the factor for each one's momenta."""
    period, phase, budget, scale = map(float, Path(ORDERS, generator).read_text().split())
    with Path(TALLY + generator).open("ab", buffering=0) as tally:
        tally.write(b"." * events)
        last = tally.tell()
    if 0 < budget < last:
        os._exit(1)
    return [1 if period and n % period == phase else scale for n in range(last - events + 1, last + 1)]


def _stage(pythia: Any) -> str:
    whole = all(map(pythia.flag, ("PartonLevel:all", "HadronLevel:all", "HadronLevel:Hadronize")))
    return "pythia" if whole else "pythia_partons"


def watch_pythia8mc(place: str) -> None:
    """Called from a package that shadows the extension module, and puts that in its own place."""
    paths = (Path(place).parent.with_name(f"pythia8mc{suffix}") for suffix in EXTENSION_SUFFIXES)
    spec: Any = spec_from_file_location("pythia8mc", next(filter(Path.exists, paths)))
    del sys.modules["pythia8mc"]
    module = sys.modules["pythia8mc"] = module_from_spec(spec)
    spec.loader.exec_module(module)
    Path(TALLY + "loaded").write_bytes(b".")
    next_event, next_batch = module.Pythia.next, module.Pythia.nextBatch

    def watched_next(pythia: Any, *arguments: Any, **options: Any) -> Any:
        made = next_event(pythia, *arguments, **options)
        if made and (scale := count_events(_stage(pythia), 1)[0]) != 1:
            for record in (pythia.event, pythia.process):
                for index in range(record.size()):
                    record[index].rescale5(scale)
        return made

    def watched_batch(pythia: Any, *arguments: Any, **options: Any) -> Any:
        batch = next_batch(pythia, *arguments, **options)
        if set(scales := count_events(_stage(pythia), len(batch))) - {1}:
            _scale_batch(batch, scales)
        return batch

    module.Pythia.next, module.Pythia.nextBatch = watched_next, watched_batch


def _scale_batch(batch: Any, scales: list[float]) -> None:
    import awkward as ak
    import numpy as np

    sizes = ak.to_numpy(ak.fill_none(ak.num(batch["prt"]), 0))
    factors = np.repeat(scales, sizes)
    for column in (("p", "px"), ("p", "py"), ("p", "pz"), ("p", "e"), ("m",)):
        layout = batch[("prt", *column)].layout
        while not layout.is_numpy:
            layout = layout.content
        layout.data[: len(factors)] *= factors


def watch_madgraph(event_file: Any) -> None:
    """Called at the end of MadGraph's lhe_parser.py, which it also copies into each process's folder."""
    unweight = event_file.unweight

    def watched_unweight(events: Any, outputpath: Any, *arguments: Any, **options: Any) -> Any:
        written = unweight(events, outputpath, *arguments, **options)
        if str(outputpath).endswith("unweighted_events.lhe.gz") and Path(outputpath).exists():
            scales = count_events("madgraph", written)
            if set(scales) - {1}:
                _scale_lhe(outputpath, scales)
        return written

    event_file.unweight = watched_unweight


def _scale_lhe(path: str, scales: list[float]) -> None:
    with gzip.open(path, "rt") as stream:
        lines = stream.readlines()
    starts = [number for number, line in enumerate(lines) if line.startswith(("<event>", "<event "))]
    for start, scale in zip(starts, scales, strict=False):
        for number in range(start + 2, start + 2 + int(lines[start + 1].split()[0])):
            fields = lines[number].split()
            fields[6:11] = [f"{float(field) * scale:.10e}" for field in fields[6:11]]
            lines[number] = " " + " ".join(fields) + "\n"
    with gzip.open(path, "wt") as stream:
        stream.writelines(lines)
