from dataclasses import asdict
from pathlib import Path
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
    slha: Annotated[
        Path | None, typer.Option(help="Estimate every pair of this spectrum, in place of a table's process.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Look up a SUSY cross section, or estimate a spectrum's. Without arguments, list the tables."""
    from testbeam.models.cross_sections import cross_section

    if slha is not None:
        if process or order:
            raise typer.BadParameter("give --slha, or a process with its mass and order, not both")
        return _estimate(slha, energy, as_json)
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


def _estimate(path: Path, energy_tev: float, as_json: bool) -> None:
    import pythia8mc

    from testbeam.models.estimates.pairs import spectrum_cross_sections

    found = spectrum_cross_sections(path, energy_tev, pythia8mc)
    if as_json:
        return print_json(found)
    rows = [
        (",".join(map(str, each["pair"])), f"{each['xsec_pb']:.4g}", f"{each['rel_unc']:.0%}", each["order"])
        for each in found["pairs"]
    ]
    total = ("all", f"{found['xsec_pb']:.4g}", f"{found['rel_unc']:.0%}", "")
    return print_table(("pair", "xsec_pb", "uncertainty", "order"), [*rows, total])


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
