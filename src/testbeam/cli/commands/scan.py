from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testbeam.cli import recast_options as shared
from testbeam.cli.output import JsonFlag, print_json, print_table, progress
from testbeam.cli.recast_output import warn

if TYPE_CHECKING:
    from testbeam.recast import Options

app = typer.Typer()

_COLUMNS = ("point", "observed_pb", "expected_pb", "theory_pb", "mc_uncertainty", "excluded")


@app.command(context_settings={"allow_extra_args": True})
@shared.with_flags(options=shared.run_flags)
def scan(
    context: typer.Context,
    analysis: shared.AnalysisArgument,
    model: Annotated[str, typer.Argument(help="A simplified model, as T2tt.")],
    grid: Annotated[
        list[str],
        typer.Option(metavar="AXIS...", help="One for each mass: START:STOP:STEP or a list, as 0,100,250."),
    ],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: scans/ANALYSIS_MODEL.")] = None,
    *,
    options: "Options",
    as_json: JsonFlag = False,
) -> None:
    """Set limits over a grid of masses and draw the exclusion plot. The same command resumes."""
    from testbeam import recast as library
    from testbeam.report.exclusion import plot_exclusion

    folder = out or Path("scans", f"{Path(analysis).stem}_{Path(model).stem}")
    rows = library.scan(analysis, model, [*grid, *context.args], folder, options)
    if as_json:
        print_json(rows)
    else:
        print_table(_COLUMNS, [[row[column] for column in _COLUMNS] for row in rows])
    warn(f"{row['point']}: {warning}" for row in rows for warning in row["warnings"])
    plot_exclusion(rows, folder / "exclusion.png")
    progress(f"Wrote {folder / 'scan.json'} and {folder / 'exclusion.png'}")
