from collections.abc import Sequence
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Annotated

import typer

from testbeam.cli import run_options as shared
from testbeam.cli.output import JsonFlag, print_json, print_table, progress

if TYPE_CHECKING:
    from testbeam.agents.tools.doctor import Finding

app = typer.Typer()


@app.command()
def setup(
    conda_mirror: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Your site's copy of conda-forge. Later installs use it too."),
    ] = None,
    sandbox: shared.SandboxEngine = None,
    as_json: JsonFlag = False,
) -> None:
    """Install MadGraph, Pythia, Delphes and the sandbox into your cache. No root is needed."""
    from testbeam.agents.tools.doctor import installed
    from testbeam.sandbox.engines import choose_engine
    from testbeam.toolchain.mirror import using_mirror

    with using_mirror(conda_mirror):
        findings = installed(choose_engine(sandbox))
    _report(findings, as_json)


@app.command()
def doctor(
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Check only that it reaches --model.")
    ] = None,
    model: shared.Model = None,
    model_base_url: shared.ModelBaseUrl = None,
    model_arg: shared.ModelArguments = None,
    sandbox: shared.SandboxEngine = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a few events with each program and in the sandbox, or one real call from an agent to its model."""
    from testbeam.agents.tools.doctor import examine, examine_agent
    from testbeam.sandbox.engines import choose_engine

    engine, choice = choose_engine(sandbox), shared.model_choice(model, model_base_url, model_arg, None)
    if choice:
        name = (agent or "react").lower()
        progress(f"Starting {name} in the sandbox, for one call to {choice.name}")
        _report([examine_agent(name, choice, engine)], as_json, of_programs=False)
        return
    if agent:
        raise typer.BadParameter("--agent needs --model.")
    progress("Making a few events with each program, in about half a minute")
    findings = []
    for finding in examine(engine):
        progress(f"  {finding.name}: {finding.state}")
        findings.append(finding)
    _report(findings, as_json)


@app.command()
def delphes_card(
    detector: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="That of your search.")] = None,
) -> None:
    """Print the Delphes card of the delphes engine, to make files for `recast --delphes`."""
    from testbeam.detectors.lookup import RELEASED_DETECTOR, find_detector
    from testbeam.programs.delphes_card import tuned_card

    print(tuned_card(find_detector(detector or RELEASED_DETECTOR)), end="")


def _report(findings: Sequence["Finding"], as_json: bool, of_programs: bool = True) -> None:
    from testbeam.toolchain.programs import toolchain

    prefix = toolchain().prefix
    ok = all(finding.state != "failed" for finding in findings)
    if as_json:
        print_json({"ok": ok, "prefix": str(prefix), "programs": [asdict(finding) for finding in findings]})
    else:
        print_table(("program", "version", "state", ""), map(astuple, findings))
    if of_programs and not as_json:
        print(f"The programs are in {prefix}. Remove that folder to have them installed afresh.")
    if not ok:
        raise typer.Exit(1)
