from coupling_orders import NP, QCD
from object_library import Coupling, all_couplings


def coupling(value, order, power=1):
    return Coupling(name=f"GC_{len(all_couplings) + 1}", value=value, order={order.name: power})


THREE_GLUONS = coupling("-G", QCD)
ONE_GLUON = coupling("complex(0,1)*G", QCD)
TWO_GLUONS = coupling("complex(0,1)*G**2", QCD, 2)
MEDIATOR_QUARK = coupling("complex(0,1)*gq", NP)
MEDIATOR_DARK = coupling("complex(0,1)*gchi", NP)
LEPTOQUARK = coupling("complex(0,1)*ylq", NP)
# A weak singlet, which decays to bW, tZ and th as 2 : 1 : 1 when it is heavy.
TOP_W = coupling("complex(0,1)*kappa*cmath.sqrt(2)*MW/vev", NP)
TOP_Z = coupling("complex(0,1)*kappa*MZ/vev", NP)
TOP_H = coupling("-complex(0,1)*kappa*MTP/vev", NP)
