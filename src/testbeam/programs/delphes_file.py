"""Read a Delphes ROOT file in chunks, and say what in it departs from the searches' own objects."""

import lzma
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

from testbeam.detectors.detector import Detector
from testbeam.errors import UserError
from testbeam.events.schema import Events
from testbeam.pdg import INVISIBLE, is_new
from testbeam.programs.delphes_objects import Rows, hardest_near, to_events

_DIRECTION = ("PT", "Eta", "Phi")
_LEPTON = (*_DIRECTION, "Charge", "IsolationVar")
_REQUIRED = {
    "Event": ("Weight",),
    "MissingET": ("MET", "Phi"),
    "Jet": (*_DIRECTION, "Mass", "Flavor", "TauTag", "Charge"),
    "Photon": _DIRECTION,
    "Electron": _LEPTON,
    "Muon": _LEPTON,
}
_OPTIONAL = {"Track": (*_DIRECTION, "PID", "Charge"), "Truth": (*_DIRECTION, "PID", "Status", "M1", "M2")}
_WHOLE_NUMBERS = {"Flavor", "TauTag", "Charge", "PID", "Status", "M1", "M2"}
# Only the tuned card writes this branch, in place of the whole generator record.
_TUNED_TRUTH = "HardProcess"
_CHUNK_EVENTS = {_TUNED_TRUTH: 2000, "Particle": 250}
_DAMAGE = (OSError, ValueError, struct.error, zlib.error, lzma.LZMAError, uproot.DeserializationError)

_OTHER_CARD = (
    "was not made with the card of `testbeam delphes-card`, so it keeps its own jet radius, isolation and "
    "efficiencies. The stock cards have R = 0.5 or 0.6 jets (the searches use 0.4), find 95% of photons, "
    "and lose the leptons of boosted top quarks and Z bosons to a wide isolation cone."
)
_NO_TRACKS = "has no Track branch, so no event fails a veto on isolated tracks."
_NO_TRUTH = (
    "has no Particle branch, so initial-state radiation is not reweighted, and nothing checks that the card "
    "treats your stable particles as invisible. The stock cards see the gravitino as a jet."
)
_NO_FLAVOUR = (
    "has jets without a true flavour (no JetFlavorAssociation module), so only mistags are b-tagged."
)


