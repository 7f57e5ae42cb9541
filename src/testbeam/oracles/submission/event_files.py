"""What the first events of an LHE, HepMC or Delphes file say about its sample."""

import gzip
import json
import lzma
import math
import re
import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from testbeam.errors import UserError
from testbeam.files import MIB
from testbeam.formats.hepmc import hepmc_pieces, parse_piece
from testbeam.formats.lhe import read_lhe_events, read_lhe_header
from testbeam.formats.workspace_files import read_workspace_text
from testbeam.models.bosons import decay_kind
from testbeam.oracles.submission.cascades import Outcome, W, Z, visible
from testbeam.pdg import is_new
from testbeam.quiet import silenced_stdout

SAMPLED_EVENTS = 300
_HEPMC_PIECES = 4
_MOST_COUNTED_BYTES = 2048 * MIB
_MOST_WEIGHTS = 1_000_000
_INCOMING = 4
_HARD_GEV = 100
_NEUTRINOS = (12, 14, 16)
# What uproot raises on a damaged file.
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, AssertionError, MemoryError)
_PACKING = (struct.error, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, RuntimeError)


@dataclass(frozen=True)
class Truth:
    """The new particles of one event, and their decays."""

    produced: tuple[int, ...]
    masses: dict[int, float]
    stable: frozenset[int]
    outcome: Outcome
    bosons: tuple[tuple[int, int], ...]


@dataclass
class EventFile:
    path: str
    kind: str
    count: int | None = None
    mean_weight: float = 1.0
    xsec_pb: float | None = None
    energy_gev: float | None = None
    truth: list[Truth] = field(default_factory=list)
    fingerprint: tuple[float, ...] = ()
    spectrum: str = ""
    needs_matching: bool = False
    seen_ptmiss: float | None = None
    """The median of the detector's pTmiss over that of the particles that should escape."""


def read_event_file(workspace: Path, path: str, kind: str) -> EventFile:
    file = EventFile(path, kind)
    try:
        with np.errstate(all="ignore"):
            {"lhe": _read_lhe, "hepmc": _read_hepmc, "delphes": _read_delphes}[kind](workspace / path, file)
    except UserError as error:
        raise UserError(str(error).replace(str(workspace / path), path)) from None
    except (*_DAMAGE, *_PACKING, OverflowError):
        raise UserError(f"{path}: is damaged, or is not a file of {kind} events.") from None
    # `simulate` leaves the generator's cross section beside its output.
    with suppress(UserError, ValueError, LookupError, TypeError, RecursionError, OverflowError):
        file.xsec_pb = float(json.loads(read_workspace_text(workspace, f"{path}.json", 4096))["xsec_pb"])
    return file


def _truth(codes: Any, is_final: Any, mothers: Any, masses: Any) -> Truth:
    """`mothers` holds the index of each particle's first mother, or -1."""
    codes = np.abs(codes)
    new = is_new(codes)
    has_mother = (mothers >= 0) & (mothers < len(codes))
    mothers = np.where(has_mother, mothers, 0)
    children: dict[int, list[int]] = defaultdict(list)
    for index in np.flatnonzero(has_mother & (new | (codes == W) | (codes == Z))[mothers]):
        children[int(mothers[index])].append(int(codes[index]))
    # A particle that radiates or recoils is its own child.
    decays = [(int(codes[at]), out) for at, out in children.items() if codes[at] not in out]
    return Truth(
        produced=tuple(sorted(codes[new & ~(has_mother & new[mothers])].tolist())),
        masses=dict(zip(codes[new].tolist(), masses[new].tolist(), strict=True)),
        stable=frozenset(codes[new & is_final].tolist()),
        outcome=visible(child for code, out in decays if is_new(code) for child in out),
        bosons=tuple(sorted((code, decay_kind(code, out)) for code, out in decays if not is_new(code))[:12]),
    )


