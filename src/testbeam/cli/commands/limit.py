from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from testbeam.cli import recast_options as shared
from testbeam.cli.output import JsonFlag, print_json, progress
from testbeam.cli.recast_output import print_limit, warn

if TYPE_CHECKING:
    from testbeam.recast import Options

app = typer.Typer()


@app.command()
@shared.with_flags(options=shared.run_flags, files=shared.file_flags)
def limit(
    analysis: shared.AnalysisArgument,
    point: shared.PointArgument = None,
    *,
    options: "Options",
    files: dict[str, Any],
    likelihood: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A HistFactory workspace, or a TOML file that maps one's channels."
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw signal over background and data, as .png or .pdf."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Set observed and expected 95% CLs limits on the total production cross section."""
    shared.check_signal(point, files, options)

    from testbeam import recast as library
    from testbeam.recast.prepared import PreparedSearch

    if plot:
        from testbeam.figures import check_figure_path

        check_figure_path(plot)
    if point is None:
        search = PreparedSearch.load(analysis, options, likelihood)
        result = search.limit(library.recast_file(search.analysis, options, **files), None)
    else:
        result = library.limit(analysis, point, options, likelihood=likelihood)
    if as_json:
        print_json(result.to_json())
    else:
        print_limit(result)
    warn(result.warnings)
    if plot:
        result.plot(plot)
        progress(f"Wrote {plot}")
