from object_library import Parameter


def given(name, value, block, code):
    return Parameter(name=name, nature="external", type="real", value=value, lhablock=block, lhacode=[code])


def derived(name, value):
    return Parameter(name=name, nature="internal", type="real", value=value)


ZERO = derived("ZERO", "0.0")
aS = given("aS", 0.118, "SMINPUTS", 3)
vev = given("vev", 246.22, "COUPLINGS", 1)
gq = given("gq", 0.25, "COUPLINGS", 2)  # the mediator to quarks
gchi = given("gchi", 1.0, "COUPLINGS", 3)  # the mediator to dark matter
ylq = given("ylq", 0.1, "COUPLINGS", 4)  # the leptoquark to a top quark and a neutrino
kappa = given("kappa", 0.05, "COUPLINGS", 5)  # the mixing of the two top quarks
G = derived("G", "2*cmath.sqrt(aS)*cmath.sqrt(cmath.pi)")

MT, WT = given("MT", 172.5, "MASS", 6), given("WT", 1.4, "DECAY", 6)
MZ, WZ = given("MZ", 91.188, "MASS", 23), given("WZ", 2.495, "DECAY", 23)
MW, WW = given("MW", 80.38, "MASS", 24), given("WW", 2.085, "DECAY", 24)
MH, WH = given("MH", 125.0, "MASS", 25), given("WH", 0.004, "DECAY", 25)
MCHI = given("MCHI", 10.0, "MASS", 52)
MY, WY = given("MY", 1000.0, "MASS", 55), given("WY", 50.0, "DECAY", 55)
MLQ, WLQ = given("MLQ", 1000.0, "MASS", 42), given("WLQ", 0.2, "DECAY", 42)
MTP, WTP = given("MTP", 1000.0, "MASS", 6000006), given("WTP", 1.6, "DECAY", 6000006)
