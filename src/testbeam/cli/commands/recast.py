from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from testbeam.cli import recast_options as shared
from testbeam.cli.commands.tasks import TasksDir
from testbeam.cli.output import JsonFlag, print_json, progress
from testbeam.cli.recast_output import print_recast, warn

if TYPE_CHECKING:
    from testbeam.recast import Options
    from testbeam.recast.histograms import Histogram

app = typer.Typer()


def view_flags(
    variable: Annotated[
        str | None, typer.Option(help="Show --region in this variable, with its cuts on it left out.")
    ] = None,
    edges: Annotated[
        str | None, typer.Option(metavar="LOW,LOW,...", help="The lower edges of that variable's bins.")
    ] = None,
    upper: Annotated[float | None, typer.Option(help="Where the last bin ends. Default: it is open.")] = None,
) -> "Histogram | None":
    if variable is None and edges is None and upper is None:
        return None
    from testbeam.recast.histograms import Histogram

    try:
        numbers = [float(edge) for edge in (edges or "").split(",")]
    except ValueError:
        numbers = []
    if not (variable and numbers):
        raise typer.BadParameter("give --variable with --edges, as --variable meff --edges 1000,1500,2000")
    return Histogram("", numbers, upper, variable)


@app.command()
@shared.with_flags(options=shared.run_flags, files=shared.file_flags, view=view_flags)
def recast(
    analysis: Annotated[
        str | None,
        typer.Argument(help="A search's id (see `testbeam searches`), or your folder or .py file."),
    ] = None,
    point: shared.PointArgument = None,
    *,
    options: "Options",
    files: dict[str, Any],
    view: "Histogram | None",
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="Fill this task's template, with its search or ANALYSIS.")
    ] = None,
    tasks_dir: TasksDir = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="With --task. Default: print it.")] = None,
    hepdata: shared.HepdataFolder = None,
    as_json: JsonFlag = False,
) -> None:
    """Predict a search's signal yields for a model point, or for your own spectrum or events."""
    if task is not None:
        if point or files or view or hepdata or options.region:
            raise typer.BadParameter("a task names its own point, region and bins")
        return _fill_template(task, tasks_dir, analysis, options, out, as_json)
    if analysis is None or out or tasks_dir:
        raise typer.BadParameter("give an ANALYSIS with a POINT, or --task; --out and --tasks go with --task")
    shared.check_signal(point, files, options)
    if view and not options.region:
        raise typer.BadParameter("--variable needs --region")

    from testbeam import recast as library
    from testbeam.recast.export import check_export_folder

    if hepdata:
        check_export_folder(hepdata)
    search = library.load_analysis(analysis, options)
    if view:
        search, name = replace(view, region=str(options.region)).added_to(search)
        options = replace(options, region=name)
    result = (
        library.recast(search, point, options) if point else library.recast_file(search, options, **files)
    )
    if as_json:
        print_json(result.to_json())
    else:
        print_recast(result, options.region)
    warn(result.warnings)
    if hepdata:
        progress(f"Wrote {library.write_hepdata(result, hepdata)}")
    return None


def _fill_template(
    task_id: str,
    tasks_dir: Path | None,
    analysis: str | None,
    options: "Options",
    out: Path | None,
    as_json: bool,
) -> None:
    from testbeam.bench.solving import solve
    from testbeam.files import write_text
    from testbeam.tasks import find_task

    task = find_task(task_id, tasks_dir)
    solution = solve(task, options, analysis)
    if out:
        write_text(out, solution.filled_template)
        progress(f"Wrote {out}")
    if as_json:
        filled = {"task": task.id, "values": solution.values, "template": solution.filled_template}
        print_json((solution.recast.to_json() if solution.recast else {"errors": solution.errors}) | filled)
    elif not out:
        print(solution.filled_template, end="")
    warn(solution.recast.warnings if solution.recast else ())
