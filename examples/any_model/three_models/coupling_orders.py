from object_library import CouplingOrder

QCD = CouplingOrder(name="QCD", expansion_order=99, hierarchy=1, perturbative_expansion=0)
NP = CouplingOrder(name="NP", expansion_order=99, hierarchy=2, perturbative_expansion=0)