def _count(path: Path, mark: bytes) -> int | None:
    """How often `mark` occurs, unless the file is too long to read through."""
    if path.stat().st_size > _MOST_COUNTED_BYTES:
        return None
    total, tail = 0, b""
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
        for _ in range(_MOST_COUNTED_BYTES // MIB + 1):
            if not (block := stream.read(MIB)):
                return total
            total += (tail + block).count(mark)
            tail = block[1 - len(mark) :]
    return None


def _read_lhe(path: Path, file: EventFile) -> None:
    header, events = read_lhe_header(path), list(islice(read_lhe_events(path), SAMPLED_EVENTS))
    file.count, file.xsec_pb, file.spectrum = _count(path, b"</event>"), header.xsec_pb, header.slha
    file.energy_gev = 2 * math.sqrt(abs(math.prod(header.beam_energies)))
    file.mean_weight = float(np.mean([event.weight for event in events]))
    file.fingerprint = tuple(row[6] for row in events[0].particles)
    partons: Counter[int] = Counter()
    for rows in (np.array(event.particles) for event in events):
        codes, status, mothers = rows[:, :3].astype(np.int64).T
        file.truth.append(_truth(codes, status == 1, mothers - 1, rows[:, 10]))
        is_parton = (np.abs(codes) <= 5) | (codes == 21)
        partons[int(np.sum(is_parton & (status == 1) & (mothers <= 2)))] += 1
    # The quarks of a resonance far off its shell look like extra jets, but are rare.
    is_mixed = max(partons.values()) < 0.85 * len(events)
    is_nlo = "parton_shower" in header.run_card and header.run_card.get("ickkw") != "3"
    file.needs_matching = header.run_card.get("ickkw") == "1" or (is_mixed and not is_nlo)


def _read_hepmc(path: Path, file: EventFile) -> None:
    with silenced_stdout():
        pieces = islice(hepmc_pieces(path, SAMPLED_EVENTS), _HEPMC_PIECES)
        events = [event for piece in pieces for event in parse_piece(piece)]
    file.count, file.xsec_pb = _count(path, b"\nE "), events[-1].xsec_pb
    file.mean_weight = float(np.mean([event.weight for event in events]))
    file.fingerprint = tuple(events[0].momentum[0, :50].tolist())
    file.energy_gev = _energy(events[0].status, events[0].momentum[3])
    for event in events:
        masses = np.sqrt(np.maximum(event.momentum[3] ** 2 - (event.momentum[:3] ** 2).sum(axis=0), 0))
        file.truth.append(_truth(event.pdg_id, event.status == 1, event.mother, masses))


def _energy(status: Any, energies: Any) -> float | None:
    beams = energies[status == _INCOMING]
    return 2 * math.sqrt(abs(float(beams[0]) * float(beams[1]))) if len(beams) == 2 else None


def _read_delphes(path: Path, file: EventFile) -> None:
    import uproot

    with path.open("rb") as stream:
        try:
            root = uproot.open(stream, array_cache=None)
            # uproot would turn the file's own class descriptions into Python code, and run it.
            root.file._streamers = {}
            if root.classnames(cycle=False).get("Delphes") != "TTree":
                raise UserError(f"{path}: has no tree named Delphes.")
            _read_tree(root["Delphes"], file)
        except uproot.DeserializationError:
            raise UserError(f"{path}: is cut off or damaged.") from None


def _read_tree(tree: Any, file: EventFile) -> None:
    from uproot import AsDtype, AsJagged

    present = set(tree.keys(full_paths=False))

    def column(name: str, stop: int = SAMPLED_EVENTS) -> Any:
        kind = ">i4" if re.search(r"\.(PID|Status|M1)$", name) else ">f4"
        return tree[name].array(AsJagged(AsDtype(kind)), entry_stop=stop, library="np")

    file.count = int(tree.num_entries)
    if file.count and "Event.Weight" in present:
        file.mean_weight = float(np.concatenate(column("Event.Weight", _MOST_WEIGHTS)).mean(dtype=float))
    ptmiss = column("MissingET.MET") if "MissingET.MET" in present else []
    file.fingerprint = tuple(float(row[0]) for row in ptmiss[:5] if len(row))
    leaves = [f"Particle.{leaf}" for leaf in ("PID", "Status", "M1", "Mass", "Px", "Py", "E")]
    if not file.count or not present.issuperset(leaves):
        return
    escaping = []
    for codes, status, mothers, masses, px, py, energies in zip(*map(column, leaves), strict=True):
        file.truth.append(truth := _truth(codes, status == 1, mothers, masses))
        file.energy_gev = file.energy_gev or _energy(status, energies)
        escapes = (status == 1) & np.isin(np.abs(codes), [*truth.stable, *_NEUTRINOS])
        escaping.append(math.hypot(px[escapes].sum(), py[escapes].sum()))
    file.seen_ptmiss = _median_ratio(ptmiss, escaping)


def _median_ratio(measured: Sequence[Any], true: Sequence[float]) -> float | None:
    ratios = [row[0] / pt for row, pt in zip(measured, true, strict=False) if len(row) and pt > _HARD_GEV]
    return float(np.median(ratios)) if len(ratios) >= 10 else None
