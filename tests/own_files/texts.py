"""Small spectra and LHE files."""

PASSES, FAILS = 900, 5
GLUINO_DECAY = "BLOCK MASS\n 1000021 1000\n 1000022 1\nDECAY 1000021 1\n 1 2 1000022 21\n"


def event(outgoing, weight=1, process=1, scale=10):
    """Rows of id, colour, anticolour, px and mass, from a quark and an antiquark."""
    energies = [(px**2 + mass**2) ** 0.5 for *_, px, mass in outgoing]
    half, coloured = sum(energies) / 2, any(row[1] for row in outgoing)
    rows = [f"2 -1 0 0 501 0 0 0 {half} {half} 0", f"-2 -1 0 0 0 {501 + coloured} 0 0 {-half} {half} 0"]
    for (code, colour, anticolour, px, mass), energy in zip(outgoing, energies, strict=True):
        rows.append(f"{code} 1 1 2 {colour} {anticolour} {px} 0 0 {energy} {mass}")
    particles = "".join(f"{row} 0 9\n" for row in rows)
    return f"<event>\n{len(rows)} {process} {weight} {scale} 0.0078 0.118\n{particles}</event>\n"


def photon_event(pt, weight=1, recoil=1000039):
    return event([(22, 0, 0, pt, 0), (recoil, 0, 0, -pt, 0)], weight)


def gluino_event():
    return event([(1000021, 501, 503, 500, 1000), (1000021, 503, 502, -500, 1000)])


def lhe(events, header="", xsecs=(2,)):
    processes = "".join(f"{xsec} 0 1 {index}\n" for index, xsec in enumerate(xsecs, start=1))
    init = f"<init>\n2212 2212 6500 6500 0 0 0 0 -4 {len(xsecs)}\n{processes}</init>\n"
    return f"<LesHouchesEvents>\n<header>{header}</header>\n{init}{''.join(events)}</LesHouchesEvents>\n"


def xsection(first, second, xsec_pb, energy=13000):
    rows = f" 0 0 0 1 1 0 {xsec_pb / 2}\n 0 2 0 1 1 0 {xsec_pb}\n"
    return f"XSECTION {energy} 2212 2212 2 {first} {second}\n{rows}"
