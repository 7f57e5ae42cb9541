"""The `check` command of a sandbox."""

import argparse
import sys
from pathlib import Path

from testbeam.errors import UserError
from testbeam.files import read_text, to_json
from testbeam.oracles.submission import Target, check_workspace


def main() -> bool:
    parser = argparse.ArgumentParser(prog="check", description="Check the workspace, without a reference.")
    parser.add_argument("workspace", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("folder", type=Path, nargs="?", help="in place of the workspace")
    parser.add_argument("--target", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_intermixed_args()
    folder = (arguments.folder or arguments.workspace).absolute()
    report = check_workspace(folder, Target.from_text(read_text(arguments.target)))
    print(
        to_json(report.to_json() | {"folder": str(folder)})
        if arguments.json
        else f"Checked {folder}.\n{report.to_text()}"
    )
    return report.passed


if __name__ == "__main__":
    try:
        sys.exit(not main())
    except UserError as error:
        sys.exit(f"error: {error}")
