"""`--searches` and `--models`. Each sets its environment variable, which holds wherever a name is read."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer


def _sets(variable: str) -> Callable[[typer.Context, Path | None], Path | None]:
    def callback(context: typer.Context, folder: Path | None) -> Path | None:
        if folder is not None:
            before = os.environ.get(variable, "")
            os.environ[variable] = f"{folder.absolute()}{os.pathsep}{before}"
            context.call_on_close(lambda: os.environ.update({variable: before}))
        return folder

    return callback


SearchesDir = Annotated[
    Path | None,
    typer.Option("--searches", metavar="DIR", callback=_sets("TESTBEAM_SEARCHES"), help="Your own searches."),
]
ModelsDir = Annotated[
    Path | None,
    typer.Option("--models", metavar="DIR", callback=_sets("TESTBEAM_MODELS"), help="Your own models."),
]
