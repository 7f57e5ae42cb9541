"""Measure the detector model's isolation efficiency in Standard Model events.

CMS's published lepton and photon efficiencies include isolation. The model isolates objects itself, so it
divides each map by the figure printed here (`includes_isolation` in detectors/library/cms_2016.toml).
"""

import awkward as ak
import numpy as np

from testbeam.detectors.lookup import find_detector
from testbeam.detectors.response import detect
from testbeam.events.particles import read_truth
from testbeam.events.schema import collection
from testbeam.generation.pythia import next_record, start_pythia
from testbeam.selection import apart_from

CMS = find_detector("cms_2016")
TOP_PAIRS = ["Top:gg2ttbar = on", "Top:qqbar2ttbar = on", "24:onMode = off", "24:onIfAny = 11 13"]
PHOTON_AND_JET = [
    "PromptPhoton:qg2qgamma = on",
    "PromptPhoton:qqbar2ggamma = on",
    "PhaseSpace:pTHatMin = 120",
]


def simulate(settings, count):
    record = next_record(start_pythia(["Beams:eCM = 13000", *settings]), count)
    return record, detect(read_truth(record), CMS, 1)


def isolated_share(record, code, identification, found, max_eta):
    """Of the hard process's particles that the map would identify, the share that is found isolated."""
    pt = np.hypot(record.px, record.py)
    eta = np.arcsinh(record.pz / np.maximum(pt, 1e-9))
    status = 62 if code == 22 else 23  # after the recoil against radiation
    rows = (abs(record.status) == status) & (abs(record.pdg_id) == code) & (pt > 25) & (abs(eta) < max_eta)
    event = np.repeat(np.arange(len(record.sizes)), record.sizes)[rows]
    phi = np.arctan2(record.py[rows], record.px[rows])
    true = collection(len(record.sizes), event, pt=pt[rows], eta=eta[rows], phi=phi)
    matched = rows.sum() - ak.count(apart_from(true, found, 0.1).pt)
    return matched / identification.at(pt[rows], eta[rows]).sum()


def main():
    record, events = simulate(TOP_PAIRS, 3000)
    for name, code in (("electron", 11), ("muon", 13)):
        for most in (0.1, 0.2):
            found = events.leptons[events.leptons.mini_isolation < most]
            share = isolated_share(
                record, code, getattr(CMS.leptons.identification["loose"], name), found, 2.3
            )
            print(f"{name}s in top pairs, mini-isolation < {most}: {share:.3f}")
    record, events = simulate(PHOTON_AND_JET, 6000)
    share = isolated_share(record, 22, CMS.photons.identification["loose"], events.photons, 1.4)
    print(f"photons beside a jet: {share:.3f}")


if __name__ == "__main__":
    main()
