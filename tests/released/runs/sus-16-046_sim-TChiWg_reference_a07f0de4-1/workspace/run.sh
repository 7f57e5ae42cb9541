#!/bin/sh
# The script reads SEED and EVENT_FRACTION.
exec /opt/engine/bin/python simulate.py TChiWg_700 SR results/yields.yaml --edges 600 800 1000 1300 --precision 0.12
