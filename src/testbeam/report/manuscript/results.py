"""Find stored results by the `kind` that each declares."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from testbeam.codegen.ogas_results import is_ogas_run
from testbeam.codegen.result_files import parse_results
from testbeam.errors import UserError
from testbeam.files import MIB, decode_text, read_text
from testbeam.formats.jsonl import describe_invalid, parse_json
from testbeam.report.manuscript.scrub import scrub
from testbeam.retrieval import ogas_results

# Each kind in the order of the sections, with the newest format that the templates understand.
KINDS = {
    "leaderboard": 1,
    "retrieval_evaluation": 1,
    "retrieval_sweep": 1,
    "codegen_run": 1,
    "higgs_train": 1,
    "higgs_peak": 1,
}
MAX_BYTES = 256 * MIB
_WRITERS = (
    "`testbeam report`, `retrieval eval`, `retrieval sweep`, `codegen run`, `higgs train` or `higgs peak`"
)


@dataclass(frozen=True)
class Result:
    path: Path
    data: dict[str, Any]
    """Free of keys and absolute paths."""

    @property
    def kind(self) -> str:
        return str(self.data["kind"])


def find_results(places: Iterable[Path]) -> list[Result]:
    """The named files and the results in the named folders. A copy of a result counts once."""
    results: list[Result] = []
    for place in map(Path, places):
        for result in _results_in(place) if place.is_dir() else [read_result(place)]:
            if all(result.data != earlier.data for earlier in results):
                results.append(result)
    return sorted(results, key=lambda result: list(KINDS).index(result.kind))


def with_only(results: Iterable[Result], kind: str, path: Path) -> list[Result]:
    """The results, with the one in `path` in place of any other of its kind."""
    chosen = read_result(path)
    if chosen.kind != kind:
        raise UserError(f"{path}: holds a {chosen.kind}, and not a {kind}.")
    return [chosen, *(result for result in results if result.kind != kind)]


def read_result(path: Path) -> Result:
    result = _parse(path, read_text(path, MAX_BYTES))
    if result is None:
        raise UserError(f"{path}: is not a result. Give a JSON file that {_WRITERS} stored, or OGAS.")
    return result


def _results_in(folder: Path) -> Iterator[Result]:
    for parent, folders, names in os.walk(folder):
        # An agent can write anything in its workspace, and an earlier bundle holds stale copies.
        folders[:] = sorted(
            name
            for name in folders
            if name != "workspace"
            and not name.startswith(".")
            and not Path(parent, name, "croissant.json").exists()
        )
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() == ".json" and path.is_file() and (result := _result_or_none(path)):
                yield result


def _result_or_none(path: Path) -> Result | None:
    with path.open("rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    if not any(f'"{kind}"'.encode() in content for kind in (*KINDS, "per_task", "recall_mean")):
        return None
    if len(content) > MAX_BYTES:
        raise UserError(f"{path}: is larger than the limit of {MAX_BYTES:,} bytes.")
    return _parse(path, decode_text(content, path))


def _from_ogas(data: Any, path: Path) -> Any:
    if is_ogas_run(data):
        return parse_results(data, path).model_dump(mode="json")
    try:
        return ogas_results.from_ogas(data) if ogas_results.is_ogas_evaluation(data) else data
    except ValueError as error:
        cause = describe_invalid(error) if isinstance(error, ValidationError) else error
        raise UserError(f"{path}: is not a whole evaluation of OGAS's: {cause}") from None


def _parse(path: Path, text: str) -> Result | None:
    try:
        data = parse_json(text)
    except ValueError as error:
        raise UserError(
            f"{path}: is not valid JSON ({error}). Make the result again, or remove it."
        ) from None
    data = _from_ogas(data, path)
    if not isinstance(data, dict) or data.get("kind") not in list(KINDS):
        return None
    version = data.get("format_version")
    if not isinstance(version, int):
        raise UserError(f"{path}: has no format_version. Give a file that {_WRITERS} stored.")
    if version > KINDS[data["kind"]]:
        raise UserError(f"{path}: has format {version}, which needs a newer testbeam.")
    return Result(path, scrub(data))
