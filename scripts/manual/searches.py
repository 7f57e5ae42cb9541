"""Write docs/searches/ from each search's folder and its validation.json.

python scripts/manual/searches.py
"""

import statistics
from pathlib import Path

from pages import DOCS, table, write_pages

from testbeam.catalogue import list_searches
from testbeam.catalogue.validation import read_validation
from testbeam.tasks import find_task, suites
from testbeam.tasks.scoring import DEFAULT_TAU
from testbeam.tasks.shortcuts import passing_shortcuts

INDEX = """\
# The searches

[Validation](../validation.md) explains these figures. Each is a median of |ours / theirs − 1|, or for tasks
the mean distance.

{searches}

## The suites

{suites}
"""


def figure(value):
    return "–" if value is None else f"{value:.3f}" if value < 10 else "> 10"


def task_comparisons(validation):
    return [each for each in validation.comparisons if each.kind == "tasks" and any(each.reference)]


def task_row(comparison):
    task, final = find_task(comparison.name), comparison.final
    size = sum(value**2 for value in comparison.reference if value) ** 0.5
    noise = sum(error**2 for error in final.errors if error) ** 0.5 / size
    ratio = sum(filter(None, final.values)) / sum(filter(None, comparison.reference))
    distances = (figure(comparison.distance(each)) for each in (comparison.blind, final))
    guesses = ", ".join(passing_shortcuts(task))
    return [f"`{task.id}`", task.point, *distances, figure(noise), f"{ratio:.2f}", guesses]


def redaction_words(redaction):
    if redaction.figures:
        return f"Figure{'s' * (len(redaction.figures) > 1)} {', '.join(map(str, redaction.figures))}"
    parts = {"signal rows": redaction.rows, "signal curves": redaction.colours, "lines": redaction.lines}
    return f"the {' and '.join(name for name, given in parts.items() if given)} at “{redaction.caption}”"


def section(title, items):
    return [f"## {title}", "\n".join(f"- {item}" for item in items)] if items else []


def search_page(search, validation):
    paper = f"[arXiv:{search.arxiv}](https://arxiv.org/abs/{search.arxiv})"
    parts = [
        f"# {search.id}",
        f"A search for {search.subject}, in {search.luminosity_fb:g} fb⁻¹ ({paper}). "
        f"Status: [{validation.status}](../validation.md).",
    ]
    rows = [
        [
            each.group.replace("_", " "),
            each.compared,
            *map(figure, (each.blind, each.final, each.median_ratio)),
        ]
        for each in validation.agreements()
        if each.group != "tasks"
    ]
    if rows:
        parts.append(table(["compared", "numbers", "blind", "final", "median ratio"], rows))
    tasks = task_comparisons(validation)
    if tasks:
        header = ["task", "point", "blind", "final", "its noise", "total ratio", "passed by a guess"]
        parts.append(table(header, map(task_row, tasks)))
    parts += section("Misses", [f"`{name}`: {cause}" for name, cause in search.misses.items()])
    parts += section("Changes since the blind predictions", search.changes)
    faults = dict.fromkeys(fault for each in tasks for fault in find_task(each.name).reference.faults)
    parts += section("Known faults of the references", faults)
    removed = [
        f"{redaction_words(each)}{', for transfer tasks' * bool(each.only_for)}" for each in search.redactions
    ]
    return "\n\n".join(parts + section("Removed from a solver's paper", removed)) + "\n"


def suite_row(name, ids, comparisons):
    found = [comparisons[each] for each in ids if each in comparisons]
    blind = [each.distance(each.blind) for each in found if each.blind]
    final = [each.distance(each.final) for each in found]
    means = (figure(statistics.fmean(each) if each else None) for each in (blind, final))
    return [f"`{name}`", f"{len(found)} of {len(ids)}", *means, sum(each <= DEFAULT_TAU for each in final)]


def index_page(validations):
    rows = []
    for search, validation in validations:
        figures = [
            f"{each.group.replace('_', ' ')} {each.final:.2f}"
            for each in validation.agreements()
            if each.final is not None
        ]
        rows.append([f"[{search.id}]({search.id}.md)", search.subject, validation.status, ", ".join(figures)])
    comparisons = {each.name: each for _, found in validations for each in task_comparisons(found)}
    known = {name: ids for name, ids in suites().items() if comparisons.keys() & set(ids)}
    return INDEX.format(
        searches=table(["search", "for", "status", "deviations"], rows),
        suites=table(
            ["suite", "tasks compared", "blind", "final", "accepted"],
            [suite_row(name, ids, comparisons) for name, ids in known.items()],
        ),
    )


def pages():
    validations = [(search, read_validation(search)) for search in list_searches()]
    texts = {search.id: search_page(search, found) for search, found in validations}
    return {
        DOCS / "searches" / f"{name}.md": text
        for name, text in (texts | {"index": index_page(validations)}).items()
    }


if __name__ == "__main__":
    write_pages(pages(), Path(__file__))
