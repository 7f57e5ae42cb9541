from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from testbeam.cli import recast_options as shared
from testbeam.cli.output import JsonFlag, print_json, progress
from testbeam.cli.recast_output import print_limit, print_ranking, warn

if TYPE_CHECKING:
    from testbeam.recast import Options

app = typer.Typer()

LikelihoodOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A HistFactory workspace, or a TOML file that maps one's channels."),
]
SearchesArgument = Annotated[
    str, typer.Argument(help="`all`, a search's id or several as A,B, or your own folder or .py file.")
]


@app.command()
@shared.with_flags(options=shared.run_flags, files=shared.file_flags)
def limit(
    analysis: SearchesArgument,
    point: shared.PointArgument = None,
    *,
    options: "Options",
    files: dict[str, Any],
    likelihood: LikelihoodOption = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw signal over background and data, as .png or .pdf."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Is a signal excluded? Set 95% CLs limits on its cross section, from one search or from all."""
    shared.check_signal(point, files, options)

    from testbeam.recast import limit, limit_all
    from testbeam.recast.all_searches import searches_named
    from testbeam.recast.prepared import PreparedSearch
    from testbeam.recast.signals import Signal

    if plot:
        from testbeam.figures import check_figure_path

        check_figure_path(plot)
    are_several, among = searches_named(analysis)
    if are_several:
        if likelihood:
            raise typer.BadParameter("--likelihood goes with one search")
        ranking = limit_all(point, options, among=among, **files)
        result = ranking.best
        print_json(ranking.to_json()) if as_json else print_ranking(ranking)
        warn(ranking.warnings)
    else:
        if point is None:
            (result,) = Signal(files=files).limits(
                [PreparedSearch.load(analysis, options, likelihood)], options
            )
        else:
            result = limit(analysis, point, options, likelihood=likelihood)
        print_json(result.to_json()) if as_json else print_limit(result)
        warn(result.warnings)
    if plot:
        result.plot(plot)
        progress(f"Wrote {plot}")
