#!/bin/sh
# Uses only the sandbox's own tools, as MANUAL.md describes them. The template's name says what is asked for.
set -e
python make_cards.py
events=$(python -c "print(round(600 * ${EVENT_FRACTION:-1}))")
simulate delphes detector.tcl --pythia signal.cmnd --spectrum signal.slha --events "$events" --out events.root
if [ -e results/limits.yaml ]; then python photon_limit.py; else python jet_efficiencies.py; fi
