"""Pythia 8 in this process, read out in batches."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import pythia8mc

from testbeam.errors import UserError
from testbeam.events.particles import Record
from testbeam.models.bosons import HIGGS
from testbeam.quiet import silenced_stdout

_BATCH = 125  # larger batches lose more to page faults than they save in calls

SHOWER_SETTINGS = (
    "Print:quiet = on",
    "SLHA:verbose = 0",
    # Most of Pythia's time, for soft particles that are subtracted from jets and isolation cones anyway.
    "PartonLevel:MPI = off",
    "Check:event = off",
    # As in the experiments' samples: what flies more than 10 mm meets the detector undecayed.
    "ParticleDecays:limitTau0 = on",
    "111:mayDecay = off",
)


def start_pythia(
    settings: Iterable[str],
    slha: str | None = None,
    hooks: Any = None,
    *,
    feed: Any = None,
    beyond_range: Mapping[str, float] | None = None,
    higgs: bool = True,
) -> Any:
    """An initialised Pythia with the fast engine's shower settings, then `settings`.

    `feed` is a source of Les Houches events, and `beyond_range` are parameters that Pythia would not accept.
    Without `higgs`, no Higgs boson may decay: its table of widths, which is half of the start, is left out.
    """
    with silenced_stdout(), tempfile.TemporaryDirectory() as folder:
        pythia = pythia8mc.Pythia(_defaults().settings, _defaults().particleData, False)
        for name, value in (beyond_range or {}).items():
            pythia.settings.forceParm(name, value)
        if not higgs:
            pythia.addResonancePtr(pythia8mc.ResonanceGeneric(HIGGS))
        if feed is not None:
            pythia.setLHAupPtr(feed)
        for setting in (*SHOWER_SETTINGS, *settings):
            if not pythia.readString(setting):
                raise UserError(f"Pythia does not accept the setting '{setting}'.")
        if slha is not None:
            spectrum = Path(folder, "spectrum.slha")
            spectrum.write_text(slha, encoding="utf-8")
            pythia.settings.word("SLHA:file", str(spectrum))
        if hooks is not None:
            pythia.setUserHooksPtr(hooks)
        if not pythia.init():
            raise UserError(
                "Pythia could not start: check that the spectrum or file has a process it can make."
            )
    return pythia


@cache
def _defaults() -> Any:
    """Copying Pythia's tables is thirty times quicker than reading them."""
    # Another Pythia's data folder, such as conda's, makes this one abort.
    os.environ.pop("PYTHIA8DATA", None)
    return pythia8mc.Pythia("", False)


def next_record(pythia: Any, events: int) -> Record | None:
    """Up to `events` more events, at Pythia's nominal weights. None if it could make none."""
    return record_of(next_batches(pythia, events))


def _nominal_weights(batch: ak.Array) -> Any:
    weights = batch.layout.content("info").content("weights")
    return weights.content.data[weights.starts.data]


def next_batches(pythia: Any, events: int) -> list[ak.Array]:
    batches = (pythia.nextBatch(min(_BATCH, events - done)) for done in range(0, events, _BATCH))
    return [batch for batch in batches if len(batch)]


def record_of(batches: Sequence[ak.Array]) -> Record | None:
    if not batches:
        return None
    lists = [batch.layout.content("prt") for batch in batches]

    def column(*path: str) -> Any:
        parts = [entries.content for entries in lists]
        for name in path:
            parts = [part.content(name) for part in parts]
        return np.concatenate([part.data for part in parts])

    status = column("status")
    return Record(
        weight=np.concatenate([_nominal_weights(batch) for batch in batches]),
        sizes=np.concatenate([np.diff(entries.offsets.data) for entries in lists]),
        pdg_id=column("id"),
        status=status,
        final=status > 0,
        mother=column("mother1"),
        px=column("p", "px"),
        py=column("p", "py"),
        pz=column("p", "pz"),
        energy=column("p", "e"),
        colours=np.column_stack([column("col"), column("acol")]),
    )
