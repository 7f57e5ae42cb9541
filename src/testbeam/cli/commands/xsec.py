from dataclasses import asdict
from typing import Annotated

import typer

from testbeam.cli.output import JsonFlag, print_json, print_table

app = typer.Typer()


@app.command()
def xsec(
    process: Annotated[str | None, typer.Argument(help="Such as gluino, stop or wino_c1n2.")] = None,
    mass: Annotated[float | None, typer.Argument(help="The produced particles' mass in GeV.")] = None,
    energy: Annotated[float, typer.Option(help="The collision energy in TeV: 13 or 13.6.")] = 13,
    order: Annotated[
        str | None, typer.Option(help="nlo_nll or nnlo_nnll. Default: nlo_nll where there is a table.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Look up a SUSY production cross section. Without arguments, list the tables."""
    from testbeam.models.cross_sections import cross_section

    if process is None:
        return _list_tables(as_json)
    if mass is None:
        raise typer.BadParameter("give the mass in GeV, as in: testbeam xsec stop 1000")
    found = cross_section(process, mass, energy, order)
    if as_json:
        return print_json({"process": process, "mass_gev": mass, "energy_tev": energy, **asdict(found)})
    print(f"{found.xsec_pb:.6g} pb  +{found.rel_unc_up:.1%} -{found.rel_unc_down:.1%}")
    print(f"{found.description}; {mass:g} GeV, {energy:g} TeV, {found.order}")
    return print(f"{found.source}. {found.note}".strip())


def _list_tables(as_json: bool) -> None:
    from testbeam.models.cross_sections import processes, tables

    header = ("process", "energy_tev", "order", "min_mass_gev", "max_mass_gev", "description")
    rows = [
        (process, table.energy_tev, table.order, *table.mass_range, table.description)
        for process in processes()
        for table in tables(process)
    ]
    if as_json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        print_table(header, rows)
