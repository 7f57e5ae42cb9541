"""Recast a MadGraph process card: run it in batches, and shower each as an LHE file."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, count, repeat
from pathlib import Path

import numpy as np

from testbeam.errors import UserError
from testbeam.formats.process_card import read_process_card
from testbeam.formats.slha import parse_slha, read_slha
from testbeam.programs.madgraph_card import CardRun, MadGraphSession
from testbeam.recast.cache import Arrays, EventCache
from testbeam.recast.engine import chunk_seed
from testbeam.recast.event_files import FileTally, Reading, Simulated, pooled, tally_file
from testbeam.recast.goal import Target
from testbeam.recast.lhe_files import LheFile
from testbeam.recast.options import Options, Progress

# They do not depend on the goal, so that another search or precision finds them in the cache.
_FIRST_BATCHES, _LATER_BATCHES = (2_000, 10_000), 30_000


def simulate_process_card(
    targets: Sequence[Target],
    options: Options,
    reading: Reading,
    path: Path,
    slha: Path | None,
    xsec_pb: float | None,
    qcut: float | None,
) -> Simulated:
    run = CardRun(
        read_process_card(path), reading.energy_tev, read_slha(slha, strict=False) if slha else None
    )
    left = max(goal.events for _, goal in targets)
    files: dict[Path, FileTally] = {}
    with tempfile.TemporaryDirectory() as folder:
        try:
            for events, lhe, tables in _batches(run, Path(folder), options):
                say = partial(_say, reading.progress, lhe.name, path.name)
                first = replace(reading, most_events=min(left, events), progress=say)
                file = LheFile(lhe, first, tables or slha, qcut)
                files[lhe], left = tally_file(file, first), left - events
                # The runs are of one process, however much the few events of a last one let matching vary.
                so_far = pooled(targets, files, xsec_pb, one_process=True)
                states = [(goal, tally) for (_, goal), tally in zip(targets, so_far.tallies, strict=True)]
                if all(goal.is_hopeless(tally) for goal, tally in states):
                    targets[0].goal.give_up_if_hopeless(targets[0].analysis, so_far.tallies[0])
                if left <= 0 or all(goal.is_hopeless(tally) or goal.reached(tally) for goal, tally in states):
                    break
        except UserError as error:
            raise type(error)(_about_card(str(error), folder, path)) from None
    normalisation = so_far.normalisation
    if xsec_pb is None:
        matched = [file.summary.xsec_source for file in files.values() if "MLM" in file.summary.xsec_source]
        normalisation = replace(
            normalisation, xsec_source="; ".join(["MadGraph, leading order", *matched[:1]])
        )
    warnings = [
        list(dict.fromkeys(_about_card(text, folder, path) for text in own))
        + list(goal.warnings(tally) if tally.passing(goal.regions) else ())
        for own, (goal, tally) in zip(so_far.warnings, states, strict=True)
    ]
    return replace(so_far, normalisation=normalisation, warnings=warnings)


def _say(progress: Progress, scratch_name: str, card_name: str, text: str) -> None:
    progress(text.replace(scratch_name, card_name))


def _about_card(message: str, folder: str, card: Path) -> str:
    """The user has never seen the scratch files."""
    _, found, rest = message.partition(folder)
    return f"{card}:{rest.partition(':')[2]}" if found and message.startswith(folder) else message


def _batches(run: CardRun, folder: Path, options: Options) -> Iterator[tuple[int, Path, Path | None]]:
    """How many events were asked for, their file, and the decay tables that MadGraph computed for them."""
    store = EventCache.of_user() if options.cache else EventCache(None)
    session = cache(lambda: MadGraphSession(run, folder, options.jobs))
    key, tables = run.fingerprint(), None

    def launch(events: int, seed: int, is_first: bool) -> Arrays:
        if options.progress:
            options.progress(f"MadGraph is making {events:,} events, which takes half a minute or more")
        made = session().launch(events, seed)
        text = session().decay_tables(made) if is_first else ""
        return {"lhe": np.frombuffer(made.read_bytes(), np.uint8), "tables": np.array(text)}

    for index, events in zip(count(), chain(_FIRST_BATCHES, repeat(_LATER_BATCHES)), strict=False):
        seed = chunk_seed(options.seed, index)
        stored = store.get(f"{key} {events} {seed}", partial(launch, events, seed, index == 0))
        store.evict_least_used()
        (lhe := folder / f"events_{index}.lhe.gz").write_bytes(stored["lhe"].tobytes())
        if text := str(stored["tables"]):
            spectrum = parse_slha(text, "MadGraph's decays", strict=False)
            own = run.spectrum.decays if run.spectrum else {}
            spectrum.decays |= {code: decay for code, decay in own.items() if decay.channels}
            (tables := folder / "decays.slha").write_text(spectrum.to_text(), encoding="utf-8")
        yield events, lhe, tables
