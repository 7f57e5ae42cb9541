"""The CPU time of a limit at 10% precision for full spectra, against that for a simplified model.

python benchmarks/full_spectrum.py SEARCH POINT SPECTRUM.slha ...
"""

import resource
import subprocess
import sys
from pathlib import Path


def cpu_seconds(*arguments):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    command = [sys.executable, "-m", "testbeam", "limit", *arguments, "--precision", "0.1", "--jobs", "1"]
    subprocess.run([*command, "--no-cache"], check=True, stdout=sys.stderr)
    return used() - before


if __name__ == "__main__":
    search, point, *spectra = sys.argv[1:]
    simplified = cpu_seconds(search, point)
    print(f"{point}: {simplified:.1f} s", flush=True)
    for spectrum in spectra:
        full = cpu_seconds(search, "--slha", spectrum)
        print(f"{Path(spectrum).name}: {full:.1f} s, {full / simplified:.1f} times as long", flush=True)
