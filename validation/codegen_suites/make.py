"""Writes the code-generation suites: python validation/codegen_suites/make.py [--check]

With --check nothing is written, and the exit code says whether the frozen files are what it would write.
"""

import argparse
import sys
from importlib import import_module

from spec import SPECS

from testbeam.codegen.suites import ALL_SUITES
from testbeam.formats.jsonl import read_jsonl, write_jsonl

MODULES = {
    "classic": ["classic"],
    "collider": ["kinematics", "histograms", "normalisation", "inference", "selection"],
    "papers": ["papers_atlas", "papers_cms"],
}


def make_suite(modules):
    for module in modules:
        import_module(module)
    return [task for spec in SPECS if spec.solution.__module__ in modules for task in spec.tasks()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    for name, modules in MODULES.items():
        tasks = make_suite(modules)
        if not check:
            write_jsonl(ALL_SUITES[name], tasks)
        elif tasks != [task for _, task in read_jsonl(ALL_SUITES[name])]:
            sys.exit(f"{ALL_SUITES[name]} differs from what this script makes.")
        print(f"{name}: {len(tasks)} tasks, {len({task['prompt'] for task in tasks})} distinct prompts")


if __name__ == "__main__":
    main()
