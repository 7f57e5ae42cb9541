from object_library import Lorentz

VECTOR = Lorentz(name="FFV1", spins=[2, 2, 3], structure="Gamma(3,2,1)")
LEFT_VECTOR = Lorentz(name="FFV2", spins=[2, 2, 3], structure="Gamma(3,2,-1)*ProjM(-1,1)")
LEFT = Lorentz(name="FFS1", spins=[2, 2, 1], structure="ProjM(2,1)")
RIGHT = Lorentz(name="FFS2", spins=[2, 2, 1], structure="ProjP(2,1)")
VSS = Lorentz(name="VSS1", spins=[3, 1, 1], structure="P(1,2) - P(1,3)")
VVSS = Lorentz(name="VVSS1", spins=[3, 3, 1, 1], structure="Metric(1,2)")
VVV = Lorentz(
    name="VVV1",
    spins=[3, 3, 3],
    structure="(P(3,1) - P(3,2))*Metric(1,2) + (P(2,3) - P(2,1))*Metric(1,3) + (P(1,2) - P(1,3))*Metric(2,3)",
)
VVVV = [
    Lorentz(name=f"VVVV{index}", spins=[3, 3, 3, 3], structure=structure)
    for index, structure in enumerate(
        [
            "Metric(1,4)*Metric(2,3) - Metric(1,3)*Metric(2,4)",
            "Metric(1,4)*Metric(2,3) - Metric(1,2)*Metric(3,4)",
            "Metric(1,3)*Metric(2,4) - Metric(1,2)*Metric(3,4)",
        ],
        start=1,
    )
]
