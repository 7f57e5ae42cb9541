"""Yields as a HEPData submission: https://hepdata-submission.readthedocs.io."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from testbeam import __version__
from testbeam.errors import UserError
from testbeam.files import read_text, write_text
from testbeam.recast.result import RecastResult, RegionResult

_SUBMISSION = "submission.yaml"
_MARK = "Made by testbeam"
_LONGEST_NAME = 64  # HEPData's limit on a table's name

Document = dict[str, Any]


def write_hepdata(result: RecastResult, folder: str | Path) -> Path:
    """Write each region's yields and cut flow as HEPData tables.

    Args:
        result: What `recast` returned.
        folder: Where the tables go.

    Returns:
        The path of `submission.yaml`.

    Examples:
        >>> from testbeam.recast import recast
        >>> write_hepdata(recast("CMS-SUS-16-046", "TChiWg_700", events=200), "submission").name
        'submission.yaml'
    """
    submission = check_export_folder(Path(folder))
    ledger = result.normalisation
    comment = (
        f"{_MARK} {__version__}: a recast of {result.analysis} for {result.point}, not a result of the "
        f"experiment. {result.events:,} events, {result.engine} engine, seed {result.seed}. "
        f"Cross section {ledger.xsec_pb:.6g} pb ({ledger.xsec_source}). {' '.join(result.warnings)}"
    )
    documents: list[Document] = [{"comment": comment.strip()}]
    for number, (name, description, table) in enumerate(_tables(result), start=1):
        data_file = f"table_{number}.yaml"
        write_text(submission.with_name(data_file), _yaml([table]))
        keywords = [
            {"name": "cmenergies", "values": [1000.0 * result.energy_tev]},
            {"name": "observables", "values": ["N"]},
        ]
        title = f"Table {number}: {name}"[:_LONGEST_NAME]
        documents.append(
            {"name": title, "description": description, "keywords": keywords, "data_file": data_file}
        )
    write_text(submission, _yaml(documents))
    # HEPData refuses a folder with a table that the submission does not name.
    for stale in submission.parent.glob("table_*.yaml"):
        if stale.name not in {document.get("data_file") for document in documents}:
            stale.unlink()
    return submission


def check_export_folder(folder: Path) -> Path:
    """Only an empty folder or an earlier export may be written to."""
    submission = folder / _SUBMISSION
    in_use = folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    if in_use and not (submission.is_file() and _MARK in read_text(submission)[:100]):
        raise UserError(
            f"{folder}: holds other files. Give a new or empty folder for the HEPData submission."
        )
    return submission


def _tables(result: RecastResult) -> Iterator[tuple[str, str, Document]]:
    for name, region in result.regions.items():
        axis = {"header": {"name": region.observable or "Bin"}, "values": _bins(region)}
        table = _table(result, name, axis, region.yields, region.errors)
        yield f"yields in {name}", f"Signal events per bin of region {name}.", table
    for name, steps in result.cutflow.items():
        axis = {"header": {"name": "Cut"}, "values": [{"value": step.cut} for step in steps]}
        table = _table(result, name, axis, [step.events for step in steps], [step.error for step in steps])
        yield f"cut flow of {name}", f"Signal events after each cut of region {name}.", table


def _bins(region: RegionResult) -> list[Document]:
    if not region.observable:
        return [{"value": name} for name in region.bins]
    upper = float("inf") if region.upper is None else float(region.upper)
    return [
        {"low": low, "high": high} for low, high in zip(region.edges, [*region.edges[1:], upper], strict=True)
    ]


def _table(
    result: RecastResult, region: str, axis: Document, values: list[float], errors: list[float]
) -> Document:
    qualifiers = [
        {"name": "SQRT(S)", "value": 1000.0 * result.energy_tev, "units": "GeV"},
        {"name": "Luminosity", "value": float(result.luminosity_fb), "units": "fb$^{-1}$"},
        {"name": "Region", "value": region},
    ]
    # HEPData refuses an error of zero.
    cells = [
        {"value": value} | ({"errors": [{"symerror": error, "label": "MC stat"}]} if error else {})
        for value, error in zip(values, errors, strict=True)
    ]
    series = {"header": {"name": result.point, "units": "Events"}, "qualifiers": qualifiers, "values": cells}
    return {"independent_variables": [axis], "dependent_variables": [series]}


def _yaml(documents: list[Document]) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.version = (1, 1)  # as HEPData reads it: 1e-05 needs a point, and "no" quotes
    yaml.default_flow_style = False
    yaml.dump_all(documents, text := io.StringIO())
    return text.getvalue()
