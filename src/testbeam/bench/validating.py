"""Predict a search's tasks, maps and printed yields, and store them beside the originals."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from testbeam.bench.solving import solve
from testbeam.catalogue import Search
from testbeam.catalogue.maps import printed_yields, read_map, scrambled
from testbeam.catalogue.validation import (
    VALIDATION_FILE,
    Comparison,
    Kind,
    Prediction,
    Validation,
    read_validation,
)
from testbeam.errors import UserError
from testbeam.files import write_text
from testbeam.models.model import Point
from testbeam.recast import Options, load_analysis
from testbeam.recast.goal import NothingPasses
from testbeam.recast.predictions import Values, predict_bins, predict_limit
from testbeam.recast.result import point_normalisation
from testbeam.selection import Analysis
from testbeam.tasks import Task, list_tasks
from testbeam.tasks.descriptions import point_in

POINTS = 10
# Each keeps the Monte Carlo error well below the differences that are looked for.
_TASK = {"precision": 0.05, "max_events": 20_000}
_LIMIT: dict[str, Any] = {"precision": 0.04, "max_events": 6_000}
_EACH_POINT: dict[str, Any] = {"events": 2_500}
_BINS: dict[str, Any] = {"events": 4_000}


@dataclass(frozen=True)
class _Item:
    kind: Kind
    group: str
    name: str
    labels: Sequence[str]
    reference: Sequence[float | None]
    recipe: object
    """What the prediction depends on, beside the search."""
    predict: Callable[[Options], Values]


def validate(search: Search, options: Options, only: Sequence[str] = (), again: bool = False) -> Validation:
    """Bring the search's validation.json up to date, saving after each prediction.

    A prediction is kept until the analysis, its counts, the model or the detector changes, or `again` is
    set. One made while its reference is missing from the folder is also kept for good, as the blind one.
    `only` limits new predictions to the groups, tasks and points whose name holds one of these texts.
    """
    analysis, say = load_analysis(search.folder, options), options.progress or (lambda _: None)
    if analysis.warnings:
        raise UserError(f"{' '.join(analysis.warnings)} A validation needs every region.")
    items = list(_items(search, analysis))
    stored = {(each.group, each.name): each for each in read_validation(search).comparisons}

    def save() -> Validation:
        kept = [stored[key] for item in items if (key := (item.group, item.name)) in stored]
        validation = Validation(search=search.id, comparisons=kept)
        rows = ",\n".join(json.dumps(each.model_dump(), ensure_ascii=False) for each in kept)
        head = json.dumps(validation.model_dump(exclude={"comparisons"})).removesuffix("}")
        write_text(search.folder / VALIDATION_FILE, f'{head}, "comparisons": [\n{rows}\n]}}\n')
        return validation

    for item in items:
        before, digest = stored.get((item.group, item.name)), _digest(search, analysis, item)
        before = before if before and before.labels == list(item.labels) else None
        is_wanted = not only or any(text in f"{item.group} {item.name}" for text in only)
        if is_wanted and (again or before is None or before.final.digest != digest):
            say(f"{search.id}: {item.group} {item.name}")
            values, errors = _predicted(item, replace(options, progress=None))
            final = Prediction(values=values, errors=errors, digest=digest)
        elif before:
            final = before.final
        else:
            continue
        is_sealed = all(value is None for value in (*item.reference, *(before.reference if before else ())))
        stored[item.group, item.name] = Comparison(
            kind=item.kind,
            group=item.group,
            name=item.name,
            labels=list(item.labels),
            reference=list(item.reference),
            blind=final if is_sealed else before.blind if before else None,
            final=final,
        )
        save()
    return save()


def _predicted(item: _Item, options: Options) -> tuple[list[float | None], list[float | None]]:
    try:
        columns = item.predict(options)
    except NothingPasses:
        columns = ([None if item.kind == "limits" else 0.0] * len(item.labels),) * 2
    values, errors = (
        [None if each is None else float(f"{each:.4g}") for each in column] for column in columns
    )
    return values, errors


def _items(search: Search, analysis: Analysis) -> Iterator[_Item]:
    recipe: object
    has_tasks = any(search.folder.glob("tasks/*.toml"))
    for task in list_tasks(search.folder) if has_tasks else ():
        if task.mode == "shape_norm":
            labels = [str(number) for number in range(1, len(task.template.bins) + 1)]
            model = task.quantity or point_in(str(task.simulated_point), search)
            recipe = (model, task.region, task.edges, task.upper, task.variable, task.without)
            yield _Item(
                "tasks", "tasks", task.id, labels, task.reference.values, recipe, partial(_solved, task)
            )
    for official in search.maps:
        rows = read_map(search, official)
        for name, point in islice(_possible(search, analysis, scrambled(list(rows))), POINTS):
            labels = list(rows[name])
            predict = (
                partial(predict_limit, analysis, point, regions=official.regions, **_LIMIT)
                if official.kind == "limits"
                else partial(predict_bins, analysis, point, labels, as_efficiency=True, **_BINS)
            )
            recipe = (point, official.regions) if official.regions else point
            yield _Item(
                official.kind, official.name, name, labels, list(rows[name].values()), recipe, predict
            )
    for signal in printed_yields(search):
        point, labels = point_in(signal.point, search), list(signal.yields)
        predict = partial(predict_bins, analysis, point, labels, **_BINS)
        yield _Item("yields", "yields", signal.point, labels, list(signal.yields.values()), point, predict)


def _solved(task: Task, options: Options) -> Values:
    solution = solve(task, Options.of(options, **(_EACH_POINT if task.quantity else _TASK)))
    return solution.values, solution.errors


def _possible(search: Search, analysis: Analysis, names: list[str]) -> Iterator[tuple[str, Point]]:
    """A map has points whose decays Pythia cannot make, or that lie outside the cross-section tables."""
    for name in names:
        with suppress(UserError):
            point = point_in(name, search)
            point_normalisation(analysis, point)
            yield name, point


def _digest(search: Search, analysis: Analysis, item: _Item) -> str:
    files = [
        *search.folder.glob("*.py"),
        *(search.folder.glob("counts.toml") if item.kind == "limits" else ()),
    ]
    settings = (
        analysis.luminosity_fb,
        analysis.squark_states,
        analysis.xsec_order,
        analysis.apparatus,
        item.recipe,
    )
    code = b"".join(path.read_bytes() for path in sorted(files))
    return hashlib.sha256(repr(settings).encode() + code).hexdigest()[:12]
