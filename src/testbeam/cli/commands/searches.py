"""`testbeam searches`, `models` and `validate`."""

from typing import Annotated, Any

import typer

from testbeam.cli.folders import ModelsDir, SearchesDir
from testbeam.cli.output import JsonFlag, print_json, print_table, progress
from testbeam.cli.recast_options import Jobs

app = typer.Typer()


@app.command("searches")
def show_searches(searches: SearchesDir = None, as_json: JsonFlag = False) -> None:
    """List the searches, with how well each agrees with its collaboration's own numbers."""
    from testbeam.catalogue import list_searches
    from testbeam.catalogue.validation import read_validation

    rows = [
        {
            "id": search.id,
            "experiment": search.experiment,
            "luminosity_fb": search.luminosity_fb,
            "arxiv": search.arxiv,
            "status": read_validation(search).status,
            "subject": search.subject,
        }
        for search in list_searches()
    ]
    _show(rows, as_json)


@app.command("models")
def show_models(models: ModelsDir = None, searches: SearchesDir = None, as_json: JsonFlag = False) -> None:
    """List the simplified models. A point is a model's name and its masses in GeV, joined by _."""
    from testbeam.catalogue import list_searches
    from testbeam.models import lookup

    found = lookup.models(*(search.models_folder for search in list_searches())).values()
    rows = [{"name": model.name, "masses": list(model.masses), "process": model.process} for model in found]
    _show(rows if as_json else [row | {"masses": ", ".join(row["masses"])} for row in rows], as_json)


@app.command()
def validate(
    search: Annotated[str, typer.Argument(help="A search's id, or its folder.")],
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Predict only the maps, tasks or points so named."),
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Predict anew even where nothing changed.")] = False,
    jobs: Jobs = None,
    searches: SearchesDir = None,
    models: ModelsDir = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare a search with its tasks' references, maps and printed yields, and write its validation.json."""
    from testbeam.bench import validating
    from testbeam.catalogue import find_search
    from testbeam.recast import Options

    validation = validating.validate(
        find_search(search), Options(jobs=jobs, progress=progress), only or (), again
    )
    agreements = [each.model_dump() for each in validation.agreements()]
    if as_json:
        print_json(validation.model_dump() | {"status": validation.status, "agreements": agreements})
        return
    rows = [
        (each.group, each.name, each.distance(each.blind), each.distance(each.final))
        if each.kind == "tasks"
        else (
            each.group,
            each.name,
            *(" ".join(f"{r:.2f}" for r in each.ratios(p)) for p in (each.blind, each.final)),
        )
        for each in validation.comparisons
    ]
    print_table(("group", "task or point", "blind distance or ratios", "final"), rows)
    print()
    _show(agreements, as_json=False)
    print(f"\n{validation.search}: {validation.status}")


def _show(rows: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(rows)
    elif rows:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
