import parameters as p
from object_library import Particle


def particle(code, name, spin, color, charge, mass=p.ZERO, width=p.ZERO, antiname=None):
    names = {"name": name, "antiname": antiname or name, "texname": name, "antitexname": antiname or name}
    return Particle(pdg_code=code, spin=spin, color=color, mass=mass, width=width, charge=charge, **names)


def pair(code, name, *properties, antiname=None):
    first = particle(code, name, *properties, antiname=antiname or f"{name}~")
    return first, first.anti()


g = particle(21, "g", 3, 8, 0)
z = particle(23, "z", 3, 1, 0, p.MZ, p.WZ)
h = particle(25, "h", 1, 1, 0, p.MH, p.WH)
w_plus, w_minus = pair(24, "w+", 3, 1, 1, p.MW, p.WW, antiname="w-")
light_quarks = [pair(code, name, 2, 3, -1 / 3 if code % 2 else 2 / 3) for code, name in enumerate("duscb", 1)]
b, b_bar = light_quarks[-1]
t, t_bar = pair(6, "t", 2, 3, 2 / 3, p.MT, p.WT)
vt, vt_bar = pair(16, "vt", 2, 1, 0)

chi, chi_bar = pair(52, "chi", 2, 1, 0, p.MCHI)
y = particle(55, "y", 3, 1, 0, p.MY, p.WY)
lq, lq_bar = pair(42, "lq", 1, 3, 2 / 3, p.MLQ, p.WLQ)
tp, tp_bar = pair(6000006, "tp", 2, 3, 2 / 3, p.MTP, p.WTP)
