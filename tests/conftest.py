import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from testbeam.cli.app import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# Otherwise a search would fetch its resources from the network.
if SHARED_DATA.is_dir():
    os.environ.setdefault("TESTBEAM_RESOURCES", str(SHARED_DATA / "searches"))


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the published sample files in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def photon_analysis():
    """CMS-SUS-16-046 as the single file that a solver would write."""
    from testbeam.catalogue import find_search

    return (find_search("CMS-SUS-16-046").folder / "analysis.py").read_text() + (
        "from testbeam.selection import Analysis\n"
        'ANALYSIS = Analysis(id="CMS-SUS-16-046", luminosity_fb=35.9, regions=REGIONS, select=select)\n'
    )


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


@pytest.fixture
def cli(capfd):
    """Run `testbeam ARGUMENTS...` in this process."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TESTBEAM_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"TESTBEAM_NO_SKIPS is set, and this test skipped: {report.longrepr}"
    return report
