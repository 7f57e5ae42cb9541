"""The recursive jigsaw of SRC: radiation against the sparticles (Section 6; arXiv:1607.08307)."""

from typing import Any

import awkward as ak
import numpy as np

from testbeam.events.schema import Floats
from testbeam.selection import padded

_JETS = 14  # the leading ones; few events have more


def recoil_variables(jets: ak.Array, ptmiss: Any) -> dict[str, Floats]:
    """Everything lies in the transverse plane, where a momentum is a complex number. Object 0 is pTmiss."""
    pt, phi, mass, is_b = (padded(jets[name], _JETS) for name in ("pt", "phi", "mass", "btag_77"))
    momenta = np.column_stack([ptmiss.px + 1j * ptmiss.py, pt * np.exp(1j * phi)])
    energies = np.column_stack([ptmiss.pt, np.hypot(pt, mass)])

    # To the rest frame of all objects
    velocity = momenta.sum(axis=1, keepdims=True) / energies.sum(axis=1, keepdims=True)
    gamma, along = (1 - abs(velocity) ** 2) ** -0.5, (momenta * velocity.conj()).real
    momenta = momenta + velocity * (gamma**2 / (gamma + 1) * along - gamma * energies)
    energies = gamma * (energies - along)

    # The two masses are least for the half plane with the most momentum. Each object starts one half plane.
    halves = ((momenta[:, :, None].conj() * momenta[:, None, :]).imag > 0) | np.eye(_JETS + 1, dtype=bool)
    best = halves[np.arange(len(pt)), abs((halves * momenta[:, None, :]).sum(axis=2)).argmax(axis=1)]
    in_s = best == best[:, :1]

    radiation = (momenta * ~in_s).sum(axis=1)
    relative, pt_in_s = momenta[:, 0] * radiation.conj(), pt * in_s[:, 1:]
    return {
        "jets in S": (pt_in_s > 0).sum(axis=1),
        "pT(b0 in S)": (pt_in_s * is_b).max(axis=1),
        "pT(4th jet in S)": np.sort(pt_in_s, axis=1)[:, -4],
        "mS": np.sqrt(np.maximum((energies * in_s).sum(axis=1) ** 2 - abs(radiation) ** 2, 0)),
        "Δφ(ISR, MET)": abs(np.angle(relative)),
        "pT(ISR)": abs(radiation),
        "R(ISR)": abs(relative.real) / np.maximum(abs(radiation), 1) ** 2,
    }
