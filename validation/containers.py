"""Runs and audits the demo task under each engine, and fails unless the scores and verdicts are the same.

python validation/containers.py bubblewrap podman apptainer
"""

import json
import subprocess
import sys
import tempfile

DEMO = ["run", "sus-16-046_sim-TChiWg", "--agent", "reference", "--cores", "1", "--json"]


def outcome(engine, folder):
    command = [sys.executable, "-m", "testbeam", *DEMO, "--sandbox", engine, "--out", folder]
    (run,) = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["runs"]
    print(engine, run["relative_l2"], run["verdict"], flush=True)
    return run["relative_l2"], run["verdict"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as runs:
        outcomes = {outcome(engine, runs) for engine in sys.argv[1:]}
    sys.exit(0 if len(outcomes) == 1 else "The engines differ, or none was named.")
