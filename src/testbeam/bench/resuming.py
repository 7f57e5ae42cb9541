"""Finds the folder in which a planned run was stored before, by its identity."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from testbeam.bench.earlier_runs import FOLDER_NAME, answers_request, folder_digest
from testbeam.bench.identity import identity_of
from testbeam.bench.plan import Plan
from testbeam.bench.record import RunRecord, read_record
from testbeam.errors import UserError


class StoredRuns:
    """The runs that lie directly in `out`."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._namesakes: dict[tuple[str, int], list[Path]] = defaultdict(list)
        for folder in sorted(out.iterdir()):
            if name := FOLDER_NAME.fullmatch(folder.name):
                self._namesakes[name["words"], int(name["epoch"])].append(folder)

    def folder_for(self, plan: Plan, epoch: int) -> Path:
        """The run's folder, which is new unless the run is stored. An earlier release named it otherwise."""
        usual = self._out / f"{plan.folder_stem()}-{epoch}"
        if usual.exists() or not self._namesakes[_words(plan), epoch]:
            return usual
        new, model = plan.new_record(epoch), plan.request.model
        for folder, old in self._records(plan, epoch):
            if old.contents:
                is_same = old.identity == new.identity
            else:
                has_no_new_option = set(plan.request.options) <= set(old.agent_options)
                base_url = model.base_url if model else None
                is_same = has_no_new_option and answers_request(folder, old, new, plan.task, base_url)
            if is_same:
                return folder
        # A damaged record says nothing, but an earlier release's name for the folder still does.
        digest = folder_digest(new, plan.task, plan.options.get("files"))
        earlier = self._out / f"{_words(plan)}_{digest}-{epoch}"
        return earlier if earlier.exists() and _record_in(earlier) is None else usual

    def surprises(self, plan: Plan) -> list[str]:
        """Why the same command as before makes a new run: what changed although no flag did."""
        new = plan.new_record(1)
        ours = identity_of(new, plan.contents)
        flags = {"agent_options", "model", "model_arguments", "seed", "protocol"}
        for _, old in self._records(plan, 1):
            if old.contents and old.model_dump(include=flags) == new.model_dump(include=flags):
                theirs = identity_of(old, old.contents)
                before, now = theirs.setup | theirs.materials, ours.setup | ours.materials
                names = {"agent_options": "files", "protocol": "mounts"}
                changed = [names.get(key, key) for key in now if before[key] != now[key]]
                return [name.replace("_", " ") for name in changed] or ["reference"]
        return []

    def _records(self, plan: Plan, epoch: int) -> list[tuple[Path, RunRecord]]:
        folders = self._namesakes[_words(plan), epoch]
        return [(folder, record) for folder in folders if (record := _record_in(folder))]


def _words(plan: Plan) -> str:
    return plan.folder_stem().rpartition("_")[0]


def _record_in(folder: Path) -> RunRecord | None:
    with suppress(UserError):
        return read_record(folder)
    return None
