from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testbeam.cli import recast_options as shared
from testbeam.cli.commands.limit import LikelihoodOption, SearchesArgument
from testbeam.cli.output import JsonFlag, print_json, print_table, progress
from testbeam.cli.recast_output import warn

if TYPE_CHECKING:
    from testbeam.recast import Options

app = typer.Typer()

_COLUMNS = ("point", "observed_pb", "expected_pb", "theory_pb", "r", "mc_uncertainty", "verdict")


@app.command(context_settings={"allow_extra_args": True})
@shared.with_flags(options=shared.run_flags)
def scan(
    context: typer.Context,
    analysis: SearchesArgument,
    model: Annotated[
        str, typer.Argument(help="A model's name or TOML file, an SLHA template, or a folder of spectra.")
    ],
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="AXIS...", help="One for each mass: START:STOP:STEP or a list, as 0,100,250."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: scans/ANALYSIS_MODEL.")] = None,
    *,
    options: "Options",
    likelihood: LikelihoodOption = None,
    axes: Annotated[
        str | None,
        typer.Option(metavar="ID,ID", help="For a folder, the particles whose masses are plotted."),
    ] = None,
    pairs: Annotated[
        list[str] | None, typer.Option("--pair", metavar="ID,ID", help="Of spectra, produce only this pair.")
    ] = None,
    invisible: Annotated[
        list[int] | None,
        typer.Option(metavar="PDG_ID", help="A stable particle of the spectra that is unseen."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Set limits over a grid of masses and draw the exclusion plot. The same command resumes."""
    if not grid and (context.args or not Path(model).is_dir()):
        raise typer.BadParameter("give --grid, or a folder of spectra")
    codes = [code.strip() for code in axes.split(",")] if axes else []
    if len(codes) > 2 or not all(map(str.isdecimal, codes)):
        raise typer.BadParameter("--axes takes one or two PDG codes, as 1000021,1000022")
    spectra = shared.file_flags(pairs=pairs, invisible=invisible)

    from testbeam import recast as library

    folder = out or Path("scans", f"{Path(analysis).stem}_{Path(model).absolute().stem}")
    axes_and_more = {"likelihood": likelihood, "axes": list(map(int, codes)), **spectra}
    rows = library.scan(analysis, model, [*(grid or ()), *context.args], folder, options, **axes_and_more)
    if as_json:
        print_json(rows)
    else:
        columns = (*_COLUMNS, "best", "region") if "best" in rows[0] else _COLUMNS
        print_table(columns, [[row[column] for column in columns] for row in rows])
    common = [
        each for each in rows[0]["warnings"] if len(rows) > 1 and all(each in row["warnings"] for row in rows)
    ]
    warn(common)
    warn(f"{row['point']}: {each}" for row in rows for each in row["warnings"] if each not in common)
    rows.plot(folder / "exclusion.png")
    progress(f"Wrote {folder / 'scan.json'} and {folder / 'exclusion.png'}")
