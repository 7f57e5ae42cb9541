"""The last step of the toolchain's install, run by its own Python: do now what a read-only mount forbids."""

import subprocess
import sys
import tempfile
from pathlib import Path

PREFIX = Path(sys.prefix)
MADGRAPH = PREFIX / "MG5_aMC"
MADGRAPH_OPTIONS = {
    "auto_update": "0",
    "automatic_html_opening": "False",
    "notification_center": "False",
    "cpp_compiler": PREFIX / "bin" / "g++",
    "fortran_compiler": PREFIX / "bin" / "gfortran",
    # MadGraph's own interfaces to these are not installed.
    **dict.fromkeys(("pythia8_path", "mg5amc_py8_interface_path", "eps_viewer"), "None"),
}
IMPORTS = "import awkward, matplotlib.pyplot, mplhep, pyhf, pypdfium2, uproot, vector.backends.awkward, yaml"


def run(*command: str | Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)


def build_pythia_driver() -> None:
    source = Path(__file__).with_name("pythia8-hepmc.cc")
    library = PREFIX / "lib"
    flags = [f"-I{PREFIX / 'include'}", f"-L{library}", f"-Wl,-rpath,{library}", "-lpythia8", "-lHepMC3"]
    run("g++", "-O1", "-w", source, "-o", PREFIX / "bin" / source.stem, *flags)


def prepare_madgraph() -> None:
    configuration = MADGRAPH / "input" / "mg5_configuration.txt"
    # Never write through a hard link into the download cache.
    configuration.unlink()
    configuration.write_text("".join(f"{name} = {value}\n" for name, value in MADGRAPH_OPTIONS.items()))
    with tempfile.NamedTemporaryFile("w") as script:
        print("import model MSSM_SLHA2", file=script, flush=True)
        run("mg5_aMC", script.name)


def main() -> None:
    print("  Building the Pythia driver", flush=True)
    build_pythia_driver()
    print("  Compiling Python modules and models", flush=True)
    run(sys.executable, "-c", IMPORTS)
    if MADGRAPH.is_dir():
        prepare_madgraph()


if __name__ == "__main__":
    main()
