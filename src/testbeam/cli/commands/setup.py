from collections.abc import Sequence
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Annotated

import typer

from testbeam.cli.output import JsonFlag, print_json, print_table, progress

if TYPE_CHECKING:
    from testbeam.agents.tools.doctor import Finding

app = typer.Typer()


@app.command()
def setup(as_json: JsonFlag = False) -> None:
    """Install MadGraph, Pythia, Delphes and the sandbox into your cache. No root is needed."""
    from testbeam.agents.tools.doctor import installed

    _report(installed(), as_json)


@app.command()
def doctor(as_json: JsonFlag = False) -> None:
    """Check MadGraph, Pythia, Delphes and the sandbox by making a few events with each."""
    from testbeam.agents.tools.doctor import examine

    progress("Making a few events with each program, in about half a minute")
    findings = []
    for finding in examine():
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


def _report(findings: Sequence["Finding"], as_json: bool) -> None:
    from testbeam.toolchain.programs import toolchain

    prefix = toolchain().prefix
    ok = all(finding.state != "failed" for finding in findings)
    if as_json:
        print_json({"ok": ok, "prefix": str(prefix), "programs": [asdict(finding) for finding in findings]})
    else:
        print_table(("program", "version", "state", ""), map(astuple, findings))
        print(f"The programs are in {prefix}. Remove that folder to have them installed afresh.")
    if not ok:
        raise typer.Exit(1)
