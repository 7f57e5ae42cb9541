"""`testbeam check`."""

from pathlib import Path
from typing import Annotated

import typer

from testbeam.cli.commands.tasks import TasksDir
from testbeam.cli.folders import ModelsDir, SearchesDir
from testbeam.cli.output import JsonFlag, print_json

app = typer.Typer()


@app.command()
def check(
    workspace: Annotated[Path, typer.Argument(help="A workspace, a run's folder, or your own recast.")],
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: the run's or the template's.")
    ] = None,
    tasks_dir: TasksDir = None,
    point: Annotated[
        str | None, typer.Option("--point", metavar="POINT", help="In place of a task, as T6gg_1750_1650.")
    ] = None,
    results: Annotated[str | None, typer.Option(metavar="FILE", help="The HEPData table of yields.")] = None,
    luminosity: Annotated[float | None, typer.Option(help="The search's, in 1/fb.")] = None,
    energy: Annotated[float | None, typer.Option(help="In TeV. Default: 13.")] = None,
    squark_states: Annotated[int | None, typer.Option(min=1, max=12, help="Default: 8 or 10.")] = None,
    precision: Annotated[
        float | None, typer.Option(help="The largest Monte Carlo error. Default: 0.15.")
    ] = None,
    searches: SearchesDir = None,
    models: ModelsDir = None,
    as_json: JsonFlag = False,
) -> None:
    """Look for faults in a recast, without a reference. Exits with status 1 if it finds any."""
    from testbeam.bench import checking

    if task and point:
        raise typer.BadParameter("give --task or --point, not both")
    target, report = checking.check(
        workspace,
        task=task,
        tasks_dir=tasks_dir,
        point=point,
        results=results,
        luminosity_fb=luminosity,
        energy_tev=energy,
        squark_states=squark_states,
        precision=precision,
    )
    if as_json:
        print_json(report.to_json() | {"point": target.point})
    else:
        print(
            f"{workspace}: {target.point or 'unknown point'} at {target.energy_tev:g} TeV\n{report.to_text()}"
        )
    raise typer.Exit(0 if report.passed else 1)
