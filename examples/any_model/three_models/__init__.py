"""A UFO model (arXiv:1108.2040) of QCD with dark matter, a leptoquark and a vector-like top quark.

Of the Standard Model it has only what makes these, and what they decay to. Pythia does the rest.
"""

import couplings
import function_library
import lorentz
import object_library
import parameters
import particles
import vertices

__all__ = ["couplings", "lorentz", "parameters", "particles", "vertices"]

all_particles = object_library.all_particles
all_vertices = object_library.all_vertices
all_couplings = object_library.all_couplings
all_lorentz = object_library.all_lorentz
all_parameters = object_library.all_parameters
all_orders = object_library.all_orders
all_functions = function_library.all_functions
gauge = [0]
