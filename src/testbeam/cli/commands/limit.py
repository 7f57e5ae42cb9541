from typing import TYPE_CHECKING, Any

import typer

from testbeam.cli import recast_options as shared
from testbeam.cli.output import JsonFlag, print_json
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
    as_json: JsonFlag = False,
) -> None:
    """Set observed and expected 95% CLs limits on the total production cross section."""
    shared.check_signal(point, files, options)

    from testbeam import recast as library
    from testbeam.recast.counts import counts_of

    search = library.load_analysis(analysis, options)
    if point is None:
        counts_of(search)  # before any time goes into events
        result = library.limit_from_yields(
            search, library.recast_file(search, options, **files), options.region
        )
    else:
        result = library.limit(search, point, options)
    if as_json:
        print_json(result.to_json())
    else:
        print_limit(result)
    warn(result.warnings)
