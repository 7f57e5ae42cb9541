"""The classes that MadGraph expects. Each object joins the list of its kind."""

all_particles, all_parameters, all_vertices, all_couplings, all_lorentz, all_orders = [], [], [], [], [], []


class Entry:
    def __init__(self, **fields):
        vars(self).update(fields)
        self.registry.append(self)

    def get(self, name):
        return getattr(self, name)

    def __repr__(self):
        return self.name


class Particle(Entry):
    registry = all_particles

    def anti(self):
        names = {"name": self.antiname, "antiname": self.name}
        color = self.color if self.color in (1, 8) else -self.color
        return Particle(
            **vars(self) | names | {"pdg_code": -self.pdg_code, "color": color, "charge": -self.charge}
        )


class Parameter(Entry):
    registry = all_parameters


class Vertex(Entry):
    registry = all_vertices


class Coupling(Entry):
    registry = all_couplings


class Lorentz(Entry):
    registry = all_lorentz


class CouplingOrder(Entry):
    registry = all_orders
