"""The `testbeam` command: gathers the modules of `commands/` and turns errors into messages."""

import atexit
import gc
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from testbeam import __version__
from testbeam.cli import commands
from testbeam.errors import UserError


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Measure and improve AI agents in particle physics."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main(arguments: list[str] | None = None) -> None:
    atexit.register(gc.freeze)  # Python's last search for garbage takes a tenth of a short recast
    try:
        build_app()(arguments, prog_name="testbeam")
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("error: The memory ran out. Raise `ulimit -v`, or the batch job's limit.", file=sys.stderr)
        sys.exit(1)
