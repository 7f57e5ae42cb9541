"""The field's programs and their pins."""

from collections.abc import Collection
from pathlib import Path

from testbeam.toolchain.conda import Environment

_ALWAYS = (
    "awkward==2.9.0",
    "bc",
    "gfortran=14",
    "gxx=14",
    "gzip",
    "hepmc3==3.3.1",
    "make=4",
    "matplotlib-base=3.11",
    "mplhep==1.1.2",
    "numpy=2.4",
    "perl",
    "pyhf==0.7.6",
    "pypdfium2==5.6.0",
    "pythia8==8.312",
    "python=3.11",
    "pyyaml=6",
    "scipy=1.17",
    "six",
    "tar",
    "uproot==5.7.2",
    "vector==1.8.0",
)
_DELPHES = "delphes==3.5.1"
# Leading order needs none of the loop libraries and shower interfaces that the package asks for.
_MADGRAPH = "mg5amcnlo ==3.5.7 py311*"

PACKAGES = {
    "madgraph": "mg5amcnlo",
    "pythia": "pythia8",
    "hepmc3": "hepmc3",
    "delphes": "delphes",
    "gfortran": "gfortran",
    "g++": "gxx",
    "python": "python",
    "uproot": "uproot",
    "awkward": "awkward",
    "vector": "vector",
    "matplotlib": "matplotlib-base",
    "pyhf": "pyhf",
}


def toolchain(without: Collection[str] = ()) -> Environment:
    """The programs. One that is left out is not installed at all; the files of the rest are hard links."""
    return Environment(
        "toolchain",
        specs=_ALWAYS if "delphes" in without else (*_ALWAYS, _DELPHES),
        without_dependencies=() if "madgraph" in without else (_MADGRAPH,),
        finishing_script=Path(__file__).with_name("finish.py"),
    )


def program_versions(environment: Environment) -> dict[str, str]:
    versions = environment.versions()
    return {name: versions[package] for name, package in PACKAGES.items() if package in versions}
