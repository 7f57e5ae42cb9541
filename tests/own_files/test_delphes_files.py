"""What a Delphes file inherits from the HepMC file that it was made of."""

import awkward as ak
import numpy as np
import pytest
import uproot

from testbeam.errors import UserError
from testbeam.recast import recast_file

DIRECTION = ("PT", "Eta", "Phi")
EMPTY = {
    "Jet": (*DIRECTION, "Mass", "Flavor", "TauTag", "Charge"),
    "Photon": DIRECTION,
    "Electron": (*DIRECTION, "Charge", "IsolationVar"),
    "Muon": (*DIRECTION, "Charge", "IsolationVar"),
}


def delphes_file(path, ptmiss, weights, xsecs, flight_mm=0.0):
    """In each event a neutralino, with a momentum equal to its mass, decays to a gravitino."""
    count = len(ptmiss)
    nothing = ak.unflatten(np.zeros(0), np.zeros(count, int))
    lists = {
        "Event.Weight": [[row[0]] for row in weights],
        "Event.CrossSection": [[xsec] for xsec in xsecs],
        "Weight.Weight": weights,
        "MissingET.MET": [[value] for value in ptmiss],
        "MissingET.Phi": [[0.0]] * count,
    }
    particles = {"PID": [1000022, 1000039], "M1": [-1, 0], "Mass": [300.0, 0.0], "X": [0.0, flight_mm]}
    particles |= {"Px": [300.0, 300.0]} | {leaf: [0.0, 0.0] for leaf in ("Y", "Z", "Py", "Pz")}
    lists |= {f"Particle.{leaf}": [values] * count for leaf, values in particles.items()}
    branches = {f"{name}.{leaf}": nothing for name, leaves in EMPTY.items() for leaf in leaves}
    branches |= {name: ak.Array(rows) for name, rows in lists.items()}
    with uproot.recreate(path) as file:
        file.mktree("Delphes", {name: array.type.content for name, array in branches.items()}).extend(
            branches
        )
    return path


def test_the_summed_weight_is_nominal_and_its_vetoes_lower_the_cross_section(analysis, tmp_path):
    weights = [[3.0, 1.0], [0.0, 0.0], [1.0, 1.0], [0.0, 0.0]]
    path = delphes_file(tmp_path / "a.root", [500.0, 500.0, 20.0, 20.0], weights, [1.0, 2.0, 3.0, 4.0])
    result = recast_file(analysis, delphes=path, jobs=1)
    assert (result.xsec_pb, result.regions["SR"].efficiency) == pytest.approx((2, 0.5))


def test_a_displaced_vertex_is_refused(analysis, tmp_path):
    prompt, displaced = (
        delphes_file(tmp_path / f"{flight}.root", [500.0], [[1.0]], [2.0], flight) for flight in (0.01, 1e4)
    )
    assert recast_file(analysis, delphes=prompt, jobs=1).xsec_pb == 2
    with pytest.raises(UserError, match=r"1000022 .* long-lived \(cτ = 10 m\)"):
        recast_file(analysis, delphes=displaced, jobs=1)
