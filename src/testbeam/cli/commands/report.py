"""`testbeam report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from testbeam.cli.commands.score import checked_tau
from testbeam.cli.commands.tasks import TasksDir
from testbeam.cli.output import JsonFlag, print_json, print_table, progress

app = typer.Typer()


@app.command()
def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Runs, or folders that hold runs.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the report.")] = Path("report"),
    tau: Annotated[
        float | None, typer.Option(callback=checked_tau, help="Accept up to this distance. [default: 0.33]")
    ] = None,
    tasks_dir: TasksDir = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the leaderboard as HTML, CSV and JSON. Exits 1 if a run could not be read."""
    from testbeam.report.leaderboard import write_leaderboard
    from testbeam.tasks import DEFAULT_TAU

    content = write_leaderboard(folders, out, DEFAULT_TAU if tau is None else tau, tasks_dir)
    if as_json:
        print_json(content["rows"])
    else:
        _print_boards(content)
    for item in content["left_out"]:
        progress(f"{'error' if item['unreadable'] else 'left out'}: {item['reason']}")
    progress(f"Report: {out / 'index.html'}")
    if any(item["unreadable"] for item in content["left_out"]):
        raise typer.Exit(1)


def _print_boards(content: dict[str, Any]) -> None:
    lines = []
    for board in content["boards"]:
        for place, distance in zip(board["rows"], board["mean_distances"], strict=True):
            row = content["rows"][place]
            tasks = len(set(board["tasks"]) & set(row["by_task"])) if row["outside"] else row["tasks"]
            name = row["label"] + " (published)" * row["outside"]
            figures = [tasks, row["runs"], row["task_accuracy"], distance, row["mean_cost_usd"]]
            lines.append([board["suite"], board["mode"], row["rank"], name, *figures])
    print_table(("suite", "mode", "rank", "name", "tasks", "runs", "accepted", "distance", "cost_usd"), lines)
