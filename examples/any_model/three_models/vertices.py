import couplings as c
import lorentz
import particles as p
from object_library import Vertex, all_vertices


def vertex(particles, colors, structures, coupling):
    """Each color goes with its own structure, or all with the only one."""
    couplings = {(index, index % len(structures)): coupling for index in range(len(colors))}
    name = f"V_{len(all_vertices) + 1}"
    Vertex(name=name, particles=particles, color=colors, lorentz=structures, couplings=couplings)


SAME_COLOR = ["Identity(1,2)"]

vertex([p.g] * 3, ["f(1,2,3)"], [lorentz.VVV], c.THREE_GLUONS)
FOUR_GLUONS = ["f(-1,1,2)*f(3,4,-1)", "f(-1,1,3)*f(2,4,-1)", "f(-1,1,4)*f(2,3,-1)"]
vertex([p.g] * 4, FOUR_GLUONS, lorentz.VVVV, c.TWO_GLUONS)
for quark, antiquark in [*p.light_quarks, (p.t, p.t_bar), (p.tp, p.tp_bar)]:
    vertex([antiquark, quark, p.g], ["T(3,2,1)"], [lorentz.VECTOR], c.ONE_GLUON)

for quark, antiquark in [*p.light_quarks, (p.t, p.t_bar)]:
    vertex([antiquark, quark, p.y], SAME_COLOR, [lorentz.VECTOR], c.MEDIATOR_QUARK)
vertex([p.chi_bar, p.chi, p.y], ["1"], [lorentz.VECTOR], c.MEDIATOR_DARK)

vertex([p.g, p.lq_bar, p.lq], ["T(1,3,2)"], [lorentz.VSS], c.ONE_GLUON)
vertex(
    [p.g, p.g, p.lq_bar, p.lq], ["T(1,-1,3)*T(2,4,-1)", "T(1,4,-1)*T(2,-1,3)"], [lorentz.VVSS], c.TWO_GLUONS
)
vertex([p.t_bar, p.vt, p.lq], ["Identity(1,3)"], [lorentz.LEFT], c.LEPTOQUARK)
vertex([p.vt_bar, p.t, p.lq_bar], ["Identity(2,3)"], [lorentz.RIGHT], c.LEPTOQUARK)

vertex([p.tp_bar, p.b, p.w_plus], SAME_COLOR, [lorentz.LEFT_VECTOR], c.TOP_W)
vertex([p.b_bar, p.tp, p.w_minus], SAME_COLOR, [lorentz.LEFT_VECTOR], c.TOP_W)
vertex([p.tp_bar, p.t, p.z], SAME_COLOR, [lorentz.LEFT_VECTOR], c.TOP_Z)
vertex([p.t_bar, p.tp, p.z], SAME_COLOR, [lorentz.LEFT_VECTOR], c.TOP_Z)
vertex([p.tp_bar, p.t, p.h], SAME_COLOR, [lorentz.LEFT], c.TOP_H)
vertex([p.t_bar, p.tp, p.h], SAME_COLOR, [lorentz.RIGHT], c.TOP_H)
