"""Compare our reader of TMVA's weight files with TMVA's own, from the toolchain's ROOT.

    python validation/tmva.py

The files are the sixteen of ATLAS-SUSY-2018-22, and two AdaBoost classifiers that TMVA trains here. Half of
each file's random inputs lie exactly on one of its cuts. Fails if any score differs by more than 1e-6.
"""

import subprocess
import tarfile
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import numpy as np

from testbeam.catalogue import find_search
from testbeam.catalogue.resources import find_resource
from testbeam.files import write_json
from testbeam.selection import read_tmva
from testbeam.toolchain.conda import host_variables
from testbeam.toolchain.programs import toolchain

EVENTS, TOLERANCE = 2000, 1e-6

TRAIN = """
void train() {
  TMVA::Factory factory("own", "Silent:!DrawProgressBar:AnalysisType=Classification");
  TMVA::DataLoader data("trained");
  for (auto name : {"x", "y", "z"}) data.AddVariable(name);
  TRandom3 random(1);
  for (int i = 0; i < 4000; i++) {
    std::vector<double> values{random.Gaus(i % 2), random.Gaus(0, 1 + i % 2), random.Gaus(-(i % 2))};
    data.AddEvent(i % 2 ? "Signal" : "Background", i < 2000 ? TMVA::Types::kTraining : TMVA::Types::kTesting,
                  values, 1);
  }
  data.PrepareTrainingAndTestTree("", "SplitMode=Block");
  factory.BookMethod(&data, "BDT", "votes", "NTrees=250:MaxDepth=6:MinNodeSize=0.5");
  factory.BookMethod(&data, "BDT", "purities", "NTrees=50:MaxDepth=4:UseYesNoLeaf=False");
  factory.TrainAllMethods();
}
"""
SCORE = """
void score() {
  std::ifstream list("files.txt");
  for (std::string file; list >> file;) {
    std::ifstream in(file + ".in");
    std::ofstream out(file + ".out");
    int count;
    in >> count;
    std::vector<float> values(count);
    TMVA::Reader reader("Silent");
    for (auto &value : values) { std::string name; in >> name; reader.AddVariable(name, &value); }
    reader.BookMVA("bdt", file);
    while (true) {
      for (auto &value : values) in >> value;
      if (!in) break;
      out << std::setprecision(17) << reader.EvaluateMVA("bdt") << "\\n";
    }
  }
}
"""


def run_root(folder, name, macro):
    (folder / f"{name}.C").write_text(macro)
    environment = host_variables(toolchain().install())
    subprocess.run(["root", "-l", "-b", "-q", f"{name}.C"], cwd=folder, env=environment, check=True)


def random_inputs(path, random):
    root, columns = ElementTree.parse(path), {}
    for index, variable in enumerate(root.iterfind("Variables/Variable")):
        values = random.uniform(float(variable.get("Min")), float(variable.get("Max")), EVENTS)
        cuts = [float(node.get("Cut")) for node in root.iterfind(f".//Node[@IVar='{index}']")]
        values[::2] = random.choice(cuts, len(values[::2]))
        columns[variable.get("Expression")] = values.astype(np.float32)
    return columns


def main():
    search, random = find_search("ATLAS-SUSY-2018-22"), np.random.default_rng(1)
    (archive,) = (find_resource(search, name) for name in search.resources)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with tarfile.open(archive) as files:
            for entry in files:
                if entry.name.endswith(".xml"):
                    (folder / PurePosixPath(entry.name).name).write_bytes(files.extractfile(entry).read())
        run_root(folder, "train", TRAIN)
        inputs = {path: random_inputs(path, random) for path in sorted(folder.rglob("*.xml"))}
        for path, columns in inputs.items():
            header, rows = f"{len(columns)} {' '.join(columns)}", np.transpose(list(columns.values()))
            np.savetxt(f"{path}.in", rows, header=header, comments="")
        (folder / "files.txt").write_text("\n".join(str(path.relative_to(folder)) for path in inputs))
        run_root(folder, "score", SCORE)
        differences = {
            path.name: float(abs(read_tmva(path).score(columns) - np.loadtxt(f"{path}.out")).max())
            for path, columns in inputs.items()
        }
    write_json(Path(__file__).parent / "results" / "tmva.json", {"events": EVENTS, "most": differences})
    print(f"{len(differences)} files: the largest difference is {max(differences.values()):.1e}")
    if not max(differences.values()) <= TOLERANCE:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
