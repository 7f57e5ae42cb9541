"""`testbeam tasks`, `tasks new`, `template` and `prompt`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from testbeam.cli.folders import ModelsDir, SearchesDir
from testbeam.cli.output import JsonFlag, print_json, print_table, progress
from testbeam.cli.recast_options import Jobs

if TYPE_CHECKING:
    from testbeam.tasks import Task

app = typer.Typer()
group = typer.Typer()
app.add_typer(group, name="tasks")

TaskId = Annotated[str, typer.Argument(metavar="TASK", help="A task's id.")]
TasksDir = Annotated[
    Path | None,
    typer.Option("--tasks", metavar="DIR", help="A folder of your own tasks, or Collider-Bench's."),
]


@group.callback(invoke_without_command=True)
def show_tasks(
    context: typer.Context,
    tasks_dir: TasksDir = None,
    searches: SearchesDir = None,
    models: ModelsDir = None,
    as_json: JsonFlag = False,
) -> None:
    """List the tasks, or make fresh ones with `tasks new`."""
    from testbeam.tasks import list_tasks

    if context.invoked_subcommand is None:
        _print_tasks(list_tasks(tasks_dir), as_json)
    elif tasks_dir or as_json:
        raise typer.BadParameter("write the options of `tasks new` after `new`")


@group.command()
def new(
    analysis: Annotated[str, typer.Argument(help="A search's id; see `testbeam searches`.")],
    model: Annotated[str, typer.Argument(help="A simplified model, as T5Wg.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The private folder, for --tasks.")],
    count: Annotated[int, typer.Option(min=1, help="How many tasks.")] = 1,
    seed: Annotated[int | None, typer.Option(help="Draws the points. Default: a random one.")] = None,
    region: Annotated[str | None, typer.Option(help="Default: the first that is validated.")] = None,
    precision: Annotated[float, typer.Option(help="The references' Monte Carlo error.")] = 0.02,
    official: Annotated[
        bool, typer.Option("--official", help="Take points and references from the collaboration's map.")
    ] = False,
    kind: Annotated[
        str | None, typer.Option(help="With --official: efficiencies (the default, if mapped) or limits.")
    ] = None,
    jobs: Jobs = None,
    searches: SearchesDir = None,
    models: ModelsDir = None,
    as_json: JsonFlag = False,
) -> None:
    """Draw mass points in the validated range, and simulate or look up their references."""
    import secrets

    from testbeam.bench.fresh_tasks import make_fresh_tasks
    from testbeam.bench.official_tasks import make_official_tasks

    if kind and not official:
        raise typer.BadParameter("--kind goes with --official")
    if seed is None:
        seed = secrets.randbelow(10**9)
        progress(f"To repeat or resume this, add --seed {seed}.")
    options: dict[str, Any] = {"region": region, "precision": precision, "jobs": jobs, "progress": progress}
    if official:
        tasks = make_official_tasks(analysis, model, out, count=count, seed=seed, region=region, kind=kind)
    else:
        tasks = make_fresh_tasks(analysis, model, out, count=count, seed=seed, **options)
    _print_tasks(tasks, as_json)


def _print_tasks(tasks: Sequence["Task"], as_json: bool) -> None:
    from testbeam.tasks.shortcuts import passing_shortcuts

    columns = ("id", "paper", "mode", "difficulty", "point", "region")
    rows = [
        {name: getattr(task, name) for name in columns} | {"passed_by": passing_shortcuts(task)}
        for task in tasks
    ]
    if as_json:
        print_json(rows)
    else:
        cells = [[*(row[name] for name in columns), ", ".join(row["passed_by"])] for row in rows]
        print_table((*columns, "passed by"), cells)


@app.command()
def template(
    task_id: TaskId,
    tasks_dir: TasksDir = None,
    searches: SearchesDir = None,
    models: ModelsDir = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the YAML template that a solver fills in."""
    from testbeam.tasks import find_task

    task = find_task(task_id, tasks_dir)
    if as_json:
        print_json({"task": task.id, "path": task.result_path, "template": task.template_text})
    else:
        print(task.template_text, end="")


@app.command()
def prompt(
    task_id: TaskId,
    tasks_dir: TasksDir = None,
    searches: SearchesDir = None,
    models: ModelsDir = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the prompt that a solver gets."""
    from testbeam.tasks import find_task, prompt_for

    task = find_task(task_id, tasks_dir)
    if as_json:
        print_json({"task": task.id, "prompt": prompt_for(task)})
    else:
        print(prompt_for(task), end="")
