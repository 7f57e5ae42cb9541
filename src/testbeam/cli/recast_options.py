"""The flags that `recast`, `limit` and `scan` share, in groups that each reach a command as one argument."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from testbeam.cli.folders import ModelsDir, SearchesDir
from testbeam.cli.output import progress

if TYPE_CHECKING:
    from testbeam.recast import Options

Command = Callable[..., None]


class Engine(StrEnum):
    fast = "fast"
    delphes = "delphes"
    madgraph = "madgraph"


AnalysisArgument = Annotated[
    str, typer.Argument(help="A search's id (see `testbeam searches`), or your own folder or .py file.")
]
PointArgument = Annotated[
    str | None, typer.Argument(help="A model (see `testbeam models`) with its masses in GeV, as T1_2000_0.")
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Worker processes. Default: one for each core.")]
HepdataFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Write the yields as a HEPData submission.")
]


def with_flags(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Give a command, in place of each named argument, the flags of the function that makes it."""

    def decorate(command: Command) -> Command:
        flags = {name: inspect.signature(group).parameters for name, group in groups.items()}
        own = inspect.signature(command).parameters
        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for name in own
            for parameter in (flags[name].values() if name in flags else [own[name]])
        ]

        @wraps(command)
        def gathered(**given: Any) -> None:
            made = {name: groups[name](**{flag: given.pop(flag) for flag in flags[name]}) for name in groups}
            command(**given, **made)

        gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return gathered

    return decorate


def run_flags(
    events: Annotated[
        int | None, typer.Option(min=1, help="Simulate this many events, or read so many of each file.")
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(help="The Monte Carlo error to reach. Default: 0.03 for yields, 0.05 for a limit."),
    ] = None,
    region: Annotated[
        str | None, typer.Option(help="The region whose precision and cut flow matter, or that sets a limit.")
    ] = None,
    engine: Annotated[Engine, typer.Option(help="How events are simulated.")] = Engine.fast,
    seed: Annotated[int, typer.Option(help="The same seed gives the same numbers.")] = 1,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    cache: Annotated[bool, typer.Option(help="Reuse and keep simulated events.")] = True,
    weighted: Annotated[
        bool, typer.Option("--weighted/--unweighted", help="Shower mostly the events that may pass.")
    ] = True,
    max_events: Annotated[
        int | None, typer.Option(min=1, help="Stop here if the precision is not yet reached.")
    ] = None,
    order: Annotated[
        str | None,
        typer.Option(help="The cross section's order, nlo_nll or nnlo_nnll. Default: the paper's."),
    ] = None,
    detector: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="A detector in place of the search's own.")
    ] = None,
    searches: SearchesDir = None,
    models: ModelsDir = None,
) -> "Options":
    given = dict(locals())
    if events is not None and precision is not None:
        raise typer.BadParameter("give --events or --precision, not both")
    from testbeam.recast import Options

    return Options.of(Options(**given), engine=engine.value, progress=progress)


def file_flags(
    slha: Annotated[
        Path | None,
        typer.Option(help="A spectrum to simulate, or the parameters and decays for --lhe or a card."),
    ] = None,
    lhe: Annotated[
        list[Path] | None, typer.Option(help="Les Houches events. Repeat it for more of one process.")
    ] = None,
    hepmc: Annotated[list[Path] | None, typer.Option(help="HepMC 2 or 3 events. May be repeated.")] = None,
    delphes: Annotated[list[Path] | None, typer.Option(help="A Delphes ROOT file. May be repeated.")] = None,
    madgraph: Annotated[
        Path | None,
        typer.Option(metavar="CARD", help="A MadGraph process card, which may import a UFO model."),
    ] = None,
    pythia: Annotated[
        Path | None, typer.Option(metavar="CARD", help="A Pythia card with its own process.")
    ] = None,
    xsec_pb: Annotated[
        float | None, typer.Option(help="The total cross section, in place of the file's.")
    ] = None,
    pairs: Annotated[
        list[str] | None,
        typer.Option("--pair", metavar="ID,ID", help="With --slha, produce only this pair. May be repeated."),
    ] = None,
    qcut: Annotated[
        float | None, typer.Option(help="MLM matching scale in GeV. Default: 1.5 times xqcut.")
    ] = None,
    invisible: Annotated[
        list[int] | None,
        typer.Option(metavar="PDG_ID", help="A stable particle of your model that escapes unseen."),
    ] = None,
    weight: Annotated[
        str | None, typer.Option(metavar="NAME", help="The HepMC weight to read. Default: the nominal one.")
    ] = None,
) -> dict[str, Any]:
    """The keywords of `recast_file` that the user set."""
    given = dict(locals()) | {"pairs": _parse_pairs(pairs)}
    return {name: value for name, value in given.items() if value is not None}


def _parse_pairs(texts: list[str] | None) -> list[tuple[int, int]] | None:
    try:
        return [
            (int(first), int(second)) for first, second in (text.split(",") for text in texts or ())
        ] or None
    except ValueError:
        raise typer.BadParameter("--pair takes two PDG codes, as 1000023,1000024") from None


def check_signal(point: str | None, files: dict[str, Any], options: "Options") -> None:
    if point is not None and files:
        raise typer.BadParameter("give a POINT, or your own files and their options, not both")
    if point is None and not files.keys() & {"slha", "lhe", "hepmc", "delphes", "madgraph", "pythia"}:
        raise typer.BadParameter(
            "give a POINT such as T1_2000_0, or --slha, --lhe, --hepmc, --delphes, --madgraph or --pythia"
        )
    if point is None and options.engine != Engine.fast:
        raise typer.BadParameter("--engine goes with a POINT: your own files use the fast engine")
