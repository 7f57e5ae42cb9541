// Pythia into a Rivet analysis in one process: rivet_chain CARD EVENTS ANALYSIS
#include "Pythia8/Pythia.h"
#include "Pythia8Plugins/HepMC3.h"
#include "Rivet/AnalysisHandler.hh"

int main(int, char** arguments) {
  Pythia8::Pythia pythia;
  if (!pythia.readFile(arguments[1]) || !pythia.init()) return 1;
  Rivet::AnalysisHandler rivet;
  rivet.addAnalysis(arguments[3]);
  HepMC3::Pythia8ToHepMC3 converter;
  const int wanted = std::stoi(arguments[2]);
  for (int made = 0; made < wanted;) {
    if (!pythia.next()) continue;
    HepMC3::GenEvent event;
    converter.fill_next_event(pythia, &event);
    rivet.analyze(event);
    ++made;
  }
  rivet.finalize();
  return rivet.analyses().size() != 1 || rivet.numEvents() + 1 < size_t(wanted);
}