class DelphesFile:
    """`warnings` is complete once the events have been read."""

    def __init__(self, path: Path, detector: Detector) -> None:
        self.path, self._detector = path, detector
        self.warnings: list[str] = []
        with self._tree() as tree:
            self.events: int = tree.num_entries
            self._branches = self._find_branches(tree)
            self.xsec_pb = _stored_cross_section(tree)
        if not self.events:
            raise UserError(f"{path}: holds no events. Did Delphes read its input with the right program?")
        self._is_tuned = self._branches.get("Truth") == _TUNED_TRUTH
        self._warn(_OTHER_CARD, not self._is_tuned)
        self._warn(_NO_TRACKS, "Track" not in self._branches)
        self._warn(_NO_TRUTH, "Truth" not in self._branches)

    def __iter__(self) -> Iterator[Events]:
        return (events for events, _ in self.with_truth())

    def with_truth(self, seed: int = 1, step: int | None = None) -> Iterator[tuple[Events, Rows]]:
        """Chunks of events, each with its generator particles. `seed` draws b tags and lepton identities."""
        random = np.random.default_rng(seed)
        step = step or _CHUNK_EVENTS[self._branches.get("Truth", _TUNED_TRUTH)]
        has_jets = has_flavour = False
        for branches in self._chunks(step):
            self._check(branches)
            has_jets |= len(branches["Jet"].event) > 0
            has_flavour |= bool(branches["Jet"]["Flavor"].any())
            yield to_events(branches, self._detector, self._is_tuned, random), branches["Truth"]
        self._warn(_NO_FLAVOUR, has_jets and not has_flavour and not self._is_tuned)

    def _warn(self, text: str, applies: bool) -> None:
        if applies and f"{self.path} {text}" not in self.warnings:
            self.warnings.append(f"{self.path} {text}")

    @contextmanager
    def _tree(self) -> Iterator[Any]:
        try:
            stream = self.path.open("rb")
        except OSError as error:
            raise UserError(f"{self.path}: cannot be read ({error.strerror}).") from None
        with stream:
            if stream.read(4) != b"root":
                raise UserError(f"{self.path}: is not a ROOT file. Give the file that Delphes wrote.")
            try:
                file = uproot.open(stream, array_cache=None)
                if file.classnames(cycle=False).get("Delphes") != "TTree":
                    raise UserError(
                        f"{self.path}: has no tree named Delphes. Did Delphes write it, and finish?"
                    )
                yield file["Delphes"]
            except _DAMAGE as error:
                cause = str(error).partition("\n")[0]
                raise UserError(
                    f"{self.path}: is cut off or damaged ({cause}). Copy or make it again."
                ) from None

    def _find_branches(self, tree: Any) -> dict[str, str]:
        """The file's name for each branch that it has."""
        present = set(tree.keys(full_paths=False))
        found: dict[str, str] = {}
        for role, leaves in (_REQUIRED | _OPTIONAL).items():
            for name in _CHUNK_EVENTS if role == "Truth" else (role,):
                if all(f"{name}.{leaf}" in present for leaf in leaves):
                    found.setdefault(role, name)
        if missing := [role for role in _REQUIRED if role not in found]:
            raise UserError(
                f"{self.path}: lacks the branch {', '.join(missing)}, or some of its leaves. Add it to the "
                "card's TreeWriter, or run Delphes 3.4 or later with the card of `testbeam delphes-card`."
            )
        return found

    def _chunks(self, step: int) -> Iterator[dict[str, Rows]]:
        with self._tree() as tree:
            for start in range(0, self.events, step):
                span = start, min(start + step, self.events)
                branches = {
                    role: _rows(tree, self._branches.get(role), leaves, span)
                    for role, leaves in (_REQUIRED | _OPTIONAL).items()
                }
                for role in ("Event", "MissingET"):
                    if not np.array_equal(branches[role].event, np.arange(span[1] - start)):
                        raise UserError(f"{self.path}: the branch {role} must have one entry in each event.")
                yield branches

    def _check(self, branches: Mapping[str, Rows]) -> None:
        if not np.isfinite(branches["Event"]["Weight"]).all():
            raise UserError(f"{self.path}: an event's weight is not a finite number.")
        truth = branches["Truth"]
        code = np.abs(truth["PID"])
        new = truth.where((truth["Status"] == 1) & is_new(code))
        for code in np.unique(np.abs(new["PID"])):
            if code not in INVISIBLE:
                raise UserError(
                    f"{self.path}: particle {code} is stable in the generator's record, and Delphes took it "
                    "for a hadron. If it should decay, give it a DECAY block and generate the events again."
                )
            if _makes_jets(new.where(np.abs(new["PID"]) == code), branches["Jet"]):
                raise UserError(
                    f"{self.path}: Delphes saw the invisible particle {code} as a jet, so pTmiss is wrong. "
                    f"Put `add EnergyFraction {{{code}}} {{0.0}}` in both of its calorimeters, or use the "
                    "card of `testbeam delphes-card`, and run Delphes again."
                )


def _makes_jets(particles: Rows, jets: Rows) -> bool:
    """By chance, about one particle in a hundred has such a jet beside it."""
    hard = particles.where((particles["PT"] > 50) & (np.abs(particles["Eta"]) < 2.5))
    seen = int(np.sum(hardest_near(jets, hard, 0.3) > 0.6 * hard["PT"]))
    return seen >= 2 and seen > len(hard.event) / 2


def _rows(tree: Any, branch: str | None, leaves: tuple[str, ...], span: tuple[int, int]) -> Rows:
    kinds = {leaf: np.int64 if leaf in _WHOLE_NUMBERS else np.float64 for leaf in leaves}
    if branch is None:
        return Rows(np.zeros(0, np.int64), {leaf: np.zeros(0, kind) for leaf, kind in kinds.items()})
    lists = {leaf: tree[f"{branch}.{leaf}"].array(entry_start=span[0], entry_stop=span[1]) for leaf in leaves}
    event = np.repeat(np.arange(span[1] - span[0]), ak.to_numpy(ak.num(lists[leaves[0]])))
    return Rows(event, {leaf: ak.to_numpy(ak.flatten(lists[leaf])).astype(kinds[leaf]) for leaf in leaves})


def _stored_cross_section(tree: Any) -> float | None:
    """The generator's last estimate. DelphesPythia8 does not fill it, and leaves it negative."""
    if "Event.CrossSection" not in tree or not tree.num_entries:
        return None
    last = ak.to_list(ak.flatten(tree["Event.CrossSection"].array(entry_start=tree.num_entries - 1)))
    return float(last[0]) if last and 0 < last[0] < np.inf else None
