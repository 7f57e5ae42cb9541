"""What an analysis is written with: regions, cut flows and kinematic variables."""

from testbeam.events.schema import Events
from testbeam.generation.focus import Focus
from testbeam.selection.analysis import Analysis, Region
from testbeam.selection.cutflow import Cutflow, Selected
from testbeam.selection.kinematics import apart_from, delta_phi, mt2, nth, transverse_mass
from testbeam.selection.radiation import isr_jet_weights, isr_pt_weights
from testbeam.selection.topness import modified_topness

__all__ = [
    "Analysis",
    "Cutflow",
    "Events",
    "Focus",
    "Region",
    "Selected",
    "apart_from",
    "delta_phi",
    "isr_jet_weights",
    "isr_pt_weights",
    "modified_topness",
    "mt2",
    "nth",
    "transverse_mass",
]
