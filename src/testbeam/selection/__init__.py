"""What an analysis is written with: regions, cut flows and kinematic variables."""

from testbeam.events.clustering import Jets
from testbeam.events.schema import Events
from testbeam.selection.analysis import Analysis
from testbeam.selection.columns import flat
from testbeam.selection.cutflow import Cutflow, Selected
from testbeam.selection.focus import Focus
from testbeam.selection.kinematics import aplanarity, delta_phi, mct, mt2, nth, transverse_mass
from testbeam.selection.leading import leading, missing_momentum, padded
from testbeam.selection.leptons import MultiIsolation, least_track_mt2, multi_isolated
from testbeam.selection.objects import apart_from, recluster, remove_overlap, same_flavour_pairs
from testbeam.selection.radiation import isr_jet_weights, isr_pt_weights
from testbeam.selection.region import Region
from testbeam.selection.three_leptons import three_lepton_pairing
from testbeam.selection.tmva import read_tmva
from testbeam.selection.topness import modified_topness

__all__ = [
    "Analysis",
    "Cutflow",
    "Events",
    "Focus",
    "Jets",
    "MultiIsolation",
    "Region",
    "Selected",
    "apart_from",
    "aplanarity",
    "delta_phi",
    "flat",
    "isr_jet_weights",
    "isr_pt_weights",
    "leading",
    "least_track_mt2",
    "mct",
    "missing_momentum",
    "modified_topness",
    "mt2",
    "multi_isolated",
    "nth",
    "padded",
    "read_tmva",
    "recluster",
    "remove_overlap",
    "same_flavour_pairs",
    "three_lepton_pairing",
    "transverse_mass",
]
