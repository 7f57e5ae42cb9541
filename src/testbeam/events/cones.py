"""Which particles lie near which, event by event, without a loop."""

from dataclasses import dataclass

import numpy as np

from testbeam.events.particles import Particles
from testbeam.events.schema import Floats, Ints, Mask

_EVENT_SPACING = 100.0  # in eta: more than any particle's, so that cones never reach another event


@dataclass(frozen=True)
class Pairs:
    """Each centre with each particle in its cone. A particle lies in its own cone."""

    centres: int
    centre: Ints
    particle: Ints

    def total(self, values: Floats | Mask) -> Floats:
        """For each centre, the sum of a per-particle quantity over its cone."""
        return np.bincount(self.centre, values[self.particle], self.centres).astype(float)

    def largest(self, values: Floats | Ints) -> Floats:
        """For each centre, the largest value in its cone, or 0."""
        best = np.zeros(self.centres)
        np.maximum.at(best, self.centre, values[self.particle].astype(float))
        return best


class Neighbourhood:
    """Particles sorted along eta, so that a cone has to test only a strip of its event."""

    def __init__(self, particles: Particles) -> None:
        position = _position(particles)
        self._order = np.argsort(position)
        self._position = position[self._order]
        self._phi = particles.phi[self._order]

    def within(self, centres: Particles, radius: float | Floats) -> Pairs:
        position = _position(centres)
        first = np.searchsorted(self._position, position - radius)
        counts = np.searchsorted(self._position, position + radius) - first
        centre = np.repeat(np.arange(len(centres)), counts)
        other = np.arange(len(centre)) + np.repeat(first - np.cumsum(counts) + counts, counts)
        # Most of a strip lies at another azimuth, so that is tested first.
        delta_phi = np.pi - np.abs(np.pi - np.abs(self._phi[other] - np.repeat(centres.phi, counts)))
        near = np.flatnonzero(delta_phi < np.max(radius, initial=0))
        centre, other = centre[near], other[near]
        distance_squared = delta_phi[near] ** 2 + (self._position[other] - position[centre]) ** 2
        inside = np.flatnonzero(distance_squared < np.broadcast_to(radius, len(centres))[centre] ** 2)
        return Pairs(len(centres), centre[inside], self._order[other[inside]])


def _position(particles: Particles) -> Floats:
    position: Floats = particles.event * _EVENT_SPACING + np.clip(particles.eta, -20, 20)
    return position
