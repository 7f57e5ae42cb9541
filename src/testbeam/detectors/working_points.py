"""Draw which objects pass a detector's working points. One draw decides all of a kind, so that they nest."""

from collections.abc import Mapping

import numpy as np

from testbeam.detectors.detector import Leptons, Tagging, Taus
from testbeam.events.particles import Particles
from testbeam.events.schema import Floats, Ints, Mask


def nested(efficiencies: Mapping[str, Floats], draw: Floats) -> dict[str, Mask]:
    passes, so_far = {}, np.ones(len(draw), dtype=bool)
    for name, efficiency in efficiencies.items():
        so_far = passes[name] = so_far & (draw < efficiency)
    return passes


def lepton_efficiencies(card: Leptons, leptons: Particles) -> dict[str, Floats]:
    is_muon, pt, eta = np.abs(leptons.pdg_id) == 13, leptons.pt, leptons.eta
    return {
        name: np.where(is_muon, point.muon.at(pt, eta), point.electron.at(pt, eta))
        for name, point in card.identification.items()
    }


def lepton_isolation(
    card: Leptons, leptons: Particles, cones: Mapping[str, Floats], draw: Floats
) -> dict[str, Mask]:
    return {
        name: np.logical_and.reduce(
            [draw < point.efficiency.at(leptons.pt, leptons.eta)]
            + [cones[cone] < most for cone, most in point.most.items()]
        )
        for name, point in card.isolation.items()
    }


def tau_efficiencies(card: Taus, is_tau: Mask) -> dict[str, Floats]:
    return {name: np.where(is_tau, at.efficiency, at.mistag) for name, at in card.identification.items()}


def b_tags(card: Tagging, flavour: Ints, jets: Particles, draw: Floats) -> dict[str, Floats | Mask]:
    """The tag columns of jets whose true flavour is 5, 4 or anything else.

    `btag_score` ranks jets as a discriminant does: it is the share of light jets that score lower.
    """
    tightest_first = list(card.points.items())[::-1]
    rates = np.array([(*point.bottom, point.charm, point.light) for _, point in tightest_first])
    pt_bin = np.maximum(np.searchsorted(card.pt, jets.pt, "right") - 1, 0)
    kind = np.where(flavour == 5, pt_bin, len(card.pt) + (flavour != 4))
    draw = np.where(np.abs(jets.eta) < card.max_eta, draw, 1.0)
    passes = [draw < efficiency[kind] for efficiency in rates]

    # The draw's place between two points' efficiencies is the light jets' place between their rates.
    knots = np.pad(rates, ((1, 1), (0, 0)), constant_values=((0, 1), (0, 0)))
    slopes = np.diff(knots[:, -1:], axis=0) / np.maximum(np.diff(knots, axis=0), 1e-12)
    at_zero = 1 - knots[:-1, -1:] + slopes * knots[:-1]
    place = kind + rates.shape[1] * sum(~each for each in passes)
    columns: dict[str, Floats | Mask] = {"btag_score": at_zero.take(place) - slopes.take(place) * draw}
    for (name, point), tagged in zip(tightest_first, passes, strict=True):
        columns |= {f"btag_{each}": tagged for each in (name, point.also or name)}
    return columns
