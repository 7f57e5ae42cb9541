import json

import pytest

from testbeam.agents.grounding.target import target_of
from testbeam.formats.hepdata_submission import fill_template
from testbeam.models.lookup import parse_point
from testbeam.models.spectrum import slha_text
from testbeam.oracles.submission import check_workspace
from testbeam.tasks import find_task, write_workspace

DELPHES_CARD = """\
module ParticlePropagator ParticlePropagator {
  set InputArray Delphes/stableParticles
}
module SimpleCalorimeter ECal {
  add EnergyFraction {0} {0.0}
  add EnergyFraction {22} {1.0}
}
module SimpleCalorimeter HCal {
  add EnergyFraction {0} {1.0}
  add EnergyFraction {12} {0.0}
  add EnergyFraction {14} {0.0}
  add EnergyFraction {16} {0.0}
  add EnergyFraction {1000022} {0.0}
  add EnergyFraction {1000039} {0.0}
}
"""


class Workspace:
    """A sound solution of a task: cards, a ledger of 10,000 events, and the yields that follow from it."""

    def __init__(self, folder, task_id):
        self.folder, self.task = folder, find_task(task_id)
        self.target = target_of(self.task)
        point = parse_point(self.task.simulated_point)
        self.selected = [100.0 * (place % 4 + 3) for place in range(len(self.task.edges))]
        self.selected = [each * min(1, 8000 / sum(self.selected)) // 1 for each in self.selected]
        parts = point.cross_sections(13, self.target.xsec_order, self.target.squark_states or 10)
        self.xsec_pb = sum(entry.xsec_pb * times for entry, times in parts)
        write_workspace(self.task, folder)
        self.write("run.sh", "simulate delphes detector.tcl --pythia pythia.cmnd --spectrum spectrum.slha\n")
        self.write("spectrum.slha", slha_text(point))
        self.write("pythia.cmnd", "Beams:eCM = 13000\nSUSY:all = on\n")
        self.write("detector.tcl", DELPHES_CARD)
        self.normalise()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def normalise(self, slip=lambda yields: yields, **changes):
        """Write a ledger with these changes, and its yields after `slip`."""
        steps = {"all": 10000.0, "trigger": 9000.0, "region": sum(self.selected)}
        ledger = {
            "xsec_pb": self.xsec_pb,
            "luminosity_fb": self.target.luminosity_fb,
            "branching": 1,
            "factors": {},
        }
        ledger |= {"sum_weights": 10000.0, "selected_weights": self.selected, "cutflow": steps} | changes
        scale = (
            ledger["xsec_pb"] * 1000 * ledger["luminosity_fb"] * ledger["branching"] / ledger["sum_weights"]
        )
        for factor in ledger["factors"].values():
            scale *= factor
        yields = slip([scale * weight for weight in ledger["selected_weights"]])
        yields = [sum(yields)] if self.task.mode == "yield" else yields
        self.write("results/ledger.json", json.dumps(ledger))
        self.write(self.task.result_path, fill_template(self.task.template, yields))

    def report(self):
        return check_workspace(self.folder, self.target)

    def faults(self):
        return {f"{finding.check}/{finding.cause}" for finding in self.report().findings}


@pytest.fixture
def solved(tmp_path):
    return lambda task="sus-16-046_sim-T5Wg": Workspace(tmp_path / task, task)


@pytest.fixture
def gluinos(solved):
    return solved()
