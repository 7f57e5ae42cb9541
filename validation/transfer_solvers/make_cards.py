"""The spectrum, the Pythia card and the Delphes card for $POINT, from the sandbox's examples."""

import os
import re
from pathlib import Path

model, heavy, light = os.environ["POINT"].split("_")
cards = Path(re.search(r"^cp (\S+)/\* \.$", Path("MANUAL.md").read_text(), re.M)[1])
squarks = [family + quark for family in (1000000, 2000000) for quark in (1, 2, 3, 4)]

if model == "T5gg":
    masses, experiment = {1000021: heavy, 1000022: light}, "CMS"
    processes = ["SUSY:gg2gluinogluino = on", "SUSY:qqbar2gluinogluino = on"]
    decays = "DECAY 1000021 0.1\n" + "".join(f"  0.25 3 1000022 {q} {-q}\n" for q in (1, 2, 3, 4))
    decays += "DECAY 1000022 0.1\n  1.0 2 1000039 22\nDECAY 1000039 0.\n"
else:
    masses, experiment = dict.fromkeys(squarks, heavy) | {1000022: light}, "ATLAS"
    processes = ["SUSY:gg2squarkantisquark = on", "SUSY:qqbar2squarkantisquark = on"]
    processes.append(f"SUSY:idVecA = {','.join(map(str, squarks))}")
    decays = "".join(f"DECAY {code} 0.1\n  1.0 2 1000022 {code % 10}\n" for code in squarks)
    decays += "DECAY 1000022 0.\n"

spectrum = (cards / "spectrum.slha").read_text().partition("# DECAY")[0]
for code, mass in ({1000005: "1.0E+05"} | masses).items():
    spectrum = re.sub(rf"(?m)^  {code} \S+", f"  {code} {max(float(mass), 1)}", spectrum)
spectrum = spectrum.replace("BLOCK MASS\n", "BLOCK MASS\n  1000039 0.\n")
Path("signal.slha").write_text(spectrum + decays)
Path("signal.cmnd").write_text("\n".join(["Beams:eCM = 13000", *processes, "PartonLevel:MPI = off", ""]))

card = (cards / f"delphes_card_{experiment}.tcl").read_text()
card = re.sub(r"set ParameterR 0\.[56]", "set ParameterR 0.4", card)
card = re.sub(r"(add EnergyFraction \{)1000022(\}.*)", r"\g<0>\n  \g<1>1000039\2", card)
unused = "GenJetFinder|GenMissingET|NeutrinoFilter|FatJetFinder|JetFlavorAssociation|BTagging|TauTagging"
card = re.sub(rf"(?m)^  ({unused})\s*$", "", card)
card = re.sub(r"(?m)^\s*add Branch (?!\S+ (Jet|Photon|Electron|Muon|MissingET) ).*$", "", card)
Path("detector.tcl").write_text(card)
