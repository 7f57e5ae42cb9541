"""Hard-process events from Pythia, as lists of final (id, px, py, pz)."""

import os

SEED = int(os.environ.get("SEED", "1"))


def scaled(events):
    return max(1, int(events * float(os.environ.get("EVENT_FRACTION", "1"))))


def generate(events, seed=SEED, settings=()):
    import pythia8

    pythia = pythia8.Pythia("", False)
    pythia.readFile("signal.cmnd")
    for line in ("Random:setSeed = on", f"Random:seed = {seed}", "PartonLevel:all = off", *settings):
        pythia.readString(line)
    if not pythia.init():
        raise RuntimeError("Pythia failed to initialise")
    sample = []
    for _ in range(events):
        if pythia.next():
            record = [pythia.process[i] for i in range(pythia.process.size())]
            sample.append([(p.id(), p.px(), p.py(), p.pz()) for p in record if p.isFinal()])
    return sample
